"""The training loop, which linear decay and resumable training share."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from statistics import fmean
from threading import Event

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_statistics import get_corpus_statistics
from itemtune_trainer.errors import DivergedError, InputError
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.shapes import DrawShape
from itemtune_trainer.models.sgns.training.batch_builder import BatchBuilder, StepBatch
from itemtune_trainer.models.sgns.training.objective import Objective
from itemtune_trainer.models.sgns.training.rng import derive_key
from itemtune_trainer.models.sgns.training.vocabulary import Vocabulary
from itemtune_trainer.models.sgns.training.weights import Weights
from itemtune_trainer.ranking.embeddings import Embeddings
from itemtune_trainer.simd.target import REGISTER_COUNT

LearningRateSchedule = Callable[[float], float]
"""Returns the learning rate at a fractional epoch."""

_MAX_RELATIVE_LOSS = 2.0
"""A multiple of the untrained loss. Saturated pairs get no update, so divergence stays finite."""
_MAX_LOSS_CHUNKS = 16


class TrainingRun:
    """One training, as a numbered sequence of *jobs*: one for each chunk of each epoch.

    A job's random numbers depend only on the seed and its number, so a run can stop after any job
    and resume later, or distribute jobs to threads.
    """

    def __init__(self, corpus: Corpus, parameters: SgnsParameters, seed: int) -> None:
        if not issubclass(type(seed), Integral):
            raise InputError(f"seed must be a whole number, not {seed!r:.60}")
        self._parameters = parameters
        self._seed = seed
        self.statistics = get_corpus_statistics(corpus)
        self.job_count = parameters.epochs * len(self.statistics.chunks)
        self._vocabulary = Vocabulary.from_statistics(self.statistics, parameters)
        self._objective = Objective(self._vocabulary, parameters)
        self._draw_shape = DrawShape.from_parameters(parameters, REGISTER_COUNT)
        self.weights = Weights(len(self._vocabulary.counts), parameters.dim)

    def get_epoch_at(self, job: int) -> float:
        """Return the fractional epoch at which `job` starts."""
        epoch, chunk = divmod(job, len(self.statistics.chunks))
        return epoch + self.statistics.chunks[chunk].events_before / self.statistics.event_count

    def initialize_weights(self) -> None:
        """Set the random initial weights. A run that resumes from a checkpoint skips this."""
        self.weights.initialize_inputs(
            derive_key(self._seed, "inputs"), self._parameters.initial_length
        )

    def iter_batches(
        self, jobs: Iterable[int], schedule: LearningRateSchedule
    ) -> Iterator[StepBatch]:
        """Yield the batches of `jobs`, with the learning rates of `schedule`."""
        builder = BatchBuilder(self._draw_shape)
        for job in jobs:
            chunk = self.statistics.chunks[job % len(self.statistics.chunks)]
            rates = schedule(self.get_epoch_at(job)), schedule(self.get_epoch_at(job + 1))
            terms = self._objective.iter_terms(chunk, derive_key(self._seed, job))
            for term_index, term in enumerate(terms):
                term_key = derive_key(self._seed, job, term_index)
                yield from builder.iter_batches(term, rates, term_key)

    def run_jobs(self, jobs: range, schedule: LearningRateSchedule, threads: int = 1) -> None:
        """Train on `jobs`. Threads share the weights without locks, which is not deterministic."""
        pending_jobs, interrupted = iter(jobs), Event()

        def run_pending_jobs() -> None:
            kernel = self.weights.create_kernel(self._draw_shape)
            for batch in self.iter_batches(pending_jobs, schedule):
                if interrupted.is_set():
                    return
                kernel.apply_batch(batch)

        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(run_pending_jobs) for _ in range(threads - 1)]
                run_pending_jobs()
                for future in futures:
                    future.result()
            finally:
                interrupted.set()

    def get_embeddings(self) -> Embeddings:
        """Return the vectors of the items.

        Raises:
            InputError: There was no pair to train on.
            DivergedError: The weights are not finite, or their loss is too high.
        """
        first_batch = next(self.iter_batches(range(self.job_count), lambda _: 1.0), None)
        if first_batch is None:
            raise InputError(
                "no two items of a session were left to train on; lower min_count, or raise "
                "subsample (0 turns it off)"
            )
        if not self.weights.are_finite() or self._has_high_loss(first_batch):
            raise DivergedError(
                f"training diverged at learning rate {self._parameters.learning_rate:g}: the "
                "vectors fit the sessions far worse than untrained ones do; lower the rate"
            )
        items = slice(self._vocabulary.item_count)
        inputs, outputs = self.weights.inputs[items], self.weights.outputs[items]
        return Embeddings(
            self.statistics.items[items], self.statistics.counts[items], inputs, outputs
        )

    def _has_high_loss(self, first_batch: StepBatch) -> bool:
        """Return whether the mean loss over the corpus exceeds `_MAX_RELATIVE_LOSS`.

        `first_batch` is only a cheap pre-check. It covers the least recently trained sessions,
        whose loss can be high in a converged model if later sessions have other items.
        """
        losses, sizes = [self.weights.compute_relative_loss(first_batch)], [len(first_batch.inputs)]
        if losses[0] <= _MAX_RELATIVE_LOSS:
            return False
        chunk_count = len(self.statistics.chunks)
        stride = math.ceil(chunk_count / _MAX_LOSS_CHUNKS)
        for batch in self.iter_batches(range(stride // 2, chunk_count, stride), lambda _: 1.0):
            losses.append(self.weights.compute_relative_loss(batch))
            sizes.append(len(batch.inputs))
        return fmean(losses, sizes) > _MAX_RELATIVE_LOSS
