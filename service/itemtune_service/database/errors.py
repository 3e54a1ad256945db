"""Aliases of SQLAlchemy's errors, so that other packages need not import it."""

from sqlalchemy import exc

DatabaseError = exc.DBAPIError
"""Any error that the database reports. It aborts the transaction."""
DatabaseUnavailableError = exc.OperationalError
"""The database cannot be reached, or its disk is full."""
REJECTED_STATEMENT_ERRORS = (exc.DataError, exc.IntegrityError, exc.ProgrammingError)
"""The database rejected a statement, and would reject it again."""
