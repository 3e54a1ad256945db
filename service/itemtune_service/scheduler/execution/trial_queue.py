"""A study's trials, from being stored to having a result."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.database.transaction import Transaction
from itemtune_service.scheduler.execution.retry import RetryCounter
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.samplers.base import TrialRecord
from itemtune_trainer.evaluation.results import select_best
from itemtune_workers.messages import Failure, Outcome, Success, TrialResult, TrialSpec, WorkerLost


@dataclass(frozen=True)
class QueuedTrial:
    id: int
    spec: TrialSpec
    retries: RetryCounter


@dataclass(frozen=True)
class TrialBatch:
    """Running trials that share a training, and so a task."""

    spec: TrialSpec
    """The shared training, with the scorings of all trials."""
    attempts: list[tuple[QueuedTrial, int]]
    """Each trial with the id of its attempt."""

    def describe_trials(self, db: Transaction) -> str:
        """Return the kind and the number of the first trial, such as `final trial 3`."""
        kind = "final trial" if self.spec.is_final else "trial"
        family = f" ({self.spec.family})" if self.spec.family else ""
        return f"{kind} {db.trial_listing.get_number(self.attempts[0][0].id)}{family}"


class TrialQueue:
    def __init__(self, db: Transaction, study_id: str, spec: StudySpec) -> None:
        self._study_id = study_id
        self._objective = spec.protocol.objective
        self._trials = deque(
            QueuedTrial(
                trial.id,
                build_trial_spec(trial, spec.model_family.parameters_type),
                RetryCounter(trial.worker_failure_count),
            )
            for trial in db.trials.list_trials(study_id, state="queued")
        )

    def __len__(self) -> int:
        return len(self._trials)

    def __iter__(self) -> Iterator[QueuedTrial]:
        return iter(self._trials)

    def add_trials(self, db: Transaction, specs: Iterable[TrialSpec]) -> list[int]:
        """Queue the trials that the study does not have yet, and return the ids of all."""
        ids = []
        for spec in specs:
            if (id := db.trials.find_id(self._study_id, spec)) is None:
                id = db.trials.insert_trial(self._study_id, spec)
                self._trials.append(QueuedTrial(id, spec, RetryCounter()))
            ids.append(id)
        return ids

    def start_batch(self, db: Transaction) -> TrialBatch:
        """Start the first trial, and the following ones that share its training."""
        trials = [self._trials.popleft()]
        while self._trials and self._trials[0].spec.batch_key == trials[0].spec.batch_key:
            trials.append(self._trials.popleft())
        attempts = []
        for trial in trials:
            db.trials.mark_running(trial.id)
            attempts.append((trial, db.attempts.start_attempt(trial.id)))
        scorings = dict.fromkeys(scoring for trial in trials for scoring in trial.spec.scorings)
        return TrialBatch(replace(trials[0].spec, scorings=tuple(scorings)), attempts)

    def finish_batch(
        self, db: Transaction, batch: TrialBatch, outcome: Outcome[TrialResult]
    ) -> list[TrialRecord]:
        """Store `outcome`, and return the trials that it finishes. The others are queued again."""
        records, retried_trials = [], []
        for trial, attempt_id in batch.attempts:
            final_outcome = trial.retries.resolve_outcome(outcome)
            if isinstance(outcome, WorkerLost):
                db.attempts.finish_attempt(attempt_id, "lost", outcome.error)
                db.trials.mark_lost(trial.id, trial.retries.worker_failure_count)
            elif isinstance(outcome, Failure):
                db.attempts.finish_attempt(attempt_id, "failed", outcome.error)
            else:
                db.attempts.finish_attempt(attempt_id, "completed")

            if final_outcome is None:
                retried_trials.append(trial)
                continue
            seconds = final_outcome.cpu_seconds / len(batch.attempts)
            if isinstance(final_outcome, Success):
                records.append(self._complete_trial(db, trial, final_outcome.result, seconds))
            else:
                db.trials.mark_failed(trial.id, final_outcome.error, seconds)
                records.append(TrialRecord(trial.spec, is_finished=True))
        self._trials.extendleft(reversed(retried_trials))
        return records

    def _complete_trial(
        self, db: Transaction, trial: QueuedTrial, result: TrialResult, seconds: float
    ) -> TrialRecord:
        evaluations = {scoring: result.evaluations[scoring] for scoring in trial.spec.scorings}
        best_scoring = select_best(evaluations, self._objective)
        point = trial.spec.parameters.with_scoring(best_scoring)
        metrics = evaluations[best_scoring].metrics
        db.evaluations.insert_evaluations(trial.id, trial.spec, evaluations)
        db.trials.mark_completed(trial.id, point, metrics, metrics[self._objective], seconds)
        return TrialRecord(replace(trial.spec, parameters=point), True, metrics[self._objective])
