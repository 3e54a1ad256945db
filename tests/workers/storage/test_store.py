"""The `Store` contract, tested on both implementations."""

import re
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from itemtune_service.settings import Settings
from itemtune_trainer.errors import InputError
from itemtune_workers.storage.store import StoreError
from tests.support.api_harness import serve_api
from tests.support.servers import BUCKET, find_free_ports, require_executable, require_namespaces
from tests.support.service_process import build_environment

SESSIONS = b"a b c\nb c a\n"


@pytest.fixture(params=["directory", "s3"])
def store_settings(request, tmp_path):
    """Return the settings of an empty store."""
    if request.param == "directory":
        return {"home": tmp_path, "store": str(tmp_path / "files")}
    store_url = f"s3://{BUCKET}/{secrets.token_hex(4)}"
    return request.getfixturevalue("s3") | {"home": tmp_path, "store": store_url}


@pytest.fixture
def store(store_settings):
    return Settings(**store_settings).open_store()


def create_entry(store, key, files):
    with store.create_entry(key) as directory:
        for name, content in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content)


def read_files(directory):
    return {
        str(path.relative_to(directory)): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def test_an_entry_keeps_the_first_writers_files(store):
    files = {"day=1/log #1 é+%20?.csv.gz": b"not really gzip", "empty": b"", "big": b"x" * 2**24}
    create_entry(store, "uploads/a", files)
    create_entry(store, "uploads/a", {"second": b"writer"})
    assert read_files(store.fetch_entry("uploads/a")) == files


def test_a_failed_writer_leaves_no_files(store):
    with pytest.raises(ZeroDivisionError), store.create_entry("datasets/a") as directory:
        (directory / "shard").write_text("half")
        raise ZeroDivisionError
    with pytest.raises(FileNotFoundError):
        store.fetch_entry("datasets/a")
    assert store.list_files(store.get_location("datasets")) == []


def test_a_deleted_entry_can_be_created_again(store):
    for key in ("checkpoints/a/1", "checkpoints/ab/1"):
        create_entry(store, key, {"file": b"old"})
        store.fetch_entry(key)
    for _ in range(2):
        store.delete_entry("checkpoints/a")
    with pytest.raises(FileNotFoundError):
        store.fetch_entry("checkpoints/a/1")
    create_entry(store, "checkpoints/a/1", {"file": b"new"})
    assert read_files(store.fetch_entry("checkpoints/a/1")) == {"file": b"new"}
    assert read_files(store.fetch_entry("checkpoints/ab/1")) == {"file": b"old"}


def test_eviction_deletes_the_oldest_entries(store):
    create_entry(store, "checkpoints/b/old", {"file": bytes(1000)})
    time.sleep(1.1)  # S3 has timestamps in whole seconds
    create_entry(store, "checkpoints/a/new", {"file": bytes(1000)})
    store.evict_oldest("checkpoints", 1500)
    assert store.fetch_entry("checkpoints/a/new")
    with pytest.raises(FileNotFoundError):
        store.fetch_entry("checkpoints/b/old")


def test_progress_is_written_and_read(store):
    create_entry(store, "uploads/a", {"file": b""})
    assert store.read_progress("uploads/a") == ""
    store.write_progress("uploads/a", "0.5")
    assert store.read_progress("uploads/a") == "0.5"


def test_only_paths_under_an_allowed_prefix_are_imported(store_settings, store):
    root = store_settings["store"]
    create_entry(store, "logs/2024", {"a.txt": SESSIONS, "b.txt": SESSIONS})
    create_entry(store, "logs-private/2024", {"a.txt": SESSIONS})
    settings = store_settings | {"store": f"{root}/logs/own", "import_prefixes": f"{root}/logs"}
    with serve_api(**settings) as harness:

        def import_path(path):
            return harness.admin.post("/datasets/from-path", json={"path": path})

        file_location = next(
            file.location for file in store.list_files(f"{root}/logs/2024") if file.size == 12
        )
        dataset_id = import_path(file_location.rpartition("/")[0]).json()["id"]
        harness.restart_scheduler()
        harness.run_until_idle()
        assert harness.admin.get(f"/datasets/{dataset_id}").json()["profile"]["sessions"] == 4
        assert import_path(file_location.rpartition("/")[0]).json()["id"] == dataset_id
        for path in ("logs-private", "logs/../logs-private", "logs/own/datasets", "logs", ""):
            assert "not under an allowed prefix" in import_path(f"{root}/{path}").json()["detail"]
        assert "no file" in import_path(f"{root}/logs/2025").json()["detail"]


def test_a_directory_store_follows_every_link_but_a_cycle(tmp_path):
    for name in ("logs", "archive"):
        (tmp_path / name).mkdir()
    (tmp_path / "archive/log.txt").write_bytes(SESSIONS)
    (tmp_path / "logs/day=1").symlink_to(tmp_path / "archive")
    (tmp_path / "logs/_latest").symlink_to(tmp_path / "archive")
    (tmp_path / "archive/cycle").symlink_to(tmp_path / "logs")
    files = Settings(home=tmp_path).open_store().list_files(str(tmp_path / "logs"))
    assert [file.location for file in files] == [
        str(tmp_path / "logs" / name / "log.txt") for name in ("_latest", "day=1")
    ]


def test_a_link_cannot_escape_the_import_prefix(tmp_path):
    (logs_directory := tmp_path / "logs").mkdir()
    for file in (private_path := tmp_path / "private.txt", log_path := logs_directory / "log.txt"):
        file.write_bytes(SESSIONS)
    with serve_api(home=tmp_path / "home", import_prefixes=str(logs_directory)) as harness:
        dataset_id = harness.admin.post(
            "/datasets/from-path", json={"path": str(logs_directory)}
        ).json()["id"]
        log_path.unlink()
        log_path.symlink_to(private_path)
        assert (
            harness.admin.post(
                "/datasets/from-path", json={"path": str(logs_directory)}
            ).status_code
            == 422
        )
        harness.restart_scheduler()
        harness.run_until_idle()
        assert "has changed" in harness.admin.get(f"/datasets/{dataset_id}").json()["error"]


def test_a_linked_directory_outside_the_prefix_is_not_listed(tmp_path):
    for name in ("logs", "private"):
        (tmp_path / name).mkdir()
    (tmp_path / "private/secret-name.txt").write_bytes(SESSIONS)
    (tmp_path / "logs/day=1").symlink_to(tmp_path / "private")
    with serve_api(home=tmp_path / "home", import_prefixes=str(tmp_path / "logs")) as harness:
        response = harness.admin.post("/datasets/from-path", json={"path": str(tmp_path / "logs")})
    assert "day=1' is not under an allowed prefix" in response.json()["detail"]


def test_a_nodes_cache_is_bounded_but_keeps_what_is_in_use(s3, tmp_path):
    store = Settings(**s3, home=tmp_path, cache_bytes=2500).open_store()
    for number in range(6):
        create_entry(store, f"datasets/{number}", {"shard": bytes([number]) * 1000})
    with ThreadPoolExecutor(1) as other_worker:
        held_directory = other_worker.submit(store.fetch_entry, "datasets/0").result()
        for number in range(1, 6):
            assert read_files(store.fetch_entry(f"datasets/{number}")) == {
                "shard": bytes([number]) * 1000
            }
            assert sum(map(len, read_files(tmp_path / "cache").values())) == 2000
        assert held_directory.exists()


def test_invalid_or_missing_credentials_raise_clear_errors(s3, tmp_path):
    with pytest.raises(StoreError, match="ACCESS_DENIED"):
        Settings(**s3 | {"s3_secret_key": "wrong"}, home=tmp_path).open_store().fetch_entry("a/b")
    with pytest.raises(InputError, match="ITEMTUNE_S3_ACCESS_KEY"):
        Settings(store=s3["store"]).open_store()


def test_the_s3_client_connects_only_to_its_endpoint(tmp_path):
    require_namespaces()
    script = (
        "from itemtune_service.settings import Settings; Settings().open_store().fetch_entry('a/b')"
    )
    variables = build_environment(
        ITEMTUNE_STORE="s3://bucket",
        ITEMTUNE_S3_ENDPOINT=f"http://127.0.0.1:{find_free_ports(1)[0]}",
        ITEMTUNE_S3_ACCESS_KEY="access",
        ITEMTUNE_S3_SECRET_KEY="secret",
    )
    strace_command = [
        "unshare",
        "--net",
        require_executable("strace"),
        "-fo",
        tmp_path / "trace",
        "-e",
        "connect",
    ]
    process = subprocess.run(
        [*strace_command, sys.executable, "-c", script], env=variables, capture_output=True
    )
    assert b"StoreError" in process.stderr
    addresses = re.findall(r'inet_(?:addr|pton)\(.*?"(.*?)"', (tmp_path / "trace").read_text())
    assert set(addresses) == {"127.0.0.1"}
