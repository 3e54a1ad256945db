"""The jobs that go to workers, and the results that come back. All of them are plain data."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.results import COVERAGE_QUERY_COUNT, EvaluationResult
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.profile import Profile, SourcePreview
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions, EvaluationSummary
from itemtune_trainer.models.manifest import Manifest
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.protocol_choices import TieRule
from itemtune_trainer.ranking.ranker import Scoring
from itemtune_workers.storage.keys import compute_digest
from itemtune_workers.storage.store import Store


class Job[Result]:
    """The input of a task. `Result` is the type of what the task returns."""


@dataclass(frozen=True)
class Success[Result]:
    result: Result
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Failure:
    """The task raised an error, so running it again would fail again."""

    error: str
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class WorkerLost:
    """The worker died or timed out, which the task may not have caused."""

    error: str


type Outcome[Result] = Success[Result] | Failure | WorkerLost


@dataclass(frozen=True)
class ImportResult:
    profile: Profile
    summary: CorpusSummary


@dataclass(frozen=True)
class ImportFailure(Failure):
    """The importer rejected the files, which it may accept with other options."""

    preview: SourcePreview = field(default_factory=SourcePreview)


class RejectedUploadError(InputError):
    """What an import's task raises to end with an `ImportFailure`."""

    def __init__(self, template: str, preview: SourcePreview) -> None:
        super().__init__(template)
        self.preview = preview


@dataclass(frozen=True)
class ImportJob(Job[ImportResult]):
    store: Store
    storage_id: str
    options: ImportOptions


@dataclass(frozen=True)
class TrainModelJob(Job[Manifest]):
    """With a `top_k`, the model is only staged, for an `AddTopKJob`."""

    store: Store
    storage_id: str
    dataset_storage_id: str
    import_options: dict[str, Any]
    recipe: ModelRecipe
    top_k: int


@dataclass(frozen=True)
class AddTopKJob(Job[Manifest]):
    """Stores a staged model together with its top-K table."""

    store: Store
    storage_id: str
    top_k: int
    threads: int


@dataclass(frozen=True)
class EvaluateModelJob(Job[EvaluationSummary]):
    store: Store
    model_files: tuple[tuple[str, str], ...]
    """The store's key and the file's name, of the model and of any other to compare it with."""
    dataset_storage_id: str
    options: EvaluationOptions


@dataclass(frozen=True)
class StudyContext:
    """The context of all tasks of a study. Workers cache its split, by `study_id` alone."""

    study_id: str
    store: Store = field(compare=False)
    dataset_storage_id: str = field(compare=False)
    family: str = field(compare=False)
    protocol: Protocol = field(compare=False)
    """The protocol without its provided pairs, which are too large to send with every task."""
    has_provided_pairs: bool = field(compare=False)
    seed: int = field(compare=False)
    max_checkpoint_bytes: int = field(compare=False)
    coverage_query_count: int = field(compare=False, default=COVERAGE_QUERY_COUNT)


@dataclass(frozen=True)
class StorePairsJob(Job[None]):
    """Put a protocol with provided pairs into the store, for the study's other tasks to read."""

    context: StudyContext
    protocol: Protocol


@dataclass(frozen=True)
class PairCounts:
    validation: int
    test: int
    repeat_share: float
    """The fraction of the sampled pairs whose target is the query's last item."""
    excluded_share: float | None = None
    """The fraction that is left out because `exclude` names its target; null if not recorded."""


SESSION_DTYPE = "<u4"


class SplitSummary(BaseModel):
    """A study's split, and the scores of the baselines on it. It is stored by field name."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    pairs: PairCounts
    counts: CorpusSummary
    """The training events alone, so that no held-out item influences the search."""
    cold_start: dict[str, bytes]
    """For each slice, a boolean mask over the test pairs."""
    baselines: dict[str, EvaluationResult]
    baseline_params: dict[str, dict[str, Value]] = {}
    """For each baseline, the values that validation chose."""
    ties: TieRule = "file_order"
    """The protocol's rule or, if it has none, the one that suits the data."""
    dates: dict[str, str] = {}
    """The protocol's `validation_start` and `test_start` as they applied, in a split by time."""
    test_sessions: bytes | None = None
    """A `SESSION_DTYPE` for each test pair, which the pairs of one session share."""
    coverage_query_count: int = 500  # as in 0.1.0

    def get_baseline_scores(self, metric: str) -> dict[str, float]:
        """Return each baseline's `metric` on validation."""
        return {name: result.metrics[metric] for name, result in self.baselines.items()}


@dataclass(frozen=True)
class PrepareStudyJob(Job[SplitSummary]):
    context: StudyContext


@dataclass(frozen=True)
class TrialSpec:
    """One training, and the scorings that it is evaluated under."""

    parameters: Parameters
    seed: int
    scorings: tuple[Scoring, ...]
    sample: float = 1.0
    """The fraction of the sessions to train on."""
    resume_from: int | None = None
    """The resource of the checkpoint to resume, 0 to start one, or None to use no checkpoints."""
    is_final: bool = False
    """Whether this is a retraining for the report, which also ranks the test pairs."""
    family: str | None = None
    """The family of `parameters`, if it is not the study's."""

    @classmethod
    def from_parameters(cls, parameters: Parameters, seed: int) -> Self:
        """Return a full training, evaluated under the scoring in `parameters`."""
        return cls(parameters, seed, (parameters.get_scoring(),))

    def to_final(self) -> Self:
        return replace(self, is_final=True)

    @cached_property
    def batch_key(self) -> Hashable:
        """A key that is equal for trials which one task can run. A final trial runs alone."""
        final_scorings = self.scorings if self.is_final else None
        training = self.parameters.without_scoring()
        return training, self.seed, self.sample, self.resume_from, final_scorings

    @cached_property
    def scoring_keys(self) -> list[Scoring]:
        """The scorings in their stored form."""
        return [self.parameters.get_scoring_key(scoring) for scoring in self.scorings]

    @cached_property
    def digest(self) -> str:
        """A stored key that is equal for trials with the same result. It must never change."""
        return compute_digest(
            self.parameters.get_training_key(),
            self.seed,
            self.scoring_keys,
            self.sample,
            self.resume_from is not None,
            self.is_final,
            *filter(None, [self.family]),
        )


@dataclass(frozen=True)
class TrialResult:
    evaluations: dict[Scoring, EvaluationResult]
    family_version: int
    training_seconds: float


@dataclass(frozen=True)
class TrialJob(Job[TrialResult]):
    context: StudyContext
    trial: TrialSpec
    threads: int = 1
