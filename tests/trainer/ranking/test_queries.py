import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.ranking.queries import MAX_QUERY_LENGTH, QueryBatch
from tests.trainer.support.list_corpora import ITEM_COUNT
from tests.trainer.support.query_batches import Query, build_query_batch, list_queries, query_lists


def test_a_query_is_the_end_of_a_long_session_and_excludes_all_of_it():
    events = np.arange(300, dtype=np.uint32)
    bounds = np.array([10]), np.array([260])
    [query] = list_queries(QueryBatch.from_sessions(events, None, *bounds, "session", "session"))
    assert query.items == list(range(260 - MAX_QUERY_LENGTH, 260))
    assert query.excluded_items == list(range(10, 260))


def test_a_session_is_excluded_once_for_each_distinct_item():
    events = np.array([5, 6, 5, 7, 6, 6, 5], np.uint32)
    bounds = np.array([0, 4, 0, 0]), np.array([3, 7, 1, 4])
    queries = list_queries(QueryBatch.from_sessions(events, None, *bounds, "item", "session"))
    assert [query.excluded_items for query in queries] == [[5, 6], [6, 5], [5], [5, 6, 7]]


def test_weights_decay_between_times_and_not_within_a_tie():
    batch = build_query_batch([Query([1, 2, 3, 4], [3, 5, 9, 9], []), Query([1], [9], [])])
    assert batch.compute_weights(0.5) == pytest.approx([1 / 11, 2 / 11, 4 / 11, 4 / 11, 1])
    assert batch.compute_weights(0).tolist() == [0, 0, 0.5, 0.5, 1]


@given(query_lists.filter(len), st.data())
def test_indexing_selects_queries_with_their_exclusions(queries, data):
    indices = data.draw(st.lists(st.integers(0, len(queries) - 1)))
    selection = build_query_batch(queries)[np.array(indices, np.intp)]
    assert list_queries(selection) == [queries[index] for index in indices]


@given(query_lists, st.integers(0, 100))
def test_find_excluded_checks_each_row_against_its_own_query(queries, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.choice(np.array([*range(ITEM_COUNT), NO_ITEM], np.uint32), (len(queries), 7))
    expected = [
        [item in query.excluded_items for item in row]
        for row, query in zip(matrix.tolist(), queries, strict=True)
    ]
    assert build_query_batch(queries).find_excluded(matrix).tolist() == expected
