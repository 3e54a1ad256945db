"""The `Cluster` that runs tasks on Ray."""

import logging
import math
import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from itemtune_service.runtime.node import OBJECT_STORE_BYTES
from itemtune_service.runtime.node_resources import count_available_cores
from itemtune_service.scheduler.autoscaler import AutoscalerClient
from itemtune_service.scheduler.task import Task
from itemtune_service.settings import Settings
from itemtune_workers.messages import Failure, Outcome, WorkerLost
from itemtune_workers.ray_environment import call_with_user_home, use_ray_home
from itemtune_workers.tasks.dispatch import execute_job, warm_up_worker

TIMEOUT_FACTOR = 20
"""A task times out after this multiple of its predicted time, or `hung_after` if that is longer."""
CANCEL_GRACE_SECONDS = 1.0
REFRESH_INTERVAL_SECONDS = 0.5
MIN_MEMORY_REQUEST_BYTES = 2**28

logger = logging.getLogger(__name__)


@dataclass
class _SubmittedTask:
    reference: Any
    memory_bytes: int
    timeout_seconds: float
    deadline: float


class RayCluster:
    """See `Cluster` for the methods' contracts."""

    core_count: int
    max_node_cores: int
    max_node_memory_bytes: float
    core_demand = 0

    def __init__(self, settings: Settings, dashboard_url: str | None) -> None:
        self.dashboard_url = dashboard_url
        self._settings = settings
        self._remote = ray.remote(max_retries=0)(call_with_user_home)  # the scheduler retries
        self._autoscaler = AutoscalerClient()
        self._submitted: dict[Task[Any], _SubmittedTask] = {}
        self._completions: SimpleQueue[tuple[Task[Any], Future[Any]] | None] = SimpleQueue()
        self._refresh_resources()
        warm_up = ray.remote(max_retries=0)(warm_up_worker).options(name="start-up")
        self._warm_up_references = [warm_up.remote() for _ in range(self.core_count)]

    @property
    def free_memory_bytes(self) -> float:
        reserved_bytes = sum(submitted.memory_bytes for submitted in self._submitted.values())
        return float(self._total_memory_bytes - reserved_bytes)

    def get_memory_request(self, task: Task[Any]) -> int:
        """Round up to a power of two, since Ray reuses a worker only for equal resources."""
        rounded = 2 ** math.ceil(math.log2(max(task.memory_bytes, MIN_MEMORY_REQUEST_BYTES)))
        request = max(task.memory_bytes, min(rounded, self._max_present_memory_bytes))
        return int(min(request, self.max_node_memory_bytes))

    def submit_task(self, task: Task[Any]) -> None:
        memory_bytes = self.get_memory_request(task)
        remote = self._remote.options(name=task.name, num_cpus=task.cores, memory=memory_bytes)
        reference = remote.remote(execute_job, task.job)
        timeout_seconds = max(self._settings.hung_after, TIMEOUT_FACTOR * task.predicted_seconds)
        deadline = time.monotonic() + timeout_seconds
        if task.cores > 1 or memory_bytes > min(self.free_memory_bytes, MIN_MEMORY_REQUEST_BYTES):
            # It may not fit any node, and then waits inside Ray until other tasks have ended.
            deadline += max(
                (other.timeout_seconds for other in self._submitted.values()), default=0
            )
        self._submitted[task] = _SubmittedTask(reference, memory_bytes, timeout_seconds, deadline)
        reference.future().add_done_callback(lambda future: self._completions.put((task, future)))

    def cancel_task(self, task: Task[Any]) -> None:
        """Interrupt the task before killing its worker, which has imported and compiled code."""
        if submitted := self._submitted.get(task):
            submitted.deadline = time.monotonic() + CANCEL_GRACE_SECONDS
            ray.cancel(submitted.reference)

    def interrupt_wait(self) -> None:
        self._completions.put(None)

    def wait_for_outcomes(self, timeout: float) -> list[tuple[Task[Any], Outcome[Any]]]:
        completions = []
        with suppress(Empty):
            completions.append(self._completions.get(timeout=timeout))
            while True:
                completions.append(self._completions.get_nowait())
        outcomes = [
            (task, _get_outcome(future))
            for task, future in filter(None, completions)
            if self._submitted.pop(task, None)
        ]
        has_lost_worker = any(isinstance(outcome, WorkerLost) for _, outcome in outcomes)
        if has_lost_worker or time.monotonic() >= self._next_refresh_time:
            self._refresh_resources()  # raises if the head is lost, before that counts as a retry
            outcomes += self._kill_overdue_tasks()
        return outcomes

    def _refresh_resources(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        workers = [node for node in nodes if node.get("CPU")]
        self.core_count = int(sum(node["CPU"] for node in workers))
        self.max_node_cores = int(max((node["CPU"] for node in workers), default=1))
        self._total_memory_bytes = sum(node["memory"] for node in workers)
        self._max_present_memory_bytes = max((node["memory"] for node in workers), default=math.inf)
        self.max_node_memory_bytes = self._settings.worker_memory or self._max_present_memory_bytes
        if self._settings.ray_address:
            self._autoscaler.request_cores(self.core_demand, self.core_count, time.monotonic())
        self._next_refresh_time = time.monotonic() + REFRESH_INTERVAL_SECONDS

    def _kill_overdue_tasks(self) -> list[tuple[Task[Any], Outcome[Any]]]:
        outcomes: list[tuple[Task[Any], Outcome[Any]]] = []
        for task, submitted in list(self._submitted.items()):
            if time.monotonic() > submitted.deadline:
                ray.cancel(self._submitted.pop(task).reference, force=True)
                timeout = f"{submitted.timeout_seconds:,.0f} seconds"
                error = f"The task hung: its worker was killed after a timeout of {timeout}."
                outcomes.append((task, WorkerLost(error)))
        return outcomes


def connect_to_ray(settings: Settings, ray_directory: str) -> RayCluster:
    """Start or join Ray until this process ends. This needs `build_ray_environment`."""
    init_options: dict[str, Any] = {"address": settings.ray_address}
    if not settings.ray_address:
        init_options = {
            "address": "local",
            "num_cpus": settings.cores or count_available_cores(),
            "dashboard_port": _find_free_port(settings.dashboard_port),
            "object_store_memory": OBJECT_STORE_BYTES,
            "_temp_dir": ray_directory,
        }
    with use_ray_home():
        context = ray.init(**init_options, log_to_driver=False, logging_level=logging.ERROR)
    reported_url = f"http://{context.dashboard_url}" if context.dashboard_url else None
    return RayCluster(settings, settings.dashboard_url or reported_url)


def _get_outcome(future: Future[Outcome[Any]]) -> Outcome[Any]:
    try:
        outcome = future.result()
    except RayTaskError as error:
        if isinstance(error.cause, RayError) or not isinstance(error.cause, Exception):
            return WorkerLost("The task was interrupted.")
        logger.error("A task failed: %s", error)
        outcome = Failure(f"{type(error.cause).__name__}: {error.cause}")
    except RayError as error:
        return WorkerLost(f"The task's worker was lost ({type(error).__name__}).")
    if isinstance(outcome, Failure):
        return replace(outcome, error=_sanitize_text(outcome.error))
    return outcome


def _sanitize_text(text: str) -> str:
    """An error may quote a user's file, and PostgreSQL stores neither surrogates nor NUL."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def _find_free_port(preferred_port: int) -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", preferred_port)) as probe:
        return int(probe.getsockname()[1])
    return _find_free_port(0)
