"""The interface of shard readers, and the operations on shards that the later stages share."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Shard

type ProgressCallback = Callable[[float], None]
"""Receives the completed fraction, from 0 to 1."""


class ShardReader(Protocol):
    """A source of sessions. Each event is an item code, which is a row index of `items`."""

    @property
    def items(self) -> pa.Table:
        """The item table, which is complete once `iter_shards` is exhausted."""

    def iter_shards(self, on_progress: ProgressCallback) -> Iterator[Shard]:
        """Yield shards of whole, contiguous sessions, and call `on_progress` after each."""


def build_shard(
    events: NDArray[np.uint32],
    session_ends: NDArray[np.integer],
    times: NDArray[np.int64] | None = None,
) -> Shard:
    """Return a shard of contiguous sessions, without the empty ones.

    Args:
        events: The item codes of all sessions, concatenated.
        session_ends: The exclusive end offset of each session in `events`, in ascending order.
        times: The time of each event, if the log has times.
    """
    is_nonempty = np.diff(session_ends, prepend=0) > 0
    offsets = np.append(0, session_ends[is_nonempty]).astype(np.int64)
    return Shard(events, offsets[:-1], offsets[1:], times)


def remap_offsets(offsets: NDArray[np.integer], keep_mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return `offsets`, remapped to the array that remains after filtering by `keep_mask`."""
    kept_counts = np.append(0, np.cumsum(keep_mask))
    remapped_offsets: NDArray[np.int64] = kept_counts[offsets]
    return remapped_offsets


def get_repeat_mask(shard: Shard) -> NDArray[np.bool_]:
    """Return whether each event of `shard` has the same item as its predecessor in its session."""
    is_repeat: NDArray[np.bool_] = shard.events == np.roll(shard.events, 1)
    is_repeat[shard.starts] = False
    return is_repeat
