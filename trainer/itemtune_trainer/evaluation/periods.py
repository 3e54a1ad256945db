"""The periods of a split by time."""

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.time_units import format_timestamp

HELD_OUT_FRACTION = 0.1
"""The fraction in each of the validation and test sets, in the splits by time and by sessions."""


def find_period_starts(
    times: NDArray[np.int64], validation_start: int | None, test_start: int | None
) -> tuple[int, int]:
    """Return the start times of validation and test. Each period gets at least one unique time.

    Args:
        times: The time of the target of each pair.
        validation_start: The requested start, or None to leave it a tenth of the pairs.
        test_start: The requested start, or None for the last tenth; after a requested
            `validation_start`, for the later half of the pairs that follow it.
    """
    unique_times, counts = np.unique(times, return_counts=True)
    if len(unique_times) < 3:
        raise InputError(
            "a split by time needs pairs of events at three different times, and the data has "
            f'{len(unique_times)}; check the time column, or use the split "last_item"'
        )
    cumulative_counts = np.cumsum(counts)

    def find_index(fraction_before: float) -> int:
        return int(cumulative_counts.searchsorted(round(len(times) * fraction_before), "right"))

    validation_index, test_index = 0, find_index(1 - HELD_OUT_FRACTION)
    if validation_start is not None:
        validation_index = int(unique_times.searchsorted(validation_start))
        test_index = find_index((1 + np.mean(times < validation_start)) / 2)
    test_index = min(max(test_index, validation_index + 1, 2), len(unique_times) - 1)
    fraction_before_test = 1 - HELD_OUT_FRACTION
    if test_start is not None:
        test_index = int(unique_times.searchsorted(test_start))
        fraction_before_test = float(np.mean(times < test_start))
    if validation_start is None:
        validation_index = find_index(fraction_before_test - HELD_OUT_FRACTION)
        validation_index = min(max(validation_index, 1), test_index - 1)

    if not 0 < validation_index < test_index < len(unique_times):
        first, last = map(format_timestamp, unique_times[[0, -1]].tolist())
        raise InputError(
            "validation_start and test_start must leave pairs of events for training, validation "
            f"and test, and the data's are from {first} to {last}"
        )
    return (
        int(unique_times[validation_index]) if validation_start is None else validation_start,
        int(unique_times[test_index]) if test_start is None else test_start,
    )
