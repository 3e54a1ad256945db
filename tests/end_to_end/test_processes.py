"""The service's sockets, token files and shutdown."""

import json
import re
import signal
import stat
import subprocess
import sys
from ipaddress import ip_address

import httpx
import pytest

from tests.support.servers import require_executable, skip_or_fail
from tests.support.service_process import (
    ITEMTUNE_COMMAND,
    ServiceProcess,
    build_environment,
    filter_alive,
    run_itemtune,
    wait_until,
)

ISOLATED_NETWORK_PREFIX = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def is_loopback(text):
    address = ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_a_study_binds_and_connects_to_loopback_only(tmp_path, sessions_file):
    for name in ("strace", "unshare", "ip"):
        require_executable(name)
    if subprocess.run([*ISOLATED_NETWORK_PREFIX, "true"]).returncode != 0:
        skip_or_fail("cannot create a network namespace")
    trace_path, user_home = tmp_path / "trace", tmp_path / "user"
    user_home.mkdir()
    system_calls = "bind,connect,listen,sendto,sendmsg"
    strace = ["strace", "-fo", trace_path, "--seccomp-bpf", "-e", system_calls]
    options = ["--trials", "4", "--json", "--home", tmp_path / "home"]
    tune_command = [*ITEMTUNE_COMMAND, "tune", sessions_file, *options]
    process = subprocess.run(
        [*ISOLATED_NETWORK_PREFIX, *strace, *tune_command],
        env=build_environment(HOME=user_home),
        capture_output=True,
    )

    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout)["rows"]["best"]["test"]["hr@10"]["mean"] > 0
    calls = re.findall(
        r'(\w+)\(.*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace_path.read_text()
    )
    assert {"bind", "connect"} <= {call for call, _ in calls}
    assert {(call, address) for call, address in calls if not is_loopback(address)} == set()
    assert {path.name for path in user_home.iterdir()} <= {".cache"}


def test_every_open_socket_is_on_loopback(service_process, dataset):
    addresses = {
        address.ip
        for process in [service_process.process, *filter_alive(service_process.list_descendants())]
        for connection in process.net_connections()
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert addresses
    assert all(map(is_loopback, addresses))


def test_tokens_are_private_and_stored_hashed(service_process):
    process = run_itemtune("token", "--home", service_process.home)
    assert process.stdout == service_process.token + "\n"
    for name in ("admin.token", "ray.token"):
        assert stat.S_IMODE((service_process.home / name).stat().st_mode) == 0o600
    for file in [service_process.log_path, *service_process.home.glob("itemtune.db*")]:
        assert service_process.token.encode() not in file.read_bytes()


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_exactly_the_services_own_processes(
    stop_signal, service_process, tmp_path, sessions_file
):
    with ServiceProcess(tmp_path, cores=1) as other_service:
        dataset = other_service.client.upload(sessions_file)["id"]
        other_service.client.create_study({"dataset": dataset, "space": {"epochs": 10_000}})
        descendants = other_service.list_descendants()
        other_service.process.send_signal(stop_signal)
        assert other_service.process.wait(60) == 0
        assert len(descendants) > 3
        assert wait_until(lambda: not filter_alive(descendants), timeout=10)
    assert httpx.get(f"{service_process.url}/readyz").status_code == 200


def test_a_port_in_use_is_a_clear_error(service_process, tmp_path):
    process = run_itemtune(
        "serve", "--home", tmp_path, "--port", service_process.url.rpartition(":")[2]
    )
    assert process.returncode == 2
    assert "--port" in process.stderr


def test_importing_the_package_and_the_cli_loads_no_heavy_module():
    script = "import sys, itemtune, itemtune.cli; itemtune.Client; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"ray", "numba", "duckdb", "sqlalchemy", "itemtune_service"} & set(module_names)
