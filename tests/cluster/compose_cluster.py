"""docker-compose.yml's own commands, settings and health checks, run without a Docker engine.

Each container is a process with its own mounts and process ids. They share one network, which
has no external route.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil

from itemtune import Client
from tests.support.servers import PostgresServer, isolate_network, require_executable, run_s3_server
from tests.support.service_process import (
    build_environment,
    filter_alive,
    get_command_line,
    wait_until,
)

ROOT = Path(__file__).parents[2]
HEAD_ADDRESS = "10.0.0.1"
HOME = "/var/lib/itemtune/home"
TIMEOUT_SECONDS = 400
IMAGE_VARIABLES = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


def run_compose_config(directory, **variables):
    """Run `docker compose config`, with `variables` in the file .env."""
    lines = [f"{name}={value}\n" for name, value in variables.items()]
    (directory / ".env").write_text("".join(lines))
    file_arguments = ["--file", ROOT / "docker-compose.yml", "--project-directory", directory]
    command = [require_executable("docker-compose"), *file_arguments, "config", "--format", "json"]
    return subprocess.run(command, env=build_environment(), capture_output=True, text=True)


class Container:
    def __init__(self, directory, service, **variables):
        self.home, self.log_path = directory / "home", directory / "log"
        self.home.mkdir(parents=True)
        self._service = service
        self._variables = build_environment(
            **IMAGE_VARIABLES | {"TMPDIR": HOME} | service["environment"] | variables
        )

    def __enter__(self):
        cluster_directory = self.home.parents[1]
        mounts = [
            ["mount", "--bind", cluster_directory / "hosts", "/etc/hosts"],
            ["mount", "-t", "tmpfs", "none", "/var/lib"],
            ["mkdir", "-p", HOME],
            ["mount", "--bind", self.home, HOME],
            ["mount", "-t", "tmpfs", "none", cluster_directory],  # hides the other containers
        ]
        script = " && ".join([*(shlex.join(map(str, step)) for step in mounts), 'exec "$@"'])
        unshare_command = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        with self.log_path.open("a") as log_file:
            self.process = psutil.Popen(
                [*unshare_command, "sh", "-c", script, "-", *self._service["command"]],
                env=self._variables,
                stdout=log_file,
                stderr=log_file,
            )
        return self

    def __exit__(self, *_):
        """Kill the container without a graceful shutdown, as a power failure would."""
        if self.process.poll() is None:
            running_processes = self.list_processes()
            command_lines = " ".join(map(get_command_line, running_processes))
            ray_directories = re.findall(r"/tmp/itemtune-\w+", command_lines)
            self.process.kill()
            self.process.wait()
            wait_until(lambda: not filter_alive(running_processes))
            for directory in set(ray_directories):
                shutil.rmtree(directory, ignore_errors=True)

    def restart(self):
        self.__exit__()
        self.__enter__()

    def stop(self):
        self.process.children()[0].terminate()
        return self.process.wait(TIMEOUT_SECONDS)

    def list_processes(self):
        return filter_alive(self.process.children(recursive=True))

    def run_command(self, *command):
        """Run `command` in the container, like `docker compose exec`."""
        init_pid = self.process.children()[0].pid
        nsenter_command = ["nsenter", "--mount", "--pid", f"--target={init_pid}"]
        return subprocess.run(
            [*nsenter_command, *command], env=self._variables, capture_output=True, text=True
        )

    def is_healthy(self):
        assert self.process.poll() is None, self.log_path.read_text()
        check_type, *command = self._service["healthcheck"]["test"]
        command = ["sh", "-c", *command] if check_type == "CMD-SHELL" else command
        return self.process.children() and self.run_command(*command).returncode == 0


@contextmanager
def run_compose_cluster(directory):
    """Start a head, two single-core workers, a service, PostgreSQL, and S3 as the store."""
    require_executable("wget")
    (directory / "hosts").write_text(f"127.0.0.1 localhost postgres\n{HEAD_ADDRESS} head\n")
    (directory / "s3").mkdir()
    with isolate_network(HEAD_ADDRESS), ExitStack() as stack:
        s3 = stack.enter_context(run_s3_server(directory / "s3"))
        generated_secrets = {
            name: secrets.token_hex(32) for name in ("POSTGRES_PASSWORD", "ITEMTUNE_RAY_TOKEN")
        }
        s3_variables = {f"ITEMTUNE_{name.upper()}": value for name, value in s3.items()}
        config = run_compose_config(directory, WORKER_CORES=1, **generated_secrets, **s3_variables)
        services = json.loads(config.stdout)["services"]

        def start_container(name, service, **variables):
            return stack.enter_context(Container(directory / name, services[service], **variables))

        head = start_container("head", "head")
        postgres_variables = services["postgres"]["environment"]
        user = postgres_variables["POSTGRES_USER"]
        postgres = PostgresServer(5432, user, postgres_variables["POSTGRES_PASSWORD"])
        stack.enter_context(postgres).create_database(user)
        replicas = range(services["worker"]["deploy"]["replicas"])
        workers = [start_container(f"worker{number}", "worker") for number in replicas]
        service = start_container("service", "service")
        wait_until(
            lambda: all(container.is_healthy() for container in (head, *workers, service)),
            TIMEOUT_SECONDS,
            poll_interval=2,
        )

        token = service.run_command("itemtune", "token").stdout.strip()
        client = stack.enter_context(Client("http://127.0.0.1:8000", token))
        wait_until(lambda: client.call("GET", "/status")["cores"] == len(workers), TIMEOUT_SECONDS)
        yield SimpleNamespace(
            head=head,
            workers=workers,
            service=service,
            postgres=postgres,
            start_container=start_container,
            token=token,
            client=client,
            secrets=[token, s3["s3_secret_key"], *generated_secrets.values()],
        )


def is_reachable(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False
