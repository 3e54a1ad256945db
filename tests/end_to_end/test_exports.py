import csv
import json
import pickle

import faiss
import numpy as np
import optuna
import pandas as pd
import pyarrow.parquet as pq
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

import itemtune
from benchmarks.support.gensim_client import call_gensim
from tests.support.servers import require_gensim
from tests.support.service_process import run_itemtune, run_study

GRID = {"method": "grid"}
SPACE = {"epochs": [2, 30], "scoring": "symmetric", "popularity_weight": 0.25, "dim": 20}


@pytest.fixture(scope="module")
def study_id(client, dataset):
    return run_study(client, dataset, search=GRID, space=SPACE, protocol={"retrainings": 1})[0]


@pytest.fixture(scope="module")
def model(client, study_id):
    return client.train(study_id, top_k=10)


@pytest.fixture(scope="module")
def export_directory(client, model, tmp_path_factory):
    export_directory = tmp_path_factory.mktemp("export")
    formats = ["parquet", "word2vec-text", "word2vec-binary", "top-k", "top-k-csv"]
    client.export(model["id"], export_directory, formats)
    return export_directory


def extract_ids(recommendations):
    return [recommendation["id"] for recommendation in recommendations]


def test_the_export_equals_fit_on_all_the_data(export_directory, dataset, sessions_file):
    manifest = json.loads((export_directory / "manifest.json").read_text())
    assert (manifest["dataset"], manifest["params"]["epochs"]) == (dataset, 30)
    fitted_model = itemtune.fit(sessions_file, seed=manifest["seed"], **manifest["params"])
    loaded_model = itemtune.load(export_directory)
    assert loaded_model.items == fitted_model.items
    assert np.array_equal(loaded_model.vectors, fitted_model.vectors)
    assert set(loaded_model.items) == set(sessions_file.read_text().split())


def test_faiss_the_table_and_the_saved_model_agree_with_the_service(
    client, model, export_directory
):
    table = pq.read_table(export_directory / "vectors.parquet").to_pydict()
    queries, items = (np.array(table[name], np.float32) for name in ("query_vector", "item_vector"))
    index = faiss.IndexFlatIP(items.shape[1])
    index.add(items)
    top_k, loaded_model = (
        pd.read_parquet(export_directory / "top_k.parquet"),
        itemtune.load(export_directory),
    )
    for row in range(0, len(items), 97):
        item = table["id"][row]
        expected_ids = extract_ids(client.recommend(model["id"], item))
        neighbours = index.search(queries[row : row + 1], 11)[1][0]
        assert [table["id"][other] for other in neighbours if other != row][:10] == expected_ids
        assert top_k[top_k["query"] == item].sort_values("rank")["item"].tolist() == expected_ids
        assert [
            recommendation.id for recommendation in loaded_model.recommend(item)
        ] == expected_ids


@pytest.mark.parametrize("extension", ["txt", "bin"])
def test_gensim_loads_the_word2vec_files(export_directory, extension):
    require_gensim()
    table = pq.read_table(export_directory / "vectors.parquet").to_pydict()
    for name, column in {"queries": "query_vector", "items": "item_vector"}.items():
        file = export_directory / f"{name}.{extension}"
        loaded_ids, vectors = call_gensim("load_vectors", str(file), extension == "bin")
        assert loaded_ids == table["id"]
        assert np.array_equal(vectors, np.array(table[column], np.float32))


def test_the_gensim_call_runs(client, study_id):
    require_gensim()
    call, attributes = client.report(study_id)["gensim"]["call"], ["sg", "epochs", "vector_size"]
    assert call_gensim("evaluate_call", call, [["a", "b"]], attributes) == [1, 30, 20]


def test_the_limits_of_the_gensim_call_are_stated(client, study_id):
    assert "syn1neg" in client.report(study_id)["gensim"]["differences"][0]
    assert itemtune.fit([["a", "b"]], context="next", subsample=0).manifest.gensim.call is None


