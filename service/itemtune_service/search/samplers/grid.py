"""Grid search: every point of the space, once."""

from collections.abc import Iterable
from typing import override

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.search.samplers.base import Sampler, TrialRecord
from itemtune_service.search.space.grid import Grid
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_workers.messages import TrialSpec


class GridSampler(Sampler):
    def __init__(self, space: SearchSpace, seed: int, asked_count: int) -> None:
        self._grid = Grid(space, seed)
        self._seed = seed
        # This lags by the grid points that users enqueued first, which the scheduler skips.
        self._position = asked_count

    @override
    def ask_trials(self, budget: RemainingBudget) -> list[TrialSpec]:
        positions = self._grid.get_positions_sharing_model(self._position)
        positions = positions[: int(min(len(positions), budget.trial_count))]
        trials = [TrialSpec.from_parameters(self._grid[p], self._seed) for p in positions]
        if not trials or not budget.can_run(trials[0]):
            return []  # skipping expensive points would bias the sample
        self._position += len(trials)
        return trials

    @override
    def tell_result(self, record: TrialRecord) -> None:
        """A grid does not adapt to results."""

    @override
    def restore_history(self, history: Iterable[TrialRecord]) -> None:
        """The position is all of a grid's state, so the history is not even read."""
