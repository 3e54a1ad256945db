"""The functions that Ray calls."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import process_time, sleep
from typing import Any

from itemtune_trainer.errors import ItemtuneError
from itemtune_trainer.models.registry import get_baselines, get_family
from itemtune_workers.messages import (
    AddTopKJob,
    EvaluateModelJob,
    Failure,
    ImportFailure,
    ImportJob,
    Job,
    PrepareStudyJob,
    RejectedUploadError,
    StorePairsJob,
    Success,
    TrainModelJob,
    TrialJob,
)
from itemtune_workers.storage.store import StoreError

STORE_BACKOFF_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60, 60)
"""Without retries, an outage of the store would fail every trial that starts during it."""


def execute_job[Result](job: Job[Result]) -> Success[Result] | Failure:
    """Run `job`. Its CPU time excludes importing and compiling, which later jobs share."""
    start_seconds = process_time()
    try:
        with _exit_on_cancellation():
            task = _load_task(job)
        start_seconds = process_time()
        result = _retry_store_errors(lambda: task(job))
        return Success(result, process_time() - start_seconds)
    except RejectedUploadError as error:
        return ImportFailure(error.template, process_time() - start_seconds, error.preview)
    except ItemtuneError as error:
        message = error.template
    except StoreError as error:
        message = str(error)
    except MemoryError:
        message = "The worker ran out of memory during this task."
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        message = "The worker's disk is full. Free some space, then try again."
    return Failure(message, process_time() - start_seconds)


def warm_up_worker() -> None:
    """Import and compile the default family's kernels, while the worker is idle."""
    import itemtune_workers.tasks.run_trial  # noqa: F401

    family = get_family()
    family.warm_up(family.parameters_type())


@contextmanager
def _exit_on_cancellation() -> Iterator[None]:
    """End the process if it is cancelled: partly imported libraries would break later tasks."""
    try:
        yield
    except KeyboardInterrupt:
        os._exit(1)


def _load_task(job: Job[Any]) -> Callable[[Any], Any]:
    """Import a job's task lazily, so that the scheduler never loads Numba or DuckDB."""
    match job:
        case ImportJob():
            from itemtune_workers.tasks.import_dataset import import_upload

            return import_upload
        case StorePairsJob():
            from itemtune_workers.tasks.provided_pairs import store_pairs

            return store_pairs
        case PrepareStudyJob():
            from itemtune_workers.tasks.prepare_study import prepare_study

            for family, baseline in get_baselines().values():
                family.warm_up(baseline.parameters)
            return prepare_study
        case TrialJob():
            from itemtune_workers.tasks.run_trial import run_trial

            get_family(job.trial.family or job.context.family).warm_up(job.trial.parameters)
            return run_trial
        case TrainModelJob():
            from itemtune_workers.tasks.train_model import train_model

            return train_model
        case AddTopKJob():
            from itemtune_workers.tasks.train_model import add_top_k

            return add_top_k
        case EvaluateModelJob():
            from itemtune_workers.tasks.evaluate_model import evaluate_model

            return evaluate_model
    raise TypeError(f"There is no task for a job of type {type(job).__name__}.")


def _retry_store_errors[Result](run_task: Callable[[], Result]) -> Result:
    for backoff_seconds in STORE_BACKOFF_SECONDS:
        with suppress(StoreError):
            return run_task()
        sleep(backoff_seconds)
    return run_task()
