"""Supervision of a child process, which is restarted when it exits and never outlives its parent.

The child reads its configuration from the first line of its standard input, and stops at the end
of that input. The pipe closes however the parent exits, even on SIGKILL.
"""

import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from itemtune_service.runtime.log_config import configure_logging
from itemtune_service.settings import Settings
from itemtune_workers.ray_environment import restore_user_home

_STOP_TIMEOUT_SECONDS = 20
_MIN_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChildContext:
    """The configuration that a supervised process receives from its parent.

    Attributes:
        settings: The parent's settings.
        arguments: The JSON value that was passed to `supervise_child`.
        ray_directory: A temporary directory for Ray, with a path short enough for Unix sockets.
        stop_event: Set when the parent requests a stop or exits.
    """

    settings: Settings
    arguments: Any
    ray_directory: str
    stop_event: threading.Event

    def wait_for_head(self) -> bool:
        """Wait until an external Ray head accepts connections. Return False if stopped first."""
        host, _, port = (self.settings.ray_address or "").rpartition(":")
        while host and not self.stop_event.is_set():
            address = (host.strip("[]"), int(port))
            with suppress(OSError), socket.create_connection(address, timeout=5):
                break
            self.stop_event.wait(0.5)
        return not self.stop_event.is_set()


@contextmanager
def supervise_child(module: str, settings: Settings, arguments: Any) -> Iterator[None]:
    """Keep a child process running in Ray's environment for the duration of the context.

    Args:
        module: The name of the module to run, which must call `run_child`.
        settings: The settings to pass to the child.
        arguments: A JSON value, which the child receives as `ChildContext.arguments`.
    """
    environment, stop_event = settings.build_ray_environment(), threading.Event()
    config = {
        "settings": settings.dump_with_secrets(),
        "arguments": arguments,
        "working_directory": str(Path.cwd()),
    }
    thread = threading.Thread(
        target=_restart_until_stopped, args=(module, environment, config, stop_event), name=module
    )
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def _restart_until_stopped(
    module: str, environment: dict[str, str], config: dict[str, Any], stop_event: threading.Event
) -> None:
    backoff_seconds = _MIN_BACKOFF_SECONDS
    while not stop_event.is_set():
        start_time, exit_code = time.monotonic(), None
        try:
            with (
                TemporaryDirectory(prefix="itemtune-", dir="/tmp") as ray_directory,
                # Killed tasks leave their temporary files behind.
                TemporaryDirectory(prefix="itemtune-") as task_directory,
            ):
                directories = {"ray_directory": ray_directory, "task_directory": task_directory}
                exit_code = _run_process(
                    module,
                    environment | {"TMPDIR": task_directory},
                    config | directories,
                    stop_event,
                )
        except OSError:  # a shortage of disk space or memory can be temporary
            logger.exception("%s cannot be started", module)
        if stop_event.is_set():
            return
        if time.monotonic() - start_time > _MAX_BACKOFF_SECONDS:
            backoff_seconds = _MIN_BACKOFF_SECONDS
        else:
            backoff_seconds = min(2 * backoff_seconds, _MAX_BACKOFF_SECONDS)
        logger.warning("%s exited with status %s; restarting it", module, exit_code)
        stop_event.wait(backoff_seconds)


def _run_process(
    module: str, environment: Mapping[str, str], config: object, stop_event: threading.Event
) -> int:
    """Run `module` until it exits or `stop_event` is set, and return its exit code."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=sys.__stderr__,  # the parent's standard output may be a machine-readable report
        env=environment,
        cwd=environment["HOME"],
        # The new process group contains exactly its descendants, and does not receive Ctrl-C.
        start_new_session=True,
        text=True,
    )
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin as control_pipe:
        print(json.dumps(config), file=control_pipe, flush=True)
        while process.poll() is None and not stop_event.wait(0.1):
            pass
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_TIMEOUT_SECONDS)
    _kill_process_group(process.pid)
    return process.wait()


def run_child(main: Callable[[ChildContext], None]) -> None:
    """Run `main` as a supervised process. It should return once `stop_event` is set."""
    config = json.loads(sys.stdin.readline())
    # Paths in the settings and the environment must resolve as they do in the parent.
    restore_user_home()
    with suppress(OSError):  # the directory may have been deleted
        os.chdir(config["working_directory"])
    stop_event = threading.Event()
    settings = Settings(**config["settings"])
    configure_logging(settings)

    def clean_up_and_exit() -> None:
        """Do the parent's cleanup too, since the parent may have been killed."""
        for key in ("ray_directory", "task_directory"):
            shutil.rmtree(config[key], ignore_errors=True)
        _kill_process_group(os.getpid())

    def watch_control_pipe() -> None:
        while os.read(0, 1):  # not `sys.stdin`, whose lock would block the interpreter's exit
            pass
        stop_event.set()
        time.sleep(_STOP_TIMEOUT_SECONDS)
        clean_up_and_exit()

    threading.Thread(target=watch_control_pipe, daemon=True).start()
    try:
        main(ChildContext(settings, config["arguments"], config["ray_directory"], stop_event))
    except Exception:
        logger.exception("Stopping after an error")
        sys.exit(1)
    finally:
        if stop_event.is_set():
            clean_up_and_exit()


def _kill_process_group(group_id: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group_id, signal.SIGKILL)
