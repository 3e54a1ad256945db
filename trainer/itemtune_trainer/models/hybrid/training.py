"""Training a hybrid, so that its reranker learns only from targets that its sources never saw."""

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_statistics import get_corpus_statistics
from itemtune_trainer.data.event_sequence import EventSequence
from itemtune_trainer.data.pairs import NO_ITEM, find_indices
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.cases import Cases
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.hybrid.candidates import SourceSet
from itemtune_trainer.models.hybrid.holdout import hold_out_cases
from itemtune_trainer.models.hybrid.parameters import HybridParameters
from itemtune_trainer.models.hybrid.ranker import HybridRanker
from itemtune_trainer.models.hybrid.reranker_training import Examples, fit_reranker
from itemtune_trainer.models.hybrid.sources.counts import CountSource
from itemtune_trainer.models.hybrid.sources.embedding import EmbeddingSource
from itemtune_trainer.models.hybrid.sources.popularity import PopularitySource
from itemtune_trainer.models.hybrid.sources.side import SideSource
from itemtune_trainer.models.parameters import DEFAULT_DECAY
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
from itemtune_trainer.ranking.queries import QueryBatch

_ITEM_DECAYS = (DEFAULT_DECAY,)
"""One-item queries give every decay the same weights. It applies if longer ones are served."""
_SESSION_DECAYS = (*_ITEM_DECAYS, 0.0, 0.97)
_STRATUM_STARTS = np.unique(np.geomspace(4, 324, 21).round().astype(np.intp) - 4)[:-1]
"""A case keeps one candidate of each stratum of its list. The strata widen, as hits grow rare."""
_MIN_EXAMPLE_COUNT = 10


def train_hybrid(
    corpus: Corpus, parameters: HybridParameters, settings: TrainingSettings
) -> HybridRanker:
    """Fit the reranker on held-out cases, and then train the sources again on all of `corpus`.

    Raises:
        InputError: There are too few cases to fit the reranker.
    """
    rng = np.random.default_rng(settings.seed)
    remaining, cases = hold_out_cases(corpus, settings.protocol, parameters.reranker_cases, rng)
    _require_cases(len(cases))
    examples = _build_examples(*_train_sources(remaining, parameters, settings), cases, rng)
    reranker = fit_reranker(examples, settings.seed)
    del examples
    return HybridRanker(*_train_sources(corpus, parameters, settings), reranker)


def _train_sources(
    corpus: Corpus, parameters: HybridParameters, settings: TrainingSettings
) -> tuple[NDArray[np.uint32], SourceSet]:
    """Return the items that the sources know, and the sources."""
    seed, threads, protocol = settings
    statistics = get_corpus_statistics(corpus)
    items = statistics.items[statistics.counts >= parameters.min_count]
    if not len(items):
        raise InputError(f"min_count {parameters.min_count:,} leaves no item; lower it")
    embedding = side = None
    if embedding_parameters := parameters.get_embedding_parameters():
        embeddings = train_embeddings(corpus, embedding_parameters, seed=seed, threads=threads)
        embedding = EmbeddingSource.from_embeddings(embeddings, parameters.get_scoring())
    events = EventSequence.from_corpus(corpus, items)
    if "side" in corpus.items.column_names:
        side = SideSource.from_events(events, statistics.side_values.indices[: len(items)])
    return items, SourceSet(
        _SESSION_DECAYS if protocol.query == "session" else _ITEM_DECAYS,
        CountSource.from_events(events, is_unordered=protocol.ties == "unordered"),
        PopularitySource.from_events(events),
        side,
        embedding,
    )


def _build_examples(
    items: NDArray[np.uint32], sources: SourceSet, cases: Cases, rng: np.random.Generator
) -> Examples:
    """Return an example for each of `cases` whose target is among its candidates."""
    find_rows = partial(find_indices, items)
    queries = cases.queries.map_items(lambda values: find_rows(values).view(np.uint32))
    indices, queries = queries.select_known(lambda rows: rows != NO_ITEM)
    targets = find_rows(cases.targets[indices])
    features, offsets = [], []
    for batch, retrieval in sources.iter_retrievals(queries):
        candidates = retrieval.merge_candidates()
        is_target = candidates == targets[batch, None]
        rows, log_weights = _sample_candidates(candidates, is_target.argmax(axis=1), rng)
        has_target = is_target.any(axis=1)
        features.append(retrieval.compute_features(rows)[has_target].transpose(0, 2, 1).copy())
        offsets.append(log_weights[has_target])
    _require_cases(sum(map(len, offsets)))
    return Examples(np.concatenate(features), np.concatenate(offsets))


def _sample_candidates(
    candidates: NDArray[np.uint32], target_columns: NDArray[np.intp], rng: np.random.Generator
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Return a row of each stratum, the target's first, and the log of each stratum's size.

    The target stands for its own stratum. With those logs added to the scores, the softmax loss of
    the sample has the same minimum as that of all candidates.
    """
    lengths = np.count_nonzero(candidates != NO_ITEM, axis=1)
    ends = np.minimum(np.append(_STRATUM_STARTS[1:], candidates.shape[1]), lengths[:, None])
    sizes = (ends - _STRATUM_STARTS).clip(0)
    columns = np.where(sizes > 0, _STRATUM_STARTS + rng.integers(sizes.clip(1)), 0)
    case_indices = np.arange(len(candidates))
    target_strata = np.searchsorted(_STRATUM_STARTS, target_columns, side="right") - 1
    columns[case_indices, target_strata] = target_columns
    order = np.argsort(np.arange(len(_STRATUM_STARTS)) != target_strata[:, None], kind="stable")
    columns, sizes = (matrix[case_indices[:, None], order] for matrix in (columns, sizes))
    with np.errstate(divide="ignore"):  # an empty stratum gets no probability
        return candidates[case_indices[:, None], columns], np.log(sizes, dtype=np.float32)


def _require_cases(count: int) -> None:
    if count < _MIN_EXAMPLE_COUNT:
        raise InputError(
            f"the reranker needs {_MIN_EXAMPLE_COUNT} held-out cases whose target is a candidate, "
            f"and the data gives {count}; add sessions, or use the row best"
        )


@cache
def warm_up_hybrid() -> None:
    """Import LightGBM, and compile the kernels or load them from the cache."""
    import lightgbm  # noqa: F401

    corpus = build_corpus([["a", "b", "c"], ["b", "c", "a"]] * 50)
    parameters = HybridParameters(epochs=1, subsample=0)
    ranker = train_hybrid(corpus, parameters, TrainingSettings())
    ranker.get_top_k(QueryBatch.from_items(ranker.items), parameters.get_scoring(), 1)
