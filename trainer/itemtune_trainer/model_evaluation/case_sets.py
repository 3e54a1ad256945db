"""The cases that a model is evaluated on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.pairs import Pairs
from itemtune_trainer.data.ties import apply_tie_rule
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.cases import Cases
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split, resolve_ties
from itemtune_trainer.ranking.queries import MAX_QUERY_LENGTH

_MAX_BATCH_ITEMS = 1 << 22
"""The items of all queries and exclusions of a batch, which bound its memory."""
_MIN_ITEMS_PER_CASE = 16


@dataclass(frozen=True, eq=False)
class CaseSet:
    """Steps of sessions. Iteration yields each as a list of query ids and the target's id.

    Attributes:
        corpus: The whole sessions, with their ties ordered as `protocol` says.
        pairs: The steps, including any whose target `protocol` excludes.
        protocol: A protocol whose `ties` are resolved.
    """

    corpus: Corpus
    pairs: Pairs
    protocol: Protocol

    @classmethod
    def from_all_steps(cls, corpus: Corpus, protocol: Protocol, seed: int) -> Self:
        protocol = resolve_ties(protocol, corpus)
        corpus = apply_tie_rule(corpus, protocol.ties, seed)
        if not len(pairs := Pairs.from_corpus(corpus)):
            raise InputError(
                "The data has no session of two events, so there is nothing to predict. Check the "
                "column that identifies sessions."
            )
        return cls(corpus, pairs, protocol)

    @classmethod
    def from_test_split(cls, corpus: Corpus, protocol: Protocol, seed: int) -> Self:
        split = make_split(corpus, protocol, seed)
        return cls(split.corpus, split.test.pairs, split.protocol)

    def sample_cases(self, size: int, seed: int) -> Self:
        """Return `size` random cases, in their order. Excluded targets do not count."""
        pairs = Pairs.from_parts(cases.pairs for cases in self.iter_batches())
        indices = np.sort(np.random.default_rng(seed).permutation(len(pairs))[:size])
        return replace(self, pairs=pairs[indices])

    def iter_batches(self) -> Iterator[Cases]:
        """Yield the cases whose target is not excluded."""
        _, lengths = self.pairs.locate_targets(self.corpus)
        if self.protocol.exclude != "session":
            lengths = lengths.clip(max=1 if self.protocol.query == "item" else MAX_QUERY_LENGTH)
        batch_indices = np.cumsum(lengths + _MIN_ITEMS_PER_CASE) // _MAX_BATCH_ITEMS
        for indices in np.split(
            np.arange(len(lengths)), np.flatnonzero(np.diff(batch_indices)) + 1
        ):
            cases = Cases.from_pairs(self.corpus, self.pairs[indices], self.protocol)
            yield cases.without_excluded_targets(self.protocol)

    def __len__(self) -> int:
        return sum(map(len, self.iter_batches()))

    def __iter__(self) -> Iterator[tuple[list[str | None], str | None]]:
        ids = dict(enumerate(self.corpus.items["id"].to_pylist()))
        for cases in self.iter_batches():
            queries = np.split(cases.queries.items, cases.queries.offsets[1:-1])
            for items, target in zip(queries, cases.targets.tolist(), strict=False):
                yield list(map(ids.get, items.tolist())), ids.get(target)

    def __repr__(self) -> str:
        return f"<itemtune cases: {len(self):,}>"
