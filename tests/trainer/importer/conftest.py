import re
from itertools import count
from pathlib import Path
from typing import Any

import pytest

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.pipeline import inspect_source, read_corpus
from itemtune_trainer.importer.profile import Profile
from itemtune_trainer.option_references import render_template


def spell_as_flag(name: str, value: str | None) -> str:
    """Return an option in the command line's spelling, such as `--format sessions`."""
    flag = "--" + name.replace("_", "-")
    return flag if value is None else f"{flag} {value}"


class ImporterHarness:
    """Runs the importer on any source. A string or bytes source is first written to a file."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._file_indexes = count()

    def write_file(self, content: str | bytes, name: str | None = None) -> Path:
        path = self.directory / (name or f"log{next(self._file_indexes)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read_profile(self, source: Any, side: Any = None, **options: Any) -> Profile:
        side_path = self._resolve_source(side)
        return inspect_source(
            self._resolve_source(source), ImportOptions(**options), side=side_path
        )

    def read_corpus(self, source: Any, side: Any = None, **options: Any) -> Corpus:
        side_path = self._resolve_source(side)
        return read_corpus(self._resolve_source(source), ImportOptions(**options), side=side_path)

    def read_sessions(self, source: Any, **options: Any) -> list[list[str]]:
        corpus = self.read_corpus(source, **options)
        item_ids = corpus.items["id"].to_pylist()
        return [
            [item_ids[item_index] for item_index in shard.events[start:end]]
            for shard in corpus.shards
            for start, end in zip(shard.starts, shard.ends, strict=True)
        ]

    def capture_error(self, source: Any, **options: Any) -> InputError:
        """Return the import's error, which must contain no local path and no literal flag."""
        with pytest.raises(InputError) as exception_info:
            self.read_profile(source, **options)
        error = exception_info.value
        assert str(self.directory) not in str(error)
        assert "itemtune-" not in str(error)
        assert not re.search(r"--[a-z]", error.template)
        assert set(error.options) <= {*ImportOptions.model_fields, "side"}
        return error

    def capture_error_message(self, source: Any, **options: Any) -> str:
        """Return the import's error message, with its options spelled as flags."""
        return render_template(self.capture_error(source, **options).template, spell_as_flag)

    def _resolve_source(self, source: Any) -> Any:
        return self.write_file(source) if isinstance(source, str | bytes) else source


@pytest.fixture
def importer(tmp_path_factory: pytest.TempPathFactory) -> ImporterHarness:
    return ImporterHarness(tmp_path_factory.mktemp("logs"))


@pytest.fixture(scope="module")
def module_importer(tmp_path_factory: pytest.TempPathFactory) -> ImporterHarness:
    """Return a module-scoped harness, because Hypothesis rejects function-scoped fixtures."""
    return ImporterHarness(tmp_path_factory.mktemp("logs"))
