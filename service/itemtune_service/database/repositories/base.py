"""The base class of the repositories."""

from typing import Any

from sqlalchemy import CursorResult, Executable, Select
from sqlalchemy.orm import Session


class Repository:
    """`get_` methods raise `NotFoundError` for a missing row, and `find_` methods return None.

    A statement that runs for every trial or request is built once, at module level, and bypasses
    the ORM, whose objects cost more than the statement does.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def _execute_directly(
        self, statement: Executable, values: Any = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """Execute `statement` without the ORM, which neither flushes before it nor sees it."""
        return self._session.connection().execute(statement, values)

    def _fetch_mapping(self, query: Executable) -> dict[Any, Any]:
        """Return the second column of `query` by its first."""
        return {row[0]: row[1] for row in self._execute_directly(query)}

    def _fetch_dicts(self, query: Select[*tuple[Any, ...]]) -> list[dict[str, Any]]:
        result = self._execute_directly(query)
        names = list(result.keys())
        return [dict(zip(names, row, strict=False)) for row in result.all()]
