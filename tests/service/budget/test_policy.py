import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_service.budget.final_trials import (
    Finalists,
    MeasuredTrial,
    list_final_trials,
    plan_additional_seeds,
)
from itemtune_service.budget.limits import resolve_limits
from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.evaluation.results import EvaluationResult
from itemtune_trainer.models.sgns.parameters import DEFAULTS
from itemtune_workers.messages import TrialResult, TrialSpec
from tests.support.cost_models import DEFAULT_SPEC, build_cost_model

COST_MODEL = build_cost_model()
TRIALS = [TrialSpec.from_parameters(replace(DEFAULTS, window=window), 0) for window in (1, 2, 3)]


@pytest.mark.parametrize(
    ("search", "expected_count", "has_cpu_limit"),
    [
        ({"method": "grid"}, 6000, False),
        ({"method": "grid", "trials": 10**6}, 6000, False),
        ({"method": "tpe"}, 50, False),
        ({"method": "tpe", "wall_seconds": 60}, 100_000, False),
        ({"method": "auto"}, 300, True),
        ({"method": "auto", "trials": 7}, 7, False),
    ],
)
def test_default_limits_apply_only_to_a_spec_without_any(search, expected_count, has_cpu_limit):
    limits = resolve_limits(StudySpec(dataset="any", search=search), COST_MODEL)
    assert (limits.trial_count, limits.cpu_seconds < math.inf) == (expected_count, has_cpu_limit)


def test_many_cores_do_not_extend_the_wall_limit_of_one_training():
    trial = TrialSpec.from_parameters(replace(DEFAULTS, epochs=1000), seed=1)
    seconds = COST_MODEL.estimate_trial_seconds(trial)
    budget = RemainingBudget(COST_MODEL, cpu_seconds=100 * seconds)
    assert budget.can_run(trial)
    assert not replace(budget, wall_seconds=seconds).can_run(trial)


def test_a_measurement_returns_a_new_cost_model():
    predicted = COST_MODEL.estimate_trial_seconds(TRIALS[0])
    evaluations = dict.fromkeys(TRIALS[0].scorings, EvaluationResult({"hr@10": 0.3}))
    calibrated = COST_MODEL.with_measurement(TRIALS[0], TrialResult(evaluations, 3, 100), 101)
    assert COST_MODEL.estimate_trial_seconds(TRIALS[0]) == predicted
    assert calibrated.estimate_trial_seconds(TRIALS[0]) > 10 * predicted


@given(st.floats(0, 10))
def test_finalists_fit_the_budget_unless_only_one_is_left(cpu_seconds):
    finalists = Finalists(DEFAULT_SPEC, {"best": TRIALS}, frozenset(), previous_winner=None)
    *trials, last = [trial for [trial] in finalists.plan_trials(cpu_seconds, COST_MODEL)["best"]]
    assert last.parameters == DEFAULTS
    assert [trial.parameters for trial in trials] == [t.parameters for t in TRIALS[: len(trials)]]
    assert len(trials) == 1 or sum(map(COST_MODEL.estimate_trial_seconds, trials)) <= cpu_seconds


@given(st.lists(st.integers(1, 50), min_size=3, max_size=3), st.integers(0, 300))
def test_further_seeds_use_the_budget_without_exceeding_it(costs, cpu_seconds):
    first_trials = {
        id: MeasuredTrial(list_final_trials(trial, DEFAULT_SPEC)[0], seconds)
        for id, (trial, seconds) in enumerate(zip(TRIALS, costs, strict=True))
    }
    digests = {first.trial.digest for first in first_trials.values()}
    seeds = plan_additional_seeds(DEFAULT_SPEC, first_trials, digests, cpu_seconds, math.inf)
    remaining = cpu_seconds - sum(costs[id] * (len(trials) - 1) for id, trials in seeds.items())
    assert remaining >= 0
    assert all(len(trials) == 3 or costs[id] > remaining for id, trials in seeds.items())
