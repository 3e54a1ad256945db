"""Fair-share allocation of free cores to workloads."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from itemtune_service.scheduler.task import Task, Workload

NODE_START_SECONDS = 60
"""A node's start-up time. One core is requested per `NODE_START_SECONDS` of remaining CPU time."""


def compute_core_demand(workloads: Iterable[Workload], core_limits: Mapping[str, int]) -> int:
    """Return the cores to request from the autoscaler, within each user's limit."""
    demand_by_user: Counter[str] = Counter()
    for workload in workloads:
        useful_cores = max(math.ceil(workload.remaining_cpu_seconds / NODE_START_SECONDS), 1)
        usable_cores = workload.held_cores + workload.requested_cores
        demand_by_user[workload.owner] += min(usable_cores, useful_cores)
    return sum(min(cores, core_limits.get(user, cores)) for user, cores in demand_by_user.items())


class FairShare:
    """The user who holds the fewest cores has the highest priority. Ties are served round-robin."""

    def __init__(self) -> None:
        self._sequence = itertools.count(1)
        self._last_served: Counter[str | Workload] = Counter()

    def allocate_cores(
        self,
        workloads: Iterable[Workload],
        core_count: int,
        core_limits: Mapping[str, int],
        create_task: Callable[[Workload, int], Task[Any] | None],
    ) -> Iterator[Task[Any]]:
        """Yield tasks until `core_count` is allocated, adding each to its workload's running tasks.

        Args:
            workloads: All workloads.
            core_count: The cluster's cores, including the busy ones.
            core_limits: The maximum cores of each user who has one.
            create_task: Returns a workload's next task within the given core limit, or None.
        """
        held_cores_by_user: Counter[str] = Counter()
        waiting_workloads = []
        for workload in workloads:
            held_cores_by_user[workload.owner] += workload.held_cores
            if workload.requested_cores > 0:
                waiting_workloads.append(workload)

        while waiting_workloads and (free_cores := core_count - held_cores_by_user.total()) > 0:
            workload = min(
                waiting_workloads, key=lambda each: self._get_order_key(each, held_cores_by_user)
            )
            user, previous_held_cores = workload.owner, workload.held_cores
            allowed_cores = core_limits.get(user, core_count) - held_cores_by_user[user]
            max_cores = min(free_cores, allowed_cores, workload.requested_cores)
            task = create_task(workload, max_cores) if max_cores > 0 else None
            if task:
                workload.running_tasks.add(task)
                self._last_served[user] = self._last_served[workload] = next(self._sequence)
                yield task
            else:
                waiting_workloads.remove(workload)
            held_cores_by_user[user] += workload.held_cores - previous_held_cores

    def remove_workload(self, workload: Workload) -> None:
        del self._last_served[workload]

    def _get_order_key(
        self, workload: Workload, held_cores_by_user: Counter[str]
    ) -> tuple[float, ...]:
        user_key = held_cores_by_user[workload.owner], self._last_served[workload.owner]
        return *user_key, -workload.priority, workload.held_cores, self._last_served[workload]
