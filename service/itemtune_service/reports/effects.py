"""The effect of each parameter on the score, and the score against CPU time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemtune_service.reports.levels import Levels, group_into_levels
from itemtune_service.schemas.analyses import Curve, Effect, Effects, HeatMap, Level
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.space.axes import ChoiceAxis
from itemtune_trainer.models.parameters import Value

MAX_IMPORTANCE_TRIALS = 3000


@dataclass(frozen=True)
class TrialScores:
    """The scores of a study's completed trials, and their values of some varied parameters."""

    spec: StudySpec
    scores: NDArray[np.float64]
    values_by_name: Mapping[str, Sequence[Value]]

    def group_by(self, name: str) -> Levels:
        axis, default = self.spec.search_space.axes[name], self.spec.defaults[name]
        return group_into_levels(self.values_by_name[name], axis, default)

    def find_best_scores(self, groups: NDArray[np.intp], group_count: int) -> list[float | None]:
        """Return the best score of each group, or None for an empty one."""
        best_scores = np.full(group_count, -1.0)
        np.maximum.at(best_scores, groups, self.scores)
        return [score if score >= 0 else None for score in best_scores.tolist()]


def list_compared_names(spec: StudySpec) -> list[str]:
    """Return the varied parameters, without the scoring where each trial selects its own."""
    selected_names = spec.defaults.get_scoring_defaults() if spec.halving else ()
    return [name for name in spec.search_space.axes if name not in selected_names]


def compute_effects(trials: TrialScores) -> Effects:
    levels_by_name = {name: trials.group_by(name) for name in trials.values_by_name}
    importances = _compute_importances(trials.scores, levels_by_name)
    return Effects(
        objective=trials.spec.protocol.objective,
        parameters={
            name: _build_effect(trials, name, levels, importances.get(name))
            for name, levels in levels_by_name.items()
        },
    )


def compute_heat_map(trials: TrialScores, x_name: str, y_name: str) -> HeatMap:
    x, y = trials.group_by(x_name), trials.group_by(y_name)
    width, height = len(x.values), len(y.values)
    best_scores = trials.find_best_scores(y.indices * width + x.indices, width * height)
    rows = [best_scores[row * width : (row + 1) * width] for row in range(height)]
    return HeatMap(objective=trials.spec.protocol.objective, x=x.values, y=y.values, best=rows)


def compute_curve(trials: Iterable[tuple[float, float | None]], objective: str) -> Curve:
    """Return the best score so far, from each trial's CPU seconds and score."""
    steps, total_seconds, best_score = [], 0.0, -1.0
    for seconds, score in trials:
        total_seconds += seconds
        if score is not None and score > best_score:
            best_score = score
            steps.append((total_seconds, best_score))
    if steps:
        steps.append((total_seconds, best_score))
    return Curve(objective=objective, steps=steps)


def _build_effect(
    trials: TrialScores, name: str, levels: Levels, importance: float | None
) -> Effect:
    best_scores = trials.find_best_scores(levels.indices, len(levels.values))
    trial_counts = np.bincount(levels.indices, minlength=len(levels.values)).tolist()
    default_score = None if levels.default_index is None else best_scores[levels.default_index]
    return Effect(
        levels=[
            Level(value=value, best=score, trials=count)
            for value, score, count in zip(levels.values, best_scores, trial_counts, strict=True)
        ],
        binned=levels.is_binned,
        default=trials.spec.defaults[name],
        loss_at_default=None if default_score is None else trials.scores.max() - default_score,
        importance=importance,
    )


def _compute_importances(
    scores: NDArray[np.float64], levels_by_name: Mapping[str, Levels]
) -> dict[str, float]:
    import optuna  # slow to import, and few requests need it

    from itemtune_service.search.space.optuna_space import build_distribution, create_optuna_study

    varied = {name: levels for name, levels in levels_by_name.items() if len(levels.values) > 1}
    if not varied or len(set(scores)) < 2:
        return {}
    distributions = {
        name: build_distribution(ChoiceAxis(tuple(levels.values)))
        for name, levels in varied.items()
    }
    study = create_optuna_study()
    for row in np.random.default_rng(0).permutation(len(scores))[:MAX_IMPORTANCE_TRIALS]:
        params = {name: int(levels.indices[row]) for name, levels in varied.items()}
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=distributions, value=scores[row])
        )
    return optuna.importance.get_param_importances(study)
