from types import SimpleNamespace

import pytest

from itemtune_service.reports.candidates import RowCandidate
from itemtune_service.reports.warnings import list_warnings
from itemtune_service.schemas.report import SearchSummary
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_workers.messages import PairCounts
from tests.service.budget.test_reranking_reserve import SUMMARY

SPLIT = SimpleNamespace(
    pairs=PairCounts(validation=10_000, test=10_000, repeat_share=0),
    test_sessions=None,
    counts=SUMMARY,
)


def create_warnings(trial_count=1000, values=None, **fields):
    spec = StudySpec(dataset="any", **fields)
    winner = RowCandidate(values and spec.defaults.with_values(values), [], [])
    points = spec.search_space.finite_size
    search = SearchSummary(
        method=spec.search.method, completed=trial_count, failed=0, points=points
    )
    return list_warnings(spec, [winner], SPLIT, search)


@pytest.mark.parametrize(
    ("name", "axis", "value", "direction"),
    [
        ("window", [2, 3, 5], 2, "lower"),
        ("window", [2, 3, 5], 3, None),
        ("window", [1, 3, 5], 1, None),
        ("window", [2, 5], 5, None),
        ("epochs", {"low": 10, "high": 200}, 199, "higher"),
        ("subsample", [1e-5, 1e-4, 1e-3], 1e-3, "higher"),
        ("subsample", [1e-4, 1e-3, 0.1], 0.1, None),
    ],
)
def test_a_winner_at_an_edge_gets_a_warning_if_the_range_can_grow(name, axis, value, direction):
    expected = f"{name} = {value} is at the edge of its range; a {direction} value may do better."
    warnings = create_warnings(values={name: value}, space={name: axis})
    assert warnings == ([expected] if direction else [])


@pytest.mark.parametrize(
    ("method", "trial_count", "expected"),
    [
        ("grid", 1, "The budget ended the grid after 1 trial of 6,000."),
        ("grid", 6000, None),
        ("auto", 4, "too small for the search to start: it ended after 4 trials"),
        ("auto", 5, None),
        ("tpe", 10, "too small for the search to start"),
    ],
)
def test_a_search_that_the_budget_cut_short_says_so(method, trial_count, expected):
    warnings = create_warnings(trial_count, search={"method": method})
    assert [expected in warning for warning in warnings] == [True] * bool(expected)


def test_a_split_without_recorded_sessions_says_that_its_intervals_are_too_narrow():
    assert "too narrow" in create_warnings(protocol={"split": "sessions"})[0]
