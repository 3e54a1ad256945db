"""Resumable training, for searches over the number of epochs.

With linear decay, epoch 10 of 200 is not a 10-epoch model. So this module follows the
warmup-stable-decay schedule, without a warmup: it trains at a constant learning rate, saves a
checkpoint, and decays the rate to zero over the last tenth of any number of epochs.
"""

import hashlib
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.models.sgns import KERNEL_VERSION
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.training_run import TrainingRun
from itemtune_trainer.ranking.embeddings import Embeddings

STABLE_RATE_FACTOR = 0.54
"""The constant rate as a fraction of `learning_rate`. It scores most like linear decay."""


@dataclass(frozen=True, eq=False)
class SgnsCheckpoint:
    """The weights at the end of the stable phase. They are stored by field name."""

    origin: str
    """A digest of the kernel's version, the counts, the seed and all parameters but the epochs."""
    jobs_done: int
    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]

    def save(self, path: str | PathLike[str]) -> None:
        with Path(path).open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        with np.load(path, allow_pickle=False) as saved:
            return cls(
                str(saved["origin"]), int(saved["jobs_done"]), saved["inputs"], saved["outputs"]
            )


def train_from_checkpoint(
    corpus: Corpus,
    parameters: SgnsParameters,
    *,
    seed: int,
    threads: int = 1,
    checkpoint: SgnsCheckpoint | None = None,
) -> tuple[Embeddings, SgnsCheckpoint]:
    """Return the model after `parameters.epochs` epochs, and the checkpoint before its decay.

    Args:
        corpus: The training sessions.
        parameters: The point to train.
        seed: The seed of all random streams.
        threads: The number of threads. Only with one is the result repeatable.
        checkpoint: A checkpoint to resume from. It only saves time: the result is the same without
            it, bit for bit. It is ignored if it has another origin, or is past the start of the
            decay.
    """
    run = TrainingRun(corpus, parameters, seed)
    inputs, outputs = run.weights.inputs, run.weights.outputs
    origin = _compute_origin(run, parameters, seed)
    decay_start_job = run.job_count * 9 // 10
    jobs_done = 0
    if checkpoint and checkpoint.origin == origin and checkpoint.jobs_done <= decay_start_job:
        inputs[:], outputs[:] = checkpoint.inputs, checkpoint.outputs
        jobs_done = checkpoint.jobs_done
    else:
        run.initialize_weights()

    stable_rate = STABLE_RATE_FACTOR * parameters.learning_rate
    run.run_jobs(range(jobs_done, decay_start_job), lambda _: stable_rate, threads)
    new_checkpoint = SgnsCheckpoint(origin, decay_start_job, inputs.copy(), outputs.copy())
    decay_per_epoch = stable_rate / (parameters.epochs - run.get_epoch_at(decay_start_job))
    run.run_jobs(
        range(decay_start_job, run.job_count),
        lambda epoch: decay_per_epoch * (parameters.epochs - epoch),
        threads,
    )
    return run.get_embeddings(), new_checkpoint


def _compute_origin(run: TrainingRun, parameters: SgnsParameters, seed: int) -> str:
    key = replace(parameters, epochs=1).get_training_key()
    values = ", ".join(f"{name}={value!r}" for name, value in key.items())
    layout = run.weights.inputs.shape, [chunk.event_count for chunk in run.statistics.chunks]
    # Stored checkpoints hold this digest, so the format of the text must not change.
    text = f"(({KERNEL_VERSION}, Parameters({values}), {int(seed)}), {layout})"
    digest = hashlib.sha256(text.encode())
    digest.update(run.statistics.counts.data)
    return digest.hexdigest()
