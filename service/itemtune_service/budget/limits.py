"""A study's limits, with the defaults for a spec that sets none."""

import math
from dataclasses import dataclass

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.reranking import RerankingReserve
from itemtune_service.budget.rungs import RUNG_COUNT, get_default_cpu_seconds
from itemtune_service.schemas.study_spec import MAX_SAMPLED_TRIALS, StudySpec

DEFAULT_TRIAL_COUNT = 50
DEFAULT_HALVING_TRIAL_COUNT = 300


@dataclass(frozen=True)
class Limits:
    """A limit that does not apply is infinite."""

    trial_count: int
    cpu_seconds: float
    wall_seconds: float


def resolve_limits(spec: StudySpec, cost_model: CostModel) -> Limits:
    search = spec.search
    cpu_seconds = search.cpu_seconds or math.inf
    max_trial_count = spec.search_space.size
    if spec.halving:
        max_trial_count *= RUNG_COUNT  # a point may be tried on samples first

    if search.trials or search.method == "grid":
        trial_count = search.trials or max_trial_count
    elif search.cpu_seconds or search.wall_seconds:
        trial_count = MAX_SAMPLED_TRIALS
    elif halving := spec.halving:
        trial_count = DEFAULT_HALVING_TRIAL_COUNT
        cpu_seconds = get_default_cpu_seconds(halving, cost_model)
        cpu_seconds += RerankingReserve.from_budget(spec, cost_model).own_seconds
    else:
        trial_count = DEFAULT_TRIAL_COUNT
    wall_seconds = search.wall_seconds or math.inf
    return Limits(int(min(trial_count, max_trial_count)), cpu_seconds, wall_seconds)


def count_usable_cores(spec: StudySpec, cluster_cores: int) -> int:
    return max(1, min(cluster_cores, spec.max_cores or cluster_cores))
