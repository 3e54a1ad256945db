"""The types of the REST API's responses, which are plain dicts at run time.

Metrics are fractions of 1, intervals are `[low, high]` at 95% confidence, and timestamps are
ISO 8601 strings. A `NotRequired` key is absent from the responses of a version 0.1.0 service.
"""

from typing import Any, Literal, NotRequired, TypedDict

from itemtune_trainer.protocol_choices import Exclusion, QueryKind, SplitName, TieRule

type ParameterValue = int | float | str


class ColumnChoiceDict(TypedDict):
    """The column that the importer selected for a role, and the reason."""

    name: str
    why: str


class SessionLengthsDict(TypedDict):
    """Statistics of the number of events in a session."""

    min: int
    median: int
    mean: float
    p95: int
    max: int


class ProfileDict(TypedDict):
    """A dataset's statistics, and how its files were read."""

    format: str
    encoding: str | None
    columns: dict[str, ColumnChoiceDict]
    time_format: str | None
    has_dates: bool
    dropped: dict[str, int]
    notes: list[str]
    sessions: int
    events: int
    items: int
    side_values: int
    lengths: SessionLengthsDict
    repeat_share: float
    tied_share: NotRequired[float | None]
    count_distribution: list[list[int]]
    period: list[str] | None
    preview: list[list[str]]


class SourcePreviewDict(TypedDict):
    """The first rows of a rejected upload. Without `columns`, each row is a line of text."""

    columns: list[str]
    rows: list[list[str]]


class DatasetDict(TypedDict):
    """A dataset. Its `profile` is None until the import has finished."""

    id: str
    state: Literal["importing", "ready", "failed", "deleted"]
    name: str
    owner: str
    created_at: str
    error: str | None
    error_template: NotRequired[str | None]
    progress: float
    profile: ProfileDict | None
    options: dict[str, Any]
    source_preview: NotRequired[SourcePreviewDict | None]
    is_duplicate: NotRequired[bool]


class EstimateDict(TypedDict):
    """The predicted size and cost of a study."""

    points: int | None
    trials: int | None
    cpu_seconds: float
    wall_seconds: float
    cores: int


class ProgressDict(TypedDict):
    """A study's stage, trial counts and best validation score."""

    stage: Literal["split", "search", "retraining", "reranking", "done"]
    completed: int
    failed: int
    running: int
    share: float
    seconds_left: float | None
    best_score: float | None


class StudyDict(TypedDict):
    """A study's state and progress."""

    id: str
    state: Literal["queued", "running", "paused", "completed", "cancelled", "failed"]
    name: str
    tags: list[str]
    owner: str
    dataset: str
    import_options: dict[str, Any]
    objective: NotRequired[str]
    priority: int
    max_cores: int | None
    created_at: str
    finished_at: str | None
    error: str | None
    error_template: NotRequired[str | None]
    waiting_for: str | None
    estimate: EstimateDict | None
    progress: ProgressDict
    cpu_seconds: float
    wall_seconds: float


class TrialDict(TypedDict):
    """A trial, with its metrics on the validation pairs."""

    number: int
    state: Literal["queued", "running", "completed", "failed", "cancelled"]
    params: dict[str, ParameterValue]
    seed: int
    metrics: dict[str, float] | None
    error: str | None
    cpu_seconds: float
    sample: float
    trunk_from: int | None


class MeasureDict(TypedDict):
    """A metric's mean and confidence intervals."""

    mean: float
    interval: list[float]
    seed_interval: list[float] | None


class SliceDict(TypedDict):
    """The metrics on a subset of the test pairs."""

    pairs: int
    test: dict[str, MeasureDict]


class ReportRowDict(TypedDict):
    """The parameters and metrics of one model in a report."""

    title: str
    params: dict[str, ParameterValue]
    has_vectors: NotRequired[bool | None]
    seeds: list[int]
    validation: dict[str, float]
    test: dict[str, MeasureDict]
    behind_best: dict[str, MeasureDict]
    behind_winner: NotRequired[dict[str, MeasureDict]]
    cold_start: dict[str, SliceDict]
    coverage: float
    popular_share: float


class BudgetsDict(TypedDict):
    """The limits of a search."""

    trials: int | None
    cpu_seconds: float | None
    wall_seconds: float | None


class SearchSummaryDict(TypedDict):
    """A study's search method and trial counts."""

    method: str
    completed: int
    failed: int
    points: int | None
    budget: NotRequired[BudgetsDict | None]
    space: NotRequired[dict[str, Any] | None]


class PairCountsDict(TypedDict):
    """The numbers of validation and test pairs."""

    validation: int
    test: int
    repeat_share: float
    excluded_share: NotRequired[float | None]


class GensimCallDict(TypedDict):
    """The closest gensim call to a model, and how that call differs from the model."""

    call: str | None
    differences: list[str]


