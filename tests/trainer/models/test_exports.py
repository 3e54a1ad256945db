import pickle

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import itemtune
from itemtune_trainer.data.arrays import matrix_to_numpy
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models import table_reader
from itemtune_trainer.models.export import top_k_table, writers
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.recipe import ModelRecipe

SESSIONS = np.random.default_rng(0).integers(50, size=(300, 5)).tolist()


def test_a_top_k_table_is_written_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(top_k_table, "MAX_BATCH_ROWS", 6)
    corpus = build_corpus([list("abcdefg"), list("gcaeb")])
    model = Model.from_training(corpus, ModelRecipe(baseline="sequential_rules").build_manifest({}))
    expected = [
        [query, rank, recommendation.id]
        for query in model.items
        for rank, recommendation in enumerate(model.recommend(query, 3), 1)
    ]

    top_k_table.write_top_k(model, parquet_path := tmp_path / "top_k.parquet", 3)
    top_k_table.convert_top_k_to_csv(parquet_path, csv_path := tmp_path / "top_k.csv")

    assert pq.read_metadata(parquet_path).num_row_groups == 4
    for rows in (pd.read_parquet(parquet_path), pd.read_csv(csv_path)):
        assert rows[["query", "rank", "item"]].to_numpy().tolist() == expected


def test_vectors_are_written_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "MAX_BATCH_VALUES", 20)
    parameters = {"dim": 4, "subsample": 0, "scoring": "euclidean", "popularity_weight": 1}
    model = itemtune.fit([list("abcdefg"), list("gcaeb")], **parameters)
    query_vectors, item_vectors = model.get_index_vectors()
    for name in ("vectors.parquet", "items.txt"):
        writers.VECTOR_WRITERS[name](model, tmp_path / name)

    assert pq.read_metadata(tmp_path / "vectors.parquet").num_row_groups == 3
    table = pq.read_table(tmp_path / "vectors.parquet").to_pydict()
    assert table["id"] == model.items
    assert np.array_equal(table["query_vector"], query_vectors)
    header, *rows = map(str.split, (tmp_path / "items.txt").read_text().splitlines())
    assert (header, [row[0] for row in rows]) == (["7", "6"], model.items)
    assert np.array_equal(np.float32([row[1:] for row in rows]), item_vectors)


@pytest.fixture(scope="module", params=["sgns", "cooccurrence", "hybrid"])
def model_path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.parquet"
    itemtune.fit(SESSIONS, family=request.param).save(path)
    return path


def test_a_model_is_read_in_batches(model_path, monkeypatch):
    expected = itemtune.load(model_path).recommend_batch(SESSIONS)
    monkeypatch.setattr(table_reader, "_BATCH_VALUES", 70)
    assert itemtune.load(model_path).recommend_batch(SESSIONS) == expected


def test_a_loaded_model_is_picklable_after_use(model_path):
    model = itemtune.load(model_path)
    expected = model.recommend_batch(SESSIONS)
    assert pickle.loads(pickle.dumps(model)).recommend_batch(SESSIONS) == expected


def test_loaded_vectors_share_the_memory_of_the_table(tmp_path):
    itemtune.fit(SESSIONS).save(path := tmp_path / "model.parquet")
    with path.open("rb") as file:
        column = table_reader.read_table(file)["input"]
    vectors = matrix_to_numpy(column)
    assert vectors.flags.writeable
    assert np.shares_memory(vectors, matrix_to_numpy(column))


@pytest.mark.parametrize("k", [3, 60])
def test_threads_do_not_change_a_top_k_table(model_path, tmp_path, k):
    model = itemtune.load(model_path)
    for threads in (1, 2, 7):
        top_k_table.write_top_k(model, tmp_path / f"{threads}.parquet", k, threads)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
