"""The lease's row."""

import time
from typing import Any

from sqlalchemy import bindparam, select, update

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Lease

_SELECT_NUMBER = select(Lease.number)
_SELECT_ACTIVE = select(Lease).where(Lease.expires_at > bindparam("now"), Lease.cores.is_not(None))


class LeaseRepository(Repository):
    def find_row(self) -> Lease | None:
        return self._session.scalar(select(Lease))

    def find_active(self) -> Lease | None:
        """Return the lease if its holder is alive and has connected to Ray."""
        return self._session.scalar(_SELECT_ACTIVE, {"now": time.time()})

    def get_number(self) -> int:
        """Return the number of schedulers that have acquired the lease."""
        return self._execute_directly(_SELECT_NUMBER).scalar() or 0

    def update_row(self, **values: Any) -> None:
        self._execute_directly(update(Lease).values(**values))
