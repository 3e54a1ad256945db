"""A study's trials in the formats that other programs read."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, override

import optuna
import pyarrow.csv
import pyarrow.parquet as pq
from optuna.storages.journal import BaseJournalBackend, JournalStorage
from optuna.trial import TrialState

from itemtune_service.reports.trial_table import build_trial_table
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.space.axes import Axis, ChoiceAxis, IntervalAxis
from itemtune_service.search.space.optuna_space import build_distribution, create_optuna_study
from itemtune_trainer.models.parameters import Value

MIN_LOG_SCALE_RATIO = 30


def write_parquet(trials: Sequence[dict[str, Any]], manifest: dict[str, Any], path: Path) -> None:
    table = build_trial_table(trials)
    pq.write_table(table.replace_schema_metadata({"itemtune": json.dumps(manifest)}), path)


def write_csv(trials: Sequence[dict[str, Any]], path: Path) -> None:
    """Errors, the only free text, get a prefix so that no spreadsheet runs one as a formula."""
    rows = [trial | {"error": trial["error"] and f"Failed: {trial['error']}"} for trial in trials]
    pyarrow.csv.write_csv(build_trial_table(rows), path)


def write_optuna_journal(
    trials: Sequence[dict[str, Any]],
    periods: Mapping[int, tuple[float, float | None]],
    spec: StudySpec,
    manifest: dict[str, Any],
    path: Path,
) -> None:
    """Write a file that `optuna-dashboard` and Optuna's `JournalStorage` open.

    `periods` has the start and the end of each trial's run, by its number.
    """
    journal = _InMemoryJournal()
    study = create_optuna_study(storage=JournalStorage(journal), study_name=manifest["name"])
    study.set_user_attr("itemtune", manifest)
    finished = [trial for trial in trials if trial["state"] in ("completed", "failed")]
    distributions = {}
    for name, axis in spec.search_space.axes.items():
        if values := [trial["params"][name] for trial in finished]:
            distributions[name] = build_distribution(_fit_axis(axis, values), by_index=False)
    for trial in finished:
        metrics = trial["metrics"] or {}
        frozen_trial = optuna.trial.create_trial(
            state=TrialState.COMPLETE if metrics else TrialState.FAIL,
            value=metrics.get(spec.protocol.objective),
            params={name: trial["params"][name] for name in distributions},
            distributions=distributions,
            user_attrs=metrics | {name: trial[name] for name in ("number", "cpu_seconds")},
        )
        started_at, finished_at = periods[trial["number"]]
        frozen_trial.datetime_start = datetime.fromtimestamp(started_at)  # Optuna's are local times
        frozen_trial.datetime_complete = datetime.fromtimestamp(finished_at or started_at)
        study.add_trial(frozen_trial)
    path.write_text("".join(journal.lines))


def _fit_axis(axis: Axis, values: Sequence[Value]) -> Axis:
    """Return an axis that spans `values`, since an enqueued trial may lie outside the space."""
    choices = ChoiceAxis.from_values(values)
    low, high = choices.values[0], choices.values[-1]
    if isinstance(low, str) or isinstance(high, str):
        return choices
    is_log = axis.is_log if isinstance(axis, IntervalAxis) else high > MIN_LOG_SCALE_RATIO * low
    is_integer = isinstance(low, int) and isinstance(high, int)
    return IntervalAxis(low, high, is_log and low > 0, is_integer)


class _InMemoryJournal(BaseJournalBackend):
    """Optuna's file journal would lock and sync the file for each trial."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    @override
    def read_logs(self, log_number_from: int) -> Iterable[dict[str, Any]]:
        return map(json.loads, self.lines[log_number_from:])

    @override
    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.lines += (json.dumps(log) + "\n" for log in logs)
