"""The arithmetic of SGNS: stochastic gradient descent over a batch of steps.

Steps that share a row must see each other's updates, or short runs lose quality. But the latency of
an update is longer than its computation. Two techniques hide it and keep the order:

- The batch is split into a few *streams*, far apart in the data. A *round* takes a step from each
  through three phases: dot products, gradients and updates.
- Two consecutive steps with the same tile are *fused*, which halves the loads and stores. The
  second input y needs the outputs after the update by the first input x, o + g·x. Since
  y·(o + g·x) = y·o + g·(y·x), that takes only one more dot product.

A row that occurs twice in a round gets both updates, each computed without the other.
"""

from typing import NamedTuple

import numpy as np

from itemtune_trainer.models.sgns.shapes import DrawShape
from itemtune_trainer.models.sgns.training.batch_builder import PADDING_TILE, StepBatch
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import Count, jit_inline, jit_kernel, to_count
from itemtune_trainer.simd.memory import (
    CACHE_LINE_FLOATS,
    Pointer,
    allocate_aligned_zeros,
    assume_true,
    finish_computing,
    get_pointer,
    load_vector,
    make_opaque,
    prefetch_cache_line,
    store_vector,
)
from itemtune_trainer.simd.target import LANES
from itemtune_trainer.simd.tiles import Tile, create_tile, sum_tile_vectors
from itemtune_trainer.simd.vector import (
    Vector,
    broadcast_scalar,
    create_empty_sum,
    fma,
    get_lane_indices,
    select_lanes,
    sum_lanes,
)

SATURATION_THRESHOLD = 6.0
"""As in gensim, a dot product this far from zero causes no update."""

_MAX_NARROW_WIDTH = 64
"""Up to this width, loops over a row are short enough to be worth compiling for each length."""
_PREFETCH_STEPS = 6
_ONE_STEP = to_count(1)

# The buffer has a column for each slot of a round. Dots and gradients have a row for x, then for y.
_RATES, _XY_PRODUCTS, _DOTS, _GRADIENTS = 0, 1, 2, 4
_BUFFER_SHAPE = 6, 64


class _Operands(NamedTuple):
    inputs: Matrix
    outputs: Matrix
    buffer: Matrix
    slots: Count
    """The height of a tile."""
    row_vectors: Count
    """The vectors in a narrow, padded row. It is zero for other rows."""
    unpadded_width: int | None
    """None if rows are padded to whole vectors."""


def get_stream_count(width: int) -> int:
    """Return a number of streams that hides latency, and whose rows of `width` fit the L1 cache."""
    return 4 if width <= _MAX_NARROW_WIDTH else 2


