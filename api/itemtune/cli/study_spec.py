"""Construction of a study's spec from a study file and command-line options."""

from pathlib import Path
from typing import Any

import click

from itemtune.cli.options import INPUT_FILE, build_field_option, combine_options, pop_provided_flags
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import ProtocolFields, ProtocolSettings

BUDGET_NAMES = ("trials", "cpu_seconds", "wall_seconds")
_MERGED_SECTIONS = ("search", "protocol")
_PAIR_FIELDS = ("validation", "test")
PROTOCOL_FLAG_NAMES = tuple(ProtocolFields.model_fields)


def _parse_cutoffs(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


protocol_options = combine_options(
    *(
        build_field_option(ProtocolFields, name)
        for name in PROTOCOL_FLAG_NAMES
        if name != "cutoffs"
    ),
    click.option(
        "--cutoffs",
        type=_parse_cutoffs,
        metavar="K,K...",
        help=ProtocolFields.model_fields["cutoffs"].description,
    ),
)
budget_options = combine_options(
    click.option("--trials", type=int, help="Budget: the maximum number of trials."),
    click.option("--cpu-seconds", type=float, help="Budget: CPU time for the whole study."),
    click.option("--wall-seconds", type=float, help="Budget: wall-clock time."),
)
spec_options = combine_options(
    click.option(
        "--study", type=INPUT_FILE, help="A study's spec in YAML or JSON, without `dataset`."
    ),
    click.option("--space", metavar="NAME", help="A named search space, such as gensim."),
    budget_options,
    click.option(
        "--reranker/--no-reranker",
        default=None,
        help="Add the hybrid to the report.  [default: in the default search]",
    ),
    protocol_options,
    build_field_option(ProtocolSettings, "retrainings"),
    click.option(
        "--validation", type=INPUT_FILE, help="Validation pairs: one query and target per line."
    ),
    click.option("--test", type=INPUT_FILE, help="Test pairs: one query and target per line."),
    click.option("--seed", type=int, help="The seed of the split, the search and the trainings."),
    click.option("--name", help="The study's name."),
)


def pop_study_spec(flags: dict[str, Any], defaults: dict[str, Any] | None = None) -> dict[str, Any]:
    """Remove the values of `spec_options` from `flags`, and return a spec without `dataset`.

    The flags override the study file, which overrides `defaults`. The spec is validated here, so
    that an invalid one is reported before Ray starts.
    """
    from itemtune_service.schemas.study_spec import StudySpec

    study_file = flags.pop("study")
    pair_files = pop_provided_flags(flags, *_PAIR_FIELDS)
    overrides = pop_provided_flags(flags, "seed", "name", "reranker", "space")
    overrides["search"] = pop_provided_flags(flags, *BUDGET_NAMES)
    overrides["protocol"] = pop_provided_flags(flags, *PROTOCOL_FLAG_NAMES, "retrainings")
    overrides["protocol"] |= {name: _read_pairs(path) for name, path in pair_files.items()}

    spec = defaults or {}
    if study_file:
        spec = _merge_specs(spec, _read_study_file(study_file))
    spec = _merge_specs(spec, overrides)
    StudySpec.model_validate(spec | {"dataset": "placeholder"})
    return spec


def _merge_specs(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Return `base` updated with `overrides`. The `_MERGED_SECTIONS` are updated key by key."""
    merged = base | overrides
    for name in _MERGED_SECTIONS:
        if isinstance(overrides.get(name), dict):
            base_section = base.get(name) or {}
            if not isinstance(base_section, dict):
                raise InputError(f"{name}: must be a mapping of keys to values")
            merged[name] = base_section | overrides[name]
    return merged


def _read_pairs(path: Path) -> list[tuple[str, str]]:
    from itemtune_trainer.importer.pairs import read_pairs

    return read_pairs(path)


def _read_study_file(path: Path) -> dict[str, Any]:
    """Parse `path` as YAML 1.2, which is a superset of JSON and reads 1e-3 as a number."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        spec = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{path.name} is neither YAML nor JSON: {error}") from None
    if not isinstance(spec, dict | None):
        raise InputError(f"{path.name} must be a mapping with keys such as `search` and `space`.")
    return spec or {}
