"""Studies side by side, with paired differences where they share their test pairs."""

from collections.abc import Sequence

from itemtune_service.database.tables import Study
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import ConflictError
from itemtune_service.reports.candidates import RowCandidate, get_test_sessions, rank_finalists
from itemtune_service.schemas.report import ComparedStudy, Report
from itemtune_trainer.errors import FieldError
from itemtune_trainer.evaluation.intervals import estimate_difference

_FIELDS_WITHOUT_EFFECT_ON_TARGETS = {"query", "objective", "cutoffs", "retrainings"}


def compare_studies(
    db: Transaction, studies: Sequence[Study], row_name: str | None
) -> list[ComparedStudy]:
    """Return the row `row_name` of each study, or else its winner, compared with the first's."""
    results: list[ComparedStudy] = []
    first, (_, first_row) = studies[0], _load_row(db, studies[0], row_name)
    assert first.split_summary, "A completed study has a split."
    sessions = get_test_sessions(first.split_summary)
    for study in studies:
        (name, candidate), report = _load_row(db, study, row_name), _get_report(study)
        unpaired_reason, difference = _find_unpaired_reason(first, study), None
        if results and not unpaired_reason:
            difference = {
                metric: estimate_difference(
                    candidate.compute_test_scores(metric),
                    first_row.compute_test_scores(metric),
                    sessions,
                )
                for metric in candidate.metrics
                if metric in first_row.metrics
            }
        results.append(
            ComparedStudy(
                id=study.id,
                name=study.name,
                dataset=study.dataset,
                seed=study.spec.seed,
                protocol=report.protocol or study.spec.protocol.to_settings(),
                search=report.search,
                cpu_seconds=report.cpu_seconds,
                row=name,
                params=report.rows[name].params,
                test=report.rows[name].test,
                difference=difference,
                unpaired_reason=unpaired_reason,
            )
        )
    return results


def _get_report(study: Study) -> Report:
    if study.state != "completed" or not study.report:
        raise ConflictError(
            f"Study {study.id} is {study.state}. Only completed studies can be compared."
        )
    return study.report


def _load_row(db: Transaction, study: Study, name: str | None) -> tuple[str, RowCandidate]:
    report = _get_report(study)
    name = name or report.winner
    if name not in report.rows:
        raise FieldError("row", f"the rows of study {study.id} are {', '.join(report.rows)}")
    assert study.split_summary and study.final_trial_ids, "A completed study has both."
    if name in study.split_summary.baselines:
        return name, RowCandidate(None, [], [study.split_summary.baselines[name]])
    is_same_as_best = report.rows[name].params == report.rows["best"].params
    finalists = study.final_trial_ids["best" if is_same_as_best else name]
    return name, rank_finalists(db, study.spec, finalists)[0]


def _find_unpaired_reason(first: Study, study: Study) -> str | None:
    first_values, values = (
        {"dataset": each.dataset, "seed": each.spec.seed}
        | each.spec.protocol.model_dump(exclude=_FIELDS_WITHOUT_EFFECT_ON_TARGETS)
        for each in (first, study)
    )
    names = [name for name, value in values.items() if value != first_values[name]]
    return f"Its test pairs differ from the first study's by {', '.join(names)}." if names else None
