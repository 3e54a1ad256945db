"""Requests cores from Ray's autoscaler, within the maximum that it can grant.

Autoscaler v2 launches no node for a request that exceeds its maximum, and it does not publish that
maximum. It does report such a request as infeasible, so the maximum is found by binary search.
"""

from ray.autoscaler.sdk import request_resources
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply
from ray.experimental.internal_kv import internal_kv_get_gcs_client

ACCEPTANCE_SECONDS = 15
"""A request that is not rejected within three of the autoscaler's iterations is feasible."""
PROBE_INTERVAL_SECONDS = 60
"""How often one core more than the known maximum is requested, in case it has been raised."""
STATUS_TIMEOUT_SECONDS = 30


class CoreLimit:
    """The state of the binary search."""

    def __init__(self) -> None:
        self._limit: int | None = None
        self._max_accepted = 0
        self._min_rejected: int | None = None
        self._requested_since = 0.0

    def clamp_demand(self, demand: int, rejected: int | None, now: float) -> int:
        """The cores to request. `rejected` is the request last reported as infeasible, if any."""
        if rejected and (self._limit is None or rejected <= self._limit):
            self._min_rejected = rejected
            if rejected <= self._max_accepted:  # the maximum has been lowered
                self._max_accepted = 0
            self._bisect_range(now)
        elif self._limit is None or demand < self._limit:
            self._requested_since = now
        elif self._min_rejected != self._max_accepted + 1:
            if now - self._requested_since >= ACCEPTANCE_SECONDS:
                self._max_accepted = self._limit
                self._bisect_range(now)
        elif now - self._requested_since >= PROBE_INTERVAL_SECONDS:
            self._limit, self._min_rejected, self._requested_since = self._limit + 1, None, now
        return demand if self._limit is None else min(demand, self._limit)

    def _bisect_range(self, now: float) -> None:
        self._limit = self._min_rejected and (self._max_accepted + self._min_rejected) // 2
        self._requested_since = now


class AutoscalerClient:
    def __init__(self) -> None:
        self._limit = CoreLimit()
        self._requested: int | None = None

    def request_cores(self, demand: int, present_cores: int, now: float) -> None:
        may_be_rejected = (self._requested or 0) > present_cores
        rejected = _fetch_rejected_cores() if may_be_rejected else None
        cores = self._limit.clamp_demand(demand, rejected, now)
        if cores != self._requested:
            request_resources(num_cpus=cores)
            self._requested = cores


def _fetch_rejected_cores() -> int | None:
    # The SDK's parsed status omits the infeasible constraints.
    serialized = internal_kv_get_gcs_client().get_cluster_status(timeout_s=STATUS_TIMEOUT_SECONDS)
    state = GetClusterStatusReply.FromString(serialized).autoscaling_state
    for constraint in state.infeasible_cluster_resource_constraints:
        return sum(bundle.count for bundle in constraint.resource_requests)
    return None
