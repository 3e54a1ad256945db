"""The values of one parameter: a list of choices, or an interval."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, StrictFloat, ValidationError

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.parameters import Declaration, Value

MAX_VALUES = 10_000


class Range(BaseModel):
    """From `low` to `high`, both included."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    low: StrictFloat
    high: StrictFloat
    step: StrictFloat | None = None
    log: StrictBool = False


@dataclass(frozen=True)
class ChoiceAxis:
    values: tuple[Value, ...]
    """Numbers in ascending order, then strings."""

    @classmethod
    def from_values(cls, values: Iterable[Value]) -> ChoiceAxis:
        return cls(tuple(sorted(set(values), key=get_sort_key)))

    def find_nearest(self, target: Value) -> Value:
        """Return the closest value: by ratio if all are positive, else by difference."""
        if target in self.values:
            return target
        numbers = [value for value in self.values if not isinstance(value, str)]
        if not numbers or isinstance(target, str):
            return self.values[-1]
        if target > 0 and numbers[0] > 0:
            return min(numbers, key=lambda number: abs(math.log(number / target)))
        return min(numbers, key=lambda number: abs(number - target))


@dataclass(frozen=True)
class IntervalAxis:
    low: float
    high: float
    is_log: bool
    is_integer: bool

    @property
    def values(self) -> range | None:
        """None if the interval is continuous."""
        return range(int(self.low), int(self.high) + 1) if self.is_integer else None

    def find_nearest(self, target: Value) -> Value:
        clipped = self.high if isinstance(target, str) else min(max(target, self.low), self.high)
        return round(clipped) if self.is_integer else clipped

    def get_relative_position(self, value: float) -> float:
        """Return 0 at `low` and 1 at `high`, on the interval's own scale."""
        scale = math.log if self.is_log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


type Axis = ChoiceAxis | IntervalAxis


def get_sort_key(value: Value) -> tuple[bool, Value]:
    """Return a key that sorts numbers before strings."""
    return isinstance(value, str), value


def parse_axis(declaration: Declaration, spec: Any) -> Axis:
    """Parse a parameter's entry in a space: a list of choices, a range object or a fixed value."""
    if isinstance(spec, Mapping):
        return _parse_range(declaration, spec)
    values = spec if isinstance(spec, list) else [spec]
    if not 0 < len(values) <= MAX_VALUES:
        raise InputError(f"list from 1 to {MAX_VALUES:,} values")
    return ChoiceAxis.from_values(map(declaration.validate_value, values))


def _parse_range(declaration: Declaration, spec: Mapping[str, Any]) -> Axis:
    try:
        bounds = Range.model_validate(spec)
    except ValidationError:
        raise InputError("a range has numbers low and high, and may have step or log") from None
    low, high = (float(declaration.validate_value(bound)) for bound in (bounds.low, bounds.high))
    if low > high:
        raise InputError(f"the range is empty: low ({low:g}) is above high ({high:g})")
    if bounds.log and (low <= 0 or bounds.step is not None):
        raise InputError("a log range needs a low above 0, and takes no step; or list the values")
    if bounds.step is None:
        if low == high:
            return parse_axis(declaration, low)
        return IntervalAxis(low, high, bounds.log, is_integer=declaration.number_type is int)
    if bounds.step <= 0 or (high - low) / bounds.step >= MAX_VALUES:
        raise InputError(f"step must be above 0, and give at most {MAX_VALUES:,} values")
    # In binary floating point, -1.4 to 1.4 by 0.2 would miss both 0 and 1.4.
    first, last, step = (Decimal(str(number)) for number in (low, high, bounds.step))
    count = int((last - first) / step) + 1
    return parse_axis(declaration, [float(first + index * step) for index in range(count)])
