"""PostgreSQL and an S3 server on loopback, and an isolated network namespace."""

import ctypes
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

from benchmarks.support.gensim_client import GensimUnavailableError, start_gensim
from tests.support.service_process import wait_until

CLONE_NEWNET = 0x40000000
BUCKET = "itemtune"


def require_executable(name):
    """Return the path of the executable `name`, or skip the test if it is not installed."""
    postgres_directories = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    search_path = os.pathsep.join([os.environ["PATH"], *postgres_directories])
    if executable := shutil.which(name, path=search_path):
        return executable
    return skip_or_fail(f"{name} is not on the PATH; .ci/run shows how to install it")


def skip_or_fail(reason):
    """Skip the test for a missing prerequisite, or fail it on CI, which installs them all."""
    if os.environ.get("REQUIRE_SERVERS"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_gensim() -> None:
    try:
        start_gensim()
    except GensimUnavailableError as error:
        skip_or_fail(str(error))


def require_namespaces():
    require_executable("ip")
    command = [require_executable("unshare"), "--net", "--mount", "--pid", "-f", "true"]
    if subprocess.run(command).returncode != 0:
        skip_or_fail("creating Linux namespaces needs root")


def find_free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def isolate_network(address):
    """Move this thread and its new processes to a network with only loopback and `address`."""
    require_namespaces()
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as original_namespace:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
            assert not subprocess.check_output(["ip", "route"])
            yield
        finally:
            assert libc.setns(original_namespace.fileno(), CLONE_NEWNET) == 0


class PostgresServer:
    def __init__(self, port=None, user="itemtune", password=None):
        self.port, self.user = port or find_free_ports(1)[0], user
        self.password = password or secrets.token_hex(8)
        self._bin_directory = Path(require_executable("initdb")).resolve().parent
        self._os_user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self):
        self._directory = Path(tempfile.mkdtemp(dir="/tmp"))
        (self._directory / "password").write_text(self.password)
        if self._os_user:
            shutil.chown(self._directory, self._os_user)
        auth_arguments = "--auth=scram-sha-256", "--pwfile=password", f"--username={self.user}"
        self._run_tool("initdb", "--no-sync", "--encoding=UTF8", *auth_arguments, "data")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):  # a test that failed may have left it stopped
            self.crash()
        shutil.rmtree(self._directory)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._run_tool("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", options)

    def crash(self):
        self._run_tool("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def create_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        server = f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run_tool(self, name, *arguments):
        command = [self._bin_directory / name, *arguments]
        subprocess.run(
            command, cwd=self._directory, user=self._os_user, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def run_s3_server(directory):
    """Start SeaweedFS in `directory`, and yield the settings for a store in it."""
    weed = require_executable("weed")
    access_key, secret_key = secrets.token_hex(8), secrets.token_hex(16)
    credentials = {"accessKey": access_key, "secretKey": secret_key}
    identity = {"name": "test", "credentials": [credentials], "actions": ["Admin", "Read", "Write"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    port_flags = [
        f"{component}.port{suffix}"
        for component in ("master", "volume", "filer", "s3")
        for suffix in ("", ".grpc")
    ]
    ports = dict(zip(port_flags, find_free_ports(len(port_flags)), strict=True))
    flags = ports | {
        "dir": directory,
        "ip": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.config": directory / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in flags.items())]
    with (directory / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    bucket_url = f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}"

    def accepts_writes():
        assert server.poll() is None, (directory / "log").read_text()
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=60) as http:
            return http.get(endpoint) and http.put(f"{bucket_url}/probe", content=b"1").is_success
        return False

    try:
        wait_until(accepts_writes)
        yield {
            "store": f"s3://{BUCKET}/store",
            "s3_endpoint": endpoint,
            "s3_access_key": access_key,
            "s3_secret_key": secret_key,
        }
    finally:
        server.kill()
        server.wait()
        for name in (f"filer-{ports['filer.port']}", f"s3-{ports['s3.port']}"):
            Path(f"/tmp/seaweedfs-{name}.sock").unlink(missing_ok=True)
