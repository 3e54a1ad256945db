"""The optional steps that filter, split, truncate and sample sessions before they are stored."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Shard
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.options import ImportOptions, parse_gap, split_comma_list
from itemtune_trainer.importer.profile import ImportMetadata
from itemtune_trainer.importer.sharding.shards import (
    ProgressCallback,
    ShardReader,
    build_shard,
    get_repeat_mask,
    remap_offsets,
)
from itemtune_trainer.importer.time_units import parse_iso_timestamp
from itemtune_trainer.option_references import reference_option


def prepare_shards(
    reader: ShardReader,
    options: ImportOptions,
    metadata: ImportMetadata,
    on_progress: ProgressCallback,
) -> Iterator[Shard]:
    """Apply the requested steps to each shard, in a fixed order, and yield the non-empty results.

    Args:
        reader: The source of the shards and of their items.
        options: The import options, which enable the steps.
        metadata: Receives the number of events that each step drops.
        on_progress: Called with the fraction of the shards that have been read.
    """
    if options.requires_dates and not metadata.has_dates:
        raise _build_missing_dates_error(metadata)
    rng = np.random.default_rng(options.sample_seed) if options.sample else None

    def filter_events(shard: Shard, keep_mask: NDArray[np.bool_], drop_reason: str) -> Shard:
        metadata.record_dropped_rows(drop_reason, int(np.count_nonzero(~keep_mask)))
        times = None if shard.times is None else shard.times[keep_mask]
        return build_shard(shard.events[keep_mask], remap_offsets(shard.ends, keep_mask), times)

    dropped_ids = split_comma_list(options.drop_items)
    for shard in reader.iter_shards(on_progress):
        if dropped_ids:
            is_kept_item = ~_get_membership_mask(reader.items["id"], pa.array(dropped_ids))
            shard = filter_events(shard, is_kept_item[shard.events], "item in `drop_items`")
        if options.since and shard.times is not None:
            keep_mask = shard.times >= parse_iso_timestamp(options.since)
            shard = filter_events(shard, keep_mask, "before `since`")
        if options.until and shard.times is not None:
            keep_mask = shard.times < parse_iso_timestamp(options.until)
            shard = filter_events(shard, keep_mask, "after `until`")
        if options.gap and shard.times is not None:
            gap_offsets = np.flatnonzero(np.diff(shard.times) > parse_gap(options.gap)) + 1
            shard = build_shard(shard.events, np.union1d(shard.ends, gap_offsets), shard.times)
        if options.collapse_repeats:
            shard = filter_events(shard, ~get_repeat_mask(shard), "repeat")
        if options.min_length:
            keep_mask = np.repeat(shard.lengths >= options.min_length, shard.lengths)
            shard = filter_events(shard, keep_mask, "session under `min_length`")
        if options.max_length:
            distance_to_end = np.repeat(shard.ends, shard.lengths) - np.arange(len(shard.events))
            keep_mask = distance_to_end <= options.max_length
            shard = filter_events(shard, keep_mask, "beyond `max_length`")
        if options.sample and rng:
            is_sampled = rng.random(len(shard.ends)) < options.sample
            keep_mask = np.repeat(is_sampled, shard.lengths)
            shard = filter_events(shard, keep_mask, "session not in `sample`")
        if len(shard.events):
            yield shard
    if dropped_ids:
        _note_unknown_ids(dropped_ids, reader.items, metadata)


def _get_membership_mask(ids: pa.Array, member_ids: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(ids, member_ids), bool)


def _note_unknown_ids(item_ids: list[str], items: pa.Table, metadata: ImportMetadata) -> None:
    """A note and not an error, since a later export of the same log may lack an item."""
    is_known = _get_membership_mask(pa.array(item_ids), items["id"])
    if not is_known.all():
        metadata.add_note(
            f"No event has {np.count_nonzero(~is_known):,} of the ids in `drop_items`, such as "
            f"{item_ids[np.argmin(is_known)][:60]!r}."
        )


def _build_missing_dates_error(metadata: ImportMetadata) -> InputError:
    if "time" in metadata.columns:
        remedy = f"The times are numbers: specify their unit with {reference_option('time_unit')}."
    else:
        remedy = f"No times were read: name a table's time column with {reference_option('time')}."
    return InputError(
        f"{reference_option('since')}, {reference_option('until')} and {reference_option('gap')} "
        f"need dates. {remedy}"
    )
