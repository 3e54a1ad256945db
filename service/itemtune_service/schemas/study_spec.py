"""The specification of a study."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from itemtune_service.schemas.base import Cores, Id, Name, RequestModel, Tags
from itemtune_service.schemas.parameter_fields import PointField, SpaceField
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.errors import FieldError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.family import HalvingSupport, ModelFamily, SpaceSpec
from itemtune_trainer.models.manifest import DEFAULT_FAMILY
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.models.registry import find_reranking_family, get_family
from itemtune_trainer.protocol_choices import TieRule
from itemtune_workers.storage.keys import compute_digest

MAX_GRID_POINTS = 10_000_000
MAX_SAMPLED_TRIALS = 100_000
_PROTOCOL_FIELDS_SINCE_FIRST_RELEASE = {
    "query",
    "exclude",
    "ties",
    "validation_start",
    "test_start",
}

Seconds = Annotated[float, Field(gt=0, le=1e10)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]
FamilyName = Annotated[str, AfterValidator(lambda name: get_family(name).name)]


class Budgets(RequestModel):
    """The search ends at the first of these limits that it reaches."""

    trials: int | None = Field(None, ge=1, le=MAX_GRID_POINTS)
    """The maximum number of trials."""
    cpu_seconds: Seconds | None = None
    """CPU time for all of the study's work, the final retrainings included."""
    wall_seconds: Seconds | None = None
    """Wall-clock time, not counting pauses or the wait before the start."""


class SearchSpec(Budgets):
    method: Literal["auto", "tpe", "random", "grid"] = "auto"
    start_from: Id | None = None
    """An earlier study, whose best settings are tried first. A grid ignores it."""


class StudySpec(RequestModel):
    dataset: Id
    name: Name | None = None
    tags: Tags = Field([])
    seed: int = Field(1, ge=0, le=2**31 - 1000)
    """Determines the pairs, the search's draws and each training."""
    # Omitted at its default, so that the digests of earlier requests still match.
    family: FamilyName = Field(DEFAULT_FAMILY, exclude_if=lambda name: name == DEFAULT_FAMILY)
    """The kind of model to tune."""
    search: SearchSpec = SearchSpec()
    space: SpaceField | None = None
    """For each parameter a value, a list or a range; or the name of a space, such as `gensim`."""
    protocol: Protocol = Protocol()
    current: PointField | None = None
    """The settings currently in production, which get a row of their own in the report."""
    reranker: bool | None = None
    """Add the hybrid's rows to the report. By default, only the default search does."""
    priority: Priority = 0
    """Among one user's studies, a higher one is served first."""
    max_cores: Cores | None = None
    """The maximum number of cores that the study uses at once."""
    threads: int = Field(1, ge=1, le=256)
    """Threads in each trial. With more than one, results are not reproducible bit for bit."""

    @property
    def model_family(self) -> ModelFamily[Any]:
        return get_family(self.family)

    @property
    def halving(self) -> HalvingSupport[Any] | None:
        """The family's support for successive halving, if the study's method uses it."""
        return self.model_family.halving if self.search.method == "auto" else None

    @property
    def reranking_family(self) -> ModelFamily[Any] | None:
        """The family of the study's last stage, if it has that stage."""
        is_default_search = (
            self.search.method == "auto"
            and self.protocol.preset == "default"
            and self.space is None
        )
        is_enabled = is_default_search if self.reranker is None else self.reranker
        return find_reranking_family(self.family) if is_enabled else None

    def with_ties(self, ties: TieRule) -> StudySpec:
        values = {name: getattr(self, name) for name in StudySpec.model_fields}  # without caches
        values["protocol"] = self.protocol.model_copy(update={"ties": ties})
        return StudySpec.model_construct(**values)

    def compute_digest(self) -> str:
        """Return the key of a request. Fields that 0.1.0 lacked enter it only if they are set."""
        values = self.model_dump(mode="json")
        set_values = self.model_dump(mode="json", exclude_defaults=True)
        if "reranker" not in set_values:
            del values["reranker"]
        for name in _PROTOCOL_FIELDS_SINCE_FIRST_RELEASE - set_values.get("protocol", {}).keys():
            del values["protocol"][name]
        return compute_digest(values)

    @cached_property
    def defaults(self) -> Parameters:
        defaults: Parameters = self.model_family.get_defaults(self.protocol.preset)
        return defaults

    @property
    def current_parameters(self) -> Parameters | None:
        return None if self.current is None else self.defaults.with_values(self.current)

    @cached_property
    def search_space(self) -> SearchSpace:
        return SearchSpace.from_spec(self.resolved_space, self.defaults)

    @property
    def resolved_space(self) -> SpaceSpec:
        if self.space is not None:
            return self.space
        return self.model_family.get_default_space(self.search.method, self.protocol)

    @property
    def has_defaults_as_finalist(self) -> bool:
        """Whether the row `best` may be the defaults. A user's space or a grid must have them."""
        if self.space is None and self.search.method != "grid":
            return True
        return self.search_space.find_nearest_point(self.defaults) == self.defaults

    @property
    def target_seed_count(self) -> int:
        """The number of seeds to retrain each finalist with, if the budget allows."""
        return self.protocol.retrainings or (10 if self.protocol.preset == "paper" else 3)

    @property
    def min_seed_count(self) -> int:
        return self.protocol.retrainings or 1

    @model_validator(mode="after")
    def _check_reranker(self) -> Self:
        if self.reranker and not self.reranking_family:
            raise FieldError("reranker", f"no installed family reranks the family {self.family}")
        return self

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.search.method != "grid":
            if (self.search.trials or 0) > MAX_SAMPLED_TRIALS:
                raise FieldError("search.trials", f"only a grid runs over {MAX_SAMPLED_TRIALS:,}")
            return self
        for name, axis in self.search_space.axes.items():
            if axis.values is None:
                raise FieldError(f"space.{name}", "a grid needs a step, or a list of values")
        if (size := self.search_space.size) > MAX_GRID_POINTS:
            reason = f"the grid has {size:,} points; the limit is {MAX_GRID_POINTS:,}"
            raise FieldError("space", reason)
        return self


class StudyChange(RequestModel):
    """The mutable fields of a study. Omitted fields are unchanged."""

    name: Name = ""
    tags: Tags = Field([])
    priority: Priority = 0
    max_cores: Cores | None = None
    search: Budgets = Budgets()
    """A higher budget reopens a completed study; a lower one ends the search earlier."""

    def apply_to(self, spec: StudySpec) -> StudySpec:
        values, changes = spec.model_dump(mode="json"), self.model_dump(exclude_unset=True)
        search = values["search"] | changes.get("search", {})
        return StudySpec.model_validate(values | changes | {"search": search})
