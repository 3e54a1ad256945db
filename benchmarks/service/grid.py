"""A 48-point grid from upload to report, beside Ray Tune with gensim on the same cores."""

import argparse
import json
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.support.gensim_client import start_gensim
from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row
from itemtune import Client
from itemtune_service.settings import Settings

SPACE: dict[str, list[float]] = {
    "window": [3, 7],
    "epochs": [10, 30],
    "subsample": [1e-4, 1e-3],
    "ns_exponent": [-1, -0.6, -0.2, 0.2, 0.6, 1],
}


def compute_utilisation(client: Client, study: str) -> list[float]:
    """Return the trials' fraction of all cores: until the last one starts, and until all end."""
    trials = [
        client.call("GET", f"/studies/{study}/trials/{t['number']}") for t in client.trials(study)
    ]
    starts, ends = (
        np.array([datetime.fromisoformat(t["attempts"][-1][edge]).timestamp() for t in trials])
        for edge in ("started_at", "finished_at")
    )
    loads = np.array([trial["cpu_seconds"] for trial in trials]) / (ends - starts)
    cores = client.call("GET", "/status")["cores"]
    return [
        loads @ (np.minimum(ends, until) - starts) / (cores * (until - starts.min()))
        for until in (starts.max(), ends.max())
    ]


def measure_itemtune(file: Path, retrainings: int) -> dict[str, Any]:
    spec = {
        "search": {"method": "grid"},
        "space": SPACE,
        "protocol": {"preset": "paper", "retrainings": retrainings},
    }
    with start_warm_service() as client:
        start_time = time.perf_counter()
        study = client.create_study(spec | {"dataset": client.upload(file)["id"]})["id"]
        report = client.wait(study)
        seconds = time.perf_counter() - start_time
        score = report["rows"]["best"]["test"]["hr@10"]["mean"]
        return {"seconds": seconds, "score": score, "busy": compute_utilisation(client, study)}


def measure_ray_tune(file: Path, retrainings: int) -> Any:
    with TemporaryDirectory() as home:
        result = Path(home, "result.json")
        subprocess.run(
            [
                sys.executable,
                "-m",
                "benchmarks.support.tuned_gensim",
                file,
                str(retrainings),
                result,
            ],
            env=Settings(home=Path(home), ray_address=None).build_ray_environment(),
            cwd=Path(__file__).parents[2],
            check=True,
        )
        return json.loads(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with ecommerce.txt")
    parser.add_argument("--retrainings", type=int, default=1, help="of each of four final models")
    parser.add_argument("--without-peer", action="store_true")
    arguments = parser.parse_args()
    file = (arguments.data / "ecommerce.txt").absolute()
    if not arguments.without_peer:
        start_gensim()  # fails now, not in each trial, if gensim is not installed

    result = measure_itemtune(file, arguments.retrainings)
    print_header("", "seconds", "test HR@10 of the winner")
    print_row("itemtune", f"{result['seconds']:.1f}", f"{100 * result['score']:.1f}")
    if not arguments.without_peer:
        peer = measure_ray_tune(file, arguments.retrainings)
        print_row("Ray Tune with gensim", f"{peer['seconds']:.1f}", f"{100 * peer['score']:.1f}")
        print(f"\nitemtune is {peer['seconds'] / result['seconds']:.1f} times as fast.")
    print(
        "Trials had {:.1%} of the cores while any waited, {:.1%} to the end.".format(
            *result["busy"]
        )
    )


if __name__ == "__main__":
    main()
