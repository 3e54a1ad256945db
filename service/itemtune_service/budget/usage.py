"""A study's usage, and the remainder of its limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.final_trials import MAX_FINALIST_COUNT, Finalists
from itemtune_service.budget.limits import Limits
from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.budget.reranking import RerankingReserve


@dataclass(frozen=True)
class Usage:
    """A snapshot of a study's use of its `limits`."""

    limits: Limits
    usable_cores: int
    asked_count: int
    finished_count: int
    cpu_seconds: float
    wall_seconds: float
    reported_cpu_seconds: float = 0
    """The usage at the last report, if the study was reopened."""
    reported_wall_seconds: float = 0

    @property
    def remaining_trial_count(self) -> int:
        return self.limits.trial_count - self.asked_count

    @property
    def remaining_wall_seconds(self) -> float:
        return self.limits.wall_seconds - self.wall_seconds

    @property
    def is_wall_limited(self) -> bool:
        return self.limits.wall_seconds * self.usable_cores < self.limits.cpu_seconds

    @property
    def unreported_cpu_seconds(self) -> float:
        """The CPU time that both time limits allow, from the start or from the last report."""
        under_wall_limit = (
            self.limits.wall_seconds - self.reported_wall_seconds
        ) * self.usable_cores
        return max(min(self.limits.cpu_seconds - self.reported_cpu_seconds, under_wall_limit), 0)

    @property
    def remaining_cpu_seconds(self) -> float:
        """The CPU time that both time limits allow, if the study keeps all of its cores."""
        under_wall_limit = self.remaining_wall_seconds * self.usable_cores
        return min(self.limits.cpu_seconds - self.cpu_seconds, under_wall_limit)


def compute_remaining_budget(
    usage: Usage,
    cost_model: CostModel,
    running_seconds: float,
    get_finalists: Callable[[], Finalists],
    get_reranking_reserve: Callable[[], RerankingReserve],
) -> RemainingBudget:
    """Return the budget for the next trial.

    Args:
        usage: The usage of the finished tasks.
        cost_model: The study's calibrated cost model.
        running_seconds: The predicted time of the running tasks.
        get_finalists: Returns the current finalists. It is called only under a time limit.
        get_reranking_reserve: Returns the cost of the last stage. It is called likewise.
    """
    cpu_seconds = usage.remaining_cpu_seconds
    if cpu_seconds == math.inf:
        return RemainingBudget(cost_model, usage.remaining_trial_count)
    finalists, reranking = get_finalists(), get_reranking_reserve()
    cpu_seconds -= reranking.own_seconds
    total_seconds = usage.cpu_seconds - usage.reported_cpu_seconds + cpu_seconds
    reserved_seconds = finalists.compute_reserve(total_seconds, cost_model)
    best_points = [trial.parameters for trial in finalists.by_row["best"]]
    reserved_seconds += max(map(reranking.estimate_winner_seconds, best_points), default=0)
    return RemainingBudget(
        cost_model,
        usage.remaining_trial_count,
        cpu_seconds - running_seconds,
        spent_seconds=usage.cpu_seconds,
        reported_seconds=usage.reported_cpu_seconds,
        wall_seconds=usage.remaining_wall_seconds,
        reserved_seconds=reserved_seconds,
        other_rows_seconds=finalists.with_best([]).estimate_min_seconds(cost_model),
        min_seed_count=finalists.spec.min_seed_count,
        has_fallback=bool(finalists.fallback_trials),
        reranking=reranking if reranking.plan_index is not None else None,
    )


def estimate_remaining_search_seconds(usage: Usage, seed_count: int) -> float:
    """Extrapolate the CPU time that a searching study still needs from its finished trials."""
    trial_count = max(0, usage.limits.trial_count - usage.finished_count)
    trial_count += MAX_FINALIST_COUNT * seed_count
    seconds = trial_count * usage.cpu_seconds / usage.finished_count
    return max(0, min(seconds, usage.remaining_cpu_seconds))
