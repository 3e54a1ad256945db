"""The tables. A change to a column needs a revision in `migrations/versions`.

An old service keeps running while a new one migrates, so revisions only add. Where an attribute
has a clearer name than its column, the column's name is the first argument of `mapped_column`.
"""

import secrets
import time
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator
from sqlalchemy import Double, ForeignKey, Index, MetaData, Text, UniqueConstraint, select
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column, relationship

from itemtune_service.database.json_column import PydanticJson, PydanticText
from itemtune_service.schemas.base import is_blank
from itemtune_service.schemas.report import Report
from itemtune_service.schemas.responses import Estimate, Progress
from itemtune_service.schemas.states import (
    AttemptState,
    DatasetState,
    EvaluationState,
    ModelState,
    Role,
    StudyState,
    TrialState,
)
from itemtune_service.schemas.stored import Calibration, FinalTrialIds
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.importer.profile import Profile, SourcePreview
from itemtune_trainer.model_evaluation.schemas import EvaluationSummary
from itemtune_trainer.models.manifest import Manifest
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.ranking.ranker import Scoring
from itemtune_workers.messages import SplitSummary

SerialKey = Annotated[int, mapped_column(primary_key=True)]
CreationTime = Annotated[float, mapped_column(default=time.time)]
ImportOptionValues = dict[str, bool | int | float | str]
ParameterValues = dict[str, Value]
Metrics = dict[str, float]


def _unwrap_list(value: Any) -> Any:
    """0.1.0 stored a split summary as the only element of a list."""
    return value[0] if isinstance(value, list) else value


def _upgrade_spec(spec: Any) -> Any:
    """A study of 0.1.0, which has no `reranker`, keeps the file's order and gets no reranker.

    That release also accepted blank names and tags.
    """
    if "reranker" in spec:
        return spec
    return spec | {
        "reranker": False,
        "protocol": spec.get("protocol", {}) | {"ties": "file_order"},
        "name": None if is_blank(spec.get("name") or "") else spec["name"],
        "tags": [tag for tag in spec.get("tags", []) if not is_blank(tag)],
    }


def _declare_parent_key(parent_column: str, **options: Any) -> Any:
    """Return a foreign key whose row is deleted with its parent."""
    return mapped_column(ForeignKey(parent_column, ondelete="CASCADE"), **options)


def generate_storage_suffix() -> str:
    return f"-{secrets.token_hex(4)}"


