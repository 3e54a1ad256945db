"""Converting draws into a flat batch of steps, in one form for every value of `negatives_per`.

A *step* trains one input row against a *tile*: a few output rows, each in a *slot* with a signed
learning rate. A *draw* of negatives serves a centre and some of its neighbours. Its positives and
negatives fill one or more tiles, and each of its inputs takes a step against each tile.

| `negatives_per` | pairs in a draw | inputs | positives |
|---|---|---|---|
| `pair` | one | the neighbour | the centre |
| `window` | several | the neighbours | the centre |
| `position` | several | the centre | the neighbours |

A negative is weighted by the number of positives that differ from it, so all three have the same
expected gradient.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.models.sgns.shapes import MAX_PAIRS_PER_DRAW, DrawShape
from itemtune_trainer.models.sgns.training.negative_sampler import AliasTable, draw_negatives
from itemtune_trainer.models.sgns.training.rng import derive_key
from itemtune_trainer.models.sgns.training.vocabulary import NO_ROW, ROW_PADDING
from itemtune_trainer.models.sgns.training.windows import Windows, iter_draws
from itemtune_trainer.simd.compiler import Count, jit_inline, jit_kernel, to_count
from itemtune_trainer.simd.memory import assume_true, load_vector, make_opaque, store_vector
from itemtune_trainer.simd.target import LANES
from itemtune_trainer.simd.vector import broadcast_scalar, get_lane_indices, select_lanes

type Rows = NDArray[np.uint32]

MAX_BATCH_STEPS = 1 << 16
"""Bounds the duration of one native call, and so the latency of a cancellation."""
PADDING_TILE = 0
"""The tile of a step that is only padding. Its learning rates are all zero."""

_MAX_BATCH_DRAWS = 1 << 14
_STEP_PADDING = 16
_POOL_SIZE = 128


class StepBatch(NamedTuple):
    inputs: Rows
    """The input row of each step. The length is a multiple of `_STEP_PADDING`."""
    tiles: NDArray[np.uint32]
    """The tile of each step. Of two fused steps, the second has the same tile or is padding."""
    rows: Rows
    """The output rows of each tile."""
    rates: NDArray[np.float32]
    """For each of `rows`, the learning rate times its weight, negated for a negative."""


class LossTerm(NamedTuple):
    """One term of the loss: each of `outputs` is predicted from the `inputs` in its window."""

    inputs: Rows
    """The rows of a chunk's events, followed by `ROW_PADDING` elements."""
    outputs: Rows
    windows: Windows
    alias_table: AliasTable
    weight: float = 1.0
    has_missing_rows: bool = False
    """Whether `inputs` and `outputs` may hold `NO_ROW`."""


class _DrawRows(NamedTuple):
    """The rows of the current draw. Its neighbours are followed by `NO_ROW`, which matches none."""

    inputs: Rows
    positives: Rows
    negative_pool: Rows


