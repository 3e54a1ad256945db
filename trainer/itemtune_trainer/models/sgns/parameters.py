"""The parameters of the family `sgns`."""

from dataclasses import dataclass
from typing import Literal

from itemtune_trainer.models.parameters import Parameters, declare_decay, declare_parameter

META_MODELS = ("meta_interleaved", "meta_original")

_NAMES_BY_GENSIM_NAME = {
    "alpha": "learning_rate",
    "iter": "epochs",
    "negative": "negatives",
    "sample": "subsample",
    "size": "dim",
    "vector_size": "dim",
    "workers": "threads",
}
_GENSIM_ADVICE = {
    **{name: f"write {ours} for gensim's {name}" for name, ours in _NAMES_BY_GENSIM_NAME.items()},
    **dict.fromkeys(("sg", "hs", "cbow_mean"), "omit it: training is skip-gram with negatives"),
    "min_alpha": "omit it: the rate always falls to 0.0001",
    "shrink_windows": 'omit it; window="all" pairs all items of a session',
}


@dataclass(frozen=True, kw_only=True)
class SgnsParameters(Parameters):
    """The defaults are those of word2vec, as gensim has them."""

    advice_by_foreign_name = _GENSIM_ADVICE

    # fmt: off
    always_keyed_names = frozenset({
        "window", "epochs", "subsample", "ns_exponent", "dim", "negatives", "learning_rate",
        "initial_length", "min_count", "scoring", "popularity_weight", "context", "model",
        "side_weight", "negatives_per",
    })

    window: int | Literal["all"] = declare_parameter(
        5, 'Largest radius; each position draws one from 1 to L. "all" is the whole session.',
        symbol="L", number_type=int, low=1, high=10_000, choices=("all",),
    )
    epochs: int = declare_parameter(
        5, "Passes over the data.",
        symbol="n", number_type=int, low=1, high=10_000,
    )
    subsample: float = declare_parameter(
        1e-3, "Threshold for dropping frequent items; 0 is off.",
        symbol="t", number_type=float, low=0, high=0.999999,
        effective_high=0.05,  # above it, only an item with over an eighth of all events is dropped
    )
    ns_exponent: float = declare_parameter(
        0.75, "Negatives are drawn by count^α.",
        symbol="α", number_type=float, low=-10, high=10,
    )
    dim: int = declare_parameter(
        50, "Vector size.",
        number_type=int, low=1, high=2048,
    )
    negatives: int = declare_parameter(
        5, "Negatives for each positive pair.",
        symbol="k", number_type=int, low=1, high=100,
    )
    learning_rate: float = declare_parameter(
        0.025, "The first rate; it falls linearly to 0.0001.",
        number_type=float, low=1e-4, high=1e6,
    )
    initial_length: float = declare_parameter(
        0.0, "Length of the random vectors that the inputs start as; 0 is word2vec's ±1/dim.",
        number_type=float, low=0, high=10,
    )
    min_count: int = declare_parameter(
        1, "Rarer items are left out.",
        number_type=int, low=1, high=10**9,
    )
    scoring: str = declare_parameter(
        "cosine", "How candidates are ranked.",
        choices=("cosine", "euclidean", "input_output", "symmetric", "sum_cosine"),
        needs_training=False,
    )
    popularity_weight: float = declare_parameter(
        0.0, "Weight of a candidate's log count, added to its score.",
        number_type=float, low=-100, high=100, needs_training=False,
    )
    decay: float = declare_decay()
    context: str = declare_parameter(
        "both", "Whether an item predicts its neighbours on both sides, or the next ones only.",
        choices=("both", "next"),
    )
    model: str = declare_parameter(
        "sgns", "Plain SGNS, or Meta-Prod2vec in its interleaved or its original form.",
        choices=("sgns", *META_MODELS), choices_needing_side=META_MODELS,
    )
    side_weight: float = declare_parameter(
        1.0, "Weight of the side terms in the original Meta-Prod2vec.",
        symbol="λ", number_type=float, low=0, high=100, active_when=("model", "meta_original"),
    )
    negatives_per: str = declare_parameter(
        "window", "Draw negatives once for a window's pairs, for each pair as gensim does, or "
        "once for each position, which is the fastest.",
        choices=("window", "pair", "position"),
    )
    # fmt: on

    @property
    def has_side_rows(self) -> bool:
        """Whether side values get vectors of their own."""
        return self.model in META_MODELS

    @property
    def is_interleaved(self) -> bool:
        """Whether each item is followed by its side value in the training sessions."""
        return self.model == "meta_interleaved"

    @property
    def has_side_terms(self) -> bool:
        """Whether the loss has the side terms of the original Meta-Prod2vec."""
        return self.is_active("side_weight") and self.side_weight > 0


DEFAULTS = SgnsParameters()
