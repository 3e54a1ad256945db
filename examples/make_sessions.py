"""Print generated sessions with a planted structure: `python make_sessions.py > sessions.txt`.

Items stand on shelves of eight. A visitor mostly stays at one shelf, and now and then picks
a best-seller from anywhere, which is what misleads word2vec's defaults.

With `--log`, it prints them as a CSV log of the ten weeks from 2024-01-01.
"""

import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta

SHELF_COUNT, SHELF_SIZE, BEST_SELLER_COUNT = 250, 8, 20


def generate_sessions(session_count: int = 6000, seed: int = 0) -> Iterator[list[str]]:
    rng = random.Random(seed)
    for _ in range(session_count):
        shelf = int(SHELF_COUNT * rng.random() ** 2)
        yield [
            f"best-seller-{int(BEST_SELLER_COUNT * rng.random() ** 2)}"
            if rng.random() < 0.2
            else f"shelf{shelf}-item{rng.randrange(SHELF_SIZE)}"
            for _ in range(rng.randint(3, 7))
        ]


def generate_log_lines(session_count: int = 6000) -> Iterator[str]:
    yield "session,item,time"
    for number, session in enumerate(generate_sessions(session_count)):
        start_time = datetime(2024, 1, 1) + timedelta(weeks=10) * number / session_count
        for step, item in enumerate(session):
            yield f"{number},{item},{start_time + timedelta(minutes=step):%Y-%m-%d %H:%M:%S}"


if __name__ == "__main__":
    lines = generate_log_lines() if "--log" in sys.argv else map(" ".join, generate_sessions())
    print(*lines, sep="\n")
