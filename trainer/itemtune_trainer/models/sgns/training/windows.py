"""Drawing the window of each position, and splitting it into the pairs that share negatives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.models.sgns.shapes import DrawShape
from itemtune_trainer.models.sgns.training.rng import generate_random_bits, multiply_wide
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel
from itemtune_trainer.simd.memory import assume_true, make_opaque


class Windows(NamedTuple):
    offsets: NDArray[np.int64]
    """The start of each session, and the end of the last one. No session is empty."""
    radius: int
    """The maximum radius, or 0 for the whole session."""
    is_bidirectional: bool
    """If not, the input of a pair precedes its output."""


def iter_draws(
    windows: Windows, shape: DrawShape, key: np.uint64, buffer: NDArray[np.int32]
) -> Iterator[NDArray[np.int32]]:
    """Yield the draws of all windows, as many at a time as `buffer` has rows.

    A row has the centre's position, that of the first neighbour, and the number of pairs. Positions
    of neighbours are counted as if the centre were not there.
    """
    cursor = np.array([0, windows.offsets[0], 0])
    while cursor[1] < windows.offsets[-1]:
        yield buffer[: _fill_draws(buffer, windows, shape, key, cursor)]


@jit_kernel
def _fill_draws(
    draws: NDArray[np.int32],
    windows: Windows,
    shape: DrawShape,
    key: np.uint64,
    cursor: NDArray[np.int64],
) -> int:
    """Fill `draws`, starting at `cursor` and advancing it, and return their number."""
    assume_true(draws.shape[1] == 3)
    # If the previous call ended inside a window, `resume_position` is its next neighbour.
    session, position, resume_position = cursor[0], cursor[1], cursor[2]
    draw_count, end_position = 0, windows.offsets[-1]
    while position < end_position:
        start, end = windows.offsets[np.uintp(session)], windows.offsets[np.uintp(session + 1)]
        before, after = _draw_radii(windows, shape, key, position, end - start)
        neighbour = max(start, position - before, resume_position)
        window_end = min(end - 1, position + after)
        while neighbour < window_end and draw_count < len(draws):
            pair_count = min(shape.max_pair_count, window_end - neighbour)
            draw = draws[np.uintp(draw_count)]
            draw[0], draw[1], draw[2] = position, neighbour, pair_count
            neighbour, draw_count = make_opaque(neighbour + pair_count), draw_count + 1
        if draw_count == len(draws):
            resume_position = neighbour
            break
        position, resume_position = position + 1, 0
        session += int(position == end)  # avoids an unpredictable branch
    cursor[0], cursor[1], cursor[2] = session, position, resume_position
    return draw_count


@jit_inline
def _draw_radii(
    windows: Windows, shape: DrawShape, key: np.uint64, position: int, session_length: int
) -> tuple[int, int]:
    """Return how far the window of `position` extends before and after it.

    If the centre is the input, the two radii are antithetic. Each is still uniform, so the expected
    gradient is the same, but their sum is constant, so every draw fills its tiles.
    """
    radius = opposite_radius = session_length
    if windows.radius:
        radius = 1 + int(
            np.int64(multiply_wide(generate_random_bits(key, position), windows.radius)[0])
        )
        opposite_radius = windows.radius + 1 - radius if shape.is_centre_input else radius
    if not windows.is_bidirectional:
        opposite_radius = 0
    return (opposite_radius, radius) if shape.is_centre_input else (radius, opposite_radius)
