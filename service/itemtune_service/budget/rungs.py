"""The training resource of a configuration at each rung of successive halving.

A rung is an amount of CPU time, not of epochs. With heavy subsampling an epoch can cost fifty
times less, and such configurations converge slowly: equal time gives them the epochs they need.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.remaining import RemainingBudget
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.family import HalvingSupport
from itemtune_trainer.models.parameters import Parameters
from itemtune_workers.messages import TrialSpec

REDUCTION_FACTOR = 3
"""Each rung has this many times the work of the one below, and as many times fewer candidates."""
RUNG_COUNT = 3
MAX_TOP_RUNG_FRACTION = 0.08
"""The maximum fraction of a budget for one training on the top rung."""
MAX_SIZING_CORES = 3
"""Under a wall-clock limit, further cores try more configurations rather than longer ones."""
MIN_RESOURCE = 4
"""A rung whose CPU time is too low for this resource trains on a sample, or is lengthened."""
MIN_SAMPLE_EVENTS = 1_000_000
MAX_SAMPLE_FRACTION = 0.8
"""A larger sample saves too little, and is replaced by all sessions."""

DEFAULT_LONG_RUN_COUNT = 10
MIN_DEFAULT_RUN_COUNT = 10
MIN_DEFAULT_SECONDS, MAX_DEFAULT_SECONDS = 0.5, 3600


def get_default_cpu_seconds(support: HalvingSupport[Any], cost_model: CostModel) -> float:
    """Return the budget of a search by halving whose spec sets none."""
    long_run_seconds = cost_model.estimate_training_seconds(support.long_run_parameters)
    default_run_seconds = cost_model.estimate_training_seconds(cost_model.family.parameters_type())
    return max(
        min(DEFAULT_LONG_RUN_COUNT * long_run_seconds, MAX_DEFAULT_SECONDS),
        MIN_DEFAULT_SECONDS,
        MIN_DEFAULT_RUN_COUNT * default_run_seconds,
    )


def get_sizing_seconds(
    budget: RemainingBudget, support: HalvingSupport[Any], cost_model: CostModel
) -> float:
    """Return the CPU time that determines the rungs. Without a time limit, it is deterministic."""
    if budget.is_unlimited:
        return get_default_cpu_seconds(support, cost_model)
    return budget.spent_seconds + budget.cpu_seconds


def build_smallest_trial(
    point: Parameters,
    space: SearchSpace,
    support: HalvingSupport[Any],
    cost_model: CostModel,
    seed: int,
) -> TrialSpec:
    """Return the cheapest trial like `point`. It runs if the budget is too small to search."""
    sizes = {name: space.find_nearest_value(name, 1) for name in support.size_parameter_names}
    resource = int(space.find_nearest_value(support.resource_name, MIN_RESOURCE))
    point = space.find_nearest_point(support.adapt_to_resource(space, point, resource))
    point = point.with_values(sizes)
    scorings = support.select_scorings(space, point, point.get_scoring())
    return TrialSpec(point.with_scoring(scorings[0]), seed, scorings, _round_sample(0, cost_model))


def _round_sample(fraction: float, cost_model: CostModel) -> float:
    """Return the fraction of the sessions to train on, for a requested `fraction`."""
    sample = float(f"{max(fraction, MIN_SAMPLE_EVENTS / cost_model.summary.event_count):.2g}")
    return 1.0 if sample > MAX_SAMPLE_FRACTION else sample


class Fidelity(NamedTuple):
    """The amount of training. It is ordered, as a larger sample never has a smaller resource."""

    sample: float
    resource: int


@dataclass(frozen=True)
class Rungs:
    space: SearchSpace
    resource_name: str
    cost_model: CostModel
    seconds: tuple[float, ...]
    """The CPU time of one training on each rung, lowest first."""
    samples: tuple[float, ...]
    """The fraction of the sessions that each rung trains on."""

    @classmethod
    def from_budget(
        cls,
        cpu_seconds: float,
        wall_seconds: float,
        space: SearchSpace,
        support: HalvingSupport[Any],
        cost_model: CostModel,
    ) -> Self:
        resources = space.get_values(support.resource_name) or ()
        min_resource, max_resource = int(resources[0]), int(resources[-1])
        typical_point = space.find_nearest_point(support.typical_parameters)
        unit_seconds = cost_model.estimate_resource_seconds(typical_point, support.resource_name)

        total_seconds = min(cpu_seconds, MAX_SIZING_CORES * wall_seconds)
        top_seconds = min(MAX_TOP_RUNG_FRACTION * total_seconds, max_resource * unit_seconds)
        short_run_seconds = unit_seconds * min(max_resource, max(min_resource, MIN_RESOURCE))
        # Less training than ranking would lose much of a trial's accuracy to save little time.
        typical_trial = TrialSpec.from_parameters(typical_point, seed=0)
        min_seconds = max(
            min(cost_model.estimate_ranking_seconds(typical_trial), top_seconds),
            short_run_seconds * _round_sample(0, cost_model),
        )
        seconds = tuple(
            max(top_seconds / REDUCTION_FACTOR**n, min_seconds) for n in reversed(range(RUNG_COUNT))
        )
        samples = tuple(
            _round_sample(rung_seconds / short_run_seconds, cost_model) for rung_seconds in seconds
        )
        return cls(space, support.resource_name, cost_model, seconds, samples)

    def get_fidelities(self, configuration: Parameters) -> list[Fidelity]:
        """Return a fidelity for each rung. Adjacent ones are equal at the resource's bounds."""
        unit_seconds = self.cost_model.estimate_resource_seconds(configuration, self.resource_name)
        resource, fidelities = float(MIN_RESOURCE), []
        for seconds, sample in zip(self.seconds, self.samples, strict=True):
            resource = max(resource, seconds / (sample * unit_seconds))
            nearest_resource = self.space.find_nearest_value(self.resource_name, resource)
            fidelities.append(Fidelity(sample, int(nearest_resource)))
        return fidelities
