"""An unknown id never matches another item whose id contains it as a substring."""

import json

import pandas as pd
import pytest

import itemtune
from itemtune import Client
from tests.api.client.client_harness import call_client, read_admin_token
from tests.support.service_process import run_itemtune

LABELS = {"85123": "Lantern 85123", "7": "Red mug", "red-1": "Teapot", "9": "Jam"}
LOG = pd.DataFrame(
    [(session, *item) for session in range(100) for item in LABELS.items()],
    columns=["session", "item", "description"],
)


@pytest.mark.parametrize(
    ("text", "expected_id"), [("512", None), ("85123", "85123"), ("RED", "7"), ("d-1", None)]
)
def test_recommend_accepts_an_exact_id_or_a_substring_of_a_label(tmp_path, text, expected_id):
    model_path = tmp_path / "model.parquet"
    itemtune.fit(LOG, subsample=0).save(model_path)
    process = run_itemtune("recommend", model_path, text, "--json")
    if expected_id is None:
        assert (process.returncode, process.stdout) == (2, "")
    else:
        recommended_ids = {item["id"] for item in json.loads(process.stdout)}
        assert recommended_ids == set(LABELS) - {expected_id}


def test_the_models_page_recommends_only_for_the_requested_item(harness):
    dataset_id = call_client(harness, Client.upload, LOG)["id"]
    study_id = harness.complete_study(dataset=dataset_id, space={"subsample": 0})
    call_client(harness, Client.train, study_id)
    sign_in_form = {"token": read_admin_token(harness), "write_key": "0" * 64}
    harness.anonymous.post("/sign-in", data=sign_in_form)

    def get_page(**params):
        response = harness.anonymous.get(f"/studies/{study_id}/models", params=params)
        return response.raise_for_status().text

    assert "<h3>After" not in get_page(item="512")
    assert "<h3>After" not in get_page(search="512")
    assert "item=85123" in get_page(search="512")
    assert "<h3>After <span>Lantern" in get_page(item="85123")
    assert "<h3>After <span>Red mug" in get_page(search="mug")
