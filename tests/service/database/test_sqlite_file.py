"""A home directory's database: after a stop, on two hosts and on a full disk."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.api_harness import serve_api
from tests.support.servers import require_namespaces
from tests.support.service_process import ITEMTUNE_COMMAND, build_environment, run_itemtune

DELETE_ON_FULL_DISK = """
import contextlib, os, pathlib, sys
from tests.support.api_harness import serve_api_with_data

def fill_disk():
    with open(home / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))

home, sessions_file = map(pathlib.Path, sys.argv[1:])
with serve_api_with_data(sessions_file, home=home) as harness:
    study_id = harness.complete_study(points=1)
    model_id = harness.owner.post("/models", json={"study": study_id}).json()["id"]
    harness.run_until_idle()
    for path in (f"/models/{model_id}", f"/datasets/{harness.dataset}", f"/studies/{study_id}"):
        fill_disk()
        print(harness.owner.delete(path).status_code, harness.owner.get(path).status_code)
    logins, token = harness.service.logins, harness.owner.headers["authorization"].split()[1]
    secret = logins.sign_in(token, "")
    fill_disk()
    logins.sign_out(secret)
    assert secret and logins.authenticate_login(secret) is None
    fill_disk()
    assert harness.admin.delete("/users/other/tokens/test").status_code == 204
    print([path for path in (home / "store").rglob("*") if path.is_file()])
"""


def test_after_a_clean_stop_the_main_file_is_the_whole_database(tmp_path):
    assert run_itemtune("users", "add", "analyst", "--home", tmp_path / "home").returncode == 0
    copy_path = shutil.copy(tmp_path / "home/itemtune.db", tmp_path)
    with closing(sqlite3.connect(copy_path)) as copy:
        assert copy.execute("SELECT name FROM users ORDER BY 1").fetchall() == [
            ("admin",),
            ("analyst",),
        ]


def test_a_second_host_is_rejected_until_the_first_has_stopped(tmp_path):
    require_namespaces()
    on_other_host = ["unshare", "--uts", "sh", "-c", 'hostname other && exec "$@"', "-"]

    def list_users(*prefix):
        command = [*prefix, *ITEMTUNE_COMMAND, "users", "list", "--home", tmp_path]
        return subprocess.run(command, env=build_environment(), capture_output=True, text=True)

    with serve_api(home=tmp_path):
        rejected_process = list_users(*on_other_host)
        assert (rejected_process.returncode, "--home" in rejected_process.stderr) == (2, True)
        assert list_users().returncode == 0
    assert "admin" in list_users(*on_other_host).stdout


def test_deleting_frees_space_on_a_full_disk(tmp_path, sessions_file):
    require_namespaces()
    on_small_disk = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=16m none "$0" && "$@"']
    script = [sys.executable, "-c", DELETE_ON_FULL_DISK, tmp_path, sessions_file]
    output = subprocess.check_output([*on_small_disk, tmp_path, *script], text=True)
    assert output.splitlines() == ["204 404"] * 3 + ["[]"]
