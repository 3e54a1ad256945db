"""Tasks whose disk is full, or whose store is unavailable."""

import pickle
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from itemtune_service.settings import Settings
from itemtune_trainer.importer.options import ImportOptions
from itemtune_workers.messages import ImportJob, Success
from itemtune_workers.storage.keys import EVENTS_DIRECTORY, get_dataset_key, get_upload_key
from itemtune_workers.tasks import dispatch
from tests.support.servers import find_free_ports, require_namespaces
from tests.support.service_process import build_environment

ROWS = "".join(f"{n // 5},é{n % 1000}\r\n" for n in range(100_000))
IMPORT_SCRIPT = """
import os, pickle, sys
from itemtune_workers.tasks.dispatch import execute_job
print(execute_job(pickle.load(sys.stdin.buffer)).error, os.listdir(sys.argv[1]))
"""


def create_import_job(store):
    with store.create_entry(get_upload_key("a")) as directory:
        (directory / EVENTS_DIRECTORY).mkdir()
        (directory / EVENTS_DIRECTORY / "log.csv").write_text("session,item\n" + ROWS)
    return ImportJob(store, "a", ImportOptions())


@pytest.mark.parametrize("full_directory", ["store/datasets", "temporary"])
def test_a_full_disk_is_a_clear_error_that_leaves_no_files(tmp_path, full_directory):
    require_namespaces()
    job = create_import_job(Settings(home=tmp_path, store=str(tmp_path / "store")).open_store())
    for directory in ("store/datasets", "temporary"):
        (tmp_path / directory).mkdir()
    mount_script = 'mount -t tmpfs -o size=64k none "$0" && exec "$@" "$0"'
    output = subprocess.check_output(
        [
            "unshare",
            "-m",
            "sh",
            "-c",
            mount_script,
            tmp_path / full_directory,
            sys.executable,
            "-c",
            IMPORT_SCRIPT,
        ],
        input=pickle.dumps(job),
        env=build_environment(TMPDIR=tmp_path / "temporary"),
    )
    assert output == b"The worker's disk is full. Free some space, then try again. []\n"


def relay_connections(listener, port):
    def copy_bytes(source, target):
        with source, suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)

    with suppress(OSError):
        while True:
            sockets = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for direction in (sockets, sockets[::-1]):
                threading.Thread(target=copy_bytes, args=direction, daemon=True).start()


def test_a_task_waits_for_a_store_that_is_unavailable(s3, tmp_path, monkeypatch):
    direct_store = create_import_job(Settings(**s3, home=tmp_path).open_store()).store
    [port], backoffs = find_free_ports(1), []
    proxied_store = Settings(
        **s3 | {"s3_endpoint": f"http://127.0.0.1:{port}"}, home=tmp_path
    ).open_store()

    with socket.socket() as listener:

        def restore_store(seconds):
            backoffs.append(seconds)
            listener.bind(("127.0.0.1", port))
            listener.listen()
            arguments = listener, urlsplit(s3["s3_endpoint"]).port
            threading.Thread(target=relay_connections, args=arguments, daemon=True).start()

        monkeypatch.setattr(dispatch, "sleep", restore_store)
        outcome = dispatch.execute_job(ImportJob(proxied_store, "a", ImportOptions()))
        listener.shutdown(socket.SHUT_RDWR)

    assert (type(outcome), len(backoffs)) == (Success, 1)
    assert outcome.result.profile.events == 100_000
    assert direct_store.fetch_entry(get_dataset_key("a"))
