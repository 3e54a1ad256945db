"""The declaration of a model family's parameters.

Each is declared once. REST schemas, search spaces, flags and forms derive from the declaration.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Real
from typing import Any, ClassVar, Self

from itemtune_trainer.errors import InputError

Value = int | float | str

_NUMBER_TYPES = int, float, Real  # the first two are far faster to check


@dataclass(frozen=True)
class Declaration:
    """The meaning and the domain of a parameter: numbers within bounds, choices, or both."""

    default: Value
    help: str
    symbol: str = ""
    number_type: type[int] | type[float] | None = None
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()
    needs_training: bool = True
    """False for a scoring parameter: one trained model serves all of its values."""
    active_when: tuple[str, str] | None = None
    """The name of another parameter, and the choice without which this one has no effect.

    Both must need training, and the other must not be conditional itself.
    """
    choices_needing_side: tuple[str, ...] = ()
    """The choices that need a dataset with side information."""
    effective_high: float | None = None
    """The value above which the parameter has no further effect, if that is below `high`."""

    def describe_domain(self) -> str:
        """Return the valid values as a phrase."""
        alternatives = [f'"{choice}"' for choice in self.choices]
        if self.number_type:
            kind = "a whole number" if self.number_type is int else "a number"
            alternatives.insert(0, f"{kind} from {self.low:,.10g} to {self.high:,.10g}")
        return " or ".join(alternatives)

    def validate_value(self, value: object) -> Value:
        """Return `value` in the parameter's own type, so that 1 and 1.0 are the same point."""
        if isinstance(value, str) and value in self.choices:
            return value
        if self.number_type and isinstance(value, _NUMBER_TYPES) and not isinstance(value, bool):
            number: Any = value
            if self.low <= number <= self.high and (
                self.number_type is float or number == math.floor(number)
            ):
                return self.number_type(number) + 0  # adding zero turns -0.0 into 0.0
        raise InputError(f"must be {self.describe_domain()}, not {value!r:.60}")


def declare_parameter(default: Value, help: str, **attributes: Any) -> Any:
    """Return a field for a subclass of `Parameters`. The arguments are those of `Declaration`."""
    declaration = Declaration(default, help, **attributes)
    return field(default=default, metadata={"declaration": declaration})


DEFAULT_DECAY = 0.7
DECAYS = (0.0, 0.3, 0.5, DEFAULT_DECAY, 0.8, 0.9, 1.0)
"""The values that a search tries under session queries."""


def declare_decay() -> Any:
    """Return the field of the scoring parameter `decay`, which several families share."""
    help = "In a query of several items, an item weighs this much of the one after it."
    return declare_parameter(DEFAULT_DECAY, help, number_type=float, high=1, needs_training=False)


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """A point of a search space. A family subclasses it as a frozen, keyword-only dataclass."""

    always_keyed_names: ClassVar[frozenset[str]] = frozenset()
    """The parameters that stored keys include even at their defaults.

    Any other parameter enters a key only away from its default, so declaring a new one changes no
    stored key. This set must therefore never change once a family has been released.
    """

    advice_by_foreign_name: ClassVar[Mapping[str, str]] = {}
    """What to write in place of the parameter names of other libraries."""

    def __post_init__(self) -> None:
        for name, declaration in self.get_declarations().items():
            try:
                object.__setattr__(self, name, declaration.validate_value(getattr(self, name)))
            except InputError as error:
                raise InputError(f"{name} {error}") from None

    @classmethod
    @cache
    def get_declarations(cls) -> Mapping[str, Declaration]:
        return {each.name: each.metadata["declaration"] for each in fields(cls)}

    @classmethod
    def get_declaration(cls, name: str) -> Declaration:
        declarations = cls.get_declarations()
        if name not in declarations:
            advice = cls.advice_by_foreign_name.get(name, f"choose from {', '.join(declarations)}")
            raise InputError(f"unknown parameter {name!r:.60}; {advice}")
        return declarations[name]

    @classmethod
    @cache
    def get_scoring_defaults(cls) -> Mapping[str, Value]:
        """Return the default of each scoring parameter, in the order of their declaration."""
        declarations = cls.get_declarations().items()
        return {name: each.default for name, each in declarations if not each.needs_training}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Build a point from users' values. The error for an unknown name lists the valid ones."""
        for name in values:
            cls.get_declaration(name)
        return cls(**values)

    def to_dict(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in self.get_declarations()}

    def __getitem__(self, name: str) -> Value:
        value: Value = getattr(self, name)
        return value

    def with_values(self, values: Mapping[str, Value]) -> Self:
        return replace(self, **values)

    def is_active(self, name: str) -> bool:
        """Return whether the parameter `name` has an effect at this point."""
        condition = self.get_declarations()[name].active_when
        return condition is None or self[condition[0]] == condition[1]

    def needs_side_information(self) -> bool:
        declarations = self.get_declarations().items()
        return any(self[name] in each.choices_needing_side for name, each in declarations)

    def get_scoring(self) -> tuple[Value, ...]:
        return tuple(self[name] for name in self.get_scoring_defaults())

    def with_scoring(self, scoring: tuple[Value, ...]) -> Self:
        return self.with_values(dict(zip(self.get_scoring_defaults(), scoring, strict=True)))

    def without_scoring(self) -> Self:
        """Reset all that training ignores, so that points which share a model are equal."""
        return self.with_values(
            {
                name: declaration.default
                for name, declaration in self.get_declarations().items()
                if not declaration.needs_training or not self.is_active(name)
            }
        )

    def get_training_key(self) -> dict[str, Value]:
        """Return the values that identify this point's training in stored digests."""
        values = self.without_scoring().to_dict()
        return {name: value for name, value in values.items() if self._is_keyed(name, value)}

    @classmethod
    def get_scoring_key(cls, scoring: tuple[Value, ...]) -> tuple[Value, ...]:
        """Return `scoring` as it is stored, without the trailing values that are not keyed."""
        names, length = list(cls.get_scoring_defaults()), len(scoring)
        while length and not cls._is_keyed(names[length - 1], scoring[length - 1]):
            length -= 1
        return scoring[:length]

    @classmethod
    def parse_scoring_key(cls, key: tuple[Value, ...]) -> tuple[Value, ...]:
        """Invert `get_scoring_key`."""
        return key + tuple(cls.get_scoring_defaults().values())[len(key) :]

    @classmethod
    def _is_keyed(cls, name: str, value: Value) -> bool:
        return name in cls.always_keyed_names or value != cls.get_declarations()[name].default
