"""The scheduler's interfaces: a task, a workload that creates tasks, and the cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from itemtune_service.database.transaction import Transaction
from itemtune_workers.messages import Job, Outcome


@dataclass(frozen=True, eq=False)
class Task[Result]:
    """A job with its resources, and the callback for its outcome."""

    name: str
    """The name in Ray's dashboard, and in its worker's process title."""
    job: Job[Result]
    on_outcome: Callable[[Transaction, Outcome[Result]], None]
    cores: int = 1
    memory_bytes: int = 0
    predicted_seconds: float = 0


class Cluster(Protocol):
    """Where tasks run."""

    dashboard_url: str | None
    core_count: int
    max_node_cores: int
    max_node_memory_bytes: float
    core_demand: int
    """Set by the scheduler for the autoscaler, which sees only the submitted tasks."""

    @property
    def free_memory_bytes(self) -> float: ...

    def get_memory_request(self, task: Task[Any]) -> int:
        """Return the bytes that submitting `task` would reserve."""

    def submit_task(self, task: Task[Any]) -> None: ...

    def cancel_task(self, task: Task[Any]) -> None: ...

    def wait_for_outcomes(self, timeout: float) -> list[tuple[Task[Any], Outcome[Any]]]:
        """Return the tasks that have ended, as soon as there is one."""

    def interrupt_wait(self) -> None:
        """Make `wait_for_outcomes` return now, so that a round runs. Any thread may call this."""


class Workload(ABC):
    """Work that competes for cores: a study, an import or the training of a model."""

    id: str
    owner: str
    priority: float
    """Among one user's workloads, the highest is served first."""

    def __init__(self) -> None:
        self.running_tasks: set[Task[Any]] = set()

    @property
    def held_cores(self) -> int:
        return sum(task.cores for task in self.running_tasks)

    @property
    @abstractmethod
    def requested_cores(self) -> int:
        """The cores that it could use now, in addition to those that it holds."""

    @property
    def remaining_cpu_seconds(self) -> float:
        """The predicted time of its remaining work, if it could use more than one core."""
        return 0

    @abstractmethod
    def create_task(self, db: Transaction, max_cores: int) -> Task[Any] | None:
        """Return its next task, or None if it has none ready."""

    def handle_outcome(self, db: Transaction, task: Task[Any], outcome: Outcome[Any]) -> None:
        self.running_tasks.remove(task)
        task.on_outcome(db, outcome)

    @abstractmethod
    def advance_state(self, db: Transaction) -> bool:
        """Act on the outcomes of this round, and return whether the workload has finished."""

    @abstractmethod
    def delete_temporary_files(self) -> None:
        """Called after its end is committed. Until then, it may have to run again."""
