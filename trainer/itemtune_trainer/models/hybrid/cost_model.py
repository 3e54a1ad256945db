"""Estimates of a hybrid's time and memory, without those of its embedding's training.

The coefficients are from one AVX2 core of about 3 GHz.
"""

from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.hybrid.parameters import (
    MAX_HELD_OUT_FRACTION,
    TABLE_DEPTH,
    WINDOW,
    HybridParameters,
)
from itemtune_trainer.ranking.queries import MAX_QUERY_LENGTH

_FIXED_SECONDS = 0.02
_SECONDS_PER_EVENT = 0.8e-6
_SECONDS_PER_TABLE_ENTRY = 0.06e-6
_SECONDS_PER_ITEM_DIMENSION = 0.04e-6
_FULL_TABLE_COUNT = 3.5
"""The tables, counting those of narrow rules as a fraction."""
_BYTES_PER_EVENT = 100
_BYTES_PER_TABLE_ENTRY = 16
_BYTES_PER_CASE = 16_000
_FIXED_BYTES = 200 << 20


def estimate_training_seconds(
    summary: CorpusSummary, parameters: HybridParameters, protocol: Protocol
) -> float:
    source_seconds = _SECONDS_PER_EVENT * summary.event_count
    source_seconds += _SECONDS_PER_TABLE_ENTRY * _estimate_table_entries(summary)
    if parameters.embedding != "none":
        source_seconds += _SECONDS_PER_ITEM_DIMENSION * summary.item_count * parameters.dim
    case_seconds = _estimate_retrieval_seconds(summary, parameters, protocol)
    case_seconds += 150e-6 if protocol.query == "session" else 80e-6  # the reranker's fit
    return _FIXED_SECONDS + 2 * source_seconds + _count_cases(summary, parameters) * case_seconds


def estimate_query_seconds(
    summary: CorpusSummary, parameters: HybridParameters, protocol: Protocol
) -> float:
    candidate_fraction = min(summary.item_count / 150, 1)
    seconds = 80e-6 + (0.3e-6 * parameters.dim if parameters.embedding != "none" else 0)
    seconds *= 2.2 if protocol.query == "session" else 1
    return candidate_fraction * seconds + _estimate_retrieval_seconds(summary, parameters, protocol)


def estimate_memory_bytes(summary: CorpusSummary, parameters: HybridParameters) -> int:
    return int(
        _FIXED_BYTES
        + _BYTES_PER_EVENT * summary.event_count
        + _BYTES_PER_TABLE_ENTRY * _estimate_table_entries(summary)
        + _BYTES_PER_CASE * _count_cases(summary, parameters)
    )


def _estimate_retrieval_seconds(
    summary: CorpusSummary, parameters: HybridParameters, protocol: Protocol
) -> float:
    """Return the time to find one query's candidates, and to read its rows of the tables."""
    query_length = 1.0
    if protocol.query == "session":
        lengths, session_counts = summary.session_lengths.to_arrays()
        query_length = lengths.clip(max=MAX_QUERY_LENGTH) @ session_counts / summary.session_count
    seconds = 30e-6 + 4e-6 * query_length
    if parameters.embedding != "none":
        seconds += 15e-6 + 3e-9 * summary.item_count + 0.01e-6 * parameters.dim * query_length
    return seconds * min(summary.item_count / 150, 1)


def _count_cases(summary: CorpusSummary, parameters: HybridParameters) -> float:
    pair_count = summary.event_count - summary.session_count
    return min(parameters.reranker_cases, MAX_HELD_OUT_FRACTION * pair_count)


def _estimate_table_entries(summary: CorpusSummary) -> float:
    lengths, session_counts = summary.session_lengths.to_arrays()
    neighbour_count = lengths * lengths.clip(max=2 * WINDOW) @ session_counts / summary.event_count
    counts, item_counts = summary.item_counts.to_arrays()
    depths = (counts * neighbour_count).clip(max=min(TABLE_DEPTH, summary.item_count))
    return float(_FULL_TABLE_COUNT * depths @ item_counts)
