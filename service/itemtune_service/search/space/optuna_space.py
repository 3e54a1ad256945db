"""A search space in Optuna's terms. Importing this module imports Optuna, which is slow."""

import math
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from itemtune_service.search.space.axes import Axis, ChoiceAxis
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.parameters import Parameters, Value

SIGNIFICANT_DIGITS = 3

optuna.logging.set_verbosity(optuna.logging.WARNING)


def create_optuna_study(**options: Any) -> optuna.Study:
    return optuna.create_study(direction="maximize", pruner=optuna.pruners.NopPruner(), **options)


def build_distribution(axis: Axis, *, by_index: bool = True) -> BaseDistribution:
    """Return the Optuna distribution of `axis`.

    Args:
        axis: The values of a parameter.
        by_index: Whether choices are encoded by their index, so that a sampler sees which numbers
            are adjacent. Otherwise they are categories with their own values.
    """
    if not isinstance(axis, ChoiceAxis):
        if axis.is_integer:
            return IntDistribution(int(axis.low), int(axis.high), log=axis.is_log)
        return FloatDistribution(axis.low, axis.high, log=axis.is_log)
    if not by_index:
        return CategoricalDistribution(axis.values)
    if isinstance(axis.values[0], str):
        return CategoricalDistribution(range(len(axis.values)))
    return IntDistribution(0, len(axis.values) - 1)


class OptunaSpace:
    """Converts between a space's points and the parameters of Optuna's trials."""

    def __init__(self, space: SearchSpace) -> None:
        self._space = space
        self.distributions = {name: build_distribution(axis) for name, axis in space.axes.items()}

    def decode_point(self, params: Mapping[str, Any]) -> Parameters:
        axes = self._space.axes.items()
        return self._space.create_point({name: _decode_value(a, params[name]) for name, a in axes})

    def encode_point(self, point: Parameters) -> dict[str, Any] | None:
        """Return None for a point outside the space. An inactive parameter gets its minimum."""
        params = {}
        for name, axis in self._space.axes.items():
            value = point[name]
            if not point.is_active(name):
                value = axis.values[0] if isinstance(axis, ChoiceAxis) else axis.low
            if not self._space.has_value(name, value):
                return None
            params[name] = axis.values.index(value) if isinstance(axis, ChoiceAxis) else value
        return params


def _decode_value(axis: Axis, param: Any) -> Value:
    if isinstance(axis, ChoiceAxis):
        return axis.values[int(param)]
    # Users read and retype these values, and digits far below the range's width have no effect.
    scale = param if axis.is_log else axis.high - axis.low
    return axis.find_nearest(round(param, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(scale))))
