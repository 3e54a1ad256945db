"""Searching a catalogue, and deciding whether a user's text identifies an item."""

import re
from functools import reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def search_catalogue(catalogue: pa.Table, text: str, count: int) -> pa.Table:
    """Return up to `count` rows of `catalogue`, which has the columns `id` and `label`.

    The item whose id is `text` is first, then those that contain `text` as a phrase, then those
    that contain its words in any order. Each group keeps the catalogue's order.
    """
    import pyarrow as pa  # slow to import, and the command line imports this module at its start
    import pyarrow.compute as pc

    def match_substring(substring: str) -> pa.ChunkedArray:
        matches_id, matches_label = (
            pc.match_substring(catalogue[name], substring, ignore_case=True)
            for name in ("id", "label")
        )
        return pc.or_kleene(matches_id, matches_label)

    words = text.split()
    masks = [pc.equal(catalogue["id"], id) for id in dict.fromkeys((text, text.strip()))]
    masks.append(match_substring(text.strip()))
    if len(words) > 1:
        masks.append(reduce(pc.and_kleene, map(match_substring, words)))
    rows = dict.fromkeys(
        row
        for mask in masks
        for row in pc.indices_nonzero(mask.combine_chunks())[:count].to_pylist()
    )
    return catalogue.take(pa.array(list(rows)[:count], pa.uint32()))


def identifies_item(text: str, item_id: str, label: str | None) -> bool:
    """Whether `text` is the whole id, or the label has all of its words. Blank text matches."""

    def is_in_label(word: str) -> bool:
        # A number is probably an id: 512 must not match the label "Mug 85123".
        pattern = rf"\b{word}\b" if word.isdigit() else re.escape(word)
        return bool(re.search(pattern, label or "", re.IGNORECASE))

    return item_id in (text, text.strip()) or all(map(is_in_label, text.split()))
