"""What users wait for, through the command line, REST, the pages and Python.

First the start-up, on a tiny log. Then each feature on each FILE, after a study of a few trials.
"""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx

import itemtune
from benchmarks.support.word2vec import measure_seconds, print_header, print_row
from examples.make_sessions import generate_sessions
from itemtune_service.settings import Settings
from itemtune_trainer.models.export.files import FORMATS
from tests.support.service_process import ITEMTUNE_COMMAND, ServiceProcess

START_RAY = "import ray, time; ray.init(address='local', logging_level=40); print(time.time())"
STUDY = {
    "search": {"method": "grid"},
    "space": {"window": [2, 3], "ns_exponent": [0, 0.75], "epochs": 1},
    "protocol": {"retrainings": 1},
}


def run_command(*arguments: Any) -> None:
    subprocess.run([*ITEMTUNE_COMMAND, *map(str, arguments)], check=True, capture_output=True)


def measure_ray_start(home: Path) -> float:
    variables, start_time = (
        Settings(home=home, ray_address=None).build_ray_environment(),
        time.time(),
    )
    return (
        float(subprocess.check_output([sys.executable, "-c", START_RAY], env=variables))
        - start_time
    )


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    function()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure_start_up(home: Path) -> None:
    (tiny := home / "tiny.txt").write_text(
        "\n".join(map(" ".join, list(generate_sessions())[:200]))
    )
    tune = partial(run_command, "tune", tiny, "--home", home)
    tune()  # compiles
    measures = {
        "`--help`, CPU": lambda: measure_cpu_seconds(partial(run_command, "--help")),
        "`import ray; ray.init()`": partial(measure_ray_start, home),
        "`tune` on 200 sessions": lambda: measure_seconds(tune),
    }
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(3)]
    print_header("start-up", "median of three, s")
    for name in measures:
        print_row(name, f"{median(times[name] for times in rounds):.2f}")


def exercise_features(service: ServiceProcess, file: Path, directory: Path) -> Iterator[str]:
    """Use each feature, and then yield its name."""
    client = service.client
    browser = httpx.Client(base_url=service.url)
    browser.post("sign-in", data={"token": service.token})
    run_command("inspect", file)
    yield "`inspect`"
    dataset = client.upload(file)["id"]
    yield "upload and import"
    study = client.create_study(STUDY | {"dataset": dataset})["id"]
    client.wait(study)
    yield "a study of four short trials"
    model = client.train(study, top_k=10)["id"]
    yield "its model, with a top-10 table"
    item = client.find_items(model)[0]["id"]
    yield "first call to the model"
    client.recommend(model, item)
    yield "a recommendation by REST"
    for page in ("", f"datasets/{dataset}", f"studies/{study}", f"studies/{study}/models"):
        browser.get(page).raise_for_status()
    yield "four pages"
    for figure in ("curve.svg", "effects.svg", "heat-map.svg?x=window&y=ns_exponent"):
        browser.get(f"v1/studies/{study}/{figure}").raise_for_status()
    yield "three figures"
    for format in FORMATS:
        client.export(model, directory, [format])
        yield f"export as `{format}`"
    service.run_command("studies", "report", study).check_returncode()
    yield "`studies report`"
    run_command("recommend", directory, item)
    yield "`recommend`"
    loaded = itemtune.load(directory)
    loaded.recommend(item)
    yield "`load`, and a first recommendation"
    loaded.recommend(item)
    yield "a recommendation in Python"
    itemtune.fit(file, epochs=1)
    yield "`fit` of one epoch, from the path"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", metavar="FILE")
    files = parser.parse_args().files
    with TemporaryDirectory() as directory:
        measure_start_up(home := Path(directory))
        times: dict[str, list[str]] = {}
        with ServiceProcess(home) as service:
            for file in files:
                start_time = time.perf_counter()
                for name in exercise_features(service, file, home / "export"):
                    times.setdefault(name, []).append(f"{time.perf_counter() - start_time:.3f}")
                    start_time = time.perf_counter()
    print_header("seconds", *(file.name for file in files))
    for name, cells in times.items():
        print_row(name, *cells)


if __name__ == "__main__":
    main()
