"""Estimates of a trial's time and memory, from a few histograms and without Numba."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus_summary import CorpusSummary, Histogram
from itemtune_trainer.models.family import RankingWork
from itemtune_trainer.models.parameters import Value
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.shapes import DrawShape, compute_keep_probabilities, get_row_width
from itemtune_trainer.ranking.ranker import Scoring

FloatArray = NDArray[np.float64]

NANOSECONDS_PER_OPERATION = {
    "call": 1e6,
    "row_vector": 43.0,
    "event": 3.0,
    "session": 28.0,
    "draw": 16.0,
    "step": 12.0,
    "vector": 1.1,
    "fused_vector": 0.72,
    "near_miss": 0.1,
    "far_miss": 2.4,
}
"""The coefficients that `python -m benchmarks cost` fits. That of `call` is a lower bound."""

_LANES, _REGISTER_COUNT = 8, 16
"""The CPU of the coefficients has AVX2. Each study measures how its workers differ from it."""
_LANE_COUNTS = 4, 8, 16
_CACHE_VECTORS = np.array([512 << 10, 16 << 20]) / (4 * _LANES)
_BYTES_PER_ITEM = 40
_BYTES_PER_CHUNK_EVENT = 48
_FIXED_BYTES = 16 << 20

_SECONDS_PER_PASS = 0.005
_SECONDS_PER_PRODUCT = 19e-12
"""The time for one query, one item and one dimension."""
_PASS_QUERY_COUNT = 700
"""Preparing the items of a pass takes as long as this many queries."""
_MISS_SCAN_FRACTION = 0.08
"""The part of the catalogue that is scanned, on average, before a target is known to be a miss."""
_WEIGHT_COST_FRACTION = 0.03
"""What a popularity weight adds to a pass, since more targets are hits under some weight."""


def estimate_training_seconds(summary: CorpusSummary, parameters: SgnsParameters) -> float:
    """Return the training time on one AVX2 core of about 3 GHz."""
    operation_counts = estimate_operation_counts(summary, parameters)
    return 1e-9 * sum(
        NANOSECONDS_PER_OPERATION[kind] * count for kind, count in operation_counts.items()
    )


def estimate_ranking_seconds(
    summary: CorpusSummary, dim: int, scorings: Sequence[Scoring], work: RankingWork
) -> float:
    """Return the time of a pass for each set of targets, similarity and decay, and for lists."""

    def estimate_pass(name: Value, query_count: float) -> float:
        width = 2 * dim if name == "symmetric" else dim
        product_count = summary.item_count * width * (query_count + _PASS_QUERY_COUNT)
        return _SECONDS_PER_PASS + _SECONDS_PER_PRODUCT * product_count

    weight_counts = Counter((name, decay) for name, _, decay in scorings)
    scan_fraction = work.hit_rate + _MISS_SCAN_FRACTION
    seconds = sum(
        estimate_pass(name, target_count * scan_fraction * (1 + _WEIGHT_COST_FRACTION * count))
        for (name, _), count in weight_counts.items()
        for target_count in work.target_counts
    )
    if work.list_count:
        seconds += max(estimate_pass(name, work.list_count) for name, _ in weight_counts)
    return seconds


def estimate_memory_bytes(summary: CorpusSummary, parameters: SgnsParameters) -> int:
    """Return the memory that training adds to a process, excluding the memory-mapped corpus."""
    row_count = int(_get_row_histogram(summary, parameters)[1].sum())
    width = max(get_row_width(row_count, parameters.dim, lanes) for lanes in _LANE_COUNTS)
    matrix_bytes = 2 * 4 * row_count * width
    table_bytes = _BYTES_PER_ITEM * sum(summary.item_counts.sizes)
    chunk_bytes = _BYTES_PER_CHUNK_EVENT * max(summary.session_lengths.means, default=0)
    return math.ceil(matrix_bytes + table_bytes + chunk_bytes + _FIXED_BYTES)


def estimate_operation_counts(
    summary: CorpusSummary, parameters: SgnsParameters
) -> dict[str, float]:
    """Return how often a training does each operation in `NANOSECONDS_PER_OPERATION`."""
    counts, sizes = _get_row_histogram(summary, parameters)
    lengths, session_counts = summary.session_lengths.to_arrays()
    event_count, row_count = lengths @ session_counts, sizes.sum()
    if not (row_count and event_count):
        return dict.fromkeys(NANOSECONDS_PER_OPERATION, 0.0) | {"call": 1.0}

    side_fraction = np.dot(*summary.side_counts.to_arrays(parameters.min_count)) / event_count
    if parameters.is_interleaved:
        lengths = lengths * (1 + side_fraction)
        kept_events = _estimate_kept_events(counts, sizes, parameters.subsample)
    else:
        kept_events = _estimate_kept_events(
            *summary.item_counts.to_arrays(parameters.min_count), parameters.subsample
        )
    shape = DrawShape.from_parameters(parameters, _REGISTER_COUNT)
    keep_probability = kept_events / float(lengths @ session_counts)
    draws, pairs = _estimate_draws_and_pairs(
        lengths, session_counts, keep_probability, parameters, shape
    )
    if parameters.has_side_terms and side_fraction:
        term_count = 1 + 3 * side_fraction
        draws, pairs = (
            term_count * count + side_fraction * kept_events for count in (draws, pairs)
        )

    steps = shape.max_tile_count * (draws if shape.is_centre_input else pairs)
    vectors_per_row = math.ceil(parameters.dim / _LANES)
    step_vectors = steps * (shape.tile_height + 1) * vectors_per_row
    new_negatives = draws * parameters.negatives / shape.use_count
    near_miss_rate, far_miss_rate = _estimate_cache_miss_rates(
        counts, sizes, vectors_per_row, parameters.ns_exponent
    )
    new_vectors = (new_negatives + 2 * draws) * vectors_per_row
    counts_per_epoch = {
        "event": lengths @ session_counts,
        "session": session_counts.sum(),
        "draw": draws,
        "step": steps,
        "vector": step_vectors * (shape.fused_step_count == 1),
        "fused_vector": step_vectors * (shape.fused_step_count == 2),
        "near_miss": new_vectors * near_miss_rate,
        "far_miss": new_vectors * far_miss_rate,
    }
    fixed_counts = {"call": 1.0, "row_vector": float(row_count * vectors_per_row)}
    return fixed_counts | {
        kind: float(parameters.epochs * count) for kind, count in counts_per_epoch.items()
    }


def _get_row_histogram(
    summary: CorpusSummary, parameters: SgnsParameters
) -> tuple[FloatArray, FloatArray]:
    """Return the histogram of the event counts of all trained rows, as bin means and sizes."""
    side_histogram = summary.side_counts if parameters.has_side_rows else Histogram()
    parts = (
        histogram.to_arrays(parameters.min_count)
        for histogram in (summary.item_counts, side_histogram)
    )
    counts, sizes = map(np.concatenate, zip(*parts, strict=True))
    return counts, sizes


def _estimate_kept_events(counts: FloatArray, sizes: FloatArray, threshold: float) -> float:
    probabilities = compute_keep_probabilities(counts, float(counts @ sizes), threshold)
    return float(probabilities * counts @ sizes)


def _estimate_draws_and_pairs(
    lengths: FloatArray,
    session_counts: FloatArray,
    keep_probability: float,
    parameters: SgnsParameters,
    shape: DrawShape,
) -> tuple[float, float]:
    """Return the number of draws of negatives and the number of pairs in one epoch."""
    windows = lengths * keep_probability * (1 - (1 - min(keep_probability, 1)) ** (lengths - 1))
    pairs = lengths * (lengths - 1) * keep_probability**2
    if parameters.window != "all":
        # A smooth minimum: short sessions pair everything, and long ones fill their windows.
        full_window_pairs = lengths * keep_probability * (parameters.window + 1) + 1e-9
        pairs /= (1 + (pairs / full_window_pairs) ** 1.5) ** (1 / 1.5)
    if parameters.context == "next":
        windows, pairs = np.minimum(windows, pairs / 2), pairs / 2
    draws = np.maximum(np.minimum(windows, pairs), pairs / shape.max_pair_count)
    return float(draws @ session_counts), float(pairs @ session_counts)


def _estimate_cache_miss_rates(
    counts: FloatArray, sizes: FloatArray, vectors_per_row: float, exponent: float
) -> FloatArray:
    """Return the fraction of negatives that miss each cache, if it holds the likeliest rows."""
    weights = counts**exponent
    order = np.argsort(-weights)
    cumulative_rows = np.append(0, np.cumsum(sizes[order]))
    cumulative_weights = np.append(0, np.cumsum((weights * sizes)[order]))
    cached_rows = _CACHE_VECTORS / (2 * vectors_per_row)
    cached_weights = np.interp(cached_rows, cumulative_rows, cumulative_weights)
    return np.asarray(1 - cached_weights / cumulative_weights[-1])
