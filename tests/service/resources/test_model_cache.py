from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import itemtune
from itemtune_service.resources.models.model_cache import ModelCache
from itemtune_service.settings import Settings
from itemtune_workers.storage.keys import get_model_key

MODEL_IDS = list("abcdef")


@pytest.fixture
def store(tmp_path):
    """Return a store with the same model under each of `MODEL_IDS`."""
    store = Settings(home=tmp_path).open_store()
    model = itemtune.fit([range(2000)] * 2, epochs=1)
    for id in MODEL_IDS:
        with store.create_entry(get_model_key(id)) as directory:
            model.save(directory / "model.parquet")
    return store


def create_cache(store, model_count):
    model_bytes = (store.fetch_entry(get_model_key("a")) / "model.parquet").stat().st_size
    return ModelCache(store, model_count * model_bytes)


def test_concurrent_first_calls_share_one_model(store):
    cache, barrier = create_cache(store, 1), Barrier(16)

    def fetch_model(_):
        barrier.wait()
        return cache.fetch_model("a")

    with ThreadPoolExecutor(barrier.parties) as executor:
        models = list(executor.map(fetch_model, range(barrier.parties)))
    assert all(model is models[0] for model in models)


def test_loading_and_searching_build_no_index_of_vectors(store, monkeypatch):
    monkeypatch.delattr("itemtune_trainer.ranking.embedding_ranker.Shortlister")
    model = create_cache(store, 1).fetch_model("a")
    assert model.find_items("1999", 5)["id"].to_pylist() == ["1999"]


def test_the_least_recently_used_model_is_evicted_only_beyond_the_size_limit(store):
    cache = create_cache(store, 5)
    models = {id: cache.fetch_model(id) for id in "abcdeaf"}
    assert all(cache.fetch_model(id) is models[id] for id in "acdef")
    assert cache.fetch_model("b") is not models["b"]


def test_a_model_beyond_the_size_limit_stays_until_it_is_discarded(store):
    cache = create_cache(store, 0)
    model = cache.fetch_model("a")
    assert cache.fetch_model("a") is model
    cache.discard_model("a")
    assert cache.fetch_model("a") is not model
