"""The interface of a study's stages."""

from abc import ABC, abstractmethod
from typing import Any, override

from itemtune_service.database.transaction import Transaction
from itemtune_service.scheduler.execution.active_study import ActiveStudy
from itemtune_service.scheduler.task import Task


class StageHandler(ABC):
    """Creates the tasks of one stage of `study`, and decides when that stage is complete."""

    def __init__(self, study: ActiveStudy) -> None:
        self._study = study

    @abstractmethod
    def count_requested_cores(self) -> int:
        """Return the further cores that the stage could use, before the study's own limit."""

    @abstractmethod
    def create_task(self, db: Transaction, max_cores: int) -> Task[Any] | None:
        """Return the next task, or None if there is none ready."""

    @abstractmethod
    def try_complete(self, db: Transaction) -> bool:
        """Store the next stage's inputs and return True, or return False if work remains.

        It is called only while the study is not paused and has no running task.
        """

    def estimate_remaining_seconds(self) -> float | None:
        """Return the CPU time that the whole study still needs, or None if that is unknown."""
        return None


class DoneHandler(StageHandler):
    """The last stage, which has no tasks: only the report remains to be written."""

    @override
    def count_requested_cores(self) -> int:
        return 0

    @override
    def create_task(self, db: Transaction, max_cores: int) -> None:
        return None

    @override
    def try_complete(self, db: Transaction) -> bool:
        return False

    @override
    def estimate_remaining_seconds(self) -> float:
        return 0
