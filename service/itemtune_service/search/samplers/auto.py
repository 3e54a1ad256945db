"""The default search: TPE proposes configurations, and successive halving allocates training."""

from collections.abc import Iterator, Sequence
from typing import Any, override

from optuna.samplers import TPESampler

from itemtune_service.budget import model_scaling
from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.budget.rungs import (
    RUNG_COUNT,
    Fidelity,
    Rungs,
    build_smallest_trial,
    get_sizing_seconds,
)
from itemtune_service.search.samplers.base import Sampler, TrialRecord
from itemtune_service.search.samplers.optuna_proposer import OptunaProposer
from itemtune_service.search.samplers.successive_halving import Candidate, SuccessiveHalving
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.family import HalvingSupport
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.ranking.ranker import Scoring
from itemtune_workers.messages import TrialSpec

FALLBACK_PROMOTION_COUNT = 2
"""The number of a rung's best that are promoted when no new configuration fits the budget."""


class AutoSampler(Sampler):
    is_slow = True

    def __init__(
        self,
        space: SearchSpace,
        support: HalvingSupport[Any],
        cost_model: CostModel,
        warm_start_points: Sequence[Parameters],
        initial_points: Sequence[Parameters],
        seed: int,
        asked_count: int,
    ) -> None:
        self._space = space
        self._support = support
        self._seed = seed
        self._cost_model = cost_model.without_calibration()
        # The rungs set the resource, and each trial tries several scorings, so TPE sees neither.
        self._unproposed_names = (support.resource_name, *space.base.get_scoring_defaults())
        self._configurations = configurations = space.without_axes(self._unproposed_names)
        self._warm_start_points, self._initial_points = warm_start_points, initial_points
        recommended_point = space.find_nearest_point(support.recommended_parameters)
        self._recommended_trial = self._create_scaled_trial(recommended_point)
        sampler_seed = seed + asked_count
        startup_count = len(
            set(map(configurations.find_nearest_point, (*warm_start_points, *initial_points)))
        )
        sampler = TPESampler(seed=sampler_seed, n_startup_trials=startup_count)
        self._proposer = OptunaProposer(configurations, sampler, sampler_seed)
        self._halving = SuccessiveHalving()
        self._rungs: Rungs | None = None

    @override
    def ask_trials(self, budget: RemainingBudget) -> list[TrialSpec]:
        total_seconds = get_sizing_seconds(budget, self._support, self._cost_model)
        search_budget = budget
        if any(map(self._space.is_varied, self._support.size_parameter_names)):
            search_budget = model_scaling.reserve_for_scaling(
                budget, total_seconds, self._recommended_trial
            )
        if self._rungs is None:
            self._rungs = Rungs.from_budget(
                total_seconds, budget.wall_seconds, self._space, self._support, self._cost_model
            )
        proposals = self._iter_proposals(self._rungs, search_budget)
        trial = next(filter(search_budget.can_run, proposals), None)
        if trial is None and not self._halving.candidates:
            point = (*self._warm_start_points, *self._initial_points)[0]
            smallest_trial = build_smallest_trial(
                point, self._space, self._support, self._cost_model, self._seed
            )
            trial = smallest_trial if budget.can_run_alone(smallest_trial) else None
        if trial is None:
            return []
        self.tell_result(TrialRecord(trial, is_finished=False))
        return [trial]

    @override
    def tell_result(self, record: TrialRecord) -> None:
        point = record.trial.parameters
        candidate = self._get_candidate(point)
        fidelity = Fidelity(record.trial.sample, int(point[self._support.resource_name]))
        self._proposer.mark_seen(candidate.configuration)
        if not record.is_finished:
            candidate.running_fidelities.add(fidelity)
            return
        candidate.running_fidelities.discard(fidelity)
        if not candidate.scores and not candidate.has_failed:  # TPE sees only the first rung
            self._proposer.tell_score(candidate.configuration, record.score or 0.0)
        if record.score is None:
            candidate.has_failed = True
        else:
            candidate.scores[fidelity] = record.score
            candidate.best_scorings[fidelity] = point.get_scoring()

    @override
    def select_finalists(
        self, best_points: Sequence[Parameters], budget: RemainingBudget
    ) -> list[TrialSpec]:
        """Prepend the largest version of the best point that fits `budget`."""
        finalists = super().select_finalists(best_points, budget)
        point = best_points[0]
        # If a higher resource barely improved the score, use that time for a larger model.
        if resource := self._get_candidate(point).find_sufficient_resource():
            point = point.with_values({self._support.resource_name: resource})
        larger_points = self._support.iter_larger_models(self._space, point)
        larger_trials = list(map(self._create_scaled_trial, larger_points))
        total_seconds = get_sizing_seconds(budget, self._support, self._cost_model)
        largest = model_scaling.select_largest_trial(
            larger_trials, finalists[0], self._recommended_trial, budget, total_seconds
        )
        return [largest, *finalists] if largest else finalists

    def _create_scaled_trial(self, point: Parameters) -> TrialSpec:
        return TrialSpec(point, 0, self._select_scorings(point, point.get_scoring()))

    def _iter_initial_configurations(self, rungs: Rungs) -> Iterator[Parameters]:
        """Yield the warm start's points as they are, and the family's adapted to the first rung."""
        yield from map(self._configurations.find_nearest_point, self._warm_start_points)
        for point in self._initial_points:
            resource = rungs.get_fidelities(self._space.find_nearest_point(point))[0].resource
            adapted_point = self._support.adapt_to_resource(self._space, point, resource)
            yield self._configurations.find_nearest_point(adapted_point)

    def _get_candidate(self, point: Parameters) -> Candidate:
        base_values = {name: self._space.base[name] for name in self._unproposed_names}
        return self._halving.get_candidate(point.with_values(base_values))

    def _iter_proposals(self, rungs: Rungs, budget: RemainingBudget) -> Iterator[TrialSpec]:
        """Yield trials in order of preference."""
        is_low_on_time = budget.cpu_seconds - budget.reserved_seconds < sum(rungs.seconds)
        is_low_on_trials = budget.trial_count < RUNG_COUNT and len(self._halving.candidates) > 1
        if is_low_on_time or is_low_on_trials:  # the remainder promotes the best to the top rung
            yield from self._iter_promotions(rungs, min_count=1)
        for configuration in self._iter_initial_configurations(rungs):
            if not self._proposer.has_seen(configuration):
                yield self._create_trial(rungs, configuration)
        yield from self._iter_promotions(rungs, min_count=0)
        if trial := self._propose_new_trial(rungs, budget):
            yield trial
        yield from self._iter_promotions(rungs, min_count=FALLBACK_PROMOTION_COUNT)

    def _propose_new_trial(self, rungs: Rungs, budget: RemainingBudget) -> TrialSpec | None:
        incumbent = self._halving.find_incumbent()
        # A short training may have another best scoring than a long one.
        scoring = incumbent.best_scorings[min(incumbent.best_scorings)] if incumbent else None
        configuration = self._proposer.propose_point(
            lambda proposal: budget.can_run(self._create_trial(rungs, proposal, scoring)),
            incumbent.configuration if incumbent else None,
        )
        return self._create_trial(rungs, configuration, scoring) if configuration else None

    def _iter_promotions(self, rungs: Rungs, min_count: int) -> Iterator[TrialSpec]:
        for candidate, fidelity in self._halving.iter_promotions(rungs, min_count):
            previous = candidate.max_fidelity
            resume_from = previous.resource if previous.sample == fidelity.sample else None
            scoring = candidate.best_scorings[previous]
            yield self._create_trial(rungs, candidate.configuration, scoring, fidelity, resume_from)

    def _create_trial(
        self,
        rungs: Rungs,
        configuration: Parameters,
        previous_best_scoring: Scoring | None = None,
        fidelity: Fidelity | None = None,
        resume_from: int | None = None,
    ) -> TrialSpec:
        """Return a trial of `configuration` at `fidelity`, by default that of the first rung."""
        fidelities = rungs.get_fidelities(configuration)
        fidelity = fidelity or fidelities[0]
        may_be_resumed = any(
            later.sample == fidelity.sample and later > fidelity for later in fidelities
        )
        if resume_from is None and may_be_resumed:
            resume_from = 0
        point = configuration.with_values({self._support.resource_name: fidelity.resource})
        scorings = self._select_scorings(point, previous_best_scoring)
        point = point.with_scoring(scorings[0])
        return TrialSpec(point, self._seed, scorings, fidelity.sample, resume_from)

    def _select_scorings(
        self, point: Parameters, previous_best: Scoring | None
    ) -> tuple[Scoring, ...]:
        return self._support.select_scorings(self._space, point, previous_best)
