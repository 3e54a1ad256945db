"""Conversions between a `QueryBatch` and a list of queries."""

from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from itemtune_trainer.ranking.queries import QueryBatch
from tests.trainer.support.list_corpora import item_indices, maybe_unknown_items


class Query(NamedTuple):
    items: list
    times: list
    excluded_items: list


@st.composite
def draw_query(draw, max_length=5):
    items = draw(st.lists(maybe_unknown_items, min_size=1, max_size=max_length))
    steps = draw(st.lists(st.integers(0, 2), min_size=len(items), max_size=len(items)))
    return Query(items, list(accumulate(steps)), draw(st.lists(item_indices, max_size=5)))


query_lists = st.lists(draw_query(), max_size=8)
single_item_query_lists = st.lists(draw_query(max_length=1), max_size=8)


def build_query_batch(queries, excludes_last_item=False):
    _, times = _flatten_lists([query.times for query in queries])
    return QueryBatch(
        *_flatten_lists([query.items for query in queries]),
        times.astype(np.int64),
        *_flatten_lists([query.excluded_items for query in queries]),
        excludes_last_item,
    )


def list_queries(batch):
    return list(
        map(
            Query,
            _split_lists(batch.offsets, batch.items),
            _split_lists(batch.offsets, batch.times),
            _split_lists(batch.excluded_offsets, batch.excluded_items),
            strict=True,
        )
    )


def _flatten_lists(lists):
    return np.cumsum([0, *map(len, lists)]), np.array(list(chain(*lists)), np.uint32)


def _split_lists(offsets, values):
    return [values[start:end].tolist() for start, end in pairwise(offsets)]
