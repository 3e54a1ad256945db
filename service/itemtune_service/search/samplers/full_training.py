"""Random and TPE search, which train each point in full."""

from collections.abc import Sequence
from typing import override

from optuna.samplers import RandomSampler, TPESampler

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.search.samplers.base import Sampler, TrialRecord
from itemtune_service.search.samplers.optuna_proposer import OptunaProposer
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.parameters import Parameters
from itemtune_workers.messages import TrialSpec


class FullTrainingSampler(Sampler):
    def __init__(
        self,
        space: SearchSpace,
        initial_points: Sequence[Parameters],
        seed: int,
        asked_count: int,
        is_adaptive: bool,
    ) -> None:
        self.is_slow = is_adaptive
        self._seed = seed
        self._initial_points = [space.find_nearest_point(point) for point in initial_points]
        # A sampler that was restored with its old seed would draw its old points again.
        sampler_seed = seed + asked_count
        sampler_type = TPESampler if is_adaptive else RandomSampler
        self._proposer = OptunaProposer(space, sampler_type(seed=sampler_seed), sampler_seed)

    @override
    def ask_trials(self, budget: RemainingBudget) -> list[TrialSpec]:
        def fits_budget(point: Parameters) -> bool:
            return budget.can_run(TrialSpec.from_parameters(point, self._seed))

        untried = (point for point in self._initial_points if not self._proposer.has_seen(point))
        point = next(filter(fits_budget, untried), None)
        point = point or self._proposer.propose_point(fits_budget)
        if point is None:
            return []
        self._proposer.mark_seen(point)
        return [TrialSpec.from_parameters(point, self._seed)]

    @override
    def tell_result(self, record: TrialRecord) -> None:
        if record.is_finished:
            self._proposer.tell_score(record.trial.parameters, record.score or 0.0)
        else:
            self._proposer.mark_seen(record.trial.parameters)
