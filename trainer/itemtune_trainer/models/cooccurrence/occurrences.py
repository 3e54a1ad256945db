"""The training events as one sequence, with an inverted index of each item's positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets
from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.simd.compiler import jit_kernel


class OccurrenceIndex(NamedTuple):
    """Item `i` occurs in `rows` at `positions[offsets[i]:offsets[i + 1]]`."""

    rows: NDArray[np.uint32]
    groups: NDArray[np.int32]
    """The index of each event's session or basket. Only events of one group are neighbours."""
    positions: NDArray[np.int64]
    offsets: NDArray[np.int64]


def index_occurrences(events: EventSequence, unit: str) -> OccurrenceIndex:
    """Return the index of `events` for a rule's `unit`."""
    rows = events.rows
    groups = events.baskets if unit == "basket" else events.sessions
    if unit != "event":
        is_first = find_first_occurrences(events, groups)
        rows, groups = rows[is_first], groups[is_first]
    offsets = compute_offsets(np.bincount(rows, minlength=events.row_count))
    positions = np.empty(len(rows), np.int64)
    _fill_positions(rows, offsets.copy(), positions)
    return OccurrenceIndex(rows, groups, positions, offsets)


def find_first_occurrences(events: EventSequence, groups: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Return whether each of `events` is the first of its item in its group."""
    is_first = np.empty(len(groups), bool)
    _mark_first_occurrences(events.rows, groups, np.full(events.row_count, -1, np.int32), is_first)
    return is_first


@jit_kernel
def _mark_first_occurrences(
    rows: NDArray[np.uint32],
    groups: NDArray[np.int32],
    last_groups: NDArray[np.int32],
    is_first: NDArray[np.bool_],
) -> None:
    for position, row in enumerate(rows):
        is_first[position] = last_groups[row] != groups[position]
        last_groups[row] = groups[position]


@jit_kernel
def _fill_positions(
    rows: NDArray[np.uint32], write_offsets: NDArray[np.int64], positions: NDArray[np.int64]
) -> None:
    for position, row in enumerate(rows):
        positions[write_offsets[row]] = position
        write_offsets[row] += 1
