"""The estimated cost of a whole study."""

import math
import random
from collections.abc import Iterable
from decimal import ROUND_UP, Context
from statistics import fmean

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.final_trials import MAX_FINALIST_COUNT
from itemtune_service.budget.limits import Limits, count_usable_cores, resolve_limits
from itemtune_service.budget.reranking import RerankingReserve
from itemtune_service.budget.rungs import Rungs, build_smallest_trial, get_default_cpu_seconds
from itemtune_service.schemas.responses import Estimate
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.space.axes import ChoiceAxis
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_workers.messages import TrialSpec

SAMPLED_POINT_COUNT = 100


def estimate_study(spec: StudySpec, cost_model: CostModel, cluster_cores: int) -> Estimate:
    """Estimate a study from the mean cost of random points of its space."""
    limits, cores = resolve_limits(spec, cost_model), count_usable_cores(spec, cluster_cores)
    trials = [TrialSpec.from_parameters(p, 0) for p in _sample_points(spec, limits, cost_model)]
    trial_seconds = fmean(map(cost_model.estimate_trial_seconds, trials))
    final_seconds = fmean(cost_model.estimate_trial_seconds(trial.to_final()) for trial in trials)
    defaults_trial = TrialSpec.from_parameters(spec.defaults, 0).to_final()
    seconds_per_seed = min(MAX_FINALIST_COUNT, spec.search_space.size) * final_seconds
    seconds_per_seed += cost_model.estimate_trial_seconds(defaults_trial)

    unlimited_seconds = (
        limits.trial_count * trial_seconds + seconds_per_seed * spec.target_seed_count
    )
    reranking = RerankingReserve.from_budget(spec, cost_model, limits.cpu_seconds)
    unlimited_seconds += reranking.estimate_seconds([trials[0].parameters])
    cpu_seconds = min(unlimited_seconds, limits.cpu_seconds, limits.wall_seconds * cores)
    return Estimate(
        points=spec.search_space.finite_size,
        trials=limits.trial_count if cpu_seconds == unlimited_seconds else None,
        cpu_seconds=cpu_seconds,
        wall_seconds=cpu_seconds / cores,
        cores=cores,
    )


def estimate_min_cpu_seconds(
    spec: StudySpec, cost_model: CostModel, fixed_points: Iterable[Parameters]
) -> float:
    """Return the cost of a study with one cheap trial, rounded up to two digits.

    Args:
        spec: The study's spec.
        cost_model: The cost model of its dataset.
        fixed_points: The points of the report's rows that do not come from the search.
    """

    def estimate_final_seconds(point: Parameters) -> float:
        final_trial = TrialSpec.from_parameters(point, 0).to_final()
        return spec.min_seed_count * cost_model.estimate_trial_seconds(final_trial)

    if halving := spec.halving:
        point = halving.recommended_parameters
        trial = build_smallest_trial(point, spec.search_space, halving, cost_model, 0)
    else:
        points = _sample_points(spec, resolve_limits(spec, cost_model), cost_model)
        trial = TrialSpec.from_parameters(min(points, key=estimate_final_seconds), 0)
    seconds = cost_model.estimate_preparation_seconds() + cost_model.estimate_trial_seconds(trial)
    seconds += sum(map(estimate_final_seconds, fixed_points))
    if not (halving and spec.has_defaults_as_finalist):
        seconds += estimate_final_seconds(trial.parameters)
    return float(Context(prec=2, rounding=ROUND_UP).create_decimal_from_float(seconds))


def _sample_points(spec: StudySpec, limits: Limits, cost_model: CostModel) -> list[Parameters]:
    rng = random.Random(0)
    points = [_draw_point(spec.search_space, rng) for _ in range(SAMPLED_POINT_COUNT)]
    if not (halving := spec.halving):
        return points
    # Successive halving trains most points at a reduced resource, so assume the middle rung.
    cpu_seconds = limits.cpu_seconds
    if cpu_seconds == math.inf:
        cpu_seconds = get_default_cpu_seconds(halving, cost_model)
    rungs = Rungs.from_budget(cpu_seconds, math.inf, spec.search_space, halving, cost_model)
    return [
        point.with_values({halving.resource_name: rungs.get_fidelities(point)[1].resource})
        for point in points
    ]


def _draw_point(space: SearchSpace, rng: random.Random) -> Parameters:
    values: dict[str, Value] = {}
    for name, axis in space.axes.items():
        if isinstance(axis, ChoiceAxis):
            values[name] = rng.choice(axis.values)
        elif axis.is_log:
            values[name] = axis.find_nearest(axis.low * (axis.high / axis.low) ** rng.random())
        else:
            values[name] = axis.find_nearest(rng.uniform(axis.low, axis.high))
    return space.create_point(values)
