"""Progress bars on standard error, for the client's methods that wait.

Each `show_*` context manager yields a callback that updates the bar from a polled resource.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from itemtune.client.responses import DatasetDict, ModelDict, ModelEvaluationDict, StudyDict
from itemtune.formatting import STAGE_LABELS, format_duration


class _BarState(NamedTuple):
    label: str
    completed_fraction: float | None = None
    """None makes the bar indeterminate."""
    details: str = ""


def show_import_progress() -> AbstractContextManager[Callable[[DatasetDict], None]]:
    return _show_progress_bar(lambda dataset: _BarState("Importing", dataset["progress"]))


def show_training_progress() -> AbstractContextManager[Callable[[ModelDict], None]]:
    return _show_progress_bar(lambda _: _BarState("Training on all of the data"))


def show_evaluation_progress() -> AbstractContextManager[Callable[[ModelEvaluationDict], None]]:
    return _show_progress_bar(lambda _: _BarState("Evaluating"))


def show_study_progress() -> AbstractContextManager[Callable[[StudyDict], None]]:
    return _show_progress_bar(_get_study_bar_state)


def _get_study_bar_state(study: StudyDict) -> _BarState:
    progress = study["progress"]
    details = [f"{progress['completed']:,} trials"]
    if progress["best_score"] is not None:
        details.append(f"best {progress['best_score']:.1%}")
    if study["state"] == "paused":
        details.append("paused")
    elif study["waiting_for"]:
        details.append(f"waiting for {study['waiting_for']}")
    elif progress["seconds_left"]:
        details.append(f"{format_duration(progress['seconds_left'])} left")
    return _BarState(STAGE_LABELS[progress["stage"]], progress["share"], ", ".join(details))


@contextmanager
def _show_progress_bar[Resource](
    get_bar_state: Callable[[Resource], _BarState],
) -> Iterator[Callable[[Resource], None]]:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[details]}", markup=False),
    )
    console = Console(stderr=True)
    is_interactive = console.is_terminal or console.is_jupyter
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not is_interactive
    ) as progress_bar:
        task_id = progress_bar.add_task("Starting", total=None, details="")

        def update_progress(resource: Resource) -> None:
            state = get_bar_state(resource)
            progress_bar.update(
                task_id,
                description=state.label,
                completed=state.completed_fraction,
                total=None if state.completed_fraction is None else 1,
                details=state.details,
            )

        yield update_progress
