"""The in-memory state of a study that is being executed. All of it is rebuilt from the tables."""

from collections.abc import Set
from typing import Any

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.estimates import estimate_study
from itemtune_service.budget.limits import count_usable_cores, resolve_limits
from itemtune_service.budget.reranking import RerankingReserve
from itemtune_service.budget.usage import Usage
from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.database.tables import Study
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import StudyError
from itemtune_service.reports.rows import get_reranked_row_titles, get_row_specs
from itemtune_service.resources.study_validation import (
    check_budget_suffices,
    check_dataset_supports,
)
from itemtune_service.scheduler.execution.async_sampler import AsyncSampler
from itemtune_service.scheduler.execution.study_statistics import StudyStatistics
from itemtune_service.scheduler.execution.trial_queue import TrialQueue
from itemtune_service.scheduler.task import Cluster, Task
from itemtune_service.schemas.states import Stage
from itemtune_service.schemas.stored import Calibration
from itemtune_service.search.samplers.base import TrialRecord
from itemtune_service.search.samplers.factory import create_sampler
from itemtune_service.settings import Settings
from itemtune_trainer.evaluation.results import COVERAGE_QUERY_COUNT
from itemtune_workers.messages import StudyContext

WARM_START_POINT_COUNT = 5


class ActiveStudy:
    """The only owner of a study's mutable state. Stage handlers read it and hold no copies.

    Args:
        db: The current transaction.
        id: The study's id.
        settings: The service's settings.
        cluster: The cluster that runs the study.
        running_tasks: A live view of the study's tasks on the cluster.
    """

    def __init__(
        self,
        db: Transaction,
        id: str,
        settings: Settings,
        cluster: Cluster,
        running_tasks: Set[Task[Any]],
    ) -> None:
        self.id = id
        self.cluster = cluster
        self.running_tasks = running_tasks
        self._settings = settings
        self._load_rows(db)
        self._restore_sampler(db)

    def reload_rows(self, db: Transaction) -> None:
        """Read the study's rows again. Its totals must have been written first."""
        previous_search = self._describe_search()
        self._load_rows(db)
        # A new name or a pause must not cause a replay of the trials, nor reseed the sampler.
        if self._describe_search() != previous_search:
            self._restore_sampler(db)

    def write_totals(self, db: Transaction, remaining_cpu_seconds: float | None) -> None:
        statistics = self.statistics
        db.studies.update_totals(
            self.id,
            progress=statistics.build_progress(
                self.stage, len(self.running_tasks), remaining_cpu_seconds
            ),
            cpu_seconds=statistics.cpu_seconds,
            wall_seconds=statistics.wall_seconds,
            calibration=self.cost_model.calibration,
            family_version=statistics.family_version,
        )

    def build_task_name(self, kind: str) -> str:
        """Return a task's name in Ray's dashboard. `kind` is like `split` or `trial 17`."""
        return f"{self.name} (study {self.id}): {kind}"

    def get_usage(self) -> Usage:
        statistics = self.statistics
        return Usage(
            self._limits,
            count_usable_cores(self.spec, self.cluster.core_count),
            statistics.asked_count,
            statistics.completed_count + statistics.failed_count,
            statistics.cpu_seconds,
            statistics.wall_seconds,
            *self._reported_seconds,
        )

    def get_reranking_reserve(self) -> RerankingReserve:
        usage = self.get_usage()
        blocked_cores = usage.usable_cores if usage.is_wall_limited else 1
        is_reopened = usage.reported_cpu_seconds > 0
        return RerankingReserve.from_budget(
            self.spec, self.cost_model, usage.unreported_cpu_seconds, blocked_cores, is_reopened
        )

    @property
    def running_seconds(self) -> float:
        """The predicted time of the running tasks."""
        return sum(task.predicted_seconds for task in self.running_tasks)

    def _load_rows(self, db: Transaction) -> None:
        study = db.studies.get_study(self.id)
        dataset = db.datasets.get_dataset(study.dataset)
        if dataset.state == "failed" or not dataset.summary or not dataset.profile:
            raise StudyError(f"The dataset's import failed: {dataset.error_template}")
        self.spec = spec = study.spec
        check_dataset_supports(spec, dataset)
        self.name, self.owner, self.priority = study.name, study.owner, study.priority
        self.state, self.revision = study.state, study.revision
        self.stage = _get_stored_stage(study)
        self.context = StudyContext(
            study_id=self.id,
            store=self._settings.open_store(),
            dataset_storage_id=dataset.storage_id,
            family=spec.family,
            protocol=spec.protocol.without_provided_pairs(),
            has_provided_pairs=bool(spec.protocol.validation or spec.protocol.test),
            seed=spec.seed,
            max_checkpoint_bytes=self._settings.trunk_bytes,
            coverage_query_count=(
                study.split_summary.coverage_query_count
                if study.split_summary
                else COVERAGE_QUERY_COUNT
            ),
        )
        self.statistics = StudyStatistics(db, study)
        self.queue = TrialQueue(db, self.id, spec)
        self.row_specs = get_row_specs(spec, dataset.has_side)

        summary = study.split_summary.counts if study.split_summary else dataset.summary
        cost_model = CostModel.from_spec(spec, summary, dataset.profile.sessions)
        self._limits = resolve_limits(spec, cost_model)
        self._baseline_scores = {}
        if study.split_summary:
            self._baseline_scores = study.split_summary.get_baseline_scores(study.objective)
            cost_model = cost_model.with_baselines(study.split_summary)
        else:
            check_budget_suffices(spec, cost_model, dataset.has_side)
        report = study.report
        self._reported_seconds = (report.cpu_seconds, report.wall_seconds) if report else (0, 0)
        self.cost_model = cost_model.with_calibration(study.calibration or Calibration())
        self.estimate = estimate_study(spec, self.cost_model, self.cluster.core_count)
        study.estimate = self.estimate

    def _restore_sampler(self, db: Transaction) -> None:
        parameters_type = self.spec.model_family.parameters_type
        warm_start_points = []
        if earlier_id := self.spec.search.start_from:
            warm_start_points = db.trials.list_best_points(
                earlier_id, parameters_type, WARM_START_POINT_COUNT, {}
            )
        asked_count = self.statistics.asked_count
        sampler = create_sampler(
            self.spec, self.cost_model, warm_start_points, self._baseline_scores, asked_count
        )
        sampler.restore_history(
            TrialRecord(
                build_trial_spec(trial, parameters_type),
                is_finished=trial.state in ("completed", "failed"),
                score=trial.score,
            )
            for trial in db.trials.iter_search_trials(self.id)
        )
        self.sampler = AsyncSampler(sampler, on_ready=self.cluster.interrupt_wait)

    def _describe_search(self) -> object:
        """Return a value that changes whenever the sampler's state would be stale."""
        return self.spec.search, self.stage, {trial.id for trial in self.queue}


def _get_stored_stage(study: Study) -> Stage:
    if study.final_trial_ids:
        has_reranked_rows = study.final_trial_ids.keys() & get_reranked_row_titles(study.spec)
        return "reranking" if has_reranked_rows else "retraining"
    return "search" if study.split_summary else "split"