class Base(DeclarativeBase):
    metadata = MetaData(
        # SQLite can alter only the constraints that have names.
        naming_convention={
            "ix": "ix_%(column_0_N_label)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {float: Double, str: Text, Literal: Text}


class HasStoredFiles:
    """A row whose files are in the store.

    An id recurs when a resource is deleted and requested again. Its files get a new name each time,
    so that the late clean-up or result of the earlier request cannot affect the later one.
    """

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    storage_suffix: Mapped[str] = mapped_column(server_default="")

    @hybrid_property
    def storage_id(self) -> str:
        return self.id + self.storage_suffix


class User(Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[Role]
    max_cores: Mapped[int | None]
    created_at: Mapped[CreationTime]


class Token(Base):
    __tablename__ = "tokens"
    __table_args__ = (UniqueConstraint("user", "name"),)

    digest: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str] = _declare_parent_key("users.name")
    name: Mapped[str]
    created_at: Mapped[CreationTime]


class Login(Base):
    """A signed-in browser. It is deleted with the token that opened it."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str] = _declare_parent_key("tokens.digest")
    write_key_digest: Mapped[str | None]
    expires_at: Mapped[float]


class Dataset(HasStoredFiles, Base):
    __tablename__ = "datasets"

    name: Mapped[str]
    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    state: Mapped[DatasetState] = mapped_column(index=True)
    error_template: Mapped[str | None] = mapped_column("error")
    options: Mapped[ImportOptionValues] = mapped_column(PydanticJson(ImportOptionValues))
    """The import options that differ from their defaults."""
    profile: Mapped[Profile | None] = mapped_column(PydanticJson(Profile))
    summary: Mapped[CorpusSummary | None] = mapped_column("counts", PydanticJson(CorpusSummary))
    source_preview: Mapped[SourcePreview | None] = mapped_column(PydanticJson(SourcePreview))
    """Set for as long as the store keeps the upload of a rejected import."""
    created_at: Mapped[CreationTime]

    @property
    def has_side(self) -> bool:
        return bool(self.profile and self.profile.side_values)


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = (UniqueConstraint("owner", "idempotency_key"),)

    serial: Mapped[SerialKey]
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str]
    spec: Mapped[StudySpec] = mapped_column(
        PydanticJson(Annotated[StudySpec, BeforeValidator(_upgrade_spec)]), deferred=True
    )
    objective: Mapped[str] = mapped_column(server_default="hr@10")
    priority: Mapped[int]
    max_cores: Mapped[int | None]
    state: Mapped[StudyState] = mapped_column(index=True)
    revision: Mapped[int] = mapped_column(default=0)
    """Incremented by each change that the scheduler must read."""
    error_template: Mapped[str | None] = mapped_column("error")
    estimate: Mapped[Estimate | None] = mapped_column(PydanticJson(Estimate))
    progress: Mapped[Progress] = mapped_column(PydanticJson(Progress))
    cpu_seconds: Mapped[float] = mapped_column(default=0)
    wall_seconds: Mapped[float] = mapped_column(default=0)
    calibration: Mapped[Calibration | None] = mapped_column(
        PydanticJson(Calibration), deferred=True
    )
    family_version: Mapped[int | None] = mapped_column("kernel_version")
    split_summary: Mapped[SplitSummary | None] = mapped_column(
        "survey",
        PydanticText(Annotated[SplitSummary, BeforeValidator(_unwrap_list)]),
        deferred=True,
    )
    final_trial_ids: Mapped[FinalTrialIds | None] = mapped_column(
        "finalists", PydanticJson(FinalTrialIds), deferred=True
    )
    report: Mapped[Report | None] = mapped_column(PydanticJson(Report), deferred=True)
    created_at: Mapped[CreationTime]
    finished_at: Mapped[float | None]

    import_options: Mapped[ImportOptionValues] = column_property(
        select(Dataset.options).where(Dataset.id == dataset).scalar_subquery()
    )
    tags: Mapped[list[Tag]] = relationship(
        cascade="all, delete-orphan", passive_deletes=True, order_by="Tag.name"
    )


class Tag(Base):
    __tablename__ = "tags"

    study: Mapped[str] = _declare_parent_key("studies.id", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)

    def __str__(self) -> str:
        return self.name


class Trial(Base):
    __tablename__ = "trials"
    __table_args__ = (
        UniqueConstraint("study", "final", "number"),
        UniqueConstraint("study", "digest"),  # no study trains a point twice
        Index(None, "study", "final", "sample", "score"),
        Index(None, "study", "state", "number"),
    )

    id: Mapped[SerialKey]
    study: Mapped[str] = _declare_parent_key("studies.id")
    final: Mapped[bool]
    """Whether it is a retraining for the report. Those are numbered apart from the search's."""
    number: Mapped[int]
    enqueued: Mapped[bool]
    digest: Mapped[str]
    family: Mapped[str | None]
    """None for the study's own."""
    params: Mapped[ParameterValues] = mapped_column(PydanticJson(ParameterValues))
    """Once the trial has a result, they include the best of `scorings`."""
    seed: Mapped[int]
    scorings: Mapped[list[Scoring]] = mapped_column(PydanticJson(list[Scoring]))
    sample: Mapped[float]
    trunk_from: Mapped[int | None]
    """`TrialSpec.resume_from`, under its public name."""
    state: Mapped[TrialState]
    worker_failure_count: Mapped[int] = mapped_column("losses", default=0)
    error: Mapped[str | None]
    metrics: Mapped[Metrics | None] = mapped_column(PydanticJson(Metrics))
    score: Mapped[float | None]
    cpu_seconds: Mapped[float] = mapped_column(default=0)


class Attempt(Base):
    """One run of a trial on a worker."""

    __tablename__ = "attempts"

    id: Mapped[SerialKey]
    trial: Mapped[int] = _declare_parent_key("trials.id", index=True)
    state: Mapped[AttemptState]
    error: Mapped[str | None]
    started_at: Mapped[CreationTime]
    finished_at: Mapped[float | None]


class Evaluation(Base):
    """A trial's model under one scoring, which `key_text` and `key_number` identify."""

    __tablename__ = "evaluations"

    trial: Mapped[int] = _declare_parent_key("trials.id", primary_key=True)
    key_text: Mapped[str] = mapped_column("scoring", key="key_text", primary_key=True)
    key_number: Mapped[float] = mapped_column(
        "popularity_weight", key="key_number", primary_key=True
    )
    metrics: Mapped[Metrics] = mapped_column(PydanticJson(Metrics))
    test_ranks: Mapped[bytes | None]
    exposure: Mapped[Metrics | None] = mapped_column(PydanticJson(Metrics))


class StoredModel(HasStoredFiles, Base):
    """A model trained for export and serving. It outlives its study."""

    __tablename__ = "models"

    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    study: Mapped[str]
    row: Mapped[str]
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.id"))
    recipe: Mapped[ModelRecipe] = mapped_column(PydanticJson(ModelRecipe))
    top_k: Mapped[int]
    state: Mapped[ModelState] = mapped_column(index=True)
    error: Mapped[str | None]
    manifest: Mapped[Manifest | None] = mapped_column(PydanticJson(Manifest))
    created_at: Mapped[CreationTime]


class ModelName(Base):
    """A movable name, such as `production`, that stands for a model's id."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    model: Mapped[str] = mapped_column(ForeignKey("models.id"))
    previous_model: Mapped[str | None]
    moved_at: Mapped[CreationTime]


class StoredEvaluation(Base):
    """An evaluation of a finished model. It outlives its models."""

    __tablename__ = "model_evaluations"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(ForeignKey("users.name"))
    dataset: Mapped[str] = mapped_column(ForeignKey("datasets.id"))
    model: Mapped[str | None]
    against: Mapped[str | None]
    file_names: Mapped[dict[str, str]] = mapped_column(PydanticJson(dict[str, str]))
    """The name of the uploaded file that replaces `model` or `against`, by that role."""
    options: Mapped[dict[str, Any]] = mapped_column(PydanticJson(dict[str, Any]))
    """The fields of `EvaluationOptions` that the request set."""
    state: Mapped[EvaluationState] = mapped_column(index=True)
    error_template: Mapped[str | None] = mapped_column("error")
    result: Mapped[EvaluationSummary | None] = mapped_column(PydanticJson(EvaluationSummary))
    created_at: Mapped[CreationTime]


class Lease(Base):
    """The single row that records the scheduler which may write, and its cluster's status."""

    __tablename__ = "lease"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    holder: Mapped[str]
    expires_at: Mapped[float]
    cores: Mapped[int | None]
    """None until the holder has connected to Ray."""
    core_demand: Mapped[int | None] = mapped_column("cores_wanted")
    dashboard_url: Mapped[str | None]
