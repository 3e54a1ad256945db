"""The budget of the stage `reranking`, which builds further models on a study's winner."""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Self

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.models.parameters import Parameters
from itemtune_workers.messages import TrialSpec

type RerankingPlan = dict[str, TrialSpec]
"""The final trial of each reranked row."""

PREFERRED_FRACTION = 0.3
"""The fraction of a budget for the stage's own work, which excludes retraining the winner."""
MAX_FRACTION = 0.65
"""If even the cheapest plan needs more, the stage would leave too little for the search."""
TOLERANCE = 0.08
"""The allowed overrun, as a fraction of a budget, for work that has no cheaper alternative."""


@dataclass(frozen=True)
class RerankingReserve:
    """The CPU time that the search reserves for the stage."""

    spec: StudySpec
    cost_model: CostModel
    blocked_cores: int = 1
    """The number of cores charged to a trial. Under a wall-clock limit, idle ones count too."""
    plan_index: int | None = None
    """None if the study has no such stage, or no time for it."""
    own_seconds: float = 0
    """The cost of the plan, apart from the part that depends on the winner."""
    tolerance_seconds: float = 0

    @classmethod
    def from_budget(
        cls,
        spec: StudySpec,
        cost_model: CostModel,
        total_seconds: float = math.inf,
        blocked_cores: int = 1,
        is_reopened: bool = False,
    ) -> Self:
        reserve = cls(spec, cost_model, blocked_cores)
        if not (family := spec.reranking_family) or not (support := family.reranking):
            return reserve
        base_seconds = support.base_training_count * cost_model.estimate_training_seconds(
            spec.defaults
        )
        costs = [
            reserve._estimate_trials(plan.values()) - blocked_cores * base_seconds
            for plan in reserve._list_plans(spec.defaults)
        ]
        index = support.default_plan_index
        if spec.search.cpu_seconds or spec.search.wall_seconds:
            # A reopened study can keep its earlier rows, so there the search comes first.
            if costs[0] > (PREFERRED_FRACTION if is_reopened else MAX_FRACTION) * total_seconds:
                return reserve
            index = max(sum(cost <= PREFERRED_FRACTION * total_seconds for cost in costs) - 1, 0)
        tolerance_seconds = TOLERANCE * total_seconds
        return replace(
            reserve, plan_index=index, own_seconds=costs[index], tolerance_seconds=tolerance_seconds
        )

    def estimate_winner_seconds(self, point: Parameters) -> float:
        """Return the stage's cost beyond `own_seconds` if `point` wins."""
        if self.plan_index is None:
            return 0
        plan = self._list_plans(point)[self.plan_index]
        return max(self._estimate_trials(plan.values()) - self.own_seconds, 0)

    def estimate_seconds(self, finalists: Iterable[Parameters]) -> float:
        """Return the time of the stage if the most expensive of `finalists` wins."""
        return self.own_seconds + max(map(self.estimate_winner_seconds, finalists), default=0)

    def select_trials(
        self, winner: Parameters, seed: int, cpu_seconds: float, completed_digests: Container[str]
    ) -> RerankingPlan:
        """Return the reserved plan, or else the largest cheaper one that fits `cpu_seconds`.

        A plan that a reopened study has already completed costs nothing.
        """
        plans = self._list_plans(winner, seed)
        options = [
            (plan, cpu_seconds if index <= (self.plan_index or 0) else 0)
            for index, plan in reversed(list(enumerate(plans)))
        ]
        first_row_only = dict(list(plans[0].items())[:1])
        options += [
            (plan, cpu_seconds + self.tolerance_seconds) for plan in (plans[0], first_row_only)
        ]
        for plan, max_seconds in options:
            pending = [trial for trial in plan.values() if trial.digest not in completed_digests]
            if not pending or self._estimate_trials(pending) <= max_seconds:
                return plan
        return {}

    def _estimate_trials(self, trials: Iterable[TrialSpec]) -> float:
        seconds = list(map(self.cost_model.estimate_trial_seconds, trials))
        return max(sum(seconds), self.blocked_cores * max(seconds))

    def _list_plans(self, winner: Parameters, seed: int = 0) -> list[RerankingPlan]:
        family = self.spec.reranking_family
        assert family and family.reranking, "The study has the stage."
        return [
            {
                row: replace(TrialSpec.from_parameters(point, seed).to_final(), family=family.name)
                for row, point in points.items()
            }
            for points in family.reranking.list_plans(winner)
        ]
