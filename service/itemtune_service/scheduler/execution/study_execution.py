"""A study as a workload: it moves through its stages, each of which has a handler."""

import logging
import math
from typing import Any, override

from itemtune_service.database.transaction import Transaction
from itemtune_service.reports.builder import build_report
from itemtune_service.resources.study_lifecycle import finish_study
from itemtune_service.scheduler.execution.active_study import ActiveStudy
from itemtune_service.scheduler.execution.split_stage import PairStorageHandler, SplitHandler
from itemtune_service.scheduler.execution.stage_handler import DoneHandler, StageHandler
from itemtune_service.scheduler.execution.trial_stages import (
    RerankingHandler,
    RetrainingHandler,
    SearchHandler,
)
from itemtune_service.scheduler.task import Cluster, Task, Workload
from itemtune_service.schemas.states import NEXT_STAGE, Stage, get_next_state
from itemtune_service.settings import Settings
from itemtune_workers.messages import Outcome
from itemtune_workers.storage.keys import get_checkpoints_key

logger = logging.getLogger(__name__)


class StudyExecution(Workload):
    def __init__(self, db: Transaction, id: str, settings: Settings, cluster: Cluster) -> None:
        super().__init__()
        self.id = id
        self._study = study = ActiveStudy(db, id, settings, cluster, self.running_tasks)
        self.owner, self.priority = study.owner, study.priority
        self._handlers: dict[Stage, StageHandler] = {
            "split": SplitHandler(study),
            "search": SearchHandler(study),
            "retraining": RetrainingHandler(study),
            "reranking": RerankingHandler(study),
            "done": DoneHandler(study),
        }
        self._pair_storage = PairStorageHandler(study) if study.context.has_provided_pairs else None
        self._has_unwritten_totals = True

    @property
    def revision(self) -> int:
        return self._study.revision

    @property
    @override
    def held_cores(self) -> int:
        sampler_cores = 1 if self._study.sampler.is_busy else 0
        return super().held_cores + sampler_cores

    @property
    @override
    def requested_cores(self) -> int:
        if self._study.state == "paused":
            return 0
        allowed_cores = (self._study.spec.max_cores or math.inf) - self.held_cores
        return int(max(0, min(allowed_cores, self._handler.count_requested_cores())))

    @property
    @override
    def remaining_cpu_seconds(self) -> float:
        seconds = self._handler.estimate_remaining_seconds()
        return self._study.estimate.cpu_seconds if seconds is None else seconds

    def reload_study(self, db: Transaction) -> None:
        """Apply a user's changes. The running tasks continue."""
        self._write_totals(db)
        self._study.reload_rows(db)
        self.priority = self._study.priority
        self._has_unwritten_totals = True

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[Any] | None:
        self._has_unwritten_totals = True
        if self._study.state == "queued":
            row = db.studies.get_study(self.id)
            self._study.state = row.state = get_next_state(row.state, "start")
        return self._handler.create_task(db, max_cores)

    @override
    def handle_outcome(self, db: Transaction, task: Task[Any], outcome: Outcome[Any]) -> None:
        super().handle_outcome(db, task, outcome)
        self._has_unwritten_totals = True
        self._complete_stages(db)  # so that this round can already start the next stage

    @override
    def advance_state(self, db: Transaction) -> bool:
        study = self._study
        self._complete_stages(db)
        study.statistics.update_wall_seconds(is_running=study.state == "running")
        if self._has_unwritten_totals:
            self._write_totals(db)
        if study.stage != "done":
            return False
        row = db.studies.get_study(self.id)
        row.report = build_report(db, row, study.spec, study.row_specs)
        finish_study(db, row, "complete")
        logger.info("Study %s completed", self.id)
        return True

    @override
    def delete_temporary_files(self) -> None:
        self._study.context.store.delete_entry(get_checkpoints_key(self.id))

    @property
    def _handler(self) -> StageHandler:
        return self._pair_storage or self._handlers[self._study.stage]

    def _complete_stages(self, db: Transaction) -> None:
        study = self._study
        while study.state != "paused" and not self.running_tasks and self._handler.try_complete(db):
            if self._pair_storage:
                self._pair_storage = None
            elif NEXT_STAGE[study.stage] == "search":
                self.reload_study(db)  # the costs and the sampler depend on the split
                assert study.stage == "search", "A stored split summary starts the search."
            else:
                study.stage = NEXT_STAGE[study.stage]
            self._has_unwritten_totals = True

    def _write_totals(self, db: Transaction) -> None:
        self._study.write_totals(db, self._handler.estimate_remaining_seconds())
        self._has_unwritten_totals = False
