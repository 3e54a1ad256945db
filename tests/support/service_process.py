"""The command line and the service as subprocesses."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

from itemtune import Client

ITEMTUNE_COMMAND = [sys.executable, "-m", "itemtune"]


def build_environment(**variables):
    """Return this process's environment with `variables`, and without inherited settings."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("ITEMTUNE_")
    }
    return inherited | {name: str(value) for name, value in variables.items()}


def run_itemtune(*arguments, **variables):
    command = [*ITEMTUNE_COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, env=build_environment(**variables), capture_output=True, text=True
    )


def wait_until(condition, timeout=180, poll_interval=0.05):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout} s."
        time.sleep(poll_interval)
    return value


def filter_alive(processes):
    alive_processes = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive_processes.append(process)
    return alive_processes


def get_command_line(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def find_task_workers(processes, name):
    """Return the workers that run the task `name`, which Ray puts in their command lines."""
    return [
        process for process in processes if get_command_line(process).startswith(f"ray::{name}")
    ]


class ServiceProcess:
    """`itemtune serve` on a free port. Keywords are settings: `cores=1` sets ITEMTUNE_CORES."""

    def __init__(self, home, **settings):
        self.home = home
        settings = {"home": home, "port": 0, "dashboard_port": 0, "cores": 2} | settings
        self.variables = {f"ITEMTUNE_{name.upper()}": value for name, value in settings.items()}

    def __enter__(self):
        self.home.mkdir(exist_ok=True)
        self.log_path = self.home / "serve.log"
        with self.log_path.open("w") as log_file:
            self.process = psutil.Popen(
                [*ITEMTUNE_COMMAND, "serve"],
                env=build_environment(**self.variables),
                stderr=log_file,
            )
        try:
            self.url = wait_until(lambda: self._search_log(r"listening on (\S+)"))[1]
            wait_until(lambda: self._search_log("Ready"))
        except BaseException:
            self.__exit__()
            raise
        self.token = (self.home / "admin.token").read_text()
        self.client = Client(self.url, self.token)
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=60
        )
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait(60)

    def run_command(self, *arguments):
        """Run `itemtune` with this service's URL and token."""
        return run_itemtune(*arguments, ITEMTUNE_URL=self.url, ITEMTUNE_TOKEN=self.token)

    def list_descendants(self):
        return self.process.children(recursive=True)

    def _search_log(self, pattern):
        assert self.process.poll() is None, self.log_path.read_text()
        return re.search(pattern, self.log_path.read_text())


def run_study(client, dataset, **spec):
    """Run a study to completion, and return its id, its trials and its report."""
    study_id = client.create_study({"dataset": dataset, **spec})["id"]
    report = client.wait(study_id)
    return study_id, list(client.trials(study_id)), report


def kill_service(service_process):
    """Send SIGKILL to the service alone, and wait until all of its descendants have exited."""
    descendants = service_process.list_descendants()
    service_process.process.kill()
    return wait_until(lambda: not filter_alive(descendants))


def extract_results(trials):
    """Return the fields of `trials` that are reproducible, which excludes their times."""
    fields = ("number", "state", "params", "metrics")
    return [{field: trial[field] for field in fields} for trial in trials]