class SgdKernel:
    """Updates two matrices from `allocate_aligned_zeros` in place. Each thread needs its own."""

    def __init__(self, inputs: Matrix, outputs: Matrix, shape: DrawShape) -> None:
        width = inputs.shape[1]
        is_padded = width % LANES == 0
        self._operands = _Operands(
            inputs,
            outputs,
            allocate_aligned_zeros(*_BUFFER_SHAPE),
            to_count(shape.tile_height),
            to_count(width // LANES if is_padded and width <= _MAX_NARROW_WIDTH else 0),
            None if is_padded else width,
        )
        self._counts = to_count(get_stream_count(width)), to_count(shape.fused_step_count)

    def apply_batch(self, batch: StepBatch) -> None:
        _apply_batch(self._operands, batch, *self._counts)


@jit_kernel
def _apply_batch(operands: _Operands, batch: StepBatch, streams: Count, fused_steps: Count) -> None:
    height = len(operands.slots)
    assume_true(operands.inputs.shape[1] == _get_width(operands))
    assume_true(operands.outputs.shape[1] == _get_width(operands))
    assume_true(_get_width(operands) > 0)
    assume_true(operands.buffer.shape[1] == _BUFFER_SHAPE[1])
    assume_true(batch.rows.shape[1] == height)
    assume_true(batch.rates.shape[1] == height)

    stream_length, slot_count = len(batch.inputs) // len(streams), len(streams) * height
    for first_step in range(0, stream_length, len(fused_steps)):
        step, offset = first_step, 0
        while offset != slot_count:
            if _is_fused(batch, step, fused_steps):
                _store_dots(operands, batch, step, offset, fused_steps)
            else:
                _store_dots(operands, batch, step, offset, _ONE_STEP)
            step, offset = step + stream_length, make_opaque(offset + height)
        _store_gradients(operands.buffer, slot_count, fused_steps)
        step, offset = first_step, 0
        while offset != slot_count:
            if _is_fused(batch, step, fused_steps):
                _apply_gradients(operands, batch, step, offset, fused_steps)
            else:
                _apply_gradients(operands, batch, step, offset, _ONE_STEP)
            step, offset = step + stream_length, make_opaque(offset + height)


@jit_inline
def _is_fused(batch: StepBatch, step: int, fused_steps: Count) -> bool:
    return len(fused_steps) == 2 and batch.tiles[np.uintp(step + 1)] != PADDING_TILE


@jit_inline
def _store_dots(
    operands: _Operands, batch: StepBatch, step: int, offset: int, steps: Count
) -> None:
    """Write the dot products and rates of one step, or two fused ones, from `offset` on."""
    buffer, height, tile = operands.buffer, len(operands.slots), batch.tiles[np.uintp(step)]
    x_row, y_row = _get_input_rows(operands, batch, step, steps)
    output_rows = create_tile(x_row)
    _fill_output_rows(output_rows, operands, batch, tile)
    for slot in range(0, height, LANES):
        store_vector(buffer, (_RATES, offset + slot), load_vector(batch.rates, (tile, slot)))

    xy_products = create_empty_sum()
    x_sums, y_sums = create_tile(xy_products), create_tile(xy_products)
    column = 0
    while column < _get_width(operands):
        x, y = _load_input(operands, x_row, column), _load_input(operands, y_row, column)
        xy_products = fma(x, y, xy_products)
        for slot in range(height):
            output = load_vector(output_rows[slot], column)
            x_sums[slot], y_sums[slot] = fma(output, x, x_sums[slot]), fma(output, y, y_sums[slot])
            finish_computing(x_sums[slot], y_sums[slot] if len(steps) == 2 else x)
        column = make_opaque(column + LANES)

    for slot in range(0, height, LANES):
        store_vector(buffer, (_DOTS, offset + slot), sum_tile_vectors(x_sums, slot))
        if len(steps) == 2:
            store_vector(buffer, (_DOTS + 1, offset + slot), sum_tile_vectors(y_sums, slot))
            store_vector(buffer, (_XY_PRODUCTS, offset + slot), sum_lanes(xy_products))


@jit_inline
def _store_gradients(buffer: Matrix, slot_count: int, fused_steps: Count) -> None:
    for slot in range(0, slot_count, LANES):
        rates = load_vector(buffer, (_RATES, slot))
        gradients = _compute_gradients(load_vector(buffer, (_DOTS, slot)), rates)
        store_vector(buffer, (_GRADIENTS, slot), gradients)
        if len(fused_steps) == 2:  # y sees the outputs after the update by x
            xy_products = load_vector(buffer, (_XY_PRODUCTS, slot))
            dots = fma(gradients, xy_products, load_vector(buffer, (_DOTS + 1, slot)))
            store_vector(buffer, (_GRADIENTS + 1, slot), _compute_gradients(dots, rates))


@jit_inline
def _compute_gradients(dots: Vector, rates: Vector) -> Vector:
    """Return rate × (label − σ(dot)), where the sign of a rate encodes its label."""
    square = dots * dots
    # ½ − σ as a rational function, within 0.00004 wherever it is used.
    numerator = dots * fma(square, -11.756938, -541.32565)
    half_minus_sigmoid = numerator / fma(square, square + 226.97847, 2165.9512)
    gradients = fma(abs(rates), half_minus_sigmoid, rates * 0.5)
    return select_lanes(abs(dots) < SATURATION_THRESHOLD, gradients, 0.0)


@jit_inline
def _apply_gradients(
    operands: _Operands, batch: StepBatch, step: int, offset: int, steps: Count
) -> None:
    """Update the rows of one step, or two fused ones, and prefetch those of later steps."""
    height, tile = len(operands.slots), batch.tiles[np.uintp(step)]
    x_row, y_row = _get_input_rows(operands, batch, step, steps)
    output_rows = create_tile(x_row)
    _fill_output_rows(output_rows, operands, batch, tile)
    x_gradients, y_gradients = create_tile(create_empty_sum()), create_tile(create_empty_sum())
    for slot in range(1, height):
        x_gradients[slot], y_gradients[slot] = _load_gradients(operands, offset + slot)
    for index in range(len(steps)):
        _prefetch_row(
            operands, operands.inputs, batch.inputs[np.uintp(step + _PREFETCH_STEPS + index)]
        )

    next_rows = get_pointer(batch.rows, (tile + 1, 0))
    column = 0
    while column < _get_width(operands):
        if column < height * LANES:  # one row at a time, since the CPU drops a burst of prefetches
            _prefetch_row(operands, operands.outputs, next_rows[column // LANES])
        x_delta = y_delta = create_empty_sum()
        x, y = _load_input(operands, x_row, column), _load_input(operands, y_row, column)
        # AVX2 has no registers left to keep these from one column to the next.
        x_gradients[0], y_gradients[0] = _load_gradients(operands, offset)
        for slot in range(height):  # row by row, since a row may be in two slots
            output = load_vector(output_rows[slot], column)
            x_delta = fma(x_gradients[slot], output, x_delta)
            output = fma(x_gradients[slot], x, output)
            if len(steps) == 2:
                y_delta = fma(y_gradients[slot], output, y_delta)
                output = fma(y_gradients[slot], y, output)
            store_vector(output_rows[slot], column, output)
            finish_computing(x_delta, y_delta if len(steps) == 2 else x_delta)
        _add_to_input(operands, x_row, column, x_delta)
        if len(steps) == 2:
            _add_to_input(operands, y_row, column, y_delta)
        column = make_opaque(column + LANES)
    for slot in range((_get_width(operands) + LANES - 1) // LANES, height):
        _prefetch_row(operands, operands.outputs, next_rows[slot])


@jit_inline
def _load_gradients(operands: _Operands, slot: int) -> tuple[Vector, Vector]:
    """Return the gradients of x and y for one slot of the round, in all lanes."""
    return (
        broadcast_scalar(operands.buffer[_GRADIENTS, np.uintp(slot)]),
        broadcast_scalar(operands.buffer[_GRADIENTS + 1, np.uintp(slot)]),
    )


@jit_inline
def _get_width(operands: _Operands) -> int:
    return len(operands.row_vectors) * LANES or operands.inputs.shape[1]


@jit_inline
def _get_input_rows(
    operands: _Operands, batch: StepBatch, step: int, steps: Count
) -> tuple[Pointer, Pointer]:
    """Return the rows of x and y. For one step, both are x."""
    x_row, y_row = batch.inputs[np.uintp(step)], batch.inputs[np.uintp(step + len(steps) - 1)]
    return get_pointer(operands.inputs, (x_row, 0)), get_pointer(operands.inputs, (y_row, 0))


@jit_inline
def _fill_output_rows(rows: Tile, operands: _Operands, batch: StepBatch, tile: int) -> None:
    for slot in range(len(operands.slots)):
        rows[slot] = get_pointer(operands.outputs, (batch.rows[tile, slot], 0))


@jit_inline
def _prefetch_row(operands: _Operands, matrix: Matrix, row: int) -> None:
    pointer = get_pointer(matrix, (row, 0))
    for column in range(0, _get_width(operands), CACHE_LINE_FLOATS):
        prefetch_cache_line(pointer, column)


@jit_inline
def _load_input(operands: _Operands, row: Pointer, column: int) -> Vector:
    return _mask_to_row(load_vector(row, column), column, operands.unpadded_width)


@jit_inline
def _add_to_input(operands: _Operands, row: Pointer, column: int, delta: Vector) -> None:
    delta = _mask_to_row(delta, column, operands.unpadded_width)
    store_vector(row, column, load_vector(row, column) + delta)


@jit_inline
def _mask_to_row(vector: Vector, column: int, unpadded_width: int | None) -> Vector:
    """Zero the lanes that extend into the next row, if rows have an `unpadded_width`."""
    if unpadded_width is None:
        return vector
    return select_lanes(get_lane_indices() < unpadded_width - column, vector, 0.0)
