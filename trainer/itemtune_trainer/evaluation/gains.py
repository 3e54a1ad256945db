"""The metrics, as functions of a hit's rank. The command line reads them without NumPy."""

import math
import re
from collections.abc import Callable

MAX_CUTOFF = 1000

GAINS: dict[str, Callable[[int], float]] = {
    "hr": lambda rank: 1,
    "ndcg": lambda rank: 1 / math.log2(rank + 1),
    "mrr": lambda rank: 1 / rank,
}
_EQUIVALENT_METRICS = {
    **dict.fromkeys(("recall", "hit", "hits", "hitrate", "hitratio", "precision", "p"), "hr"),
    "map": "mrr",
}
"""With one target for each case, each of these is a constant multiple of one of ours."""


def suggest_objective(text: str) -> str:
    """Return what to write in place of `text`, which is not an objective."""
    name = re.sub(r"[^a-z]", "", text[:40].lower()).removesuffix("at")
    cutoff = int(re.sub(r"\D", "", text[:40]) or 10)
    if 1 <= cutoff <= MAX_CUTOFF and name in GAINS:
        return f"write {name}@{cutoff}"
    if 1 <= cutoff <= MAX_CUTOFF and name in _EQUIVALENT_METRICS:
        return f"write {_EQUIVALENT_METRICS[name]}@{cutoff}, its equivalent for one target a case"
    return f"write one of {', '.join(GAINS)} with a cutoff from 1 to {MAX_CUTOFF:,}, as in hr@10"
