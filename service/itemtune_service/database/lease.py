"""The scheduler's lease. Each holder gets a new fencing token, which its writes check."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from itemtune_service.database.connection import Database
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.database.tables import Lease
from itemtune_service.database.transaction import Transaction

LEASE_SECONDS = 10.0
INITIAL_LEASE_SECONDS = 60.0
"""Long enough for Ray to start."""
RENEWAL_INTERVAL_SECONDS = 2.0


class LeaseLostError(Exception):
    """Another scheduler has acquired the lease."""


class ClusterStatus(NamedTuple):
    """The cluster status that the holder publishes with each renewal."""

    cores: int
    core_demand: int
    dashboard_url: str | None


class HeldLease:
    """A context manager that releases the lease, so that the next scheduler need not wait."""

    def __init__(self, database: Database, number: int) -> None:
        self._database = database
        self._number = number
        self._next_renewal_time = 0.0

    @classmethod
    def try_acquire(cls, database: Database, holder: str) -> Self | None:
        """Return the lease, or None if another holder has it.

        `holder` names a supervisor, which starts a scheduler only after its last one has ended.
        """
        with database.begin_write() as db:
            lease = db.leases.find_row() or Lease(number=0, holder=holder)
            if lease.holder != holder and lease.expires_at > time.time():
                return None
            lease.number += 1
            lease.holder, lease.cores = holder, None
            lease.expires_at = time.time() + INITIAL_LEASE_SECONDS
            db.add_row(lease)
        return cls(database, lease.number)

    @contextmanager
    def begin_write(self, status: ClusterStatus | None = None) -> Iterator[Transaction]:
        """Begin a transaction that checks the fencing token, and renew the lease if it is due.

        Raises:
            LeaseLostError: Another scheduler has acquired the lease.
        """
        with self._database.begin_write() as db:
            if db.leases.get_number() != self._number:
                raise LeaseLostError
            if status and time.monotonic() >= self._next_renewal_time:
                self._next_renewal_time = time.monotonic() + RENEWAL_INTERVAL_SECONDS
                db.leases.update_row(expires_at=time.time() + LEASE_SECONDS, **status._asdict())
            yield db

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(LeaseLostError, DatabaseUnavailableError), self.begin_write() as db:
            db.leases.update_row(expires_at=0)