class ProtocolDict(TypedDict):
    """How a study split its data and scored its models."""

    preset: Literal["default", "paper"]
    split: SplitName
    query: QueryKind
    exclude: Exclusion
    validation_start: str | None
    test_start: str | None
    ties: TieRule | None
    objective: str
    cutoffs: list[int]
    validation_size: int
    test_size: int
    retrainings: int | None


class ReportDict(TypedDict):
    """The report of a completed study."""

    verdict: list[str]
    warnings: list[str]
    winner: str
    default_export: NotRequired[str]
    protocol: NotRequired[ProtocolDict | None]
    objective: str
    cpu_seconds: float
    wall_seconds: float
    search: SearchSummaryDict
    pairs: PairCountsDict
    max_coverage: NotRequired[float | None]
    gensim: GensimCallDict
    rows: dict[str, ReportRowDict]
    unavailable: dict[str, str]


class ComparedStudyDict(TypedDict):
    """One row of a study, with its paired difference from that of the first study compared."""

    id: str
    name: str
    dataset: str
    seed: int
    protocol: ProtocolDict
    search: SearchSummaryDict
    cpu_seconds: float
    row: str
    params: dict[str, ParameterValue]
    test: dict[str, MeasureDict]
    difference: dict[str, MeasureDict] | None
    unpaired_reason: str | None


class LevelDict(TypedDict):
    """The best score and the trial count for one value of a parameter."""

    value: ParameterValue
    best: float | None
    trials: int


class EffectDict(TypedDict):
    """The effect of one parameter on the objective."""

    levels: list[LevelDict]
    binned: bool
    default: ParameterValue
    loss_at_default: float | None
    importance: float | None


class EffectsDict(TypedDict):
    """The effect of each parameter that a study varies."""

    objective: str
    parameters: dict[str, EffectDict]


class ManifestDict(TypedDict):
    """The data, parameters and versions that a model was trained with."""

    format_version: int
    itemtune_version: str
    kernel_version: int
    dataset: str | None
    dataset_name: str | None
    import_options: dict[str, bool | int | float | str] | None
    family: NotRequired[str]
    has_vectors: NotRequired[bool]
    params: dict[str, ParameterValue]
    baseline: str | None
    seed: int | None
    gensim: GensimCallDict
    query: NotRequired[QueryKind]
    exclude: NotRequired[Exclusion]
    ties: NotRequired[TieRule]
    split: NotRequired[SplitName]
    objective: NotRequired[str]
    training_period: NotRequired[list[str] | None]
    notes: NotRequired[list[str]]


class ModelDict(TypedDict):
    """A model that the service stores. Its `manifest` is None until the training has finished."""

    id: str
    state: Literal["training", "ready", "failed"]
    owner: str
    study: str
    row: str
    dataset: str
    top_k: int
    created_at: str
    error: str | None
    manifest: ManifestDict | None


class ModelFileDict(TypedDict):
    """A file of an export, with the reason if a model cannot be written as it."""

    name: str
    unavailable_reason: str | None


class ModelNameDict(TypedDict):
    """A movable name of a stored model."""

    name: str
    owner: str
    model: str
    previous_model: str | None
    moved_at: str


class EvaluationSummaryDict(TypedDict):
    """A model's metrics on some data, and their differences from another model's."""

    metrics: dict[str, MeasureDict]
    against_metrics: dict[str, MeasureDict] | None
    difference: dict[str, MeasureDict] | None
    is_worse: bool
    protocol: ProtocolDict
    cases: int
    sessions: int
    excluded_share: float
    unknown_share: float
    warnings: list[str]


class ModelEvaluationDict(TypedDict):
    """An evaluation on the service. Its `result` is None until it has completed."""

    id: str
    state: Literal["running", "completed", "failed"]
    owner: str
    dataset: str
    model: str | None
    against: str | None
    file_names: dict[str, str]
    created_at: str
    error: str | None
    error_template: str | None
    result: EvaluationSummaryDict | None


class ItemDict(TypedDict):
    """An item of a model's catalogue, with its number of events."""

    id: str
    label: str | None
    count: int


class RecommendationDict(TypedDict):
    """A recommended item and its score."""

    id: str
    label: str | None
    score: float
    is_fallback: NotRequired[bool]


class UserDict(TypedDict):
    """A user, with their role and the limit on the cores of all their studies."""

    name: str
    role: Literal["administrator", "member", "viewer"]
    max_cores: int | None
    created_at: str


class TokenDict(TypedDict):
    """An API token, without its secret."""

    name: str
    created_at: str


class NewTokenDict(TokenDict):
    """A token that has just been issued, with its secret."""

    token: str


type PolledResource = DatasetDict | StudyDict | ModelDict | ModelEvaluationDict


def get_error_template(resource: PolledResource) -> str | None:
    """Return the error message of `resource`, with option references unrendered if possible."""
    template = resource.get("error_template")
    return template if isinstance(template, str) else resource["error"]
