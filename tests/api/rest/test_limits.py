"""The request limits, tested against a service with capped memory and a short client timeout."""

import json
import resource
import socket
import subprocess
import sys
from itertools import repeat

import httpx
import psutil
import pytest

from itemtune.rest.middleware.rate_limiter import RateLimiter
from tests.support.api_harness import serve_api
from tests.support.servers import require_namespaces

MEMORY_HEADROOM_BYTES = 512 * 2**20
MAX_UPLOAD_BYTES = 2**24
TIMEOUT_SECONDS = 20
SERVER_SCRIPT = """
import json, sys
from tests.support.api_harness import serve_api
with serve_api(**json.loads(sys.argv[1])) as harness:
    harness.add_users()
    clients = harness.owner, harness.viewer
    print(harness.url, *(client.headers["authorization"] for client in clients), sep=",")
    sys.stdin.read()
"""


def start_server(*command_prefix, **settings):
    command = [
        *command_prefix,
        sys.executable,
        "-uc",
        SERVER_SCRIPT,
        json.dumps(settings, default=str),
    ]
    process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    url, owner_authorization, viewer_authorization = process.stdout.readline().strip().split(",")
    http = httpx.Client(
        base_url=f"{url}/v1",
        headers={"Authorization": owner_authorization},
        timeout=TIMEOUT_SECONDS,
        trust_env=False,
    )
    http.viewer_authorization = viewer_authorization
    return process, http


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    process, http = start_server(
        home=tmp_path_factory.mktemp("home"), upload_bytes=MAX_UPLOAD_BYTES
    )
    with process:
        process.rlimit(
            resource.RLIMIT_DATA, [process.memory_info().data + MEMORY_HEADROOM_BYTES] * 2
        )
        yield http


def parse_problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    return response.status_code, response.json()["detail"]


@pytest.mark.parametrize(("user", "status"), [("anonymous", 401), ("viewer", 403), ("owner", 413)])
def test_an_upload_is_rejected_before_its_body_is_sent(http, user, status):
    authorization = {
        "anonymous": "",
        "viewer": http.viewer_authorization,
        "owner": http.headers["authorization"],
    }
    with socket.create_connection(
        (http.base_url.host, http.base_url.port), TIMEOUT_SECONDS
    ) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: here\r\nAuthorization: {authorization[user]}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n"
            f"Content-Length: {10**12}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


@pytest.mark.parametrize("path", ["/datasets", "/studies"])
def test_a_chunked_body_is_rejected_at_the_size_limit(http, path):
    part_header = b'--b\r\nContent-Disposition: form-data; name="file"; filename="log"\r\n\r\n'
    body = iter([part_header, *repeat(b"a b " * 2**18, 600)])  # exceeds the service's memory limit
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert parse_problem(http.post(path, content=body, headers=headers)) == (
        413,
        "The request is larger than the limit of 16,777,216 bytes.",
    )


@pytest.mark.parametrize(
    ("body", "status", "expected_text"),
    [
        ("[" * 17 + "]" * 17, 400, "nested"),
        ('{"a":' * 900_000, 400, "nested"),
        ("[" + "[]," * 5_000_000 + "[]]", 413, "lists and objects"),
        ('"' + '\\"' * 7_000_000, 422, "not valid JSON"),
        (json.dumps({"dataset": "none", "name": '\\"' + "[" * 99}), 422, "no dataset"),
    ],
    ids=["just too deep", "deep", "wide", "unterminated string", "brackets in a string"],
)
def test_json_depth_and_container_count_are_limited(http, body, status, expected_text):
    actual_status, detail = parse_problem(http.post("/studies", content=body))
    assert (actual_status, expected_text in detail) == (status, True)


@pytest.mark.parametrize(
    "space",
    [
        {"dim": 2049},
        {"epochs": 10_001},
        {"min_count": {"low": 1, "high": 10**9}},
        {name: {"low": 1, "high": 2000} for name in ("dim", "epochs", "window")},
    ],
)
def test_the_size_of_a_space_is_limited(http, space):
    spec = {"dataset": "any", "search": {"method": "grid"}, "space": space}
    status, detail = parse_problem(http.post("/studies", json=spec))
    assert (status, detail[:5]) == (422, "space")


def test_the_rate_limit_applies_to_each_user_separately(tmp_path):
    with serve_api(home=tmp_path, requests_per_minute=6) as harness:
        harness.add_users()
        responses = [harness.owner.get("/me") for _ in range(20)]
        assert [response.status_code for response in responses[:6]] == [200] * 6
        limited_response = next(response for response in responses if response.status_code == 429)
        assert 0 < int(limited_response.headers["retry-after"]) <= 10
        assert harness.other.get("/me").status_code == 200


def test_the_token_bucket_refills_over_time(monkeypatch):
    limiter = RateLimiter(requests_per_minute=2)
    for now, expected_delays in ((100, [0, 0, 30]), (130, [0, 30]), (9999, [0, 0, 30])):
        monkeypatch.setattr("itemtune.rest.middleware.rate_limiter.monotonic", lambda now=now: now)
        assert [limiter.try_acquire("user") for _ in expected_delays] == expected_delays


@pytest.mark.parametrize("full_directory", ["store", "spool"])
def test_a_full_disk_returns_507_and_leaves_no_dataset(tmp_path, full_directory, monkeypatch):
    require_namespaces()
    for directory in ("store", "spool"):
        (tmp_path / directory).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spool"))
    mount_script = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    process, http = start_server(
        "unshare", "-m", "sh", "-c", mount_script, tmp_path / full_directory, home=tmp_path
    )
    with process:
        response = http.post("/datasets", files={"file": b"a b\n" * 2**20})
        assert parse_problem(response) == (507, "The service's disk is full. Nothing was stored.")
        assert http.get("/datasets").json()["items"] == []
        assert http.post("/datasets", files={"file": b"a b\n" * 2**17}).status_code == 201
