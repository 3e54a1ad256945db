"""The sampler of each search method."""

from collections.abc import Mapping, Sequence

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.samplers.auto import AutoSampler
from itemtune_service.search.samplers.base import Sampler
from itemtune_service.search.samplers.full_training import FullTrainingSampler
from itemtune_service.search.samplers.grid import GridSampler
from itemtune_trainer.models.parameters import Parameters


def create_sampler(
    spec: StudySpec,
    cost_model: CostModel,
    warm_start_points: Sequence[Parameters],
    baseline_scores: Mapping[str, float],
    asked_count: int,
) -> Sampler:
    """Return a sampler for `spec`, whose history is yet to be restored.

    Args:
        spec: The study's spec.
        cost_model: The cost model of the study's training data.
        warm_start_points: The best points of the study that this one starts from.
        baseline_scores: The objective of each baseline on validation.
        asked_count: The number of stored trials that earlier samplers of this study chose.
    """
    space, method = spec.search_space, spec.search.method
    if method == "grid":
        return GridSampler(space, spec.seed, asked_count)
    initial_points = []
    if method == "auto":
        initial_points = spec.model_family.get_initial_points(
            cost_model.summary, space, spec.protocol, baseline_scores
        )
    if halving := spec.halving:
        return AutoSampler(
            space, halving, cost_model, warm_start_points, initial_points, spec.seed, asked_count
        )
    is_adaptive = method != "random"
    first_points = [*warm_start_points, *initial_points]
    return FullTrainingSampler(space, first_points, spec.seed, asked_count, is_adaptive)
