"""The client's handling of mock responses."""

import pickle

import httpx
import pytest

from itemtune import Client, FailedError, ServiceError
from tests.api.client.mock_service import MOCK_URL, build_problem_response, mock_responses

TEMPLATE = "Set ⟦date_order=day-first⟧."
MESSAGE = 'Set `date_order="day-first"`.'


@pytest.fixture
def responses(monkeypatch):
    responses = {}
    mock_responses(monkeypatch, responses)
    return responses


@pytest.fixture
def mock_client(responses):
    with Client(MOCK_URL, "token") as client:
        yield client


@pytest.mark.parametrize(
    ("fields", "expected_template"), [({"detail_template": TEMPLATE}, TEMPLATE), ({}, MESSAGE)]
)
def test_a_service_error_keeps_the_template(mock_client, responses, fields, expected_template):
    responses["/studies/s"] = build_problem_response(422, detail=MESSAGE, **fields)
    with pytest.raises(ServiceError) as error:
        mock_client.study("s")
    assert error.value.status == 422
    assert error.value.template == expected_template
    assert str(error.value) == MESSAGE


@pytest.mark.parametrize(
    ("fields", "expected_template"), [({"error_template": TEMPLATE}, TEMPLATE), ({}, MESSAGE)]
)
def test_a_failed_import_keeps_the_template(mock_client, responses, fields, expected_template):
    dataset = {"id": "d", "state": "failed", "progress": 1, "error": MESSAGE, **fields}
    responses["/datasets"] = {"items": [], "next": None}
    responses["/datasets/from-path"] = dataset
    responses["/datasets/d"] = dataset
    with pytest.raises(FailedError) as error:
        mock_client.import_path("log.csv")
    assert error.value.template == expected_template
    assert str(error.value) == MESSAGE


@pytest.mark.parametrize(
    ("manifest", "expects_vectors"),
    [
        ({"baseline": None, "has_vectors": True}, True),
        ({"baseline": None, "has_vectors": False}, False),
        ({"baseline": None}, True),
        ({"baseline": "popularity"}, False),
    ],
)
def test_the_default_export_has_vectors_only_if_the_model_does(
    mock_client, responses, tmp_path, manifest, expects_vectors
):
    responses["/models/m"] = {"id": "m", "manifest": manifest, "top_k": 0}
    for name in ("manifest.json", "model.parquet", "vectors.parquet"):
        responses[f"/models/m/files/{name}"] = {}
    paths = mock_client.export("m", tmp_path)
    assert (tmp_path / "vectors.parquet" in paths) == expects_vectors


def test_a_report_is_a_dict_that_a_notebook_renders(mock_client, responses):
    responses["/studies/s/report"] = {"winner": "best"}
    responses["/studies/s/report.html"] = httpx.Response(200, text="<h1>Report</h1>")
    report = mock_client.report("s")
    assert "&lt;h1&gt;Report" in report._repr_html_()
    assert pickle.loads(pickle.dumps(report)) == report == {"winner": "best"}
