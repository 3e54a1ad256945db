"""Formatting of studies, trials, reports and parameter effects."""

from collections.abc import Iterator

from itemtune.cli.model_parameters import format_parameters
from itemtune.cli.output.console import CodeLine, OutputBlock, TextTable, print_status
from itemtune.cli.output.flags import render_with_flags
from itemtune.client.responses import (
    EffectsDict,
    ReportDict,
    StudyDict,
    TrialDict,
    get_error_template,
)
from itemtune.formatting import describe_budget, describe_protocol, describe_space, format_duration


def print_study_estimate(study: StudyDict) -> None:
    """Print the predicted size and cost of `study` to standard error, if it has an estimate."""
    estimate = study["estimate"]
    if estimate is None:
        return
    details = []
    if estimate["points"]:
        details.append(_format_count(estimate["points"], "point"))
    if estimate["trials"]:
        details.append(f"up to {_format_count(estimate['trials'], 'trial')}")
    details.append(f"about {format_duration(estimate['cpu_seconds'])} of CPU")
    wall_time = format_duration(estimate["wall_seconds"])
    cores = _format_count(estimate["cores"], "core")
    print_status(f"Study {study['id']}: {', '.join(details)}; {wall_time} on {cores}.")


def format_studies(studies: list[StudyDict]) -> Iterator[OutputBlock]:
    rows = [
        (
            study["id"],
            study["name"],
            study["owner"],
            study["state"],
            f"{study['progress']['completed']:,}",
            _format_best_score(study),
            format_duration(study["cpu_seconds"]),
        )
        for study in studies
    ]
    yield TextTable(("Id", "Name", "Owner", "State", "Trials", "Best", "CPU"), rows)


def format_study(study: StudyDict) -> Iterator[OutputBlock]:
    yield from format_studies([study])
    if study["waiting_for"]:
        yield f"Waiting for {study['waiting_for']}."
    if error_template := get_error_template(study):
        yield render_with_flags(error_template)


def format_study_id(study: StudyDict) -> Iterator[OutputBlock]:
    yield study["id"]


def format_trials(trials: list[TrialDict]) -> Iterator[OutputBlock]:
    rows = [
        (
            trial["number"],
            trial["state"],
            _format_percentage((trial["metrics"] or {}).get("hr@10")),
            format_duration(trial["cpu_seconds"]),
            format_parameters(trial["params"]),
        )
        for trial in trials
    ]
    yield TextTable(("Trial", "State", "HR@10", "CPU", "Settings"), rows)


def format_trial(trial: TrialDict) -> Iterator[OutputBlock]:
    return format_trials([trial])


def format_report(report: ReportDict) -> Iterator[OutputBlock]:
    yield from report["verdict"]
    yield _build_metrics_table(report)
    yield f"Tuned settings: {format_parameters(report['rows']['best']['params'])}"
    if report["gensim"]["call"]:
        yield CodeLine(report["gensim"]["call"])
        yield from report["gensim"]["differences"]
    yield (
        f"{_format_count(report['search']['completed'], 'trial')} and the retrainings took "
        f"{format_duration(report['cpu_seconds'])} of CPU. "
        f"Scores are on {report['pairs']['test']:,} test pairs."
    )
    if protocol := report.get("protocol"):
        yield f"Protocol: {describe_protocol(protocol)}"
    if budget := report["search"].get("budget"):
        yield f"Method: {report['search']['method']}. Budget: {describe_budget(budget)}."
        yield f"Space: {describe_space(report['search'].get('space') or {})}"
    if excluded_share := report["pairs"].get("excluded_share"):
        yield f"{excluded_share:.1%} of the pairs were left out, as their target is excluded."
    for name, reason in report["unavailable"].items():
        yield f"No row {name}: {reason}"
    for warning in report["warnings"]:
        yield f"Note: {warning}"


def format_effects(effects: EffectsDict) -> Iterator[OutputBlock]:
    rows = []
    for name, effect in effects["parameters"].items():
        if not effect["levels"]:
            continue
        best_level = max(effect["levels"], key=lambda level: level["best"] or 0)
        importance = _format_percentage(effect["importance"])
        loss_at_default = _format_percentage(effect["loss_at_default"])
        rows.append((name, importance, best_level["value"], effect["default"], loss_at_default))
    header = ("Parameter", "Importance", "Best value", "Default", "Loss at the default")
    yield TextTable(header, rows)


def _build_metrics_table(report: ReportDict) -> TextTable:
    objective = report["objective"]
    other_metric = "ndcg@10" if objective == "hr@10" else "hr@10"
    table_rows = []
    for row in report["rows"].values():
        low, high = row["test"][objective]["interval"]
        table_rows.append(
            (
                row["title"],
                _format_percentage(row["test"][objective]["mean"]),
                f"{low:.1%} to {high:.1%}",
                _format_percentage(row["test"][other_metric]["mean"]),
                f"{row['coverage']:.0%}",
                f"{row['popular_share']:.0%}",
            )
        )
    coverage_title = "Coverage"
    if (max_coverage := report.get("max_coverage") or 1) < 1:
        coverage_title += f" (max {max_coverage:.0%})"
    header = (
        "",
        objective.upper(),
        "95% interval",
        other_metric.upper(),
        coverage_title,
        "Popular",
    )
    return TextTable(header, table_rows)


def _format_best_score(study: StudyDict) -> str:
    score = _format_percentage(study["progress"]["best_score"])
    return score and f"{score} {study.get('objective', '').upper()}"


def _format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _format_percentage(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.1%}"
