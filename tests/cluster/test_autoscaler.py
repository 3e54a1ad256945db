"""The search for the autoscaler's maximum, against Ray's own scheduler and a simulated clock."""

from collections.abc import Callable

import pytest
from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.core.generated.autoscaler_pb2 import ClusterResourceConstraint

from itemtune_service.scheduler.autoscaler import CoreLimit

WORKER_CORES = 4
ITERATION_SECONDS = 5


class Simulation:
    def __init__(self, max_workers: int) -> None:
        self.max_workers = max_workers
        self._limit, self._now = CoreLimit(), 0
        self._rejected: int | None = None

    def run_iterations(self, count: int, get_demand: Callable[[int], int]) -> list[int]:
        """Return the number of workers that each iteration would launch in an empty cluster."""
        worker_counts = []
        for _ in range(count):
            for _ in range(ITERATION_SECONDS):
                self._now += 1
                cores = self._limit.clamp_demand(get_demand(self._now), self._rejected, self._now)
            worker_counts.append(self._schedule_request(cores))
        return worker_counts

    def _schedule_request(self, cores: int) -> int:
        bundles = [{"request": {"resources_bundle": {"CPU": 1}}, "count": cores}]
        workers = NodeTypeConfig("trials", 0, self.max_workers, resources={"CPU": WORKER_CORES})
        response = ResourceDemandScheduler().schedule(
            SchedulingRequest(
                disable_launch_config_check=True,
                node_type_configs={workers.name: workers},
                cluster_resource_constraints=[ClusterResourceConstraint(resource_requests=bundles)],
            )
        )
        self._rejected = cores if response.infeasible_cluster_resource_constraints else None
        return sum(launch.count for launch in response.to_launch)


def test_a_feasible_demand_is_requested_at_once() -> None:
    assert set(Simulation(max_workers=5).run_iterations(20, lambda _: 13)) == {4}


@pytest.mark.parametrize("max_workers", [1, 3, 7])
@pytest.mark.parametrize("get_demand", [lambda _: 100, lambda now: 300 - now], ids=["flat", "drop"])
def test_a_demand_above_the_maximum_launches_the_maximum(
    max_workers: int, get_demand: Callable[[int], int]
) -> None:
    worker_counts = Simulation(max_workers).run_iterations(45, get_demand)
    assert any(worker_counts[:8])
    assert worker_counts[-12:].count(max_workers) >= 11  # one iteration may be a probe


@pytest.mark.parametrize(("before", "after"), [(2, 6), (6, 2), (0, 3)])
def test_a_changed_maximum_is_found(before: int, after: int) -> None:
    simulation = Simulation(before)
    assert max(simulation.run_iterations(30, lambda _: 40)) == before
    simulation.max_workers = after
    assert simulation.run_iterations(50, lambda _: 40)[-12:].count(after) >= 11
