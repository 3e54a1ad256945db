"""Converts one of the paper's authors' `.npy` files into a sessions file and a side file.

    python examples/convert_authors_npy.py ecommerce_sessions.npy sessions.txt side.csv

The file is a pickle, and loading a pickle can run any code: convert only a file that you trust.
"""

import argparse
import csv
from pathlib import Path

import numpy as np


def convert_sessions(npy_file: Path, sessions_file: Path, side_file: Path) -> None:
    """Split the authors' sessions, which alternate item and side value, keeping their order."""
    sessions = np.load(npy_file, allow_pickle=True, encoding="latin1")  # pickled by Python 2
    sides: dict[str, str] = {}
    with sessions_file.open("w", encoding="utf-8") as lines:
        for session in sessions:
            items = ["_".join(str(item).split()) for item in session[::2]]  # spaces separate ids
            for item, side in zip(items, session[1::2], strict=True):
                sides.setdefault(item, str(side))
            print(*items, file=lines)
    with side_file.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([("item", "side"), *sides.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("npy_file", "sessions_file", "side_file"):
        parser.add_argument(name, type=Path)
    convert_sessions(**vars(parser.parse_args()))
