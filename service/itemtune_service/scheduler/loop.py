"""The scheduler's round: read users' changes, store the outcomes, and allocate free cores.

A round is one transaction. If it fails the process ends, and the next starts from the tables.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from itemtune_service.database.errors import REJECTED_STATEMENT_ERRORS, DatabaseError
from itemtune_service.database.lease import ClusterStatus, HeldLease
from itemtune_service.database.transaction import Transaction
from itemtune_service.resources.study_lifecycle import finish_study
from itemtune_service.scheduler.execution.one_off_tasks import (
    DatasetImport,
    ModelEvaluation,
    ModelTraining,
    OneOffWorkload,
)
from itemtune_service.scheduler.execution.study_execution import StudyExecution
from itemtune_service.scheduler.fair_share import FairShare, compute_core_demand
from itemtune_service.scheduler.task import Cluster, Task, Workload
from itemtune_service.settings import Settings
from itemtune_trainer.errors import ItemtuneError
from itemtune_workers.messages import Outcome
from itemtune_workers.storage.store import StoreError

POLL_INTERVAL_SECONDS = 0.1
INTERNAL_ERROR = "An internal error ({}); see the service's log for details."

logger = logging.getLogger(__name__)


class RejectedWriteError(Exception):
    """The database rejected a workload's statement, which would abort every later round too."""

    def __init__(self, workload_id: str) -> None:
        self.workload_id = workload_id


