import numpy as np
import pytest

from itemtune_trainer.models.sgns.shapes import DrawShape
from itemtune_trainer.models.sgns.training.batch_builder import PADDING_TILE, StepBatch
from itemtune_trainer.models.sgns.training.sgd_kernel import SgdKernel, get_stream_count
from itemtune_trainer.simd.memory import allocate_aligned_zeros
from tests.trainer.models.sgns.training import oracle

STEP_COUNT = 64
ROWS_PER_STREAM = 12


def build_overlapping_batch(stream_count, height, rng, *, has_repeats, rate):
    """Return pairs of steps that share a few rows within a stream, and none between streams."""
    stream_indices = np.arange(STEP_COUNT) // (STEP_COUNT // stream_count)

    def draw_rows(count):
        row_indices = np.array(
            [rng.choice(ROWS_PER_STREAM, count, replace=has_repeats) for _ in stream_indices]
        )
        return (row_indices * stream_count + stream_indices[:, None]).astype(np.uint32)

    tiles = np.repeat(np.arange(1, STEP_COUNT + 1, dtype=np.uint32), 2).reshape(STEP_COUNT, 2)
    tiles[rng.random(STEP_COUNT) < 0.2, 1] = PADDING_TILE
    tiles[rng.random(STEP_COUNT) < 0.1] = PADDING_TILE
    rates = rng.choice([rate, -rate, -rate / 2, 0], (STEP_COUNT, height)).astype(np.float32)
    padding = ((1, 16), (0, 0))
    # Prefetching reads a few elements beyond each array.
    inputs, tiles = (np.pad(array.ravel(), (0, 16))[:-16] for array in (draw_rows(2), tiles))
    return StepBatch(inputs, tiles, np.pad(draw_rows(height), padding), np.pad(rates, padding))


@pytest.mark.parametrize(
    ("width", "height", "fused_step_count"),
    [(64, 6, 2), (16, 2, 2), (304, 8, 2), (50, 6, 2), (3, 6, 1), (128, 11, 1)],
    ids=["default", "smallest", "wide", "unpadded", "rows shorter than a vector", "tallest"],
)
@pytest.mark.parametrize(
    ("has_repeats", "rate", "tolerance"),
    [(False, 0.1, 5e-4), (True, 1e-4, 1e-5)],
    ids=["exactly", "to first order, with a row twice in a step"],
)
def test_the_kernel_equals_sequential_updates(
    width, height, fused_step_count, has_repeats, rate, tolerance
):
    rng = np.random.default_rng(width)
    stream_count = get_stream_count(width)
    batch = build_overlapping_batch(stream_count, height, rng, has_repeats=has_repeats, rate=rate)
    inputs, outputs = (
        allocate_aligned_zeros(stream_count * ROWS_PER_STREAM, width) for _ in range(2)
    )
    inputs[:], outputs[:] = rng.normal(size=(2, *inputs.shape)) * 1.7 / width**0.25
    assert (abs(inputs @ outputs.T) > 6).any(), "some pairs should be saturated"

    expected = inputs.astype(float), outputs.astype(float)
    for input_row, tile in zip(batch.inputs, batch.tiles, strict=True):
        rates = batch.rates[tile]
        oracle.apply_update(*expected, input_row, batch.rows[tile], rates > 0, abs(rates))
    shape = DrawShape(False, 2, height - 1, 1, fused_step_count, height)
    SgdKernel(inputs, outputs, shape).apply_batch(batch)

    np.testing.assert_allclose((inputs, outputs), expected, atol=tolerance)
