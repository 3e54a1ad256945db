"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, create_engine, event, func, select
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import sessionmaker

from itemtune_service.database.sqlite_file import acquire_host_lock, release_disk_reserve
from itemtune_service.database.transaction import Transaction
from itemtune_trainer.errors import InputError, ItemtuneError

_ADVISORY_LOCK_ID = 0x6974656D  # any number that other programs on the database do not use
_SQLITE_PRAGMAS = (
    "busy_timeout=30000",
    "journal_mode=wal",
    "foreign_keys=on",
    f"mmap_size={2**30}",
)
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}


class Database:
    """Write transactions are serialised, so their reads stay valid until they end."""

    def __init__(self, url: str) -> None:
        self.is_remote = not url.startswith("sqlite")
        try:
            self.engine = create_engine(
                url,
                pool_size=10,
                max_overflow=40,
                pool_pre_ping=self.is_remote,
                connect_args=_POSTGRESQL_TIMEOUTS if self.is_remote else {},
                hide_parameters=True,  # from errors, and so from logs
                json_serializer=_serialize_json,
                json_deserializer=from_json,
            )
        except ArgumentError, ImportError, ValueError:
            raise InputError(
                "ITEMTUNE_DATABASE_URL must be like postgresql://user:password@host/database."
            ) from None
        write_engine = self.engine.execution_options()
        self._host_lock = ExitStack()
        if self.is_remote:
            event.listen(write_engine, "begin", _lock_postgresql)
        else:
            self._host_lock.enter_context(acquire_host_lock(self._sqlite_path))
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(write_engine, "begin", _lock_sqlite)
        self._read_sessions = sessionmaker(self.engine)
        self._write_sessions = sessionmaker(write_engine, expire_on_commit=False)

    @contextmanager
    def begin_read(self) -> Iterator[Transaction]:
        with self._read_sessions() as session:
            yield Transaction(session)

    @contextmanager
    def begin_write(self) -> Iterator[Transaction]:
        """Take the write lock, and commit at the end of the block unless it raises."""
        with self._write_sessions.begin() as session:
            yield Transaction(session)

    def release_disk_reserve(self) -> AbstractContextManager[None]:
        """Make a small write succeed on a full disk, such as one that frees space."""
        return nullcontext() if self.is_remote else release_disk_reserve(self._sqlite_path)

    def migrate_schema(self) -> None:
        """Upgrade the schema to the latest revision, under the write lock."""
        from alembic import command, config, util  # slow to import, and unused by the scheduler

        alembic_config = config.Config()
        script_directory = str(Path(__file__).with_name("migrations"))
        alembic_config.set_main_option("script_location", script_directory.replace("%", "%%"))
        try:
            with self.release_disk_reserve(), self._write_sessions.begin() as session:
                alembic_config.attributes["connection"] = session.connection()
                command.upgrade(alembic_config, "head")
        except util.CommandError as error:
            raise ItemtuneError(
                f"The database was written by a newer itemtune; upgrade this one. ({error})"
            ) from error
        except OperationalError as error:
            raise ItemtuneError(f"The database cannot be opened: {error.orig}") from error

    def close(self) -> None:
        """Close all connections, leaving a SQLite database complete in its main file."""
        if not self.is_remote:
            # On a full disk the write-ahead log stays, and the next start recovers it.
            with suppress(OperationalError), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
        self.engine.dispose()
        self._host_lock.close()

    @property
    def _sqlite_path(self) -> Path:
        return Path(self.engine.url.database or "").resolve()


def _serialize_json(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()  # PostgreSQL rejects NaN


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # the driver must not begin transactions by itself
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _lock_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _lock_postgresql(connection: Connection) -> None:
    # A writer that hangs, or whose machine fails, must not keep the lock.
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
    connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK_ID)))