class BatchBuilder:
    """Builds batches in reused buffers, so a batch is valid only until the next is requested."""

    def __init__(self, shape: DrawShape) -> None:
        self._shape = shape
        counts = (1, shape.max_pair_count) if shape.is_centre_input else (shape.max_pair_count, 1)
        self._vector_counts = [to_count(math.ceil(count / LANES)) for count in counts]
        steps_per_draw = shape.max_tile_count * (counts[0] + counts[0] % shape.fused_step_count)
        draw_count = min(MAX_BATCH_STEPS // steps_per_draw, _MAX_BATCH_DRAWS)
        self._draws = np.empty((draw_count, 3), np.int32)
        self._draw_rows = _DrawRows(
            np.zeros(MAX_PAIRS_PER_DRAW, np.uint32),
            np.zeros(MAX_PAIRS_PER_DRAW, np.uint32),
            np.zeros(2 * _POOL_SIZE, np.uint32),
        )
        # Vector stores and prefetches reach beyond the last step and the last tile.
        tiles_shape = draw_count * shape.max_tile_count + _STEP_PADDING, shape.tile_height
        self._buffers = StepBatch(
            np.zeros(MAX_BATCH_STEPS + 2 * _STEP_PADDING, np.uint32),
            np.zeros(MAX_BATCH_STEPS + 2 * _STEP_PADDING, np.uint32),
            np.zeros(tiles_shape, np.uint32),
            np.zeros(tiles_shape, np.float32),
        )

    def iter_batches(
        self, term: LossTerm, rates: tuple[float, float], key: np.uint64
    ) -> Iterator[StepBatch]:
        """Yield batches with all steps of `term`.

        Args:
            term: The term of the loss, over one chunk.
            rates: The learning rates at the start and at the end of the chunk.
            key: The key of the random stream for window radii and negatives.
        """
        buffers, shape = self._buffers, self._shape
        for index, draws in enumerate(iter_draws(term.windows, shape, key, self._draws)):
            draw_key = derive_key(int(key), index)
            if size := _fill_batch(
                buffers, term, draws, shape, rates, draw_key, self._draw_rows, *self._vector_counts
            ):
                yield StepBatch(buffers.inputs[:size], buffers.tiles[:size], *buffers[2:])


@jit_kernel
def _fill_batch(
    batch: StepBatch,
    term: LossTerm,
    draws: NDArray[np.int32],
    shape: DrawShape,
    rates: tuple[float, float],
    key: np.uint64,
    rows: _DrawRows,
    input_vectors: Count,
    positive_vectors: Count,
) -> int:
    """Write the tiles and steps of `draws` to `batch`, and return the number of steps."""
    assume_true(draws.shape[1] == 3)
    assume_true(batch.rows.shape[1] == shape.tile_height)
    assume_true(batch.rates.shape[1] == shape.tile_height)
    first_rate = np.float32(term.weight * rates[0])
    slope = np.float32(term.weight * (rates[1] - rates[0]) / (len(term.inputs) - ROW_PADDING))
    size, tile, pool_offset, pool_count = 0, PADDING_TILE + 1, _POOL_SIZE, 0
    for index in range(len(draws)):
        draw = draws[index]
        if shape.is_centre_input:
            input_count = _copy_centre(rows.inputs, term.inputs, draw)
            positive_count = _copy_neighbours(rows.positives, term.outputs, draw, positive_vectors)
        else:
            input_count = _copy_neighbours(rows.inputs, term.inputs, draw, input_vectors)
            positive_count = _copy_centre(rows.positives, term.outputs, draw)
        if term.has_missing_rows:
            input_count = _drop_missing_rows(rows.inputs, input_count)
            positive_count = _drop_missing_rows(rows.positives, positive_count)
            if not (input_count and positive_count):
                continue
        if pool_offset + shape.negative_count > _POOL_SIZE:
            if pool_count % shape.use_count == 0:
                draw_negatives(rows.negative_pool[:_POOL_SIZE], term.alias_table, key, pool_count)
            pool_offset, pool_count = 0, pool_count + 1

        rate = first_rate + slope * np.float32(draw[0])
        for slot in range(0, len(positive_vectors) * LANES, LANES):
            store_vector(batch.rows, (tile, slot), load_vector(rows.positives, slot))
            store_vector(batch.rates, (tile, slot), rate)
        _add_negatives(batch, tile, positive_count, rows, pool_offset, rate, shape)
        pool_offset += shape.negative_count
        slot = 0
        while slot < positive_count + shape.negative_count:
            _add_steps(batch, size, tile, rows.inputs, input_count, input_vectors)
            size += input_count + (input_count & shape.fused_step_count - 1)
            slot, tile = make_opaque(slot + shape.tile_height), tile + 1

    batch.inputs[size : size + _STEP_PADDING] = 0
    batch.tiles[size : size + _STEP_PADDING] = PADDING_TILE
    return size + -size % _STEP_PADDING


@jit_inline
def _copy_centre(destination: Rows, events: Rows, draw: NDArray[np.int32]) -> int:
    """Copy the row of the centre of `draw`, and return 1."""
    store_vector(destination, 0, events[np.uintp(draw[0])])
    return 1


@jit_inline
def _copy_neighbours(
    destination: Rows, events: Rows, draw: NDArray[np.int32], vectors: Count
) -> int:
    """Copy the rows of the neighbours of `draw`, and return their number."""
    centre, first_neighbour, pair_count = draw[0], draw[1], draw[2]
    for offset in range(0, len(vectors) * LANES, LANES):
        start = first_neighbour + offset
        is_before_centre = get_lane_indices() < centre - start
        rows = select_lanes(
            is_before_centre, load_vector(events, start), load_vector(events, start + 1)
        )
        is_pair = get_lane_indices() < pair_count - offset
        store_vector(destination, offset, select_lanes(is_pair, rows, NO_ROW))
    return int(pair_count)


@jit_inline
def _drop_missing_rows(rows: Rows, count: int) -> int:
    """Move the elements that are not `NO_ROW` to the front, and return their number."""
    kept_count = 0
    for index in range(count):
        row, rows[index] = rows[index], NO_ROW
        rows[kept_count] = row
        kept_count += int(row != NO_ROW)
    return kept_count


@jit_inline
def _add_negatives(
    batch: StepBatch,
    tile: int,
    positive_count: int,
    rows: _DrawRows,
    pool_offset: int,
    rate: np.float32,
    shape: DrawShape,
) -> None:
    """Fill the slots after the positives. Those beyond the draw's negatives get a rate of zero."""
    max_positive_count = shape.max_pair_count if shape.is_centre_input else 1
    slot_count = shape.tile_height
    while slot_count < positive_count + shape.negative_count:
        slot_count += shape.tile_height
    offset = 0
    while positive_count + offset < slot_count:
        negatives = load_vector(rows.negative_pool, pool_offset + offset)
        weights = broadcast_scalar(np.float32(-positive_count))
        index = 0
        while index < max_positive_count:
            weights = select_lanes(
                negatives == rows.positives[np.uintp(index)], weights + 1, weights
            )
            index = make_opaque(index + 1)
        is_drawn = get_lane_indices() < shape.negative_count - offset
        position = tile, positive_count + offset
        store_vector(batch.rows, position, negatives)
        store_vector(batch.rates, position, select_lanes(is_drawn, weights * rate, 0.0))
        offset = make_opaque(offset + LANES)


@jit_inline
def _add_steps(
    batch: StepBatch, size: int, tile: int, inputs: Rows, input_count: int, vectors: Count
) -> None:
    """Write a step against `tile` for each of `inputs`, followed by padding."""
    for offset in range(0, len(vectors) * LANES, LANES):
        is_input = get_lane_indices() < input_count - offset
        store_vector(batch.inputs, size + offset, load_vector(inputs, offset))
        store_vector(
            batch.tiles, size + offset, select_lanes(is_input, broadcast_scalar(tile), PADDING_TILE)
        )
