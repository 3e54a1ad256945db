"""A supervised node of an external Ray cluster."""

import os
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack

from itemtune_service.runtime.node_resources import compute_worker_memory, count_available_cores
from itemtune_service.runtime.supervisor import ChildContext, run_child, supervise_child
from itemtune_service.settings import Settings
from itemtune_trainer.errors import InputError
from itemtune_workers.ray_environment import use_ray_home

OBJECT_STORE_BYTES = 2**27
"""The size of Ray's object store, which holds only small results."""


def supervise_node(
    settings: Settings,
    *,
    cores: int | None,
    head: bool = False,
    extra_arguments: Sequence[str] = (),
) -> AbstractContextManager[None]:
    """Keep a Ray node running for the duration of the context.

    Args:
        settings: The settings, whose `ray_address` is the address of the head.
        cores: The number of cores to offer to tasks; None offers all available cores.
        head: Whether the node is the cluster's head.
        extra_arguments: Arguments for `ray start`, which override the generated ones.
    """
    if not settings.ray_address:
        raise InputError("Set ITEMTUNE_RAY_ADDRESS to the head's host and port, as in head:6379.")
    arguments = _build_head_arguments(settings) if head else [f"--address={settings.ray_address}"]
    arguments += [
        f"--object-store-memory={OBJECT_STORE_BYTES}",
        "--include-log-monitor=false",
        # Workers use any free ports, so that nodes can share a machine.
        "--min-worker-port=0",
        "--max-worker-port=0",
    ]
    return supervise_child(
        __name__, settings, {"cores": cores, "arguments": [*arguments, *extra_arguments]}
    )


def _build_head_arguments(settings: Settings) -> list[str]:
    host, _, port = str(settings.ray_address).rpartition(":")
    try:
        address = socket.gethostbyname(host)
    except OSError:
        raise InputError(f"ITEMTUNE_RAY_ADDRESS names {host!r}, which does not resolve.") from None
    return [
        "--head",
        f"--node-ip-address={address}",
        f"--port={port}",
        f"--dashboard-host={settings.host}",
        f"--dashboard-port={settings.dashboard_port}",
    ]


def _start_ray(context: ChildContext) -> None:
    from ray.scripts.scripts import start

    def terminate_on_stop() -> None:
        context.stop_event.wait()
        os.kill(os.getpid(), signal.SIGTERM)  # Ray's handler stops its processes

    arguments = context.arguments["arguments"]
    if "--head" in arguments or context.wait_for_head():
        threading.Thread(target=terminate_on_stop, daemon=True).start()
        resource_arguments = _build_resource_arguments(context.settings, context.arguments["cores"])
        default_arguments = [
            "--block",
            f"--temp-dir={context.ray_directory}",
            *_build_agent_port_arguments(),
            *resource_arguments,
        ]
        with use_ray_home():
            start.main([*default_arguments, *arguments])


def _build_resource_arguments(settings: Settings, cores: int | None) -> list[str]:
    cores = count_available_cores() if cores is None else cores
    arguments = [f"--num-cpus={cores}"]
    if cores and settings.workers_per_host:
        arguments.append(f"--memory={compute_worker_memory(cores, settings.workers_per_host)}")
    return arguments


def _build_agent_port_arguments() -> list[str]:
    """Choose the agents' ports, since Ray's own choice times out after 15 s on a busy machine."""
    agents = "dashboard-agent-listen", "dashboard-agent-grpc", "runtime-env-agent", "metrics-export"
    with ExitStack() as stack:
        sockets = {agent: stack.enter_context(socket.socket()) for agent in agents}
        for agent_socket in sockets.values():
            agent_socket.bind(("", 0))
        return [
            f"--{agent}-port={agent_socket.getsockname()[1]}"
            for agent, agent_socket in sockets.items()
        ]


if __name__ == "__main__":
    run_child(_start_ray)
