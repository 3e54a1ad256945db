"""The points that a study may try."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from itemtune_service.search.space.axes import Axis, ChoiceAxis, IntervalAxis, parse_axis
from itemtune_trainer.models.parameters import Parameters, Value


@dataclass(frozen=True)
class SearchSpace:
    """An axis for each varied parameter. It implements the `SpaceView` that families read."""

    base: Parameters
    """The values of the parameters that do not vary."""
    axes: Mapping[str, Axis]

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], defaults: Parameters) -> SearchSpace:
        fixed_values, axes = {}, {}
        for name in sorted(spec):
            axis = parse_axis(defaults.get_declaration(name), spec[name])
            if isinstance(axis, ChoiceAxis) and len(axis.values) == 1:
                fixed_values[name] = axis.values[0]
            else:
                axes[name] = axis
        return cls(defaults.with_values(fixed_values), axes)

    def create_point(self, values: Mapping[str, Value]) -> Parameters:
        """Return `base` with `values`. A parameter that is inactive there keeps its base value."""
        point_values = self.base.to_dict() | dict(values)
        for condition_name, dependents_by_choice in self.conditions.items():
            for choice, dependent_names in dependents_by_choice.items():
                if point_values[condition_name] != choice:
                    point_values |= {name: self.base[name] for name in dependent_names}
        return self.base.from_dict(point_values)

    def find_nearest_point(self, point: Parameters) -> Parameters:
        values = {name: axis.find_nearest(point[name]) for name, axis in self.axes.items()}
        return self.create_point(values)

    def without_axes(self, names: Container[str]) -> SearchSpace:
        axes = {name: axis for name, axis in self.axes.items() if name not in names}
        return SearchSpace(self.base, axes)

    def is_varied(self, name: str) -> bool:
        return name in self.axes

    def has_value(self, name: str, value: Value) -> bool:
        axis = self.axes.get(name)
        if isinstance(axis, IntervalAxis):
            return not isinstance(value, str) and axis.low <= value <= axis.high
        return value in (self.get_values(name) or ())

    def get_values(self, name: str) -> Sequence[Value] | None:
        """Return the values of a parameter, or None if its range is continuous."""
        return self.axes[name].values if name in self.axes else [self.base[name]]

    def find_nearest_value(self, name: str, value: Value) -> Value:
        return self.axes[name].find_nearest(value) if name in self.axes else self.base[name]

    @cached_property
    def conditions(self) -> dict[str, dict[Value, list[str]]]:
        """For each parameter that others depend on, the parameters that each choice activates."""
        conditions: dict[str, dict[Value, list[str]]] = {}
        for name, declaration in self.base.get_declarations().items():
            if declaration.active_when:
                condition_name, choice = declaration.active_when
                conditions.setdefault(condition_name, {}).setdefault(choice, []).append(name)
        return conditions

    @cached_property
    def independent_names(self) -> list[str]:
        """The varied parameters that neither have a condition nor are one."""
        declarations = self.base.get_declarations()
        return [
            name
            for name in self.axes
            if name not in self.conditions and not declarations[name].active_when
        ]

    @cached_property
    def size(self) -> float:
        """The number of distinct points, which is infinite with a continuous range."""
        size = self._count_combinations(self.independent_names)
        for name, dependents_by_choice in self.conditions.items():
            size *= sum(
                self._count_combinations(dependents_by_choice.get(choice, ()))
                for choice in self.get_values(name) or ()
            )
        return size

    @property
    def finite_size(self) -> int | None:
        return None if self.size == math.inf else int(self.size)

    def _count_combinations(self, names: Sequence[str]) -> float:
        value_lists = map(self.get_values, names)
        return math.prod(math.inf if values is None else len(values) for values in value_lists)
