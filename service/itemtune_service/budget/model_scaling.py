"""The budget for retraining the best point as a larger model than the search could try."""

from collections.abc import Sequence
from dataclasses import replace

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_workers.messages import TrialSpec

RESERVED_FRACTION = 0.35
"""The fraction of the budget reserved for the final trials if the model may be scaled up."""
MAX_SCALED_FRACTION = 0.2
"""No trial has measured a larger model. If it costs 50% more, the study overspends by 10%."""
RERANKING_FRACTION = 0.14
"""Added to both fractions above if the stage `reranking` trains the winner again."""
SAFETY_FACTOR = 1.2
"""A model that uses the whole remainder must fit the tolerance at this multiple of its cost."""


def reserve_for_scaling(
    budget: RemainingBudget, total_seconds: float, recommended_trial: TrialSpec
) -> RemainingBudget:
    """Return `budget` with a reserve that, in a study without a report, covers a large model."""
    fraction = RESERVED_FRACTION + _get_reranking_fraction(budget)
    seconds = max(budget.reserved_seconds, fraction * (total_seconds - budget.reported_seconds))
    if not budget.reported_seconds:
        winner_seconds = budget.estimate_winner_seconds(recommended_trial.to_final())
        seconds = max(seconds, budget.other_rows_seconds + winner_seconds)
    return replace(budget, reserved_seconds=seconds)


def select_largest_trial(
    larger_trials: Sequence[TrialSpec],
    best_trial: TrialSpec,
    recommended_trial: TrialSpec,
    budget: RemainingBudget,
    total_seconds: float,
) -> TrialSpec | None:
    """Return the last of `larger_trials` whose retraining fits beside that of `best_trial`.

    A larger trial that costs no more than `recommended_trial` may replace `best_trial` instead,
    since model size has the largest effect on the score in that range.
    """
    # Without a time limit, the choice must not depend on measured times.
    if budget.is_unlimited:
        budget = replace(budget, cost_model=budget.cost_model.without_calibration())
    remaining_seconds = budget.cpu_seconds - budget.other_rows_seconds
    best_seconds = budget.cost_model.estimate_trial_seconds(best_trial.to_final())
    seconds_beside_best = min(
        remaining_seconds - budget.min_seed_count * best_seconds,
        (MAX_SCALED_FRACTION + _get_reranking_fraction(budget)) * total_seconds,
    )
    seconds_alone = min(
        remaining_seconds,
        (remaining_seconds + budget.tolerance_seconds) / SAFETY_FACTOR,
        budget.estimate_winner_seconds(recommended_trial.to_final()),
    )
    available_seconds = min(max(seconds_beside_best, seconds_alone), budget.wall_seconds)
    fitting_trials = [
        trial
        for trial in larger_trials
        if budget.estimate_winner_seconds(trial.to_final()) <= available_seconds
    ]
    return fitting_trials[-1] if fitting_trials else None


def _get_reranking_fraction(budget: RemainingBudget) -> float:
    return RERANKING_FRACTION if budget.reranking else 0
