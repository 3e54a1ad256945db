"""Scheduling latency for another user: during a large grid search, and after a cancellation.

    python -m benchmarks sharing

One core, real trials. Each measurement runs until the other user has a short trial's result, and
so includes that trial.
"""

import time
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryDirectory

from examples.make_sessions import generate_sessions
from itemtune import Client
from itemtune.server import start_service
from itemtune_service.settings import Settings

REPEAT_COUNT = 5
GRID = {"search": {"method": "grid"}, "protocol": {"retrainings": 1}}
LARGE_SPACE = {
    "window": {"low": 1, "high": 120},
    "epochs": {"low": 1, "high": 80},
    "min_count": {"low": 1, "high": 30},
}
SLOW_SPACE = {"epochs": 10_000, "dim": 512, "negatives": 50, "window": 8}
TINY_SPACE = {"epochs": 1, "window": {"low": 1, "high": 1000}}


def wait_until(condition: Callable[[], object]) -> float:
    """Return the seconds until `condition` is true."""
    start_time = time.perf_counter()
    while not condition():
        time.sleep(0.01)
    return time.perf_counter() - start_time


def measure_latencies(admin_client: Client, other_client: Client, dataset: str) -> None:
    def create_study(client: Client, space: dict) -> str:
        return client.create_study(GRID | {"dataset": dataset, "space": space})["id"]

    def count_completed(id: str) -> int:
        return admin_client.study(id)["progress"]["completed"]

    large_study_id = create_study(admin_client, LARGE_SPACE)
    wait_until(lambda: count_completed(large_study_id))
    tiny_study_id = create_study(other_client, TINY_SPACE)
    seconds = wait_until(lambda: count_completed(tiny_study_id))
    print(f"Beside 288,000 points, a new study has its split and a result after {seconds:.2f} s")
    admin_client.cancel(large_study_id)

    times = []
    for _ in range(REPEAT_COUNT):
        slow_study_id = create_study(admin_client, SLOW_SPACE)
        wait_until(lambda id=slow_study_id: list(admin_client.trials(id, state="running")))
        time.sleep(1)
        initial_count, start_time = count_completed(tiny_study_id), time.perf_counter()
        admin_client.cancel(slow_study_id)
        wait_until(
            lambda initial_count=initial_count: count_completed(tiny_study_id) > initial_count
        )
        times.append(time.perf_counter() - start_time)
    print(f"After a cancellation: median {median(times):.2f} s, maximum {max(times):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        local_only = {"database_url": None, "store": None, "ray_address": None, "host": "127.0.0.1"}
        settings = Settings(home=home, port=0, cores=1, log_level="warning", **local_only)
        with start_service(settings) as (_, url):
            admin_client = Client(url, settings.admin_token_file.read_text())
            admin_client.call("POST", "/users", json={"name": "other"})
            token = admin_client.call("POST", "/users/other/tokens", json={"name": "only"})["token"]
            measure_latencies(
                admin_client,
                Client(url, token),
                admin_client.upload(list(generate_sessions()))["id"],
            )
