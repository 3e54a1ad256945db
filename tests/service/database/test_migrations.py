import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from itemtune import ItemtuneError
from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Base
from tests.support.servers import find_free_ports

MIGRATE_ON_INPUT = """
import sys, alembic.command
from itemtune_service.database.connection import Database
print(flush=True)
Database(input()).migrate_schema()
"""


def test_services_that_start_together_build_the_declared_tables(database_url):
    command = [sys.executable, "-c", MIGRATE_ON_INPUT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    services = [subprocess.Popen(command, **pipes) for _ in range(2)]
    for service in services:
        service.stdout.readline()
    for service in services:
        print(database_url, file=service.stdin, flush=True)
    assert [service.wait() for service in services] == [0, 0]
    with Database(database_url).begin_read() as db:
        assert (
            compare_metadata(MigrationContext.configure(db.session.connection()), Base.metadata)
            == []
        )


def test_a_newer_database_is_rejected(database_url):
    database = Database(database_url)
    database.migrate_schema()
    with database.begin_write() as db:
        db.session.execute(text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(ItemtuneError, match="newer itemtune"):
        database.migrate_schema()


@pytest.mark.parametrize("url", ["postgresql://me:secret@127.0.0.1:{}/none", "me:secret@{}"])
def test_a_database_that_cannot_be_opened_is_an_error_without_its_password(url):
    with pytest.raises(ItemtuneError) as error_info:
        Database(url.format(*find_free_ports(1))).migrate_schema()
    assert "secret" not in str(error_info.value)
