from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.parameters import Parameters, declare_parameter


@dataclass(frozen=True, kw_only=True)
class ToyParameters(Parameters):
    always_keyed_names = frozenset({"optimizer", "metric"})

    optimizer: str = declare_parameter("sgd", "", choices=("sgd", "adam"))
    beta: float = declare_parameter(
        0.5, "", number_type=float, low=0, high=1, active_when=("optimizer", "adam")
    )
    metric: str = declare_parameter("dot", "", choices=("dot", "cosine"), needs_training=False)
    bias: float = declare_parameter(
        0.0, "", number_type=float, low=-1, high=1, needs_training=False
    )
    depth: int = declare_parameter(1, "", number_type=int, low=1, high=9, needs_training=False)


@dataclass(frozen=True, kw_only=True)
class ExtendedParameters(ToyParameters):
    """A later release of `ToyParameters`, with a new parameter of each kind."""

    layers: int = declare_parameter(2, "", number_type=int, low=1, high=9)
    shift: int = declare_parameter(0, "", number_type=int, low=0, high=9, needs_training=False)


points = st.builds(
    ToyParameters,
    optimizer=st.sampled_from(["sgd", "adam"]),
    beta=st.sampled_from([0, 0.5, 1]),
    metric=st.sampled_from(["dot", "cosine"]),
    bias=st.sampled_from([0, -0.0, 0.5]),
    depth=st.sampled_from([1, 1.0, 2]),
)


def get_effective_training_values(point):
    return point.optimizer, point.beta if point.optimizer == "adam" else None


@given(points)
def test_a_conditional_parameter_is_active_only_under_its_condition(point):
    inactive_names = [name for name in point.to_dict() if not point.is_active(name)]
    assert inactive_names == ([] if point.optimizer == "adam" else ["beta"])


@given(points, points)
def test_training_keys_are_equal_exactly_if_the_trainings_are(first, second):
    expected = get_effective_training_values(first) == get_effective_training_values(second)
    assert (first.get_training_key() == second.get_training_key()) == expected
    assert (first.without_scoring() == second.without_scoring()) == expected


@given(points, points)
def test_replacing_the_scoring_keeps_the_training_key(point, other):
    rescored = point.with_scoring(other.get_scoring())
    assert rescored.get_scoring() == (other.metric, other.bias, other.depth)
    assert rescored.get_training_key() == point.get_training_key()


@given(points)
def test_a_scoring_key_round_trips(point):
    key = ToyParameters.get_scoring_key(point.get_scoring())
    assert ToyParameters.parse_scoring_key(key) == point.get_scoring()


def test_keys_omit_defaults_unless_they_are_always_keyed():
    assert ToyParameters().get_training_key() == {"optimizer": "sgd", "metric": "dot"}
    assert ToyParameters.get_scoring_key(("dot", 0.0, 1)) == ("dot",)
    assert ToyParameters.get_scoring_key(("dot", 0.0, 2)) == ("dot", 0.0, 2)


@given(points)
def test_a_new_parameter_changes_keys_only_away_from_its_default(point):
    extended = ExtendedParameters.from_dict(point.to_dict())
    scoring_key = point.get_scoring_key(point.get_scoring())
    assert extended.get_training_key() == point.get_training_key()
    assert extended.get_scoring_key(extended.get_scoring()) == scoring_key

    changed = extended.with_values({"layers": 3, "shift": 1})
    assert changed.get_training_key() != point.get_training_key()
    assert changed.get_scoring_key(changed.get_scoring()) != scoring_key


def test_numbers_are_normalized_to_the_declared_type():
    assert repr(ToyParameters(beta=1, bias=-0.0, depth=2.0)) == repr(
        ToyParameters(beta=1.0, depth=2)
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"depth": 1.5}, "depth must be a whole number from 1 to 9, not 1.5"),
        ({"depth": True}, "depth must be"),
        ({"beta": float("nan")}, "beta must be a number from 0 to 1"),
        ({"optimizer": "lion"}, 'optimizer must be "sgd" or "adam"'),
        ({"width": 1}, "unknown parameter 'width'; choose from optimizer, beta"),
    ],
)
def test_invalid_values_are_rejected(values, message):
    with pytest.raises(InputError, match=message):
        ToyParameters.from_dict(values)
