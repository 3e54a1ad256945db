"""Each route's authorization. A new route needs an `ALLOWED_USERS_BY_ROUTE` entry."""

import json
import re

import pytest

from tests.support.api_harness import serve_api, serve_api_with_data
from tests.support.service_process import run_itemtune

ADMINISTRATORS = {"admin"}
OWNERS = ADMINISTRATORS | {"owner"}
MEMBERS = OWNERS | {"other"}
ALL_USERS = MEMBERS | {"viewer"}
STUDY_PATH = "/studies/{id}"

ALLOWED_USERS_BY_ROUTE = {
    "POST /datasets": MEMBERS,
    "POST /datasets/from-path": MEMBERS,
    "PATCH /datasets/{id}": OWNERS,
    "POST /datasets/{id}/reimport": OWNERS,
    "POST /estimates": ALL_USERS,
    "POST /studies": MEMBERS,
    f"POST {STUDY_PATH}/clone": MEMBERS,
    f"PATCH {STUDY_PATH}": OWNERS,
    **{
        f"POST {STUDY_PATH}/{verb}": OWNERS
        for verb in ("pause", "resume", "cancel", "retry", "trials")
    },
    "POST /models": MEMBERS,
    "POST /models/{id}/recommendations": ALL_USERS,
    "POST /models/{id}/recommendations/batch": ALL_USERS,
    "POST /evaluations": MEMBERS,
    "POST /evaluations/from-files": MEMBERS,
    "DELETE /evaluations/{id}": OWNERS,
    "PUT /model-names/{name}": OWNERS,
    "POST /model-names/{name}/rollback": OWNERS,
    "DELETE /model-names/{name}": OWNERS,
    "POST /users": ADMINISTRATORS,
    "PATCH /users/{user}": ADMINISTRATORS,
    "GET /users/{user}/tokens": OWNERS,
    "POST /users/{user}/tokens": OWNERS,
    "DELETE /users/{user}/tokens/{name}": OWNERS,
    "DELETE /datasets/{id}": OWNERS,
    "DELETE /models/{id}": OWNERS,
    f"DELETE {STUDY_PATH}": OWNERS,
}


@pytest.fixture(scope="module")
def harness(tmp_path_factory, sessions_file):
    with serve_api_with_data(sessions_file, home=tmp_path_factory.mktemp("home")) as harness:
        yield harness


def test_every_route_allows_exactly_its_roles(harness):
    study = harness.complete_study()
    model = harness.owner.post("/models", json={"study": study}).json()["id"]
    harness.run_until_idle()
    harness.owner.put("/model-names/x", json={"model": model}).raise_for_status()
    evaluation_request = {"model": model, "dataset": harness.dataset}
    evaluation = harness.owner.post("/evaluations", json=evaluation_request).json()["id"]
    ids_by_resource = {
        "studies": study,
        "datasets": harness.dataset,
        "models": model,
        "evaluations": evaluation,
    }
    bodies_by_route = {
        "POST /datasets": {"files": {"file": b"a b\n"}},
        "POST /datasets/from-path": {"json": {"path": "/nowhere"}},
        "PATCH /datasets/{id}": {"json": {"name": "renamed"}},
        "POST /estimates": {"json": {"dataset": harness.dataset}},
        "POST /studies": {"json": {"dataset": harness.dataset}},
        f"POST {STUDY_PATH}/trials": {"json": {"params": {}}},
        "POST /models": {"json": {"study": study}},
        "POST /models/{id}/recommendations": {"json": {"item": "any"}},
        "POST /models/{id}/recommendations/batch": {"json": {"queries": []}},
        "POST /evaluations": {"json": evaluation_request},
        "PUT /model-names/{name}": {"json": {"model": model}},
        "POST /users": {"json": {"name": "new"}},
        "POST /users/{user}/tokens": {"json": {"name": "x"}},
    }
    paths = harness.anonymous.get("/openapi.json").json()["paths"]
    routes = [
        f"{method.upper()} {path.removeprefix('/v1')}"
        for path in paths
        if path.startswith("/v1")
        for method in paths[path]
    ]
    read_routes = {
        route: ALL_USERS
        for route in routes
        if route.startswith("GET") and route not in ALLOWED_USERS_BY_ROUTE
    }
    assert set(routes) == {*read_routes, *ALLOWED_USERS_BY_ROUTE}

    for route, allowed_users in (read_routes | ALLOWED_USERS_BY_ROUTE).items():
        method, path = route.split()
        path = path.replace("{id}", ids_by_resource.get(path.split("/")[1], "")).replace(
            "{user}", "owner"
        )
        path = re.sub(r"{\w+}", "x", path)
        body = bodies_by_route.get(route, {} if method == "GET" else {"json": {}})
        assert harness.anonymous.request(method, f"/v1{path}", **body).status_code == 401, route
        for user in ("viewer", "other", "owner", "admin"):
            status = getattr(harness, user).request(method, path, **body).status_code
            assert status < 500, (route, user)
            assert status != 401
            assert (status != 403) == (user in allowed_users), (route, user)


def test_token_revocation_and_role_changes_apply_immediately(harness):
    token_response = harness.other.post("/users/other/tokens", json={"name": "laptop"}).json()
    laptop_client = harness.create_client(token_response["token"])
    harness.admin.patch("/users/other", json={"role": "viewer"})
    assert laptop_client.post("/studies", json={"dataset": harness.dataset}).status_code == 403
    harness.admin.patch("/users/other", json={"role": "member"})
    assert harness.other.delete("/users/other/tokens/laptop").status_code == 204
    assert [client.get("/me").status_code for client in (laptop_client, harness.other)] == [
        401,
        200,
    ]


def test_the_last_administrator_cannot_be_locked_out(tmp_path):
    with serve_api(home=tmp_path) as harness:
        assert harness.admin.patch("/users/admin", json={"role": "member"}).status_code == 409
        assert harness.admin.delete("/users/admin/tokens/local").status_code == 409
        (tmp_path / "admin.token").unlink()
        token = run_itemtune("token", "--reset", "--home", tmp_path).stdout.strip()
        assert harness.create_client(token).get("/me").json()["role"] == "administrator"
        assert harness.admin.get("/me").status_code == 401


def test_users_and_tokens_are_managed_from_the_command_line(harness):
    def run_as_admin(*arguments):
        token = harness.service.settings.admin_token_file.read_text()
        process = run_itemtune(*arguments, ITEMTUNE_URL=harness.url, ITEMTUNE_TOKEN=token)
        assert process.returncode == 0, process.stderr
        return process.stdout

    assert "viewer" in run_as_admin("users", "add", "guest", "--role", "viewer", "--max-cores", 4)
    run_as_admin("users", "change", "guest", "--role", "member")
    guest = harness.create_client(run_as_admin("tokens", "issue", "guest", "laptop").strip())
    assert guest.get("/me").json().items() >= {"role": "member", "max_cores": 4}.items()
    assert json.loads(run_as_admin("tokens", "list", "guest", "--json"))[0]["name"] == "laptop"
    run_as_admin("tokens", "revoke", "guest", "laptop")
    assert guest.get("/me").status_code == 401
