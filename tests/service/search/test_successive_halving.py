import math
from dataclasses import replace

import pytest

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.search.samplers.base import TrialRecord
from itemtune_service.search.samplers.factory import create_sampler
from itemtune_trainer.models.sgns.parameters import DEFAULTS
from itemtune_workers.messages import TrialSpec
from tests.support.cost_models import DEFAULT_SPEC, build_cost_model

COST_MODEL = build_cost_model()


def compute_score(trial):
    """Return a synthetic score whose best window is 2, and which always grows with the epochs."""
    return math.log(1 + trial.parameters.epochs) / 20 - abs(trial.parameters.window - 2) / 100


def restore_sampler(history):
    sampler = create_sampler(DEFAULT_SPEC, COST_MODEL, [], {}, asked_count=len(history))
    sampler.restore_history(history)
    return sampler


def run_trials(sampler, trial_count, cpu_seconds):
    history = []
    for _ in range(trial_count):
        [trial] = sampler.ask_trials(RemainingBudget(COST_MODEL, cpu_seconds=cpu_seconds))
        history.append(TrialRecord(trial, is_finished=True, score=compute_score(trial)))
        sampler.tell_result(history[-1])
    return history


def get_configuration(record):
    return replace(record.trial.parameters.without_scoring(), epochs=1)


@pytest.mark.parametrize("restart_after", [4, 8, 14])
def test_a_restored_sampler_repeats_nothing_and_resumes_its_checkpoints(restart_after):
    before = run_trials(restore_sampler([]), restart_after, 1000)
    after = run_trials(restore_sampler(before), 30 - restart_after, 1000)
    assert len({record.trial.digest for record in before + after}) == 30
    previous_epochs = {}
    for record in before + after:
        assert (record.trial.resume_from or None) == previous_epochs.get(get_configuration(record))
        previous_epochs[get_configuration(record)] = record.trial.parameters.epochs
    resumed = {get_configuration(record) for record in before + after if record.trial.resume_from}
    assert resumed & set(map(get_configuration, before))


def test_a_raised_budget_promotes_the_earlier_incumbent():
    before = run_trials(restore_sampler([]), 12, 100)
    after = run_trials(restore_sampler(before), 6, 10_000)
    incumbent = max(before, key=lambda record: record.score)
    assert get_configuration(incumbent) in map(get_configuration, after)


def test_the_best_point_is_scaled_up_at_the_epochs_that_were_sufficient():
    point, sampler = replace(DEFAULTS, dim=64, negatives=7), restore_sampler([])
    for epochs, score in {4: 0.29, 12: 0.318, 36: 0.32}.items():
        trial = TrialSpec.from_parameters(replace(point, epochs=epochs), 1)
        sampler.tell_result(TrialRecord(trial, is_finished=True, score=score))
    budget = RemainingBudget(COST_MODEL, cpu_seconds=30 * COST_MODEL.estimate_trial_seconds(trial))
    finalists = sampler.select_finalists([trial.parameters], budget)
    larger, original = (finalist.parameters for finalist in finalists)
    assert (original, larger.epochs) == (trial.parameters, 12)
    assert larger.dim > 64 and larger.negatives > 7
    larger_seconds = COST_MODEL.estimate_trial_seconds(TrialSpec.from_parameters(larger, 1))
    assert larger_seconds <= budget.cpu_seconds / 5


def test_a_new_configuration_gets_the_incumbents_best_scoring_of_the_first_rung():
    sampler = restore_sampler([])
    for _ in range(30):
        [trial] = sampler.ask_trials(RemainingBudget(COST_MODEL, cpu_seconds=1000))
        if not trial.resume_from:
            newest = trial
        scoring = "input_output" if trial.resume_from else "euclidean"
        scored = replace(trial, parameters=replace(trial.parameters, scoring=scoring))
        sampler.tell_result(TrialRecord(scored, is_finished=True, score=compute_score(trial)))
    assert {name for name, *_ in newest.scorings} == {"euclidean", "symmetric"}


@pytest.mark.parametrize(
    ("forward_score", "expected"), [(0.3, ("both", "symmetric")), (0.4, ("next", "input_output"))]
)
def test_the_baselines_decide_the_direction_of_the_first_trial(forward_score, expected):
    scores = {"sequential_rules": forward_score, "sequential_rules_both_ways": 0.33}
    sampler = create_sampler(DEFAULT_SPEC, COST_MODEL, [], scores, asked_count=0)
    [trial] = sampler.ask_trials(RemainingBudget(COST_MODEL, cpu_seconds=10, has_fallback=True))
    assert trial.parameters.context == expected[0]
    assert expected[1] in {name for name, *_ in trial.scorings}


def test_scaling_up_keeps_the_product_of_the_rate_and_the_epochs():
    point = replace(DEFAULTS, dim=32, negatives=3, epochs=4, learning_rate=0.14, initial_length=3)
    larger_points = list(DEFAULT_SPEC.halving.iter_larger_models(DEFAULT_SPEC.search_space, point))
    assert (larger_points[-1].dim, larger_points[-1].negatives) == (512, 31)
    assert larger_points[-1].epochs > 20
    for larger in larger_points:
        assert larger.learning_rate * larger.epochs == pytest.approx(0.56, rel=0.1)
