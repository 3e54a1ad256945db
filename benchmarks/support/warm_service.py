"""What the benchmarks of whole studies share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.make_sessions import generate_sessions
from itemtune import Client
from itemtune.cli.connection import connect_to_service


@contextmanager
def start_warm_service(home: Path | None = None) -> Iterator[Client]:
    """Yield the client of an embedded service whose workers have loaded their code."""
    with (
        TemporaryDirectory() as temporary_home,
        connect_to_service(home=home or Path(temporary_home)) as client,
    ):
        spec = {"dataset": client.upload(generate_sessions())["id"], "search": {"trials": 8}}
        client.wait(client.create_study(spec)["id"])
        time.sleep(2)  # until Ray's own start-up has finished
        yield client
