"""Checkpoints, which stay in the store between the rungs of successive halving."""

from contextlib import suppress
from typing import Any

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.models.family import ModelFamily, TrainingSettings
from itemtune_trainer.ranking.ranker import Ranker
from itemtune_workers.messages import TrialJob
from itemtune_workers.storage.keys import CHECKPOINTS_PREFIX, compute_digest, get_checkpoints_key

CHECKPOINT_FILE_NAME = "trunk"


def fit_with_checkpoints(
    job: TrialJob, family: ModelFamily[Any], corpus: Corpus, settings: TrainingSettings
) -> Ranker:
    """Resume a trial's checkpoint, and store the next one.

    The result is the same without a checkpoint, so errors of the store are ignored.
    """
    assert family.halving, f"The family {family.name} has no checkpoints."
    store, trial, resource_name = job.context.store, job.trial, family.halving.resource_name

    def get_key(resource: int) -> str:
        training_key = trial.parameters.with_values({resource_name: resource}).get_training_key()
        digest = compute_digest(training_key, trial.seed, trial.sample, family.version)
        return f"{get_checkpoints_key(job.context.study_id)}/{digest}"

    checkpoint_path = None
    if trial.resume_from:
        with suppress(OSError):
            checkpoint_path = store.fetch_entry(get_key(trial.resume_from)) / CHECKPOINT_FILE_NAME
    ranker, checkpoint = family.halving.fit_from_checkpoint(
        corpus, trial.parameters, settings, checkpoint_path
    )
    with suppress(OSError):
        key = get_key(int(trial.parameters[resource_name]))
        with store.create_entry(key, durable=False) as directory:
            checkpoint.save(directory / CHECKPOINT_FILE_NAME)
        if trial.resume_from:
            store.delete_entry(get_key(trial.resume_from))
        store.evict_oldest(CHECKPOINTS_PREFIX, job.context.max_checkpoint_bytes)
    return ranker
