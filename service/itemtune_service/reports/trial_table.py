"""Trials, as the API returns them, flattened into one table."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

_LEADING_COLUMNS = ("number", "state")
_TRAILING_COLUMNS = ("seed", "sample", "trunk_from", "cpu_seconds", "error")


def build_trial_table(trials: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Return a table with a column for each metric and each parameter."""
    rows = [{**trial, **trial["params"], **(trial["metrics"] or {})} for trial in trials]
    metric_names: Iterable[str] = next((row["metrics"] for row in rows if row["metrics"]), {})
    parameter_names = dict.fromkeys(name for row in rows for name in row["params"])
    names = (*_LEADING_COLUMNS, *metric_names, *parameter_names, *_TRAILING_COLUMNS)
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name in parameter_names:
        # A column has one type, and a parameter may take both numbers and choices.
        if any(isinstance(value, str) for value in columns[name]):
            columns[name] = [None if value is None else str(value) for value in columns[name]]
    return pa.table(columns)
