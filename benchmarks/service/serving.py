"""The memory and CPU time of the API process, while it serves and exports models through REST.

Each figure comes from a new `itemtune serve`, which has served no model yet. It is a standby of the
service that trained the models, so it starts no Ray of its own.
"""

import argparse
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.support.memory import read_process_memory, reset_peak_memory
from benchmarks.support.word2vec import print_header, print_row
from itemtune_trainer.models.export.files import FORMATS, SAVED_MODEL
from tests.support.service_process import ServiceProcess, run_study

MODELS = {
    "dim 50, cosine": ("best", {"dim": 50, "scoring": "cosine"}),
    "dim 128, symmetric": ("best", {"dim": 128, "scoring": "symmetric", "popularity_weight": 1}),
    "hybrid, dim 50": ("hybrid", {"dim": 50, "scoring": "cosine"}),
}
CONCURRENT_CALLS = 16
TIMED_CALLS = 200
SESSION_LENGTH = 10


def write_sessions(path: Path, item_count: int) -> Path:
    """Write sessions of items with nearby ids. Each item starts one of them."""
    rng = np.random.default_rng(0)
    steps = rng.integers(-20, 21, (item_count, SESSION_LENGTH))
    steps[:, 0] = rng.permutation(item_count)
    np.savetxt(path, steps.cumsum(axis=1) % item_count, "item-%d")
    return path


def train_models(service: ServiceProcess, item_count: int) -> dict[str, str]:
    """Return the id of each of `MODELS`. Only the first has a top-K table."""
    client, ids = service.client, {}
    path = write_sessions(service.home / "sessions.txt", item_count)
    dataset = client.upload(path, prefix_fields="0")["id"]
    for name, (row, space) in MODELS.items():
        study, _, _ = run_study(
            client,
            dataset,
            search={"method": "grid"},
            space=space | {"epochs": 5},
            protocol={"retrainings": 1, "query": "session"},
            reranker=row == "hybrid",
        )
        ids[name] = client.train(study, row=row, top_k=0 if ids else 10)["id"]
    return ids


class ApiProcess(ServiceProcess):
    def recommend_items(self, model: str, request: dict[str, Any]) -> None:
        self.http.post(f"/v1/models/{model}/recommendations", json=request).raise_for_status()

    def recommend_concurrently(self, model: str) -> None:
        requests = [{"item": f"item-{number}"} for number in range(CONCURRENT_CALLS)]
        with ThreadPoolExecutor(CONCURRENT_CALLS) as pool:
            list(pool.map(partial(self.recommend_items, model), requests))

    def download_files(self, model: str, names: tuple[str, ...]) -> int:
        """Return their size in bytes."""
        responses = (self.http.get(f"/v1/models/{model}/files/{name}") for name in names)
        return sum(len(response.raise_for_status().content) for response in responses)

    def measure_growth(self, action: Callable[[], object]) -> int:
        """Return the bytes by which the peak during `action` exceeds the resident set before it."""
        reset_peak_memory(self.process.pid)
        before = read_process_memory("VmRSS", self.process.pid)
        action()
        return read_process_memory("VmHWM", self.process.pid) - before

    def read_cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def measure_memory(service: ApiProcess, name: str, model: str) -> None:
    model_bytes = service.download_files(model, (SAVED_MODEL,))
    has_top_k = service.client.model(model)["top_k"] > 0
    actions = {f"{CONCURRENT_CALLS} first calls": ApiProcess.recommend_concurrently} | {
        f"`{format}`": partial(ApiProcess.download_files, names=names)
        for format, names in ({SAVED_MODEL: (SAVED_MODEL,)} | FORMATS).items()
        if has_top_k or not format.startswith("top-k")
    }
    for action_name, action in actions.items():
        with ApiProcess(service.home) as api:
            api.client.model(model)  # the first request of any kind builds the routes
            growth = api.measure_growth(partial(action, api, model))
        megabytes = (f"{size / 1e6:.0f}" for size in (model_bytes, growth))
        print_row(name, action_name, *megabytes, f"{growth / model_bytes:.2f}")


def measure_calls(home: Path, name: str, model: str, item_count: int) -> None:
    rng = np.random.default_rng(0)

    def draw_ids(count: int) -> list[str]:
        return [f"item-{number}" for number in rng.integers(item_count, size=count)]

    request_builders = [
        lambda: {"item": draw_ids(1)[0]},
        lambda: {"item": draw_ids(SESSION_LENGTH)},
        lambda: {"item": draw_ids(SESSION_LENGTH), "candidates": draw_ids(100)},
    ]
    milliseconds = []
    with ApiProcess(home) as api:
        for build_request in request_builders:
            api.recommend_items(model, build_request())
            start_seconds = api.read_cpu_seconds()
            for _ in range(TIMED_CALLS):
                api.recommend_items(model, build_request())
            milliseconds.append(1000 * (api.read_cpu_seconds() - start_seconds) / TIMED_CALLS)
    print_row(name, *(f"{each:.1f}" for each in milliseconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="keeps the trained models for the next run")
    parser.add_argument("--only", choices=["memory", "calls"])
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as temporary_home,
        ApiProcess(home := arguments.home or Path(temporary_home)) as service,
    ):
        ids_path = home / f"models-{arguments.items}.json"
        if not ids_path.exists():
            ids_path.write_text(json.dumps(train_models(service, arguments.items)))
        ids = json.loads(ids_path.read_text())
        if arguments.only != "calls":
            print_header("model", "action", "file, MB", "growth, MB", "ratio")
            for name, model in ids.items():
                measure_memory(service, name, model)
        if arguments.only != "memory":
            print_header("CPU ms a call", "one item", "a session", "and 100 candidates")
            for name, model in ids.items():
                measure_calls(home, name, model, arguments.items)


if __name__ == "__main__":
    main()
