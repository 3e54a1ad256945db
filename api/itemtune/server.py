"""Running the service: the REST API in a thread, and the scheduler in a child process."""

import gc
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from itemtune_service.runtime.log_config import configure_logging
from itemtune_service.runtime.node import supervise_node
from itemtune_service.runtime.supervisor import supervise_child
from itemtune_service.service import Service
from itemtune_service.settings import Settings
from itemtune_trainer.errors import InputError

_SHUTDOWN_TIMEOUT_SECONDS = 5


@contextmanager
def start_service(settings: Settings, with_scheduler: bool = True) -> Iterator[tuple[Service, str]]:
    """Yield the running service and its URL. On exit, stop exactly the processes that it started.

    Args:
        settings: The operator's settings.
        with_scheduler: Whether to start the scheduler and Ray, without which no task runs.
    """
    configure_logging(settings)
    with create_listener(settings.host, settings.port) as listener, ExitStack() as stack:
        service = stack.enter_context(closing(Service(settings)))
        if with_scheduler:
            if settings.ray_address:  # Ray's driver needs a node on its own host
                stack.enter_context(supervise_node(settings, cores=0))
            lease_holder = secrets.token_hex(8)
            stack.enter_context(
                supervise_child("itemtune_service.scheduler", settings, lease_holder)
            )
        with run_api_server(service, listener):
            yield service, get_listener_url(listener)


def get_listener_url(listener: socket.socket) -> str:
    """Return the HTTP URL of the address that `listener` is bound to."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_listener(host: str, port: int) -> socket.socket:
    """Return a socket that listens on `host` and `port`, or on a free port if that is 0.

    Raises:
        InputError: The address cannot be bound.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


@contextmanager
def run_api_server(service: Service, listener: socket.socket) -> Iterator[None]:
    """Serve the REST API and the web pages of `service` on `listener`, in a thread."""
    # These imports are slow, so they are deferred until Ray is already starting.
    import uvicorn

    from itemtune.rest.app import create_app

    server = uvicorn.Server(
        uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
    )
    gc.freeze()  # otherwise each full collection scans the libraries' objects, stalling requests
    thread = threading.Thread(target=server.run, args=[[listener]], name="api")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
