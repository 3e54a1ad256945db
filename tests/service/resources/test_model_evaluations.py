"""Evaluations on the service, and the names of models."""

import pytest

import itemtune

pytestmark = pytest.mark.filterwarnings("ignore::itemtune.DataWarning")

NINTH_WEEK = "2024-02-26"


def upload_log(harness, log_file, **options):
    id = harness.owner.post(
        "/datasets", files={"file": log_file.read_bytes()}, data=options
    ).json()["id"]
    harness.run_until_idle()
    return id


@pytest.fixture
def stored(harness, log_file):
    """Return the ids of a good and a bad model of eight weeks, and of the data of the next two."""
    dataset = upload_log(harness, log_file, until=NINTH_WEEK)
    protocol = {"query": "session", "retrainings": 1}
    study = harness.complete_study(dataset=dataset, points=1, protocol=protocol)
    good, bad = (
        harness.owner.post("/models", json={"study": study, "row": row}).json()["id"]
        for row in ("item_knn", "popularity")
    )
    return good, bad, upload_log(harness, log_file, since=NINTH_WEEK)


def wait_for_evaluation(harness, response):
    assert response.status_code == 201, response.text
    harness.run_until_idle()
    return harness.viewer.get(f"/evaluations/{response.json()['id']}").json()


def test_stored_and_uploaded_models_get_the_result_of_a_local_evaluation(
    harness, stored, log_file, tmp_path
):
    good, bad, dataset = stored
    paths = {id: tmp_path / f"{id}.parquet" for id in (good, bad)}
    for id, path in paths.items():
        path.write_bytes(harness.owner.get(f"/models/{id}/files/model.parquet").content)
    options = {"cutoffs": [3, 5], "sample_size": 500}
    expected = itemtune.evaluate(
        paths[bad], log_file, against=paths[good], import_options={"since": NINTH_WEEK}, **options
    )
    assert expected["is_worse"]
    assert expected["protocol"]["query"] == "session"

    request = {"dataset": dataset, "against": good, **options}
    response = harness.other.post("/evaluations", json=request | {"model": bad})
    assert harness.owner.delete(f"/models/{good}").status_code == 409
    assert harness.owner.delete(f"/datasets/{dataset}").status_code == 409
    assert wait_for_evaluation(harness, response)["result"] == expected
    files = {"model_file": ("../mine.parquet", paths[bad].read_bytes())}
    evaluation = wait_for_evaluation(
        harness, harness.other.post("/evaluations/from-files", data=request, files=files)
    )
    assert (evaluation["file_names"], evaluation["result"]) == ({"model": "mine.parquet"}, expected)
    assert not list((harness.service.settings.home / "store").rglob("mine.parquet"))
    assert len(harness.viewer.get("/evaluations", params={"model": bad}).json()) == 1


def test_an_evaluation_fails_with_the_cause(harness, stored, log_file):
    good, _, dataset = stored
    request = {"model": good, "dataset": upload_log(harness, log_file)}
    evaluation = wait_for_evaluation(harness, harness.owner.post("/evaluations", json=request))
    assert evaluation["state"] == "failed"
    assert "Train with `until` a date" in evaluation["error"]

    upload = {"data": {"dataset": dataset}, "files": {"model_file": ("m.bin", b"\x80\x04junk")}}
    evaluation = wait_for_evaluation(
        harness, harness.owner.post("/evaluations/from-files", **upload)
    )
    assert "m.bin is not a complete saved model" in evaluation["error"]
    assert (
        "model: give a stored" in harness.owner.post("/evaluations", json={"dataset": dataset}).text
    )


def test_a_name_stands_for_its_model_and_moves_forward_and_back(harness, stored):
    good, bad, dataset = stored

    def move_name(model):
        return harness.owner.put("/model-names/production", json={"model": model}).json()

    def get_served_ids():
        results = harness.viewer.post(
            "/models/production/recommendations", json={"item": "shelf3-item1"}
        )
        return harness.viewer.get("/models/production").json()["id"], results.json()[0]["id"]

    assert move_name(good)["previous_model"] is None
    assert harness.owner.post("/model-names/production/rollback").status_code == 409
    served = get_served_ids()
    assert served[0] == good
    assert [move_name(bad)["previous_model"] for _ in range(2)] == [good, good]
    assert get_served_ids() == (bad, "best-seller-0")
    assert "named production" in harness.owner.delete(f"/models/{bad}").json()["detail"]

    response = harness.owner.post("/evaluations", json={"model": "production", "dataset": dataset})
    harness.owner.post("/model-names/production/rollback").raise_for_status()
    assert wait_for_evaluation(harness, response)["model"] == bad
    assert get_served_ids() == served
    harness.owner.delete(f"/models/{bad}").raise_for_status()
    assert "was deleted" in harness.owner.post("/model-names/production/rollback").json()["detail"]

    assert harness.owner.put(f"/model-names/{bad}", json={"model": good}).status_code == 422
    harness.owner.delete("/model-names/production").raise_for_status()
    assert harness.viewer.get("/models/production").status_code == 404
    assert harness.viewer.get("/model-names").json() == []


def test_a_repeated_idempotency_key_returns_the_first_evaluation(harness, stored):
    good, _, dataset = stored
    request = {"model": good, "dataset": dataset}
    ids = [
        harness.owner.post("/evaluations", json=request, headers={"Idempotency-Key": key}).json()[
            "id"
        ]
        for key in ("first", "first", "second")
    ]
    assert ids[0] == ids[1] != ids[2]
    for id in ids[1:]:
        harness.owner.delete(f"/evaluations/{id}").raise_for_status()
