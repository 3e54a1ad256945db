"""Cases: held-out events as targets, each with the query that precedes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.pairs import NO_ITEM, NO_POSITION, Pairs
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.ranking.queries import QueryBatch


@dataclass(frozen=True, eq=False)
class Cases:
    pairs: Pairs
    """The last item of each query, and its target."""
    queries: QueryBatch

    @classmethod
    def from_pairs(cls, corpus: Corpus, pairs: Pairs, protocol: Protocol) -> Self:
        """Return a case for each of `pairs`, with the query and the exclusions of `protocol`.

        Args:
            corpus: The whole sessions that `pairs` were taken from.
            pairs: The pairs. One that is not from `corpus` is a session of two events.
            protocol: A protocol whose `ties` are resolved.
        """
        indices = [np.flatnonzero(pairs.positions == NO_POSITION)]
        parts = [QueryBatch.from_items(pairs.queries[indices[0]], protocol.exclude)]
        for shard, shard_indices, ends, sessions in pairs.iter_by_shard(corpus):
            indices.append(shard_indices)
            starts = shard.starts[sessions]
            times = shard.times if protocol.ties == "unordered" else None
            parts.append(
                QueryBatch.from_sessions(
                    shard.events, times, starts, ends, protocol.query, protocol.exclude
                )
            )
        return cls(pairs, QueryBatch.from_parts(parts)[np.argsort(np.concatenate(indices))])

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, selection: slice | NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(self.pairs[selection], self.queries[selection])

    @property
    def targets(self) -> NDArray[np.uint32]:
        return self.pairs.targets

    def map_items(self, convert: Callable[[NDArray[np.uint32]], NDArray[np.uint32]]) -> Self:
        """Return these cases with all of their items replaced by `convert(items)`."""
        pairs = Pairs(convert(self.pairs.queries), convert(self.targets), self.pairs.positions)
        return type(self)(pairs, self.queries.map_items(convert))

    def without_excluded_targets(self, protocol: Protocol) -> Self:
        """Return the cases whose target is allowed or, under the preset `paper`, is a repeat."""
        is_kept = ~self.find_excluded_targets()
        if protocol.preset == "paper":
            is_kept |= self.pairs.is_repeat
        return self[is_kept]

    def find_excluded_targets(self) -> NDArray[np.bool_]:
        """Return whether each query excludes its target. Two unknown ids do not count as equal."""
        is_excluded: NDArray[np.bool_] = self.queries.find_excluded(self.targets[:, None])[:, 0]
        is_excluded &= self.targets != NO_ITEM
        return is_excluded
