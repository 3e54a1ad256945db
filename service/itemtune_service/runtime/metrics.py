"""The service's state, for Prometheus. Totals only: no name of a user, study or dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from itemtune_service.database.connection import Database
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.database.transaction import Transaction
from itemtune_service.schemas.states import DatasetState, StudyState

_TRIAL_STATES = ("running", "completed", "failed")


class StateCollector(Collector):
    """Reads the database at each scrape, so that all services of a deployment agree."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[GaugeMetricFamily]:
        with suppress(DatabaseUnavailableError), self._database.begin_read() as db:
            return list(_iter_gauges(db))
        return [_build_ready_gauge(is_ready=False)]


def _iter_gauges(db: Transaction) -> Iterator[GaugeMetricFamily]:
    lease = db.leases.find_active()
    yield _build_ready_gauge(is_ready=lease is not None)
    yield _build_gauge("cores", "Cores in the cluster.", lease.cores if lease else 0)
    core_demand = lease.core_demand if lease else 0
    yield _build_gauge("cores_wanted", "Cores requested by the current workloads.", core_demand)
    yield _build_gauge("scheduler_starts", "Schedulers started so far.", db.leases.get_number())
    yield _build_gauge(
        "cpu_seconds", "CPU time of the stored studies.", db.studies.sum_cpu_seconds()
    )
    yield _build_state_gauge("studies", get_args(StudyState), db.studies.count_by_state())
    yield _build_state_gauge("datasets", get_args(DatasetState), db.datasets.count_by_state())
    yield _build_state_gauge("trials", _TRIAL_STATES, db.studies.sum_progress(_TRIAL_STATES))


def _build_ready_gauge(*, is_ready: bool) -> GaugeMetricFamily:
    description = "1 if the database responds and a scheduler has connected to Ray."
    return _build_gauge("ready", description, 1 if is_ready else 0)


def _build_gauge(name: str, description: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"itemtune_{name}", description, value or 0)


def _build_state_gauge(
    name: str, states: Iterable[str], counts: Mapping[str, int]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"itemtune_{name}", f"Stored {name}.", labels=["state"])
    for state in states:
        gauge.add_metric([state], counts.get(state, 0))
    return gauge