class Scheduler:
    def __init__(self, settings: Settings, lease: HeldLease, cluster: Cluster) -> None:
        self._settings = settings
        self._store = settings.open_store()
        self._lease = lease
        self._cluster = cluster
        self._fair_share = FairShare()
        self._one_off_workloads: dict[str, OneOffWorkload] = {}
        self._studies: dict[str, StudyExecution] = {}
        self._cancelled_tasks: dict[Task[Any], Workload] = {}
        self._pending_cleanups: list[Workload] = []
        with self._begin_write() as db:
            _requeue_orphaned_trials(db)

    def run_until(self, should_stop: Callable[[], bool]) -> None:
        try:
            while not should_stop():
                self.run_round(self._cluster.wait_for_outcomes(POLL_INTERVAL_SECONDS))
        except RejectedWriteError as error:
            with self._begin_write() as db:
                message = INTERNAL_ERROR.format("the database rejected a write")
                self._fail_workload(db, error.workload_id, message)
            raise

    def run_round(self, outcomes: Iterable[tuple[Task[Any], Outcome[Any]]]) -> None:
        with self._begin_write() as db:
            self._sync_one_off_workloads(db)
            self._sync_studies(db)
            for task, outcome in outcomes:
                self._handle_outcome(db, task, outcome)
            new_tasks = self._allocate_cores(db)
            for workload in self._list_workloads():
                with self._isolate_failure(db, workload.id):
                    if workload.advance_state(db):
                        self._remove_workload(workload.id)
        for task in new_tasks:
            if self._find_owner(task):
                self._cluster.submit_task(task)
            else:  # its workload ended later in this round
                del self._cancelled_tasks[task]
        self._run_cleanups()

    def _sync_one_off_workloads(self, db: Transaction) -> None:
        pending = {
            storage_id: (create_workload, row_id)
            for create_workload, row_ids in (
                (DatasetImport, db.datasets.list_importing()),
                (partial(ModelTraining, cluster=self._cluster), db.models.list_training()),
                (ModelEvaluation, {id: id for id in db.model_evaluations.list_running_ids()}),
            )
            for storage_id, row_id in row_ids.items()
        }
        for storage_id in self._one_off_workloads.keys() - pending.keys():
            self._remove_workload(storage_id)  # a user has deleted it
        for storage_id, (create_workload, row_id) in pending.items():
            if storage_id not in self._one_off_workloads:
                self._one_off_workloads[storage_id] = create_workload(db, row_id, self._store)

    def _sync_studies(self, db: Transaction) -> None:
        studies = db.studies.list_schedulable()
        for id in self._studies.keys() - {study.id for study in studies}:
            self._remove_workload(id)
        for id, revision, state in studies:
            execution = self._studies.get(id)
            with self._isolate_failure(db, id):
                if execution is None and state != "paused":
                    self._studies[id] = StudyExecution(db, id, self._settings, self._cluster)
                elif execution and execution.revision != revision:
                    execution.reload_study(db)

    def _handle_outcome(self, db: Transaction, task: Task[Any], outcome: Outcome[Any]) -> None:
        if workload := self._find_owner(task):
            with self._isolate_failure(db, workload.id):
                workload.handle_outcome(db, task, outcome)
        elif workload := self._cancelled_tasks.pop(task, None):
            self._pending_cleanups.append(workload)  # the task may have written files meanwhile

    def _allocate_cores(self, db: Transaction) -> list[Task[Any]]:
        cluster, free_memory_bytes = self._cluster, self._cluster.free_memory_bytes

        def create_task(workload: Workload, max_cores: int) -> Task[Any] | None:
            nonlocal free_memory_bytes
            with self._isolate_failure(db, workload.id):
                # Tasks that waited for memory inside Ray would bypass the fair share.
                if free_memory_bytes > 0 and (task := workload.create_task(db, max_cores)):
                    free_memory_bytes -= cluster.get_memory_request(task)
                    return task
            return None

        limits = db.users.get_core_limits()
        workloads = self._list_workloads()
        tasks = list(
            self._fair_share.allocate_cores(workloads, cluster.core_count, limits, create_task)
        )
        demand = compute_core_demand(self._list_workloads(), limits)
        cluster.core_demand = min(demand, self._settings.autoscale_cores)
        return tasks

    def _list_workloads(self) -> list[Workload]:
        return [*self._one_off_workloads.values(), *self._studies.values()]

    def _find_owner(self, task: Task[Any]) -> Workload | None:
        """Return None if the task's workload has ended."""
        return next((each for each in self._list_workloads() if task in each.running_tasks), None)

    @contextmanager
    def _isolate_failure(self, db: Transaction, workload_id: str) -> Iterator[None]:
        """On an exception, fail only `workload_id`, so that the scheduler does not crash-loop."""
        try:
            yield
        except REJECTED_STATEMENT_ERRORS as error:
            raise RejectedWriteError(workload_id) from error
        except DatabaseError:
            raise
        except ItemtuneError as error:
            self._fail_workload(db, workload_id, error.template)
        except Exception as error:
            logger.exception("The workload %s raised an internal error", workload_id)
            self._fail_workload(db, workload_id, INTERNAL_ERROR.format(repr(error)))

    def _fail_workload(self, db: Transaction, id: str, error_template: str) -> None:
        if one_off := self._one_off_workloads.get(id):
            one_off.mark_failed(db, error_template)
        else:  # a study, which may have failed to load
            finish_study(db, db.studies.get_study(id), "fail", error_template)
            logger.info("Study %s failed", id)
        self._remove_workload(id)

    def _remove_workload(self, id: str) -> None:
        if workload := self._one_off_workloads.pop(id, None) or self._studies.pop(id, None):
            self._fair_share.remove_workload(workload)
            for task in workload.running_tasks:
                self._cluster.cancel_task(task)
                self._cancelled_tasks[task] = workload
            self._pending_cleanups.append(workload)

    def _run_cleanups(self) -> None:
        while self._pending_cleanups:
            self._cluster.interrupt_wait()  # the workload's cores are free for another round
            try:
                self._pending_cleanups.pop().delete_temporary_files()
            except StoreError as error:
                logger.warning("Could not delete temporary files from the store. %s", error)

    def _begin_write(self) -> AbstractContextManager[Transaction]:
        cluster = self._cluster
        status = ClusterStatus(cluster.core_count, cluster.core_demand, cluster.dashboard_url)
        return self._lease.begin_write(status)


def _requeue_orphaned_trials(db: Transaction) -> None:
    """Requeue the trials that were running when the previous scheduler exited."""
    db.attempts.interrupt_running(study_id=None)
    db.trials.change_states(None, ("running",), "queued")
    for study in db.studies.list_paused():
        study.progress = study.progress.model_copy(update={"running": 0})
