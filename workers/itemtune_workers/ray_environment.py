"""The environment that every Ray process starts in.

By default, Ray queries cloud metadata endpoints, even with usage statistics disabled.
Ray reads these variables as it is imported, so they must be set before a process starts.

Only Ray's daemons need the replaced `HOME`. The scheduler and the tasks restore the user's, where
libraries look for `.pgpass`, `.postgresql/root.crt`, `.aws` and other configuration.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

CACHE_VARIABLE = "ITEMTUNE_NODE_CACHE"
RAY_HOME_VARIABLE = "ITEMTUNE_RAY_HOME"
USER_HOME_VARIABLE = "ITEMTUNE_USER_HOME"


def build_ray_environment(ray_home: Path, *, token_file: Path, loopback: bool) -> dict[str, str]:
    """Return this process's environment variables, with the overrides that Ray needs.

    Args:
        ray_home: The directory to use as Ray's `HOME`. It is created if necessary.
        token_file: The file with Ray's authentication token.
        loopback: Whether Ray binds to the loopback interface only, as the embedded Ray does.
    """
    ray_home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Setting `provider` disables Ray's cloud provider detection.
    (ray_home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = dict(os.environ)
    for name in ("RAY_ADDRESS", "RAY_AUTH_TOKEN"):  # they belong to the user's own cluster
        environment.pop(name, None)
    user_home = Path(environment.setdefault(USER_HOME_VARIABLE, str(Path.home())))
    # Python and Numba resolve these as a process starts, before `restore_user_home` can run.
    environment.setdefault("PYTHONUSERBASE", str(user_home / ".local"))
    environment.setdefault("XDG_CACHE_HOME", str(user_home / ".cache"))
    # Nodes and the scheduler exit after this long without the head, and are restarted.
    environment.setdefault("RAY_gcs_rpc_server_reconnect_timeout_s", "30")
    if not loopback:
        # This bounds the time until a node detects a restarted head and rejoins it.
        environment.setdefault("RAY_raylet_liveness_self_check_interval_ms", "5000")
        environment.setdefault("RAY_raylet_start_wait_time_s", "120")  # for busy machines
    return environment | {
        CACHE_VARIABLE: str(ray_home / "cache"),
        RAY_HOME_VARIABLE: str(ray_home),
        "HOME": str(ray_home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token_file),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0" if loopback else "1",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # otherwise Ray uploads the working directory
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",  # an interrupted trial is retried
    }


def restore_user_home() -> None:
    """Undo the replacement of `HOME` in this process. Afterwards, start Ray in `use_ray_home`."""
    if user_home := os.environ.get(USER_HOME_VARIABLE):
        os.environ["HOME"] = user_home


def call_with_user_home[T](function: Callable[..., T], *arguments: Any) -> T:
    """Restore the user's `HOME`, then return `function(*arguments)`."""
    restore_user_home()
    return function(*arguments)


@contextmanager
def use_ray_home() -> Iterator[None]:
    """Set `HOME` and the working directory, which Ray adds to its workers' `sys.path`."""
    ray_home = os.environ["HOME"] = os.environ[RAY_HOME_VARIABLE]
    try:
        with chdir(ray_home):
            yield
    finally:
        restore_user_home()
