"""The data that `fit`, `split` and `evaluate` accept."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from itemtune.validation_errors import validate_options
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.sessions import build_corpus, convert_sessions_to_arrow, iter_id_lists
from itemtune_trainer.errors import DataWarning
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.importer.options import SUBSET_OPTIONS, ImportOptions
from itemtune_trainer.importer.profile import ImportMetadata


@dataclass(frozen=True, eq=False, repr=False)
class TrainingSessions:
    """The training part of a split. Each iteration yields its sessions as lists of ids."""

    corpus: Corpus
    protocol: Protocol
    import_options: dict[str, Any]

    def __len__(self) -> int:
        return self.corpus.session_count

    def __iter__(self) -> Iterator[list[str]]:
        return iter_id_lists(self.corpus)

    def __repr__(self) -> str:
        return f"<itemtune training sessions: {len(self):,}>"


def inherit_options(source: Any, recorded_options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return those of a model's import options that also apply to its new data, `source`."""
    if not recorded_options or not _is_importer_source(source, strings_are_paths=False):
        return {}
    omitted_names = {*SUBSET_OPTIONS, "side_column"}
    return {name: value for name, value in recorded_options.items() if name not in omitted_names}


def load_corpus(
    source: Any, side: str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> tuple[Corpus, dict[str, Any]]:
    """Return the corpus and the non-default import options."""
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # Polars' LazyFrame
        source = source.collect()
    needs_importer = bool(side or options)
    implied_options = {}
    if not _is_importer_source(source, strings_are_paths=needs_importer):
        if not needs_importer:
            return build_corpus(source), {}
        source = pa.table({"items": convert_sessions_to_arrow(source)})
        implied_options = {"item": "items", "time": "none"}
    # DuckDB is slow to import, and plain lists do not need it.
    from itemtune_trainer.importer.pipeline import read_corpus

    provided_options = validate_options(ImportOptions, options)
    recorded_options = provided_options.model_dump(mode="json", exclude_defaults=True)
    explicit_options = implied_options | recorded_options

    def warn_about_decisions(profile: ImportMetadata) -> None:
        explicit_roles = {name.removesuffix("_column") for name in explicit_options}
        if lines := profile.describe_decisions(omitted_roles=explicit_roles):
            warnings.warn("\n".join(lines), DataWarning, stacklevel=5)  # the user's call

    validated_options = ImportOptions(**explicit_options)
    side_path = Path(side) if side else None
    corpus = read_corpus(source, validated_options, side=side_path, on_profile=warn_about_decisions)
    return corpus, recorded_options


def _is_importer_source(source: Any, *, strings_are_paths: bool) -> bool:
    """Return whether `source` is a path, a list of paths or a table, rather than sessions.

    A list of strings counts only if `strings_are_paths`, since it is usually unsplit sessions.
    """
    if isinstance(source, list | tuple) and source:
        first = source[0]
        return isinstance(first, os.PathLike) or (strings_are_paths and isinstance(first, str))
    is_frame = hasattr(source, "columns") or isinstance(source, pa.RecordBatchReader)
    return is_frame or isinstance(source, str | os.PathLike)
