"""The stage `split`, and the step that precedes it for a study with provided pairs."""

from abc import abstractmethod
from typing import override

from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import StudyError
from itemtune_service.scheduler.execution.active_study import ActiveStudy
from itemtune_service.scheduler.execution.retry import RetryCounter
from itemtune_service.scheduler.execution.stage_handler import StageHandler
from itemtune_service.scheduler.task import Task
from itemtune_workers.messages import (
    Failure,
    Outcome,
    PrepareStudyJob,
    SplitSummary,
    StorePairsJob,
    Success,
)


class SingleTaskHandler[Result](StageHandler):
    """A stage of one task, whose failure fails the study."""

    failure_message: str

    def __init__(self, study: ActiveStudy) -> None:
        super().__init__(study)
        self._retries = RetryCounter()
        self._has_succeeded = False

    @override
    def count_requested_cores(self) -> int:
        return 0 if self._study.running_tasks or self._has_succeeded else 1

    @override
    def try_complete(self, db: Transaction) -> bool:
        return self._has_succeeded

    @abstractmethod
    def _store_result(self, db: Transaction, success: Success[Result]) -> None: ...

    def _handle_outcome(self, db: Transaction, outcome: Outcome[Result]) -> None:
        match self._retries.resolve_outcome(outcome):
            case Success() as success:
                self._store_result(db, success)
                self._has_succeeded = True
            case Failure(error):
                raise StudyError(f"{self.failure_message}: {error}")


class PairStorageHandler(SingleTaskHandler[None]):
    """Stores the provided pairs. That is idempotent, so every execution of a study starts here."""

    failure_message = "The provided pairs cannot be stored"

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[None]:
        job = StorePairsJob(self._study.context, self._study.spec.protocol)
        return Task(self._study.build_task_name("provided pairs"), job, self._handle_outcome)

    @override
    def _store_result(self, db: Transaction, success: Success[None]) -> None:
        """The result is in the store."""


class SplitHandler(SingleTaskHandler[SplitSummary]):
    """Creates the split and evaluates the baselines."""

    failure_message = "The data cannot be split"

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[SplitSummary]:
        study = self._study
        return Task(
            study.build_task_name("split"),
            PrepareStudyJob(study.context),
            self._handle_outcome,
            memory_bytes=study.cost_model.estimate_preparation_bytes(),
            predicted_seconds=study.cost_model.estimate_preparation_seconds(),
        )

    @override
    def _store_result(self, db: Transaction, success: Success[SplitSummary]) -> None:
        row = db.studies.get_study(self._study.id)
        row.split_summary, row.spec = success.result, row.spec.with_ties(success.result.ties)
        self._study.statistics.cpu_seconds += success.cpu_seconds
