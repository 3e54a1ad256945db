"""Text formatting that the progress bars, the command line and the web pages share."""

from collections.abc import Mapping, Sequence
from typing import Any

STAGE_LABELS = {
    "split": "Splitting",
    "search": "Searching",
    "retraining": "Retraining",
    "reranking": "Fitting the reranker",
    "done": "Done",
}
_SECONDS_PER_UNIT = {"days": 86_400, "h": 3600, "min": 60}


def format_duration(seconds: float) -> str:
    """Format `seconds` in the largest unit that gives a value of at least 2."""
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


_PROTOCOL_NAMES = ("split", "validation_start", "test_start", "query", "exclude", "ties")


def describe_protocol(
    protocol: Mapping[str, object], names: Sequence[str] = _PROTOCOL_NAMES
) -> str:
    return ", ".join(f"{name}={protocol[name]}" for name in names if protocol[name])


def describe_budget(budget: Mapping[str, Any]) -> str:
    limits = [f"{name}={value:g}" for name, value in budget.items() if value]
    return ", ".join(limits) or "the default"


def describe_axis(axis: Any) -> str:
    """Return a parameter's values in the notation of the form for a new study."""
    if not isinstance(axis, dict):
        return ", ".join(map(str, axis)) if isinstance(axis, list) else str(axis)
    step = f" by {axis['step']}" if axis.get("step") else ""
    return f"{axis['low']} to {axis['high']}{step}{' log' if axis.get('log') else ''}"


def describe_space(space: Mapping[str, Any]) -> str:
    axes = (f"{name}: {describe_axis(axis)}" for name, axis in space.items())
    return "; ".join(axes) or "one point"
