"""An in-memory Optuna study as a source of points that have not been tried."""

import random
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import optuna
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import TrialState

from itemtune_service.search.space.grid import Grid
from itemtune_service.search.space.optuna_space import OptunaSpace, create_optuna_study
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.parameters import Parameters

MAX_SAMPLER_ATTEMPTS = 4
MAX_FALLBACK_ATTEMPTS = 100
MAX_ENUMERATED_POINTS = 200_000
INITIAL_FREE_AXIS_COUNT = 2
POINTS_PER_FREE_AXIS = 25


class OptunaProposer:
    def __init__(self, space: SearchSpace, sampler: BaseSampler, seed: int) -> None:
        self._space = space
        self._seed = seed
        self._rng = random.Random(seed)
        self._optuna_space = OptunaSpace(space)
        self._study = create_optuna_study(sampler=sampler)
        self._random_study = create_optuna_study(sampler=RandomSampler(seed + 1))
        self._first_unseen_position = 0
        self._seen_points: set[Parameters] = set()
        self._pending_trials: dict[Parameters, optuna.Trial] = {}

    def has_seen(self, point: Parameters) -> bool:
        return point in self._seen_points

    def mark_seen(self, point: Parameters) -> None:
        """Exclude `point` from all further proposals."""
        self._seen_points.add(point)

    def tell_score(self, point: Parameters, score: float) -> None:
        self.mark_seen(point)
        if trial := self._pending_trials.pop(point, None):
            self._study.tell(trial, score)
        elif (params := self._optuna_space.encode_point(point)) is not None:
            distributions = self._optuna_space.distributions
            self._study.add_trial(
                optuna.trial.create_trial(params=params, distributions=distributions, value=score)
            )

    def propose_point(
        self, is_acceptable: Callable[[Parameters], bool], incumbent: Parameters | None = None
    ) -> Parameters | None:
        """Return the sampler's choice or, after repeated duplicates, any other new point.

        Args:
            is_acceptable: A filter for the proposals.
            incumbent: If provided, the sampler changes only a few of this point's values.
        """
        for _ in range(MAX_SAMPLER_ATTEMPTS):
            if incumbent and (params := self._optuna_space.encode_point(incumbent)):
                self._study.enqueue_trial(self._select_fixed_params(params))
            trial = self._study.ask(self._optuna_space.distributions)
            point = self._optuna_space.decode_point(trial.params)
            if not self.has_seen(point) and is_acceptable(point):
                self._pending_trials[point] = trial
                self.mark_seen(point)
                return point
            self._study.tell(trial, state=TrialState.FAIL)  # samplers ignore failed trials
        for point in self._iter_fallback_points():
            if not self.has_seen(point) and is_acceptable(point):
                self.mark_seen(point)
                return point
        return None

    def _select_fixed_params(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return a random subset of `params`, which shrinks as more points are tried.

        With few results, a sampler that changes every parameter is hardly better than chance.
        """
        free_count = INITIAL_FREE_AXIS_COUNT + len(self._seen_points) // POINTS_PER_FREE_AXIS
        return dict(self._rng.sample(sorted(params.items()), max(len(params) - free_count, 0)))

    def _iter_fallback_points(self) -> Iterator[Parameters]:
        if self._space.size > MAX_ENUMERATED_POINTS:
            for _ in range(MAX_FALLBACK_ATTEMPTS):
                trial = self._random_study.ask(self._optuna_space.distributions)
                yield self._optuna_space.decode_point(trial.params)
            return
        # Random draws would miss the last few points of a small space.
        grid, position = self._grid, self._first_unseen_position
        while position < len(grid) and self.has_seen(grid[position]):
            position += 1
        self._first_unseen_position = position
        yield from (grid[index] for index in range(position, len(grid))[:MAX_FALLBACK_ATTEMPTS])

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self._space, self._seed)
