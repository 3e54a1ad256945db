"""The rows that a training updates, and the subsampling of their events."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus_statistics import CorpusStatistics, SessionChunk
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.shapes import compute_keep_probabilities
from itemtune_trainer.models.sgns.training.rng import generate_random_bits, select_branchless
from itemtune_trainer.simd.compiler import jit_kernel
from itemtune_trainer.simd.memory import prefetch_cache_line

NO_ROW = np.uint32(2**32 - 1)
ROW_PADDING = 16
"""Lets the neighbours of a draw be loaded as whole vectors, at any width."""
_PROBABILITY_SCALE = 2**31
_PREFETCH_EVENTS = 16


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Items have the first rows, most frequent first, and side values have the remaining ones."""

    item_count: int
    counts: NDArray[np.int64]
    """The number of training events of each row."""
    side_rows: NDArray[np.uint32]
    """The row of each item's side value, or `NO_ROW`. It is empty for a model without them."""
    token_tables: tuple[NDArray[np.uint64], ...]
    """The tokens of an event, by item index: its item and, if interleaved, its side value.

    A token has the row in its low 32 bits, and the keep probability × 2³¹ in its high ones.
    """

    @classmethod
    def from_statistics(cls, statistics: CorpusStatistics, parameters: SgnsParameters) -> Self:
        """Return the vocabulary for `parameters`, or raise `InputError` if it has no pair."""
        if statistics.max_session_length < 2:
            raise InputError("no session has two items to train on; check how sessions are grouped")
        item_count = int(np.count_nonzero(statistics.counts >= parameters.min_count))
        if not item_count:
            raise InputError(
                f"min_count {parameters.min_count:,} leaves no item, since the most frequent one "
                f"occurs {statistics.counts[0]:,} times; lower it"
            )
        counts = statistics.counts[:item_count]
        side_rows = np.empty(0, np.uint32)
        if parameters.has_side_rows:
            side_indices, side_counts = statistics.side_values
            is_frequent = side_counts >= parameters.min_count
            rows = np.where(is_frequent, item_count + np.cumsum(is_frequent) - 1, NO_ROW)
            side_rows = np.append(rows, NO_ROW).astype(np.uint32)[side_indices]
            counts = np.concatenate([counts, side_counts[is_frequent]])

        is_interleaved = parameters.is_interleaved
        event_count = int((counts if is_interleaved else counts[:item_count]).sum())
        probabilities = compute_keep_probabilities(counts, event_count, parameters.subsample)
        scaled_probabilities = (probabilities * _PROBABILITY_SCALE).astype(np.uint32)

        def build_token_table(
            items: NDArray[np.uint32], rows: NDArray[np.uint32]
        ) -> NDArray[np.uint64]:
            table = np.zeros(statistics.item_table.num_rows, np.uint64)
            table[items] = scaled_probabilities[rows].astype(np.uint64) << 32 | rows
            return table

        item_rows = np.arange(item_count, dtype=np.uint32)
        token_tables = [build_token_table(statistics.items[:item_count], item_rows)]
        if is_interleaved:
            has_side = side_rows != NO_ROW
            token_tables.append(build_token_table(statistics.items[has_side], side_rows[has_side]))
        return cls(item_count, counts, side_rows, tuple(token_tables))

    def subsample_chunk(
        self, chunk: SessionChunk, key: np.uint64, min_length: int
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Return the kept rows, with `ROW_PADDING` elements of padding, and their session offsets.

        Args:
            chunk: The sessions to subsample.
            key: The key of the random stream.
            min_length: Sessions with fewer kept rows are dropped.
        """
        events, starts, ends = chunk.sessions.events, chunk.sessions.starts, chunk.sessions.ends
        rows = np.zeros(chunk.event_count * len(self.token_tables) + ROW_PADDING, np.uint32)
        offsets = np.zeros(len(starts) + 1, np.int64)
        session_count = _subsample_events(
            events, starts, ends, self.token_tables, key, min_length, rows, offsets
        )
        return rows[: offsets[session_count] + ROW_PADDING], offsets[: session_count + 1]


@jit_kernel
def _subsample_events(
    events: NDArray[np.uint32],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    token_tables: tuple[NDArray[np.uint64], ...],
    key: np.uint64,
    min_length: int,
    rows: NDArray[np.uint32],
    offsets: NDArray[np.int64],
) -> int:
    """Fill `rows` and `offsets`, and return the number of kept sessions.

    Every value is written, and the write index advances by `int(condition)`, since a branch on a
    random condition would often be mispredicted.
    """
    session_count = row_count = draw_count = 0
    for session in range(len(starts)):
        session_start, position = row_count, starts[session]
        while position < ends[session]:
            later_item = events[np.uint64(min(position + _PREFETCH_EVENTS, len(events) - 1))]
            for table in token_tables:
                prefetch_cache_line(table, later_item)
                token = table[events[np.uint64(position)]]
                rows[np.uint64(row_count)] = token
                sample = generate_random_bits(key, draw_count) >> np.uint64(33)
                row_count += int(sample < token >> np.uint64(32))
                draw_count += 1
            position += 1
        is_kept = row_count - session_start >= min_length
        offsets[np.uint64(session_count + 1)] = row_count
        session_count += int(is_kept)
        row_count = select_branchless(is_kept, row_count, session_start)
    return session_count
