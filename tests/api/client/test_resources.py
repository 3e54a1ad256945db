"""The client's methods for what the pages do with datasets, studies and models."""

import pytest

from itemtune import FailedError
from tests.api.client.client_harness import call_client
from tests.support.api_harness import serve_api_with_data


@pytest.fixture(scope="module")
def harness(tmp_path_factory, sessions_file):
    with serve_api_with_data(sessions_file, home=tmp_path_factory.mktemp("home")) as harness:
        yield harness


def test_a_rejected_upload_is_imported_again_renamed_and_found(harness, tmp_path):
    (path := tmp_path / "dates.csv").write_text(
        "session,item,time\n1,a,01/02/2024\n1,b,02/01/2024\n"
    )

    def run_calls(client):
        with pytest.raises(FailedError, match="date_order"):
            client.upload(path)
        [rejected] = client.datasets("dates.csv")
        dataset = client.reimport(rejected["id"], date_order="day-first")
        client.rename_dataset(dataset["id"], "February")
        assert [each["id"] for each in client.datasets("february")] == [dataset["id"]]
        assert client.upload(path, date_order="day-first")["is_duplicate"]

    call_client(harness, run_calls)


def test_a_study_is_cloned_and_its_model_evaluated_and_deleted(harness):
    study_id = harness.complete_study(points=1)

    def run_calls(client):
        clone_id = client.clone(study_id, priority=2)["id"]
        assert client.spec(clone_id) == client.spec(study_id) | {"priority": 2}
        client.delete_study(clone_id)

        model_id = client.train(study_id, row="popularity")["id"]
        files = client.model_files(model_id)
        available_names = {file["name"] for file in files if not file["unavailable_reason"]}
        assert available_names == {"manifest.json", "model.parquet"}
        client.evaluate(model_id, harness.dataset, sample_size=10)
        [evaluation] = client.evaluations(model_id)
        client.delete_evaluation(evaluation["id"])
        client.delete_model(model_id)
        assert (client.models(study_id), client.evaluations(model_id)) == ([], [])
        assert client.current_user()["name"] == "admin"

    call_client(harness, run_calls)
