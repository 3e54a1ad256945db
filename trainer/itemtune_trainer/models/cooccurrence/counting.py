"""Counting each item's neighbours under a rule."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import compute_offsets, iter_slices
from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.models.cooccurrence.occurrences import OccurrenceIndex, index_occurrences
from itemtune_trainer.models.cooccurrence.rules import Rule
from itemtune_trainer.ranking.kernels.heaps import Heaps, create_heaps, push_if_better
from itemtune_trainer.ranking.neighbour_table import NeighbourTable
from itemtune_trainer.ranking.ranker import MAX_BATCH_CELLS
from itemtune_trainer.simd.compiler import jit_kernel

_SCORE_SCALE = 60  # sums of sixtieths are exact, so equal sums of 1 / distance tie


class _Weights(NamedTuple):
    """The factors of an occurrence's contribution to a neighbour's score."""

    by_distance: NDArray[np.float64]
    by_event: NDArray[np.float32]
    by_row: NDArray[np.float64]
    """This applies to both the item and its neighbour."""


class _Buffers(NamedTuple):
    """The working memory for one item, which is cleared again for the next."""

    sums: NDArray[np.float64]
    touched_rows: NDArray[np.uint32]
    heaps: Heaps


class _Entries(NamedTuple):
    lengths: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    scores: NDArray[np.float32]


class NeighbourCounter:
    """Builds the tables of any rules from `events`. Rules with the same unit share an index."""

    def __init__(self, events: EventSequence) -> None:
        self._row_count = events.row_count
        self._get_index = cache(lambda unit: index_occurrences(events, unit))

    def build_table(
        self, rule: Rule, depth: int, rows: NDArray[np.intp] | None = None
    ) -> NeighbourTable:
        """Return the `depth` best neighbours of each item. Ties go to the more frequent one.

        Args:
            rule: The counting rule.
            depth: The maximum number of neighbours of an item.
            rows: The only items that get neighbours, in ascending order, or None for all.
        """
        index = self._get_index(rule.unit)
        rows = np.arange(self._row_count) if rows is None else rows
        weights = _compute_weights(index, rule)
        max_distances = rule.max_distance_before, rule.max_distance_after
        buffers = _Buffers(
            np.zeros(self._row_count),
            np.empty(self._row_count + 1, np.uint32),
            create_heaps(1, depth, np.float32),
        )
        lengths = np.zeros(self._row_count, np.int64)
        neighbours, scores = [], []
        for batch in iter_slices(len(rows), MAX_BATCH_CELLS // depth):
            capacity = len(rows[batch]) * depth
            output = _Entries(
                lengths, np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
            )
            count = _count_neighbours(index, rows[batch], max_distances, weights, buffers, output)
            neighbours.append(output.neighbours[:count].copy())
            scores.append(output.scores[:count].copy())
        return NeighbourTable(
            compute_offsets(lengths), np.concatenate(neighbours), np.concatenate(scores)
        )


def _compute_weights(index: OccurrenceIndex, rule: Rule) -> _Weights:
    max_distance = max(rule.max_distance_before, rule.max_distance_after)
    by_distance = _SCORE_SCALE / np.arange(max_distance + 1.0).clip(1) ** rule.distance_exponent
    by_distance[0] *= rule.unit != "event"
    by_event, by_row = np.ones(len(index.rows), np.float32), np.ones(len(index.offsets) - 1)
    match rule.weighting:
        case "cosine":
            by_row /= np.sqrt(np.diff(index.offsets).clip(1))
        case "inverse_length":
            by_event /= np.bincount(index.groups).clip(max=2 * max_distance)[index.groups]
    return _Weights(by_distance, by_event, by_row)


@jit_kernel
def _count_neighbours(
    index: OccurrenceIndex,
    rows: NDArray[np.intp],
    max_distances: tuple[int, int],
    weights: _Weights,
    buffers: _Buffers,
    output: _Entries,
) -> int:
    """Write the entries of each of `rows` to `output`, and return their total number."""
    sums, touched_rows, heaps = buffers
    depth, entry_count = heaps.rows.shape[1], 0
    for row in rows:
        touched_count = 0
        for position in index.positions[index.offsets[row] : index.offsets[row + 1]]:
            group, weight = index.groups[position], weights.by_event[position]
            for direction, first, last in ((-1, 1, max_distances[0]), (1, 0, max_distances[1])):
                for distance in range(first, last + 1):
                    other = np.uintp(position + direction * distance)  # -1 wraps past the end
                    if other >= np.uintp(len(index.rows)) or index.groups[other] != group:
                        break
                    neighbour, score = index.rows[other], weight * weights.by_distance[distance]
                    touched_rows[touched_count] = neighbour
                    touched_count += int((sums[neighbour] == 0) & (score > 0))  # avoids a branch
                    sums[neighbour] += score

        neighbours, scores = output.neighbours[entry_count:], output.scores[entry_count:]
        for slot, neighbour in enumerate(touched_rows[:touched_count]):
            factor = weights.by_row[row] * weights.by_row[neighbour]
            total = np.float32(sums[neighbour] * factor / _SCORE_SCALE)
            sums[neighbour] = 0
            if touched_count <= depth:
                neighbours[slot], scores[slot] = neighbour, total
            else:
                push_if_better(heaps, 0, neighbour, total)
        for slot in range(depth if touched_count > depth else 0):
            neighbours[slot], scores[slot] = heaps.rows[0, slot], heaps.scores[0, slot]
            heaps.scores[0, slot], heaps.rows[0, slot] = -np.inf, -1
        output.lengths[row] = min(touched_count, depth)
        entry_count += output.lengths[row]
    return entry_count
