"""The named search spaces, and the default space of each search method."""

from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.family import SpaceSpec
from itemtune_trainer.models.parameters import DECAYS
from itemtune_trainer.models.sgns.parameters import DEFAULTS, SgnsParameters

PAPER_SPACE: SpaceSpec = {
    "epochs": {"low": 10, "high": 200, "step": 10},
    "window": [3, 7, 12, 15],
    "subsample": [1e-5, 1e-4, 1e-3, 1e-2, 1e-1],
    "ns_exponent": {"low": -1.4, "high": 1.4, "step": 0.2},
}

FULL_PAPER_SPACE: SpaceSpec = PAPER_SPACE | {
    "dim": [50, 100, 150, 200],
    "negatives": [5, 10, 15, 20],
    "learning_rate": [0.0025, 0.025, 0.25],
}

_SAMPLED_SPACE: SpaceSpec = {
    "epochs": {"low": 5, "high": 200, "log": True},
    "window": {"low": 1, "high": 15, "log": True},
    "subsample": {"low": 1e-5, "high": 1e-1, "log": True},
    "ns_exponent": {"low": -1.4, "high": 1.4, "step": 0.05},
}

_AUTO_PAPER_SPACE: SpaceSpec = {
    "epochs": {"low": 1, "high": 400, "log": True},
    "window": {"low": 1, "high": 15, "log": True},
    "subsample": {"low": 3e-6, "high": 1e-1, "log": True},
    "ns_exponent": {"low": -1.5, "high": 1.5, "step": 0.25},
    "learning_rate": {"low": 0.01, "high": 0.25, "log": True},
    # Short lists, since the kernels are compiled for each number of negatives.
    "dim": [32, 64, 96, 128, 160, 192, 256, 384, 512],
    "negatives": [3, 5, 7, 15, 23, 31],
}

_AUTO_SPACE: SpaceSpec = _AUTO_PAPER_SPACE | {
    "context": list(SgnsParameters.get_declaration("context").choices),
    # Long initial vectors leave noise in the inputs, which are all that the paper's scoring reads.
    "initial_length": [0, 1, 2, 3, 4, 6],
    "scoring": list(SgnsParameters.get_declaration("scoring").choices),
    "popularity_weight": {"low": -3, "high": 3},
    "negatives_per": "position",  # it gives the best model for the time
}


_GENSIM_SPACE: SpaceSpec = _AUTO_PAPER_SPACE | {
    "window": {"low": 1, "high": 40, "log": True},
    "scoring": "cosine",
    "negatives_per": "pair",
}
"""What gensim can train, and its `most_similar` can serve."""

NAMED_SPACES = {"paper": PAPER_SPACE, "paper_full": FULL_PAPER_SPACE, "gensim": _GENSIM_SPACE}

_WIDE_WINDOWS = {"low": 2, "high": 100, "log": True}
"""In a basket, an item is as related to a distant line as to the next one."""


def get_default_space(method: str, protocol: Protocol) -> SpaceSpec:
    space = PAPER_SPACE if method == "grid" else _SAMPLED_SPACE
    if method == "auto":
        space = _AUTO_PAPER_SPACE if protocol.preset == "paper" else _AUTO_SPACE
    if protocol.ties == "unordered" and method != "grid":
        space = space | {"window": _WIDE_WINDOWS}
    if protocol.query == "session":
        space = space | {"decay": list(DECAYS)}
    return space


def build_paper_tables_space(is_full: bool, has_side: bool) -> SpaceSpec:
    """Return a grid of the paper, extended to give all rows of its tables.

    The paper's own grid lacks the default α, which one of the rows holds fixed.
    """
    return (FULL_PAPER_SPACE if is_full else PAPER_SPACE) | {
        "ns_exponent": [DEFAULTS.ns_exponent, *(tenths / 10 for tenths in range(-14, 15, 2))],
        "model": ["sgns", "meta_interleaved"] if has_side else ["sgns"],
    }
