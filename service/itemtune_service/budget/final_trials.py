"""Selection of the points and seeds to retrain for the report, within the budget."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_workers.messages import TrialSpec

MAX_FINALIST_COUNT = 3
MAX_RESERVED_FRACTION = 0.25
"""The maximum fraction of a budget reserved for final trials, unless their minimum costs more."""
MIN_EARLY_FRACTION = 0.1
"""The fixed rows run before the search if they cost at least this fraction of a budget."""

type FinalTrialPlan = dict[str, list[list[TrialSpec]]]
"""For each row of the report, its finalists; for each finalist, a trial for each seed."""


def list_final_trials(trial: TrialSpec, spec: StudySpec) -> list[TrialSpec]:
    """Return `trial` under each retraining seed. Reusing `spec.seed` causes selection bias."""
    seeds = range(spec.seed + 1, spec.seed + 1 + spec.target_seed_count)
    return [replace(trial, seed=seed, is_final=True) for seed in seeds]


@dataclass(frozen=True)
class Finalists:
    """The points that would be retrained if the search ended now."""

    spec: StudySpec
    by_row: Mapping[str, list[TrialSpec]]
    """The finalists of each row of the report, in descending order of preference."""
    started_digests: frozenset[str]
    """The final trials that are running or completed, which cost nothing more."""
    previous_winner: TrialSpec | None
    """The last report's winner. It remains a finalist, so reopening cannot lower the score."""

    @property
    def fallback_trials(self) -> list[TrialSpec]:
        """The finalists of the row `best` that do not come from the search."""
        trials = [self.previous_winner] if self.previous_winner else []
        defaults = self.spec.defaults
        if self.spec.has_defaults_as_finalist and all(
            each.parameters != defaults for each in trials
        ):
            trials.append(TrialSpec.from_parameters(defaults, seed=0))
        return trials

    def with_best(self, trials: list[TrialSpec]) -> Finalists:
        return replace(self, by_row={**self.by_row, "best": trials})

    def plan_trials(self, cpu_seconds: float, cost_model: CostModel) -> FinalTrialPlan:
        """Return a plan with as many finalists as fit `cpu_seconds`, and at least one.

        If `cpu_seconds` is finite, optional seeds are deferred until the first is measured.
        """
        is_unlimited = cpu_seconds == math.inf
        seed_count = self.spec.target_seed_count if is_unlimited else self.spec.min_seed_count
        for finalist_count in range(MAX_FINALIST_COUNT, 0, -1):
            plan = self._build_plan(finalist_count, seed_count)
            if self._estimate_seconds(plan, cost_model) <= cpu_seconds:
                break
        return plan

    def list_early_trials(self, total_seconds: float, cost_model: CostModel) -> list[TrialSpec]:
        """Return the trials that need no search, if they cost `MIN_EARLY_FRACTION` or more.

        Running them first measures the worker's speed on all of the data, and their true cost.
        """
        plan = self.with_best([])._build_plan(1, self.spec.min_seed_count)
        if self._estimate_seconds(plan, cost_model) < MIN_EARLY_FRACTION * total_seconds:
            return []
        return [trial for finalists in plan.values() for trials in finalists for trial in trials]

    def estimate_min_seconds(self, cost_model: CostModel) -> float:
        return self._estimate_seconds(self._build_plan(1, self.spec.min_seed_count), cost_model)

    def compute_reserve(self, total_seconds: float, cost_model: CostModel) -> float:
        """Return the part of a budget of `total_seconds` to keep for the final trials."""
        max_seconds = self._estimate_seconds(self.plan_trials(math.inf, cost_model), cost_model)
        capped_seconds = min(max_seconds, MAX_RESERVED_FRACTION * total_seconds)
        return max(self.estimate_min_seconds(cost_model), capped_seconds)

    def _build_plan(self, finalist_count: int, seed_count: int) -> FinalTrialPlan:
        selected = {row: trials[:finalist_count] for row, trials in self.by_row.items()}
        points = {trial.parameters for trial in selected["best"]}
        selected["best"] += [each for each in self.fallback_trials if each.parameters not in points]
        return {
            row: [list_final_trials(trial, self.spec)[:seed_count] for trial in trials]
            for row, trials in selected.items()
        }

    def _estimate_seconds(self, plan: FinalTrialPlan, cost_model: CostModel) -> float:
        # Rows can share a finalist, and all seeds of a finalist cost the same.
        pending_counts = {
            trials[0]: self._count_pending(trials)
            for finalists in plan.values()
            for trials in finalists
        }
        return sum(
            count * cost_model.estimate_trial_seconds(trial)
            for trial, count in pending_counts.items()
        )

    def _count_pending(self, trials: Sequence[TrialSpec]) -> int:
        if not self.started_digests:  # avoids computing the digests
            return len(trials)
        return len([trial for trial in trials if trial.digest not in self.started_digests])


class MeasuredTrial(NamedTuple):
    trial: TrialSpec
    cpu_seconds: float


def plan_additional_seeds(
    spec: StudySpec,
    first_trials: Mapping[int, MeasuredTrial],
    stored_digests: Container[str],
    cpu_seconds: float,
    wall_seconds: float,
) -> dict[int, list[TrialSpec]]:
    """Return, for each finalist, its stored final trials and the additional ones that fit.

    The finalists get seeds round-robin, and a seed is expected to cost what the first one did.

    Args:
        spec: The study's spec.
        first_trials: The first final trial of each finalist, by its id.
        stored_digests: The final trials that the study already has.
        cpu_seconds: The remaining CPU time.
        wall_seconds: The remaining wall-clock time.
    """
    candidates = {
        trial_id: list_final_trials(first.trial, spec) for trial_id, first in first_trials.items()
    }
    selected: dict[int, list[TrialSpec]] = {trial_id: [] for trial_id in first_trials}
    for seed_index in range(spec.target_seed_count):
        for trial_id, first in first_trials.items():
            trial = candidates[trial_id][seed_index]
            if trial.digest not in stored_digests:
                if first.cpu_seconds > min(cpu_seconds, wall_seconds):
                    continue
                cpu_seconds -= first.cpu_seconds
            selected[trial_id].append(trial)
    return selected
