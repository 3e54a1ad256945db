import gzip
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import itemtune
from itemtune_trainer.model_evaluation.word2vec_files import load_any_model
from tests.trainer.support.clustered_corpora import generate_clustered_sessions

IDS = ["007", "café", "1.5", "b"]
VECTORS = np.array([[1, 0.5], [-2e-7, 3], [10, 32], [0.1, -1]], "<f4")


def build_text(line_end=b"\n", ids=IDS):
    rows = [f"{id} {x} {y}".encode() for id, (x, y) in zip(ids, VECTORS, strict=True)]
    return line_end.join([b"4 2", *rows, b""])


def build_binary(row_end=b""):
    rows = [id.encode() + b" " + row.tobytes() for id, row in zip(IDS, VECTORS, strict=True)]
    return b"4 2\n" + row_end.join([*rows, b""])


@pytest.mark.parametrize(
    "content",
    [
        build_text(),
        build_text().rstrip(),
        build_text(b" \r\n"),
        b"\xef\xbb\xbf" + build_text(),
        gzip.compress(build_text()),
        build_binary(),
        build_binary(b"\n"),
        gzip.compress(build_binary()),
    ],
)
def test_text_and_binary_files_give_the_same_model(tmp_path, content):
    (path := tmp_path / "vectors").write_bytes(content)
    model = load_any_model(path)
    assert model.items == IDS
    assert np.array_equal(model.vectors, VECTORS)
    assert [result.id for result in model.recommend("007", 3)] == ["1.5", "café", "b"]


def test_an_id_in_a_text_file_may_have_spaces(tmp_path):
    ids = ["red mug", "tea pot 2", "a", "b"]
    (path := tmp_path / "vectors").write_bytes(build_text(ids=ids))
    assert load_any_model(path).items == ids


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_text().rsplit(b"\n", 2)[0], "it has 3 rows"),
        (build_text().replace(b"b 0.1", b"0.1"), "line 5 has 1 values"),
        (build_text(ids=["a", "b", "c", "a"]), "an id occurs twice"),
        (build_binary()[:-3], "it ends after 3 of them"),
        (b"999999999999 300\na 1\n", "its first line states another size"),
        (gzip.compress(build_text())[:12], "damaged gzip file"),
        (gzip.compress(b"")[:10] + b"\xff" * 20, "damaged gzip file"),
        (b"\x1f\x8b" + bytes(20), "damaged gzip file"),
        (pickle.dumps({"vectors": 1}), "save_word2vec_format"),
    ],
)
def test_a_damaged_or_foreign_file_is_rejected_with_the_cause(tmp_path, content, message):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(itemtune.InputError, match=message):
        load_any_model(path)


def test_load_says_what_to_do_with_a_word2vec_file(tmp_path):
    (path := tmp_path / "items.txt").write_bytes(build_text())
    with pytest.raises(itemtune.InputError, match=r"items\.txt is a word2vec file.*evaluate"):
        itemtune.load(path)


@pytest.mark.parametrize(
    "column", ["nearby_followers", "reranker_node_features", "reranker_tree_ends", "output"]
)
def test_a_saved_model_whose_indices_are_out_of_range_is_rejected(tmp_path, column):
    sessions = generate_clustered_sessions(600)
    itemtune.fit(sessions, family="hybrid", dim=8, subsample=0).save(path := tmp_path / "m.parquet")
    table = pq.read_table(path)
    rows = [[value + 1000 for value in row] for row in table[column].to_pylist()]
    changed = pa.array(rows, table[column].type)
    if column == "output":
        changed = pa.array([row[:4] for row in rows], pa.list_(pa.float32(), 4))
    pq.write_table(table.set_column(table.column_names.index(column), column, changed), path)
    with pytest.raises(itemtune.InputError, match="not a complete saved model"):
        itemtune.load(path)
