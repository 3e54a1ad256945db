import httpx
import pytest

from tests.support.api_harness import serve_api

INVALID_SPECS = [
    ({"space": {"windw": 3}}, "space.windw"),
    ({"space": {"window": 0}}, "space.window"),
    ({"space": {"window": [3, 2.5]}}, "space.window"),
    ({"space": {"window": True}}, "space.window"),
    ({"space": {"negatives": 0}}, "space.negatives"),
    ({"space": {"subsample": 1}}, "space.subsample"),
    ({"space": {"epochs": []}}, "space.epochs"),
    ({"space": {"epochs": {"low": 9, "high": 3}}}, "space.epochs"),
    ({"space": {"epochs": {"low": 1}}}, "space.epochs"),
    ({"space": {"epochs": {"low": 1, "high": 9, "step": 0}}}, "space.epochs"),
    ({"space": {"ns_exponent": {"low": -1, "high": 1, "log": True}}}, "space.ns_exponent"),
    ({"space": {"ns_exponent": {"low": -1, "high": 1, "step": 1e-300}}}, "space.ns_exponent"),
    ({"space": {"dim": 10**30}}, "space.dim"),
    ({"space": {"scoring": "manhattan"}}, "space.scoring"),
    ({"space": {"model": "meta_original"}}, "space.model"),
    ({"space": "nameless"}, "space"),
    (
        {"search": {"method": "grid"}, "space": {"subsample": {"low": 0, "high": 0.1}}},
        "space.subsample",
    ),
    ({"search": {"method": "grid"}, "space": {"min_count": {"low": 1, "high": 10**9}}}, "space"),
    ({"search": {"method": "luck"}}, "search.method"),
    ({"search": {"trials": 0}}, "search.trials"),
    ({"search": {"start_from": "missing"}}, "search.start_from"),
    ({"protocol": {"split": "time"}}, "protocol.split"),
    ({"protocol": {"objective": "auc"}}, "protocol.objective"),
    ({"current": {"window": [3]}}, "current.window"),
    ({"dataset": "missing"}, "dataset"),
    ({"budget": 3}, "budget"),
]


@pytest.mark.parametrize(("spec", "field"), INVALID_SPECS)
def test_an_invalid_spec_names_its_field_and_creates_no_study(
    service_process, dataset, spec, field
):
    response = service_process.http.post(
        "/v1/studies", json={"dataset": dataset, "name": "invalid"} | spec
    )
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert [error["field"] for error in response.json()["errors"]] == [field]
    assert response.json()["detail"].startswith(f"{field}: ")
    assert list(service_process.client.studies(name="invalid")) == []


def test_malformed_json_returns_problem_details(service_process):
    response = service_process.http.post("/v1/studies", content='{"dataset": ')
    assert response.status_code == 422
    assert "not valid JSON" in response.json()["detail"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_every_v1_route_needs_a_token(service_process, headers):
    paths = httpx.get(f"{service_process.url}/openapi.json").json()["paths"]
    with httpx.Client(base_url=service_process.url, headers=headers) as unauthenticated_client:
        statuses = {
            unauthenticated_client.request(method, path).status_code
            for path in paths
            for method in paths[path]
            if path.startswith("/v1")
        }
        assert statuses == {401}
        assert [
            unauthenticated_client.get(path).status_code for path in ("/healthz", "/readyz")
        ] == [200, 200]


@pytest.mark.parametrize("depth", range(1, 8))
def test_an_uploads_file_name_cannot_leave_its_directory(tmp_path, depth):
    home = tmp_path / "a/b/c/home"
    with serve_api(home=home) as harness:  # without a scheduler, so the upload stays in the store
        file = ("../" * depth + "escaped.txt", b"a b c\nb c a\n")
        assert harness.admin.post("/datasets", files={"file": file}).json()["name"] == "escaped.txt"
    [stored_path] = tmp_path.rglob("escaped.txt")
    assert stored_path.relative_to(home).full_match("store/uploads/*/events/escaped.txt")