@pytest.mark.parametrize("row", ["best", "sequential_rules"])
def test_recommendations_can_be_restricted_to_candidates(client, study_id, row):
    model = client.train(study_id, row=row)["id"]
    unfiltered_ids = extract_ids(client.recommend(model, "shelf0-item0"))
    in_stock = [unfiltered_ids[7], "discontinued", unfiltered_ids[2], "shelf0-item0"]
    recommendations = client.recommend(model, "shelf0-item0", candidates=in_stock)
    assert extract_ids(recommendations) == [unfiltered_ids[2], unfiltered_ids[7]]
    assert client.recommend(model, "shelf0-item0", candidates=[]) == []
    with pytest.raises(itemtune.ServiceError, match="no item 'unknown'"):
        client.recommend(model, "unknown")


def test_an_id_that_a_format_cannot_represent_is_named_in_the_error(client, study_id, tmp_path):
    frame = pd.DataFrame({"session": np.arange(900) // 3, "item": ["=1+1", "red mug", "-5"] * 300})
    model = client.train(study_id, dataset=client.upload(frame)["id"], top_k=2)["id"]
    for format, name in {"word2vec-text": "'red mug'", "top-k-csv": r"'=1\+1'"}.items():
        with pytest.raises(itemtune.ServiceError, match=name):
            client.export(model, tmp_path, ["parquet", format])
    assert list(tmp_path.iterdir()) == []
    client.export(model, tmp_path)
    assert set(itemtune.load(tmp_path).items) == {"=1+1", "red mug", "-5"}


def test_an_export_removes_the_previous_exports_files(client, study_id, model, tmp_path):
    client.export(model["id"], tmp_path)
    (tmp_path / "notes.txt").touch()
    written_paths = client.export(client.train(study_id, row="defaults")["id"], tmp_path)
    assert set(tmp_path.iterdir()) == {*written_paths, tmp_path / "notes.txt"}


def test_the_command_line_retrains_on_newer_data(service_process, study_id, tmp_path):
    rows = (f"{number // 2},{number % 40},Mug no. {number % 40}\n" for number in range(4000))
    (log_path := tmp_path / "week.csv").write_text("session,item,name\n" + "".join(rows))
    process = service_process.run_command(
        "train", log_path, "--label", "name", "--from", study_id, "--to", tmp_path / "m"
    )
    assert process.returncode == 0, process.stderr
    assert itemtune.load(tmp_path / "m").parameters.scoring == "symmetric"
    recommendations = json.loads(
        run_itemtune("recommend", tmp_path / "m", "no. 38", "--json").stdout
    )
    assert (recommendations[0]["id"], recommendations[0]["label"]) == ("39", "Mug no. 39")


def test_trials_are_saved_as_csv_parquet_and_an_optuna_storage(
    service_process, client, study_id, tmp_path
):
    for name in ("trials.csv", "trials.parquet", "optuna.log"):
        assert (
            service_process.run_command("studies", "save", study_id, tmp_path / name).returncode
            == 0
        )
    scores = [trial["metrics"]["hr@10"] for trial in client.trials(study_id)]
    with (tmp_path / "trials.csv").open() as file:
        assert [float(row["hr@10"]) for row in csv.DictReader(file)] == scores
    assert pq.read_table(tmp_path / "trials.parquet").equals(client.trial_table(study_id))
    assert json.loads((tmp_path / "trials.manifest.json").read_text())["study"] == study_id

    storage = JournalStorage(JournalFileBackend(str(tmp_path / "optuna.log")))
    optuna_study = optuna.load_study(study_name=None, storage=storage)
    assert [trial.value for trial in optuna_study.trials] == scores
    assert optuna_study.best_params == {"epochs": 30}


def test_load_rejects_other_files(export_directory, tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps([1]))
    for file in (tmp_path / "model.pkl", export_directory / "vectors.parquet"):
        with pytest.raises(itemtune.InputError, match="not a complete saved model"):
            itemtune.load(file)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["studies", "list"], "completed"),
        (["studies", "show", "{}"], "completed"),
        (["studies", "report", "{}"], "Out of the box"),
        (["studies", "trials", "{}"], "epochs=30"),
        (["studies", "effects", "{}"], "epochs"),
        (["datasets", "list"], "6,000 sessions"),
    ],
)
def test_read_only_commands_print_their_results(service_process, study_id, arguments, expected):
    arguments = [argument.format(study_id) for argument in arguments]
    assert expected in service_process.run_command(*arguments).stdout
