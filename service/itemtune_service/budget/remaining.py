"""A study's remaining budget, and the check that a trial fits it."""

import math
from dataclasses import dataclass, replace

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.reranking import TOLERANCE, RerankingReserve
from itemtune_workers.messages import TrialSpec


@dataclass(frozen=True)
class RemainingBudget:
    cost_model: CostModel
    trial_count: float = math.inf
    cpu_seconds: float = math.inf
    """The CPU time for the rest of the search and for the final trials."""
    spent_seconds: float = 0
    reported_seconds: float = 0
    """The part of `spent_seconds` that a reopened study had spent at its last report."""
    wall_seconds: float = math.inf
    """The wall-clock time left, which also bounds any single training."""
    reserved_seconds: float = 0
    """The part of `cpu_seconds` that the final trials of the current best points would take."""
    other_rows_seconds: float = 0
    """The minimum cost of the final trials of the report's rows other than `best`."""
    min_seed_count: int = 1
    """The minimum number of times that the winner is retrained."""
    has_fallback: bool = False
    """Whether the row `best` has a finalist even if no point of the search can be retrained."""
    reranking: RerankingReserve | None = None
    """The last stage, if there is one. Its `own_seconds` are already deducted."""

    @property
    def is_unlimited(self) -> bool:
        return self.cpu_seconds == math.inf

    @property
    def tolerance_seconds(self) -> float:
        return TOLERANCE * max(self.spent_seconds - self.reported_seconds + self.cpu_seconds, 0)

    def estimate_winner_seconds(self, final_trial: TrialSpec) -> float:
        """Return the minimum remaining cost of the point of `final_trial` if it wins."""
        seconds = self.min_seed_count * self.cost_model.estimate_trial_seconds(final_trial)
        if self.reranking:
            seconds += self.reranking.estimate_winner_seconds(final_trial.parameters)
        return seconds

    def can_run_alone(self, trial: TrialSpec) -> bool:
        """Return whether `trial` fits as the search's only one, for which nothing is reserved."""
        if not self.has_fallback:
            return replace(self, reserved_seconds=0).can_run(trial)
        available_seconds = min(self.cpu_seconds - self.other_rows_seconds, self.wall_seconds)
        return (
            self.cost_model.estimate_trial_seconds(trial)
            <= available_seconds + self.tolerance_seconds
        )

    def can_run(self, trial: TrialSpec) -> bool:
        """Return whether `trial` fits, and its final trials too in case it wins."""
        if self.is_unlimited:
            return True
        final_trial = TrialSpec.from_parameters(trial.parameters, trial.seed).to_final()
        trial_seconds = self.cost_model.estimate_trial_seconds(trial)
        final_seconds = self.cost_model.estimate_trial_seconds(final_trial)
        seconds_if_it_wins = self.other_rows_seconds + self.estimate_winner_seconds(final_trial)
        return (
            trial_seconds + final_seconds <= self.wall_seconds
            and trial_seconds + max(self.reserved_seconds, seconds_if_it_wins) <= self.cpu_seconds
        )
