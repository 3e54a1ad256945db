"""Grouping trials by the value of a parameter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemtune_service.search.space.axes import Axis, ChoiceAxis, IntervalAxis
from itemtune_trainer.models.parameters import Value

MAX_DISTINCT_LEVELS = 40
BIN_COUNT = 10


@dataclass(frozen=True)
class Levels:
    values: list[Value]
    """A parameter's distinct values or, if it has many, the centres of equal bins."""
    indices: NDArray[np.intp]
    """The level of each trial."""
    is_binned: bool
    default_index: int | None
    """The level that contains the parameter's default, if any does."""


def group_into_levels(trial_values: Sequence[Value], axis: Axis, default: Value) -> Levels:
    values = ChoiceAxis.from_values(trial_values).values
    if len(values) <= MAX_DISTINCT_LEVELS or isinstance(values[-1], str):
        index_by_value = {value: index for index, value in enumerate(values)}
        indices = np.array([index_by_value[value] for value in trial_values], np.intp)
        return Levels(list(values), indices, False, index_by_value.get(default))

    numbers = np.array(trial_values, float)
    is_log = isinstance(axis, IntervalAxis) and axis.is_log and numbers.min() > 0
    create_range = np.geomspace if is_log else np.linspace
    edges_and_centres = create_range(numbers.min(), numbers.max(), 2 * BIN_COUNT + 1)
    inner_edges, centres = edges_and_centres[2:-1:2], edges_and_centres[1::2]
    default_index = None
    if not isinstance(default, str) and edges_and_centres[0] <= default <= edges_and_centres[-1]:
        default_index = int(np.digitize(default, inner_edges))
    rounded_centres: list[Value] = [float(f"{centre:.3g}") for centre in centres]
    return Levels(rounded_centres, np.digitize(numbers, inner_edges), True, default_index)
