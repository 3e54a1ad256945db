"""A trial's predicted cost: the family's estimate, calibrated by the measured costs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any, Self

from itemtune_service.schemas.stored import Calibration
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.periods import HELD_OUT_FRACTION
from itemtune_trainer.evaluation.protocol import MAX_PAIRS, Protocol
from itemtune_trainer.evaluation.results import get_coverage_query_count
from itemtune_trainer.models.family import ModelFamily, RankingWork, RerankingSupport
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.models.registry import get_family
from itemtune_workers.messages import SplitSummary, TrialResult, TrialSpec

PREPARATION_SECONDS_PER_EVENT = 4e-7
PREPARATION_BYTES_PER_EVENT = 24
DEFAULT_HIT_RATE = 0.3
CHECKPOINT_SAVING = 0.9
"""The fraction of a checkpoint's resource that resuming saves. The rest was its decay phase."""
CHECKPOINT_MODEL_COPIES = 3
"""The loaded checkpoint, the next checkpoint, and the model."""


@dataclass(frozen=True)
class CostModel:
    family: ModelFamily[Any]
    summary: CorpusSummary
    protocol: Protocol
    validation_pair_count: int
    test_pair_count: int
    get_sample_summary: Callable[[float], CorpusSummary]
    estimate_raw_training_seconds: Callable[[Parameters, float], float]
    """The family's estimate for a sample, cached because each trial needs it several times."""
    calibration: Calibration = field(default_factory=Calibration)
    hit_rate: float = DEFAULT_HIT_RATE
    """The expected hit rate of a tuned model. A hit costs more to rank than a miss."""

    @classmethod
    def from_spec(cls, spec: StudySpec, summary: CorpusSummary, session_count: int) -> Self:
        """Return an uncalibrated model.

        Pairs are counted before filtering, since the number excluded depends on their targets.
        """
        protocol, family = spec.protocol, spec.model_family
        # A session has one pair under the default split, and one for each step under the others.
        pool_size = session_count
        if protocol.split != "last_item":
            pool_size = round(2 * HELD_OUT_FRACTION * (summary.event_count - summary.session_count))
        validation_count = min(protocol.validation_size, pool_size // 2)
        if protocol.validation:
            validation_count = len(protocol.validation)
        test_count = min(protocol.test_size, max(pool_size - validation_count, 0))
        if protocol.test:
            test_count = len(protocol.test)

        @cache
        def get_summary(sample: float) -> CorpusSummary:
            return summary if sample == 1 else summary.estimate_sample(sample)

        @lru_cache(1024)
        def estimate_seconds(parameters: Parameters, sample: float) -> float:
            return family.estimate_training_seconds(get_summary(sample), parameters)

        return cls(
            family, summary, protocol, validation_count, test_count, get_summary, estimate_seconds
        )

    def with_baselines(self, split_summary: SplitSummary) -> Self:
        """Return a model that expects the hit rate of the best baseline."""
        hit_rates = split_summary.get_baseline_scores(self._hit_rate_metric)
        return replace(self, hit_rate=max(hit_rates.values(), default=DEFAULT_HIT_RATE))

    def with_calibration(self, calibration: Calibration) -> Self:
        return replace(self, calibration=calibration)

    def without_calibration(self) -> Self:
        """Return a deterministic model, for decisions that must be reproducible."""
        return self.with_calibration(Calibration())

    def with_measurement(self, trial: TrialSpec, result: TrialResult, cpu_seconds: float) -> Self:
        """Return a model that is also calibrated by the measured cost of `trial`."""
        training = self.calibration.training.with_measurement(
            result.training_seconds, self._estimate_training(trial)
        )
        hit_rate = max(
            evaluation.metrics[self._hit_rate_metric] for evaluation in result.evaluations.values()
        )
        ranking = self.calibration.ranking.with_measurement(
            cpu_seconds - result.training_seconds, self._estimate_ranking(trial, hit_rate)
        )
        return self.with_calibration(Calibration(training, ranking))

    def estimate_trial_seconds(self, trial: TrialSpec) -> float:
        if trial.family and (support := get_family(trial.family).reranking):
            return self._estimate_reranked_trial(trial, support)
        training = self.calibration.training.correct_prediction(self._estimate_training(trial))
        return training + self.estimate_ranking_seconds(trial)

    def estimate_ranking_seconds(self, trial: TrialSpec) -> float:
        raw_seconds = self._estimate_ranking(trial, self.hit_rate)
        return self.calibration.ranking.correct_prediction(raw_seconds)

    def estimate_training_seconds(self, parameters: Parameters) -> float:
        """Return the time of a full training on all sessions, without the evaluation."""
        raw_seconds = self.estimate_raw_training_seconds(parameters, 1)
        return self.calibration.training.correct_prediction(raw_seconds)

    def estimate_resource_seconds(self, parameters: Parameters, resource_name: str) -> float:
        """Return the marginal time of one unit of a resource, such as an epoch."""
        one, two = (parameters.with_values({resource_name: units}) for units in (1, 2))
        return max(self.estimate_training_seconds(two) - self.estimate_training_seconds(one), 1e-6)

    def estimate_trial_bytes(self, trial: TrialSpec) -> int:
        copy_count = 1 if trial.resume_from is None else CHECKPOINT_MODEL_COPIES
        family = get_family(trial.family) if trial.family else self.family
        return copy_count * family.estimate_memory_bytes(self.summary, trial.parameters)

    def estimate_preparation_seconds(self) -> float:
        """Return the time to create the split and evaluate the baselines."""
        return PREPARATION_SECONDS_PER_EVENT * self.summary.event_count

    def estimate_preparation_bytes(self) -> int:
        return int(PREPARATION_BYTES_PER_EVENT * self.summary.event_count)

    @property
    def _hit_rate_metric(self) -> str:
        return f"hr@{max(self.protocol.reported_cutoffs)}"

    @property
    def _list_count(self) -> int:
        return min(get_coverage_query_count(self.summary.item_count), self.test_pair_count)

    def _estimate_reranked_trial(self, trial: TrialSpec, support: RerankingSupport[Any]) -> float:
        """The calibration applies only to its trainings of the study's own family."""
        query_count = self.validation_pair_count + self.test_pair_count + self._list_count
        seconds = support.estimate_own_seconds(
            self.summary, trial.parameters, self.protocol, query_count
        )
        if base := support.get_base_parameters(trial.parameters):
            seconds += support.base_training_count * self.estimate_training_seconds(base)
        return seconds

    def _estimate_training(self, trial: TrialSpec) -> float:
        seconds = self.estimate_raw_training_seconds(trial.parameters, trial.sample)
        if trial.resume_from and self.family.halving:
            resource = int(trial.parameters[self.family.halving.resource_name])
            return seconds * (1 - CHECKPOINT_SAVING * trial.resume_from / resource)
        return seconds

    def _estimate_ranking(self, trial: TrialSpec, hit_rate: float) -> float:
        summary = self.get_sample_summary(trial.sample)
        # Pairs with the same one-item query share their work.
        max_count = summary.item_count if self.protocol.query == "item" else MAX_PAIRS
        validation_count = min(self.validation_pair_count, max_count)
        work = RankingWork((validation_count,), hit_rate, list_count=0)
        if trial.is_final:
            target_counts = validation_count, min(self.test_pair_count, max_count)
            work = RankingWork(target_counts, hit_rate, self._list_count)
        return self.family.estimate_ranking_seconds(summary, trial.parameters, trial.scorings, work)
