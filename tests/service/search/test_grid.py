from collections import Counter
from itertools import islice, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_service.search.space.grid import Grid
from itemtune_service.search.space.grid_order import GridOrder
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.sgns.parameters import DEFAULTS
from itemtune_trainer.models.sgns.spaces import NAMED_SPACES


def build_space(**spec):
    return SearchSpace.from_spec(spec, DEFAULTS)


@given(st.lists(st.integers(1, 6), max_size=4), st.integers(0, 99))
def test_a_grid_order_visits_each_point_once(shape, seed):
    order = GridOrder(shape, seed)
    visited = [order[position] for position in range(order.size)]
    assert sorted(visited) == list(product(*map(range, shape)))


@pytest.mark.parametrize(("name", "size"), [("paper", 6000), ("paper_full", 288_000)])
@pytest.mark.parametrize("seed", range(3))
def test_a_prefix_of_the_papers_grids_covers_each_axis_evenly(name, size, seed):
    space = build_space(**NAMED_SPACES[name])
    grid = Grid(space, seed)
    assert len(grid) == space.size == size
    prefix = list(islice(grid, 300))
    for axis_name, axis in space.axes.items():
        counts = Counter(point[axis_name] for point in prefix)
        expected = 300 / len(axis.values)
        # A random sample would deviate by the square root of `expected`, and often by twice that.
        assert all(abs(counts[value] - expected) <= expected**0.5 for value in axis.values)


def test_steps_give_round_numbers_and_include_the_end():
    alphas = build_space(**NAMED_SPACES["paper"]).get_values("ns_exponent")
    assert alphas == tuple(number / 10 for number in range(-14, 15, 2))


def test_a_conditional_parameter_multiplies_only_the_choice_that_activates_it():
    space = build_space(model=["sgns", "meta_original"], side_weight=[0.5, 2], window=[1, 2])
    points = list(Grid(space, 1))
    assert len(points) == len({point.without_scoring() for point in points}) == space.size == 6


def test_points_that_differ_in_scoring_share_a_training():
    space = build_space(window=[1, 2], scoring=["cosine", "symmetric"], popularity_weight=[0, 1])
    grid = Grid(space, 1)
    assert grid.get_positions_sharing_model(5) == range(5, 8)
    assert len({grid[position].without_scoring() for position in range(4, 8)}) == 1
