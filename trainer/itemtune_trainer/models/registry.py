"""The installed model families, found by their entry points."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.family import Baseline, ModelFamily
from itemtune_trainer.models.manifest import DEFAULT_FAMILY
from itemtune_trainer.models.parameters import Declaration

ENTRY_POINT_GROUP = "itemtune.families"


@cache
def load_families() -> Mapping[str, ModelFamily[Any]]:
    """Return all families by name: the default one first, and the others in alphabetical order."""
    registered = sorted(
        entry_points(group=ENTRY_POINT_GROUP),
        key=lambda entry_point: (entry_point.name != DEFAULT_FAMILY, entry_point.name),
    )
    return {entry_point.name: entry_point.load()() for entry_point in registered}


def get_family(name: str = DEFAULT_FAMILY) -> ModelFamily[Any]:
    families = load_families()
    if name not in families:
        raise InputError(
            f"the model family {name!r:.60} is not installed; choose from {', '.join(families)}"
        )
    return families[name]


def get_baselines() -> dict[str, tuple[ModelFamily[Any], Baseline]]:
    """Return the baselines of all families by row name, each with its family."""
    return {
        name: (family, baseline)
        for family in load_families().values()
        for name, baseline in family.baselines.items()
    }


def find_reranking_family(base_family: str) -> ModelFamily[Any] | None:
    """Return the family whose models are built on the winner of a study of `base_family`."""
    for family in load_families().values():
        if family.reranking and family.reranking.base_family == base_family:
            return family
    return None


def get_baseline_title(name: str) -> str:
    """Return the title of a baseline, or its name if its family is no longer installed."""
    baselines = get_baselines()
    return baselines[name][1].title if name in baselines else name


def get_all_declarations() -> dict[str, Declaration]:
    """Return the parameters of all families, for schemas. A shared name has its first meaning."""
    declarations: dict[str, Declaration] = {}
    for family in load_families().values():
        for name, declaration in family.parameters_type.get_declarations().items():
            declarations.setdefault(name, declaration)
    return declarations
