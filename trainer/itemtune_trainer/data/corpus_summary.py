"""Histograms of a corpus, from which the service predicts costs without loading it."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from itemtune_trainer.data.corpus import Corpus

_BINS_PER_OCTAVE = 3


class Histogram(BaseModel):
    """Positive integers in logarithmic bins: the mean and the size of each bin."""

    model_config = ConfigDict(frozen=True)

    means: list[float] = []
    sizes: list[int] = []

    @classmethod
    def from_values(cls, values: NDArray[np.int64]) -> Self:
        values = values[values > 0]
        bins = (np.log2(values) * _BINS_PER_OCTAVE).astype(np.intp)
        sizes, sums = np.bincount(bins), np.bincount(bins, values)
        is_used = sizes > 0
        return cls(means=(sums[is_used] / sizes[is_used]).tolist(), sizes=sizes[is_used].tolist())

    def to_arrays(self, min_mean: float = 0) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the means and sizes of the bins whose mean is at least `min_mean`."""
        means, sizes = np.array(self.means), np.array(self.sizes, np.float64)
        return means[means >= min_mean], sizes[means >= min_mean]

    def thin_counts(self, fraction: float) -> Histogram:
        """Return the expected non-zero values, if each unit is kept with probability `fraction`."""
        means, sizes = self.to_arrays()
        kept_fractions = 1 - (1 - fraction) ** means
        return Histogram(
            means=(means * fraction / kept_fractions).tolist(),
            sizes=np.round(sizes * kept_fractions).astype(int).tolist(),
        )


class CorpusSummary(BaseModel):
    """The distributions of a corpus's counts. It is stored by field name."""

    model_config = ConfigDict(frozen=True)

    item_counts: Histogram
    side_counts: Histogram
    session_lengths: Histogram

    @cached_property
    def item_count(self) -> int:
        return sum(self.item_counts.sizes)

    @cached_property
    def session_count(self) -> int:
        return sum(self.session_lengths.sizes)

    @cached_property
    def event_count(self) -> float:
        means, sizes = self.item_counts.to_arrays()
        return float(means @ sizes)

    def estimate_sample(self, fraction: float) -> CorpusSummary:
        """Return the expected summary of a random `fraction` of the sessions."""
        lengths = self.session_lengths
        session_counts = [round(size * fraction) for size in lengths.sizes]
        return CorpusSummary(
            item_counts=self.item_counts.thin_counts(fraction),
            side_counts=self.side_counts.thin_counts(fraction),
            session_lengths=Histogram(means=lengths.means, sizes=session_counts),
        )


def summarize_corpus(corpus: Corpus) -> CorpusSummary:
    from itemtune_trainer.data.corpus_statistics import get_corpus_statistics  # imports Numba

    statistics = get_corpus_statistics(corpus)
    has_side = "side" in corpus.items.column_names
    lengths = [np.empty(0, np.int64), *(shard.lengths for shard in corpus.shards)]
    return CorpusSummary(
        item_counts=Histogram.from_values(statistics.counts),
        side_counts=Histogram.from_values(statistics.side_values.counts)
        if has_side
        else Histogram(),
        session_lengths=Histogram.from_values(np.concatenate(lengths)),
    )
