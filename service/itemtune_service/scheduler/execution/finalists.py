"""Loads the budget policy's inputs for planning the final trials."""

import math

from itemtune_service.budget.final_trials import (
    MAX_FINALIST_COUNT,
    Finalists,
    FinalTrialPlan,
    MeasuredTrial,
    plan_additional_seeds,
)
from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.database.transaction import Transaction
from itemtune_service.reports.candidates import rank_finalists
from itemtune_service.reports.rows import get_reranked_row_titles
from itemtune_service.scheduler.execution.active_study import ActiveStudy
from itemtune_workers.messages import TrialSpec


def load_finalists(db: Transaction, study: ActiveStudy) -> Finalists:
    """Return the points that would be retrained if the search ended now."""
    parameters_type = study.spec.model_family.parameters_type
    # Rows get further seeds in this order: the defaults, other fixed points, searched points.
    row_specs = sorted(
        study.row_specs.items(), key=lambda row: (row[0] != "defaults", not row[1].parameters)
    )
    by_row = {}
    for name, row_spec in row_specs:
        if row_spec.unavailable_reason:
            continue
        if row_spec.parameters:
            points = [row_spec.parameters]
        else:
            count = MAX_FINALIST_COUNT if name == "best" else 1
            constraints = row_spec.constraints
            points = db.trials.list_best_points(study.id, parameters_type, count, constraints)
        by_row[name] = [TrialSpec.from_parameters(point, seed=0) for point in points]

    started = [
        build_trial_spec(trial, parameters_type)
        for trial in db.trials.list_trials(study.id, is_final=True)
        if trial.family is None and trial.state in ("running", "completed")
    ]
    previous_winner = None
    if started and (report := db.studies.find_report(study.id)):
        training = parameters_type.from_dict(report.rows["best"].params).without_scoring()
        matches = (trial for trial in started if trial.parameters.without_scoring() == training)
        previous_winner = next(matches, None)
    digests = frozenset(trial.digest for trial in started)
    return Finalists(study.spec, by_row, digests, previous_winner)


def plan_early_trials(db: Transaction, study: ActiveStudy) -> list[TrialSpec]:
    """Return the final trials of the fixed rows, if they should run before the search."""
    total_seconds = study.get_usage().unreported_cpu_seconds
    if total_seconds == math.inf:
        return []
    return load_finalists(db, study).list_early_trials(total_seconds, study.cost_model)


def plan_remaining_seeds(db: Transaction, study: ActiveStudy) -> FinalTrialPlan:
    """Return the study's final trials, with as many further seeds as its budget allows."""
    parameters_type, usage = study.spec.model_family.parameters_type, study.get_usage()
    trials = {trial.id: trial for trial in db.trials.list_trials(study.id, is_final=True)}
    final_trial_ids = db.studies.get_study(study.id).final_trial_ids or {}
    first_ids = [ids[0] for finalists in final_trial_ids.values() for ids in finalists]
    first_trials = {
        trial_id: MeasuredTrial(
            build_trial_spec(trials[trial_id], parameters_type), trials[trial_id].cpu_seconds
        )
        for trial_id in first_ids
    }
    stored_digests = {trial.digest for trial in trials.values()}
    best_points = [first_trials[ids[0]].trial.parameters for ids in final_trial_ids["best"]]
    reserved_seconds = study.get_reranking_reserve().estimate_seconds(best_points)
    seeds = plan_additional_seeds(
        study.spec,
        first_trials,
        stored_digests,
        usage.remaining_cpu_seconds - reserved_seconds,
        usage.remaining_wall_seconds,
    )
    return {row: [seeds[ids[0]] for ids in finalists] for row, finalists in final_trial_ids.items()}


def plan_reranked_rows(db: Transaction, study: ActiveStudy) -> FinalTrialPlan:
    """Return a final trial for each reranked row that the budget allows, built on the winner."""
    if not study.spec.reranking_family:
        return {}
    final_trial_ids = db.studies.get_study(study.id).final_trial_ids or {}
    ranking = rank_finalists(db, study.spec, final_trial_ids["best"])
    if not ranking or not ranking[0].parameters:
        return {}
    completed = db.trials.list_trials(study.id, is_final=True, state="completed")
    trials = study.get_reranking_reserve().select_trials(
        ranking[0].parameters,
        ranking[0].seeds[0],
        study.get_usage().remaining_cpu_seconds,
        {trial.digest for trial in completed},
    )
    plan = {row: [[trial]] for row, trial in trials.items()}
    # A reopened study keeps its reranked rows as finalists, in case no new ones fit its budget.
    if report := db.studies.find_report(study.id):
        for stored_trial in completed:
            trial = build_trial_spec(stored_trial, study.spec.model_family.parameters_type)
            for name in report.rows.keys() & get_reranked_row_titles(study.spec):
                is_reported = report.rows[name].params == trial.parameters.to_dict()
                if is_reported and trial != trials.get(name):
                    plan.setdefault(name, []).append([trial])
    return plan
