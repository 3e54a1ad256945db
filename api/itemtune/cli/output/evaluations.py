"""Formatting of evaluations and of comparisons of studies."""

from collections.abc import Iterator

from itemtune.cli.output.console import OutputBlock, TextTable
from itemtune.client.responses import ComparedStudyDict, EvaluationSummaryDict, MeasureDict
from itemtune.formatting import describe_protocol, format_duration


def format_evaluation(result: EvaluationSummaryDict) -> Iterator[OutputBlock]:
    objective, metrics = result["protocol"]["objective"], result["metrics"]
    header = ["", "Model", "95% interval"]
    rows = {name: [name.upper(), *_format_score(measure)] for name, measure in metrics.items()}
    if (differences := result["difference"]) and (other_metrics := result["against_metrics"]):
        header += ["Other model", "Difference", "95% interval"]
        for name, row in rows.items():
            row += [f"{other_metrics[name]['mean']:.1%}", *_format_difference(differences[name])]
        verdict = "is worse than" if result["is_worse"] else "shows no clear difference from"
        if differences[objective]["interval"][0] > 0:
            verdict = "beats"
        yield f"In {objective.upper()}, the model {verdict} the other."
    yield TextTable(header, list(rows.values()))
    yield (
        f"Scores are on {result['cases']:,} cases of {result['sessions']:,} sessions. "
        f"{result['excluded_share']:.1%} of the steps were left out, as their target is excluded; "
        f"{result['unknown_share']:.1%} of the targets are unknown to the model."
    )
    yield f"Protocol: {describe_protocol(result['protocol'], ('query', 'exclude', 'ties'))}"
    for warning in result["warnings"]:
        yield f"Note: {warning}"


def format_comparison(studies: list[ComparedStudyDict]) -> Iterator[OutputBlock]:
    objective = studies[0]["protocol"]["objective"]
    if not all(objective in study["test"] for study in studies):
        objective = "hr@10"  # every study reports it
    rows = []
    for study in studies:
        difference = (
            _format_difference(study["difference"][objective]) if study["difference"] else ("", "")
        )
        score = _format_score(study["test"][objective])
        duration = format_duration(study["cpu_seconds"])
        rows.append((study["id"], study["name"], study["row"], *score, *difference, duration))
    score_header = objective.upper(), "95% interval", "Against the first", "95% interval"
    yield TextTable(("Id", "Name", "Row", *score_header, "CPU"), rows)

    settings = [
        {"dataset": study["dataset"], "seed": study["seed"], "method": study["search"]["method"]}
        | dict(study["protocol"])
        | dict(study["params"])
        for study in studies
    ]
    names = dict.fromkeys(name for values in settings for name in values)
    setting_rows = [(name, *(values.get(name, "") for values in settings)) for name in names]
    differing_rows = [row for row in setting_rows if len(set(map(str, row[1:]))) > 1]
    if differing_rows:
        yield TextTable(
            ("Settings that differ", *(study["id"] for study in studies)), differing_rows
        )
    for study in studies:
        if study["unpaired_reason"]:
            yield f"{study['id']}: {study['unpaired_reason']}"


def _format_score(measure: MeasureDict) -> tuple[str, str]:
    low, high = measure["interval"]
    return f"{measure['mean']:.1%}", f"{low:.1%} to {high:.1%}"


def _format_difference(measure: MeasureDict) -> tuple[str, str]:
    low, high = measure["interval"]
    return f"{100 * measure['mean']:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}"
