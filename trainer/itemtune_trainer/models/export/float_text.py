"""Formats float32 values exactly as `%.9g` does, several times as fast and without the GIL."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel

_DIGIT_COUNT = 9
"""Enough to identify any float32."""
_MIN_FIXED, _MAX_FIXED = 1e-4, 1e9
"""The range that has no exponent. In it, scaling to nine digits is exact in float64."""
_MAX_VALUE_BYTES = 16
_SPACE, _MINUS, _POINT, _ZERO = b" -.0"

type _Bytes = NDArray[np.uint8]


@np.errstate(invalid="ignore")
def format_rows(matrix: Matrix) -> list[bytes]:
    """Return the text of each row, with a space before each value."""
    values = matrix.astype(np.float64, order="C")
    is_fixed = (np.abs(values) >= _MIN_FIXED) & (np.abs(values) < _MAX_FIXED)
    other_values = tuple(values[~is_fixed].tolist())
    other_text = np.frombuffer(b"%.9g " * len(other_values) % other_values, np.uint8)
    output = np.empty(values.size * _MAX_VALUE_BYTES, np.uint8)
    offsets = np.zeros(len(values) + 1, np.int64)
    _write_rows(values, is_fixed, other_text, output, offsets)
    text = output[: offsets[-1]].tobytes()
    return [text[start:end] for start, end in pairwise(offsets.tolist())]


@jit_kernel
def _write_rows(
    values: NDArray[np.float64],
    is_fixed: NDArray[np.bool_],
    other_text: _Bytes,
    output: _Bytes,
    offsets: NDArray[np.int64],
) -> None:
    """`other_text` has the text of each value that is not `is_fixed`, followed by a space."""
    position = other_position = 0
    for row in range(len(values)):
        for column in range(values.shape[1]):
            output[position] = _SPACE
            position += 1
            if is_fixed[row, column]:
                position = _write_fixed(values[row, column], output, position)
                continue
            while other_text[other_position] != _SPACE:
                output[position] = other_text[other_position]
                position, other_position = position + 1, other_position + 1
            other_position += 1
        offsets[row + 1] = position


@jit_inline
def _write_fixed(value: float, output: _Bytes, position: int) -> int:
    """Write `value` at `position`, and return the position after it."""
    output[position] = _MINUS
    position += int(value < 0)
    scaled, decimal_count = abs(value), 0
    while scaled < 10.0 ** (_DIGIT_COUNT - 1):
        scaled, decimal_count = scaled * 10, decimal_count + 1
    # No float32 is near enough to a power of ten for rounding to add a digit.
    digits = np.uint32(np.rint(scaled))
    digit_count = max(_DIGIT_COUNT, decimal_count + 1)
    point = position + digit_count - decimal_count
    end = position + digit_count + 1
    for index in range(end - 1, position - 1, -1):
        if index == point:
            output[index] = _POINT
        else:
            output[index] = _ZERO + digits % np.uint32(10)
            digits = np.uint32(digits // np.uint32(10))
    while output[end - 1] == _ZERO:
        end -= 1
    return end - int(end == point + 1)
