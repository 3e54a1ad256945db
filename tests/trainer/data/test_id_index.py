import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itemtune_trainer.data.id_index import IdIndex
from itemtune_trainer.data.pairs import NO_ITEM


@pytest.mark.parametrize("id_type", [pa.string(), pa.large_string()])
@settings(max_examples=50, deadline=None)
@given(ids=st.lists(st.text(max_size=3), min_size=2, unique=True), is_chunked=st.booleans())
def test_an_index_finds_exactly_its_ids(id_type, ids, is_chunked):
    missing_id, *known_ids = ids
    array = pa.array(ids, id_type)
    index = IdIndex(pa.chunked_array([array[1:2], array[2:]] if is_chunked else [array[1:]]))
    for ids in (known_ids, [id.encode() for id in known_ids]):
        assert index.find_rows(ids).tolist() == list(range(len(known_ids)))
    for id in (missing_id, "\ud800", b"\xff"):
        assert index.find_rows([id, known_ids[0]]).tolist() == [NO_ITEM, 0]
    assert index.find_rows([]).tolist() == []
