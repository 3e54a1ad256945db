"""How far the default search's first trial is from its winner, in validation HR@10."""

import argparse
from pathlib import Path

from benchmarks.support.warm_service import start_warm_service
from benchmarks.support.word2vec import print_header, print_row


def main(files: list[Path], cpu_seconds: float) -> None:
    with start_warm_service() as client:
        spec = {"search": {"cpu_seconds": cpu_seconds}, "reranker": False, "max_cores": 1}
        studies = [
            client.create_study(spec | {"dataset": client.upload(file)["id"]}) for file in files
        ]
        print_header("data", "pairs", "trials", "defaults", "first trial", "winner")
        for file, study in zip(files, studies, strict=True):
            report = client.wait(study["id"])
            scores = (
                report["rows"]["defaults"]["validation"]["hr@10"],
                next(client.trials(study["id"]))["metrics"]["hr@10"],
                report["rows"]["best"]["validation"]["hr@10"],
            )
            counts = report["pairs"]["validation"], report["search"]["completed"]
            print_row(file.name, *(f"{n:,}" for n in counts), *(f"{100 * s:.1f}" for s in scores))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="files that need no import options")
    parser.add_argument("--cpu-seconds", type=float, default=30)
    main(**vars(parser.parse_args()))
