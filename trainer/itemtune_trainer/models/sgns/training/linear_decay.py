"""Training with word2vec's schedule: the learning rate decays linearly over all epochs."""

from functools import cache

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.sgns.parameters import DEFAULTS, SgnsParameters
from itemtune_trainer.models.sgns.training.training_run import TrainingRun
from itemtune_trainer.ranking.embeddings import Embeddings

FINAL_LEARNING_RATE = 0.0001
MAX_THREADS = 1024

_KERNEL_SHAPE_NAMES = ("dim", "negatives", "negatives_per", "window", "context")


def train_embeddings(
    corpus: Corpus, parameters: SgnsParameters, *, seed: int, threads: int = 1
) -> Embeddings:
    """Train a model, and return the vectors of its items.

    Args:
        corpus: The training sessions.
        parameters: The point to train.
        seed: With one thread and one kind of CPU, the same seed gives the same vectors.
        threads: The number of threads, which update the weights without locks.

    Raises:
        InputError: There is no pair to train on.
        DivergedError: The training diverged.
    """
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS:,}, not {threads!r:.60}")
    decay_per_epoch = (parameters.learning_rate - FINAL_LEARNING_RATE) / parameters.epochs
    run = TrainingRun(corpus, parameters, seed)
    run.initialize_weights()
    run.run_jobs(
        range(run.job_count),
        lambda epoch: parameters.learning_rate - decay_per_epoch * epoch,
        threads,
    )
    return run.get_embeddings()


def warm_up_training(parameters: SgnsParameters = DEFAULTS) -> None:
    """Compile the training kernels for `parameters`, or load them from the cache."""
    values = {name: parameters[name] for name in _KERNEL_SHAPE_NAMES}
    _train_on_one_pair(SgnsParameters(epochs=1, subsample=0).with_values(values))


@cache
def _train_on_one_pair(parameters: SgnsParameters) -> None:
    train_embeddings(build_corpus([["a", "b"]]), parameters, seed=0)
