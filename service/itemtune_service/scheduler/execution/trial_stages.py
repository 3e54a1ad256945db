"""The stages that run trials: `search`, `retraining` and `reranking`."""

from functools import partial
from typing import override

from itemtune_service.budget.final_trials import FinalTrialPlan
from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.budget.usage import (
    compute_remaining_budget,
    estimate_remaining_search_seconds,
)
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import StudyError
from itemtune_service.reports.rows import get_reranked_row_titles
from itemtune_service.scheduler.execution.finalists import (
    load_finalists,
    plan_early_trials,
    plan_remaining_seeds,
    plan_reranked_rows,
)
from itemtune_service.scheduler.execution.stage_handler import StageHandler
from itemtune_service.scheduler.execution.trial_queue import TrialBatch
from itemtune_service.scheduler.task import Task
from itemtune_workers.messages import Failure, Outcome, Success, TrialJob, TrialResult, WorkerLost

MAX_INITIAL_FAILURES = 50
"""A study fails once this many trials have failed and none has completed."""


class TrialHandler(StageHandler):
    """Runs the study's queued trials."""

    @override
    def count_requested_cores(self) -> int:
        return len(self._study.queue) * self._study.spec.threads

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[TrialResult] | None:
        study, cluster = self._study, self._study.cluster
        if not study.queue:
            return None
        batch = study.queue.start_batch(db)
        memory_bytes = study.cost_model.estimate_trial_bytes(batch.spec)
        if memory_bytes > cluster.max_node_memory_bytes:
            error = (
                f"The trial needs {memory_bytes / 2**30:.1f} GiB, and the largest worker has "
                f"{cluster.max_node_memory_bytes / 2**30:.1f}. "
                + study.spec.model_family.memory_advice
            )
            self._handle_outcome(batch, db, Failure(error))
            cluster.interrupt_wait()  # so that the next trial does not wait
            return None
        cores = min(study.spec.threads, max_cores, cluster.max_node_cores)
        return Task(
            study.build_task_name(batch.describe_trials(db)),
            TrialJob(study.context, batch.spec, threads=cores),
            partial(self._handle_outcome, batch),
            cores,
            memory_bytes,
            study.cost_model.estimate_trial_seconds(batch.spec),
        )

    def _handle_outcome(
        self, batch: TrialBatch, db: Transaction, outcome: Outcome[TrialResult]
    ) -> None:
        study, statistics = self._study, self._study.statistics
        if not isinstance(outcome, WorkerLost):
            statistics.cpu_seconds += outcome.cpu_seconds
        if isinstance(outcome, Success) and batch.spec.family is None:
            statistics.check_family_version(outcome.result.family_version)
            study.cost_model = study.cost_model.with_measurement(
                batch.spec, outcome.result, outcome.cpu_seconds
            )
        for record in study.queue.finish_batch(db, batch, outcome):
            if not batch.spec.is_final:
                statistics.count_trial(record)
                study.sampler.tell_result(record)
            elif study.stage == "search":  # its measured cost changes the remaining budget
                study.sampler.is_exhausted = False
        if statistics.failed_count >= MAX_INITIAL_FAILURES:
            self._require_completed_trial(db)

    def _require_completed_trial(self, db: Transaction) -> None:
        statistics = self._study.statistics
        if statistics.completed_count > 0:
            return
        self._study.write_totals(db, None)  # for the last time, with its failures counted
        error = db.trials.find_first_error(self._study.id)
        if error is None:
            raise StudyError("The budget is too small for one trial and its retraining. Raise it.")
        if statistics.failed_count == 1:
            raise StudyError(f"Its only trial failed: {error}")
        raise StudyError(f"All of its {statistics.failed_count} trials failed. The first: {error}")

    def _queue_final_trials(self, db: Transaction, plan: FinalTrialPlan) -> None:
        study = db.studies.get_study(self._study.id)
        study.final_trial_ids = (study.final_trial_ids or {}) | {
            row: [self._study.queue.add_trials(db, trials) for trials in finalists]
            for row, finalists in plan.items()
        }
        self._study.cluster.interrupt_wait()  # so that they do not wait for the next poll


class SearchHandler(TrialHandler):
    """Asks the sampler for a trial whenever a core is free, until it has no more."""

    _has_planned_fixed_rows = False

    @override
    def count_requested_cores(self) -> int:
        cores = super().count_requested_cores()
        if not self._study.sampler.is_exhausted:
            # Even with no trials left, the sampler must be asked once more to become exhausted.
            trial_count = max(self._study.get_usage().remaining_trial_count, 1)
            cores += trial_count * self._study.spec.threads
        return cores

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[TrialResult] | None:
        study = self._study
        if not self._has_planned_fixed_rows:
            self._has_planned_fixed_rows = True
            study.queue.add_trials(db, plan_early_trials(db, study))
        while not study.queue and not study.sampler.is_exhausted:
            proposal = study.sampler.poll_proposal(lambda: self._compute_budget(db))
            if proposal is None:
                return None
            study.statistics.cpu_seconds += proposal.cpu_seconds
            study.queue.add_trials(db, proposal.trials)
            study.statistics.asked_count += len(study.queue)
        return super().create_task(db, max_cores)

    @override
    def try_complete(self, db: Transaction) -> bool:
        study = self._study
        if study.queue or not study.sampler.is_exhausted:
            return False
        self._require_completed_trial(db)
        finalists = load_finalists(db, study)
        best_points = [trial.parameters for trial in finalists.by_row["best"]]
        budget = self._compute_budget(db)
        best_trials = study.sampler.sampler.select_finalists(best_points, budget)
        cpu_seconds = study.get_usage().remaining_cpu_seconds
        min_seconds = finalists.with_best(best_trials).estimate_min_seconds(study.cost_model)
        if budget.has_fallback and min_seconds > cpu_seconds + budget.tolerance_seconds / 2:
            best_trials = []
        cpu_seconds -= study.get_reranking_reserve().estimate_seconds(
            trial.parameters for trial in best_trials
        )
        plan = finalists.with_best(best_trials).plan_trials(cpu_seconds, study.cost_model)
        self._queue_final_trials(db, plan)
        return True

    @override
    def estimate_remaining_seconds(self) -> float | None:
        study = self._study
        if study.statistics.completed_count == 0:
            return None
        return estimate_remaining_search_seconds(study.get_usage(), study.spec.target_seed_count)

    def _compute_budget(self, db: Transaction) -> RemainingBudget:
        study = self._study
        return compute_remaining_budget(
            study.get_usage(),
            study.cost_model,
            study.running_seconds,
            partial(load_finalists, db, study),
            study.get_reranking_reserve,
        )


class RetrainingHandler(TrialHandler):
    """Runs the final trials, and adds further seeds for as long as the budget allows."""

    @override
    def try_complete(self, db: Transaction) -> bool:
        if not self._study.queue:
            self._queue_final_trials(db, plan_remaining_seeds(db, self._study))
        return not self._study.queue

    @override
    def estimate_remaining_seconds(self) -> float:
        study = self._study
        queued = sum(study.cost_model.estimate_trial_seconds(trial.spec) for trial in study.queue)
        return study.running_seconds / 2 + queued


class RerankingHandler(RetrainingHandler):
    """Runs a final trial for each reranked row, now that the winner is known."""

    @override
    def try_complete(self, db: Transaction) -> bool:
        study = self._study
        final_trial_ids = db.studies.get_study(study.id).final_trial_ids or {}
        if not final_trial_ids.keys() & get_reranked_row_titles(study.spec):
            self._queue_final_trials(db, plan_reranked_rows(db, study))
        return not study.queue
