"""The points that the default search tries before its sampler has any results."""

from collections.abc import Mapping
from dataclasses import replace

from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.family import SpaceView
from itemtune_trainer.models.sgns.halving import MAX_LEARNING_RATE
from itemtune_trainer.models.sgns.parameters import DEFAULTS, SgnsParameters

_EPOCHS = 8
_TOTAL_RATE = 1.65
"""From long initial vectors, the best product of the rate, the epochs and a position's pairs. It is
nearly the same on all sparse data: less leaves rare pairs unlearned, and more overfits them."""
_MIN_RATE = 0.025


def build_initial_points(
    summary: CorpusSummary,
    space: SpaceView,
    protocol: Protocol,
    baseline_scores: Mapping[str, float],
) -> list[SgnsParameters]:
    """Return a point for each kind of data, first the one that the statistics suggest."""
    # Rare items need a high learning rate, and frequent ones a low one.
    rate = min(
        max(0.6 * (summary.item_count / summary.event_count) ** 0.5, _MIN_RATE), MAX_LEARNING_RATE
    )
    initial_length = float(space.find_nearest_value("initial_length", 3.0))
    is_unordered = protocol.ties == "unordered"
    window, max_window = (10, 30) if is_unordered else (2 if initial_length else 3, 8)
    wide_window = min(
        max(round(summary.event_count / summary.session_count), window + 2), max_window
    )
    # This threshold subsamples every item that is more frequent than about the average.
    low_threshold = float(f"{0.5 / summary.item_count:.1g}")
    base = replace(DEFAULTS, window=window, epochs=_EPOCHS, dim=64, negatives=7, ns_exponent=0.25)

    def with_long_vectors(point: SgnsParameters) -> SgnsParameters:
        """Long initial vectors help rare items more than a high learning rate does."""
        pair_count = (int(point.window) + 1) / (2 if point.context == "next" else 1)
        long_rate = max(min(_TOTAL_RATE / _EPOCHS / pair_count, rate), _MIN_RATE)
        return replace(
            point,
            initial_length=initial_length,
            learning_rate=float(f"{long_rate if initial_length else rate:.2g}"),
            scoring="input_output" if point.context == "next" else "symmetric",
        )

    # For data where order or popularity matters:
    ordered_context = "both" if is_unordered else "next"
    directed = replace(base, context=ordered_context, subsample=1e-2, ns_exponent=0.75)
    first_points = [directed, base] if _is_directed(baseline_scores) else [base, directed]
    # For data where a session is a set of related items:
    wide = replace(base, window=wide_window, ns_exponent=0)
    low_rate = replace(base, window=max(window, 3), learning_rate=float(f"{rate / 2:.2g}"))
    paper_optima = [
        replace(low_rate, subsample=low_threshold, ns_exponent=-0.5),
        replace(low_rate, window=wide_window, subsample=low_threshold, ns_exponent=-1),
        replace(low_rate, ns_exponent=1, dim=128),
    ]
    # Points with a nonzero `initial_length` scored higher than all of `paper_optima`.
    other_points = paper_optima[:1] if initial_length else paper_optima
    return [*map(with_long_vectors, (*first_points, wide)), *other_points]


def _is_directed(baseline_scores: Mapping[str, float]) -> bool:
    """Return whether counting does better without the items that precede a query."""
    forward_score = baseline_scores.get("sequential_rules", 0)
    return forward_score > 1.03 * baseline_scores.get("sequential_rules_both_ways", 1)
