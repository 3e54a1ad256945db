"""A study's report, from its final trials and its baselines."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from itemtune_service.database.tables import Study
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import StudyError
from itemtune_service.reports.candidates import RowCandidate, get_test_sessions, rank_finalists
from itemtune_service.reports.rows import get_reranked_row_titles
from itemtune_service.reports.verdict import Comparison, build_verdict
from itemtune_service.reports.warnings import list_warnings
from itemtune_service.schemas.report import Report, Row, SearchSummary, Slice
from itemtune_service.schemas.study_spec import Budgets, StudySpec
from itemtune_trainer.evaluation.intervals import estimate_difference, estimate_mean
from itemtune_trainer.evaluation.results import COVERAGE_LIST_LENGTH, Measure, select_best
from itemtune_trainer.models.family import RowSpec
from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.registry import get_baseline_title
from itemtune_workers.messages import SplitSummary

_UNORDERED_GENSIM_DIFFERENCE = "Shuffle the events of each session that share a time first."


def build_report(
    db: Transaction, study: Study, spec: StudySpec, row_specs: Mapping[str, RowSpec]
) -> Report:
    """Return the report of a study whose final trials have all ended.

    Raises:
        StudyError: No finalist of the row `best` could be retrained.
    """
    summary, objective = study.split_summary, spec.protocol.objective
    assert summary, "The split precedes the final trials."
    reranked_titles = get_reranked_row_titles(spec)
    row_specs = {**row_specs, **{name: RowSpec(title) for name, title in reranked_titles.items()}}
    rankings, unavailable = _rank_rows(db, study, spec, row_specs)
    if "best" in unavailable:
        raise StudyError(f"No finalist could be retrained. {unavailable['best']}")

    search = _summarize_search(study, spec)
    is_exhaustive = (
        search.method == "grid" and search.completed + search.failed >= spec.search_space.size
    )
    titles = {
        name: row_spec.title if is_exhaustive else row_spec.partial_title or row_spec.title
        for name, row_spec in row_specs.items()
    }
    reranked_names = [name for name in reranked_titles if name in rankings]
    candidates = {name: rankings[name][0] for name in (*reranked_names, *rankings)}
    for name, result in summary.baselines.items():
        candidates[name], titles[name] = RowCandidate(None, [], [result]), get_baseline_title(name)

    def select_row(*names: str) -> str:
        rows = {name: candidates[name] for name in names if name in candidates}
        return select_best(rows, objective)

    best_baseline = select_row(*summary.baselines)
    winner = select_row("best", *reranked_names, best_baseline)
    comparison = Comparison(candidates, titles, objective, get_test_sessions(summary))
    warnings = list_warnings(spec, rankings["best"], summary, search)
    points = filter(None, (candidate.parameters for candidate in candidates.values()))
    uses_side = reranked_names or any(point.needs_side_information() for point in points)
    if summary.counts.side_counts.sizes and not uses_side:
        warnings.append("No row uses the dataset's side information, as the report has no hybrid.")
    list_entry_count = COVERAGE_LIST_LENGTH * min(summary.coverage_query_count, summary.pairs.test)
    return Report(
        verdict=build_verdict(comparison, best_baseline, winner, spec),
        warnings=warnings,
        winner=winner,
        default_export=select_row("best", *islice(reranked_titles, 1)),
        protocol=spec.protocol.model_copy(update=summary.dates).to_settings(),
        objective=objective,
        cpu_seconds=study.cpu_seconds,
        wall_seconds=study.wall_seconds,
        search=search,
        pairs=summary.pairs,
        max_coverage=min(list_entry_count / summary.counts.item_count, 1),
        gensim=_build_gensim_call(spec, candidates["best"]),
        rows={name: _build_row(name, comparison, winner, summary) for name in candidates},
        unavailable=unavailable,
    )


def _summarize_search(study: Study, spec: StudySpec) -> SearchSummary:
    return SearchSummary(
        method=spec.search.method,
        completed=study.progress.completed,
        failed=study.progress.failed,
        points=spec.search_space.finite_size,
        budget=Budgets(**spec.search.model_dump(include=set(Budgets.model_fields))),
        space=spec.resolved_space,
    )


def _build_gensim_call(spec: StudySpec, best: RowCandidate) -> GensimCall:
    gensim = spec.model_family.get_gensim_call(best.parameters, best.seeds[0])
    if gensim.call and spec.protocol.ties == "unordered":
        gensim.differences.append(_UNORDERED_GENSIM_DIFFERENCE)
    return gensim


def _rank_rows(
    db: Transaction, study: Study, spec: StudySpec, row_specs: Mapping[str, RowSpec]
) -> tuple[dict[str, list[RowCandidate]], dict[str, str]]:
    """Return the ranked finalists of each row that has any, and the reason for each other row."""
    final_trial_ids = study.final_trial_ids or {}
    rankings, unavailable = {}, {}
    for name, row_spec in row_specs.items():
        finalists = final_trial_ids.get("best" if row_spec.is_same_as_best else name, [])
        if row_spec.unavailable_reason:
            unavailable[name] = row_spec.unavailable_reason
        elif not finalists and name in get_reranked_row_titles(spec):
            unavailable[name] = "The budget is too small for the reranker. Raise it."
        elif not finalists:
            unavailable[name] = "No completed trial has such settings."
        elif ranking := rank_finalists(db, spec, finalists):
            rankings[name] = ranking
        else:
            unavailable[name] = f"Its training failed: {db.trials.get_trial(finalists[0][0]).error}"
    return rankings, unavailable


def _build_row(name: str, comparison: Comparison, winner: str, summary: SplitSummary) -> Row:
    candidates, sessions = comparison.candidates, comparison.sessions
    candidate = candidates[name]
    scores = {metric: candidate.compute_test_scores(metric) for metric in candidate.metrics}

    def estimate_gaps(leader: str) -> dict[str, Measure]:
        return {
            metric: estimate_difference(
                candidates[leader].compute_test_scores(metric), values, sessions
            )
            for metric, values in scores.items()
            if leader != name
        }

    cold_start = {}
    for slice_name, mask_bytes in summary.cold_start.items():
        mask = np.frombuffer(mask_bytes, bool)
        slice_sessions = None if sessions is None else sessions[mask]
        test = {
            metric: estimate_mean(scores[metric][:, mask], slice_sessions)
            for metric in scores
            if mask.any()
        }
        cold_start[slice_name] = Slice(pairs=int(mask.sum()), test=test)
    parameters = candidate.parameters
    return Row(
        title=comparison.titles[name],
        params=parameters.to_dict() if parameters else summary.baseline_params.get(name, {}),
        has_vectors=candidate.has_vectors,
        seeds=candidate.seeds,
        validation=candidate.metrics,
        test={metric: estimate_mean(scores[metric], sessions) for metric in scores},
        behind_best=estimate_gaps("best"),
        behind_winner=estimate_gaps(winner),
        cold_start=cold_start,
        coverage=candidate.get_coverage_metric("coverage"),
        popular_share=candidate.get_coverage_metric("popular_share"),
    )
