"""The bodies of responses about users, datasets, studies, trials and models."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, computed_field

from itemtune_service.schemas.base import ResponseModel
from itemtune_service.schemas.parameter_fields import build_value_schema
from itemtune_service.schemas.states import (
    AttemptState,
    DatasetState,
    EvaluationState,
    ModelState,
    Role,
    Stage,
    StudyState,
    TrialState,
)
from itemtune_trainer.importer.profile import Profile, SourcePreview
from itemtune_trainer.model_evaluation.schemas import EvaluationSummary
from itemtune_trainer.models.manifest import Manifest
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.registry import get_all_declarations
from itemtune_trainer.option_references import render_template, spell_as_keyword


class UserView(ResponseModel):
    name: str
    role: Role
    max_cores: int | None
    created_at: datetime


class TokenView(ResponseModel):
    name: str
    created_at: datetime


class NewToken(TokenView):
    token: str
    """Shown only once, since only its hash is stored."""


class FallibleView(ResponseModel):
    """A resource whose error may refer to import options."""

    error_template: str | None
    """The error with each import option as ⟦name⟧ or ⟦name=value⟧, for a front end to spell."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def error(self) -> str | None:
        return self.error_template and render_template(self.error_template, spell_as_keyword)


class DatasetView(FallibleView):
    id: str
    state: DatasetState
    name: str
    owner: str
    created_at: datetime
    progress: float = 1
    """The completed fraction of the import."""
    profile: Profile | None
    options: dict[str, Any]
    """The import options that differ from their defaults."""
    source_preview: SourcePreview | None
    """The first rows of a rejected upload, for as long as it can be imported again. Only its
    owner and administrators get them, and only when they request this one dataset."""
    is_duplicate: bool = False
    """Whether this request's files and options were those of a dataset that already existed."""


class Estimate(ResponseModel):
    points: int | None
    """The size of the space; null if it has a continuous range."""
    trials: int | None
    """Null where time, not a count, will end the search."""
    cpu_seconds: float
    wall_seconds: float
    """The duration if the study has all of `cores`."""
    cores: int


class Progress(ResponseModel):
    stage: Stage = "split"
    completed: int = 0
    failed: int = 0
    running: int = 0
    """Tasks on workers now, of any stage."""
    share: float = 0
    """The completed fraction of the study's predicted work."""
    seconds_left: float | None = None
    best_score: float | None = None
    """The objective on validation, among the trials with the largest `sample` so far."""


class StudyView(FallibleView):
    id: str
    state: StudyState
    name: str
    tags: list[Annotated[str, BeforeValidator(str)]]
    owner: str
    dataset: str
    import_options: dict[str, Any]
    """The dataset's import options, even after it is deleted."""
    objective: str
    """The metric of `progress.best_score`."""
    priority: int
    max_cores: int | None
    created_at: datetime
    finished_at: datetime | None
    waiting_for: str | None = None
    estimate: Estimate | None
    progress: Progress
    cpu_seconds: float
    wall_seconds: float


class TrialView(ResponseModel):
    number: int
    state: TrialState
    params: dict[str, Value]
    seed: int
    metrics: dict[str, float] | None
    """The scores on the validation pairs."""
    error: str | None
    cpu_seconds: float
    sample: float
    """The fraction of the sessions that it trained on."""
    trunk_from: int | None
    """Null for a plain training; else the epochs of the checkpoint that it resumed, or 0."""


class AttemptView(ResponseModel):
    state: AttemptState
    error: str | None
    started_at: datetime
    finished_at: datetime | None


def _add_scoring_properties(schema: dict[str, Any]) -> None:
    for name, declaration in get_all_declarations().items():
        if not declaration.needs_training:
            schema["properties"][name] = build_value_schema(declaration)


class EvaluationView(ResponseModel):
    """A trial's metrics under one scoring, with a field for each of its scoring parameters."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_add_scoring_properties)

    metrics: dict[str, float]


class TrialDetail(TrialView):
    attempts: list[AttemptView]
    evaluations: list[EvaluationView]


class ModelView(ResponseModel):
    id: str
    state: ModelState
    owner: str
    study: str
    row: str
    dataset: str
    top_k: int
    created_at: datetime
    error: str | None
    manifest: Manifest | None


class ModelFileView(ResponseModel):
    name: str
    unavailable_reason: str | None
    """Why this model cannot be downloaded as this file; null if it can."""


class ModelNameView(ResponseModel):
    name: str
    owner: str
    model: str
    previous_model: str | None
    """The model that the name stood for before its last move."""
    moved_at: datetime


class ModelEvaluationView(FallibleView):
    id: str
    state: EvaluationState
    owner: str
    dataset: str
    model: str | None
    """The id of the stored model, or null for an uploaded file."""
    against: str | None
    file_names: dict[str, str]
    """The name of each uploaded file, by its role: `model` or `against`."""
    created_at: datetime
    result: EvaluationSummary | None


class Item(ResponseModel):
    id: str
    label: str | None
    count: int


class Recommended(ResponseModel):
    id: str
    label: str | None
    score: float
    is_fallback: bool = False
    """Whether this is a popular item, listed because the model knows no item of the query."""


class Status(ResponseModel):
    version: str
    ready: bool
    cores: int
    dashboard_url: str | None
