"""The default search beside a grid sample and plain TPE, on the paper's space and by its rules."""

import argparse
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row
from itemtune import Client

CPU_FRACTIONS = {"grid": 0.1, "tpe": 0.5}
TRIALS = {"grid": 300, "tpe": 100}


def get_completed_study(client: Client, dataset: Any, search: dict[str, Any]) -> str:
    """Return a completed study. A long search that the home directory already has is reused."""
    name = f"{search['method']} on {dataset['name']}"
    for study in client.studies(name=name, dataset=dataset["id"], state="completed"):
        if study["progress"]["completed"] == search.get("trials"):
            return str(study["id"])
    spec = {"space": "paper", "protocol": {"preset": "paper", "retrainings": 5}}
    id: str = client.create_study(spec | {"dataset": dataset["id"], "search": search})["id"]
    client.wait(id)
    return id


def compare_methods(client: Client, file: Path) -> dict[str, Any]:
    """Print a row for each method, and return their curves of score against CPU."""
    dataset = client.upload(file)
    studies = {
        method: get_completed_study(client, dataset, {"method": method, "trials": trials})
        for method, trials in TRIALS.items()
    }
    budget = min(
        fraction * client.study(studies[m])["cpu_seconds"] for m, fraction in CPU_FRACTIONS.items()
    )
    studies["auto"] = get_completed_study(
        client, dataset, {"method": "auto", "cpu_seconds": budget}
    )
    for method, id in studies.items():
        report = client.report(id)
        best = report["rows"]["best"]
        point = (best["params"][name] for name in ("window", "epochs", "subsample", "ns_exponent"))
        print_row(
            *(file.stem, method, report["search"]["completed"], f"{report['cpu_seconds']:,.0f}"),
            f"{100 * best['test']['hr@10']['mean']:.2f}",
            ", ".join(f"{value:g}" for value in point),
        )
    return {m: client.call("GET", f"/studies/{id}/curve")["steps"] for m, id in studies.items()}


def draw_curves(curves: dict[str, dict[str, Any]], file: Path) -> None:
    figure = Figure(figsize=(4.5 * len(curves), 3.4), layout="constrained")
    for index, (name, methods) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(1, len(curves), index, title=name, xscale="log")
        for method, steps in methods.items():
            axes.step(*zip(*steps, strict=True), where="post", label=method)
        axes.set(xlabel="CPU seconds", ylabel="Best validation HR@10")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--home", type=Path, help="keeps the long searches for another run")
    parser.add_argument("--figure", type=Path, help="where to draw score against CPU")
    arguments = parser.parse_args()
    with start_warm_service(arguments.home) as client:
        print_header("data", "method", "trials", "CPU s", "test HR@10", "L, n, t, α")
        curves = {file.stem: compare_methods(client, file) for file in arguments.files}
    if arguments.figure:
        draw_curves(curves, arguments.figure)


if __name__ == "__main__":
    main()
