"""The pages over plain HTTP, on a service without Ray."""

import re
import secrets
import time
from types import SimpleNamespace

import httpx
import pytest

from itemtune.rest.login_cookie import COOKIE_NAME, WRITE_KEY_HEADER
from itemtune_service.resources.logins import LOGIN_SECONDS
from itemtune_trainer.importer.options import ImportOptions
from tests.support.api_harness import serve_api

MARKUP = '<b id="mine">bold & "quoted"'


class WebHarness:
    def __init__(self, url, token):
        self.url = url
        self.token = token
        self.api = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"})

    def create_browser(self, token=None):
        browser = httpx.Client(base_url=self.url, headers={"Accept": "text/html"}, timeout=60)
        if token:
            write_key = browser.headers[WRITE_KEY_HEADER] = secrets.token_hex()
            credentials = {"token": token, "write_key": write_key}
            assert browser.post("/sign-in", data=credentials).status_code == 303
        return browser

    def create_user_token(self, name, role):
        self.api.post("/v1/users", json={"name": name, "role": role}).raise_for_status()
        return self.api.post(f"/v1/users/{name}/tokens", json={"name": "web"}).json()["token"]

    def create_study(self, **spec):
        """Create a study that stays queued, since its dataset is never imported."""
        dataset = self.api.post("/v1/datasets", files={"file": b"a b"}, data={"name": MARKUP})
        return self.api.post("/v1/studies", json={"dataset": dataset.json()["id"], **spec}).json()


@pytest.fixture
def site(tmp_path):
    with serve_api(home=tmp_path) as harness:
        yield WebHarness(harness.url, harness.service.settings.admin_token_file.read_text())


def test_signing_in_redirects_to_the_requested_page(site):
    browser = site.create_browser()
    sign_in_url = browser.get("/datasets?cursor=a", follow_redirects=True).url
    assert sign_in_url.path == "/sign-in"

    failed_response = browser.post(sign_in_url, data={"token": "wrong"})
    assert (failed_response.status_code, dict(browser.cookies)) == (401, {})

    response = browser.post(sign_in_url, data={"token": f" {site.token}\n"})
    assert response.headers["location"] == "/datasets?cursor=a"
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    for external_url in ("//other.test", "/\\other.test", "https://other.test", "/\t/other.test"):
        response = site.create_browser().post(
            sign_in_url.copy_set_param("next", external_url), data={"token": site.token}
        )
        assert response.headers["location"] == "/"

    https_headers = {"Origin": site.url.replace("http", "https")}
    response = site.create_browser().post(
        "/sign-in", data={"token": site.token}, headers=https_headers
    )
    assert "Secure" in response.headers["set-cookie"]


def test_a_login_ends_at_sign_out_or_when_its_token_is_revoked(site):
    token = site.create_user_token("member", "member")
    first_browser, second_browser = site.create_browser(token), site.create_browser(token)
    cookies = dict(first_browser.cookies)
    first_browser.post("/sign-out", headers={"Origin": site.url})
    assert COOKIE_NAME not in first_browser.cookies
    first_browser.cookies = cookies
    assert (first_browser.get("/").status_code, first_browser.get("/v1/me").status_code) == (
        303,
        401,
    )
    assert second_browser.get("/v1/me").json()["name"] == "member"

    site.api.delete("/v1/users/member/tokens/web")
    assert (second_browser.get("/").status_code, second_browser.get("/v1/me").status_code) == (
        303,
        401,
    )


def test_a_login_expires(site, monkeypatch):
    browser, now = site.create_browser(site.token), time.time()
    for seconds, expected_status in ((LOGIN_SECONDS - 60, 200), (LOGIN_SECONDS + 1, 401)):
        clock = SimpleNamespace(time=lambda seconds=seconds: now + seconds)
        monkeypatch.setattr("itemtune_service.database.repositories.users.time", clock)
        assert browser.get("/v1/me").status_code == expected_status


def test_the_cookie_is_not_a_token_and_is_read_only_without_the_write_key(site, tmp_path):
    browser, study = site.create_browser(site.token), f"/v1/studies/{site.create_study()['id']}"
    secret, write_key = browser.cookies[COOKIE_NAME], browser.headers[WRITE_KEY_HEADER]
    assert site.api.get("/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert site.create_browser().post("/sign-in", data={"token": secret}).status_code == 401

    same_origin = {"Origin": site.url, "Sec-Fetch-Site": "same-origin"}
    with httpx.Client(
        base_url=site.url, cookies={COOKIE_NAME: secret}, headers=same_origin
    ) as client:
        assert write_key not in client.get("/").raise_for_status().text
        for headers in ({}, {WRITE_KEY_HEADER: ""}, {WRITE_KEY_HEADER: secret}):
            assert client.post(f"{study}/pause", headers=headers).status_code == 401
            response = client.post("/v1/users/admin/tokens", json={"name": "new"}, headers=headers)
            assert response.status_code == 401
    assert site.api.get(study).json()["state"] == "queued"

    database_bytes = b"".join(path.read_bytes() for path in tmp_path.glob("itemtune.db*"))
    assert secret.encode() not in database_bytes
    assert write_key.encode() not in database_bytes


def test_a_token_is_not_accepted_as_a_cookie(site):
    with httpx.Client(base_url=site.url, cookies={COOKIE_NAME: site.token}) as client:
        assert (client.get("/").status_code, client.get("/v1/me").status_code) == (303, 401)


def test_cross_origin_writes_with_a_cookie_are_rejected(site):
    browser, study = site.create_browser(site.token), f"/v1/studies/{site.create_study()['id']}"
    for cross_origin_headers in (
        {},
        {"Origin": "null"},
        {"Origin": "https://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": site.url, "Sec-Fetch-Site": "same-site"},
    ):
        assert browser.post(f"{study}/pause", headers=cross_origin_headers).status_code == 403
        assert browser.post("/sign-out", headers=cross_origin_headers).status_code == 403
        if cross_origin_headers:
            response = site.create_browser().post(
                "/sign-in", data={"token": site.token}, headers=cross_origin_headers
            )
            assert response.status_code == 403
    assert site.api.get(study).json()["state"] == "queued"

    for same_origin_headers in ({"Origin": site.url}, {"Sec-Fetch-Site": "same-origin"}):
        assert (
            browser.post(f"{study}/pause", headers=same_origin_headers).json()["state"] == "paused"
        )


def test_empty_pages_link_to_the_upload_form(site):
    browser = site.create_browser(site.token)
    for path in ("/", "/datasets", "/studies/new"):
        assert "Upload a dataset" in browser.get(path).text
    names = set(re.findall(r' name="(\w+)"', browser.get("/datasets/new").text))
    assert names >= {"file", "side", *ImportOptions.model_fields}


def test_names_are_html_escaped(site):
    browser, study = site.create_browser(site.token), site.create_study(name=MARKUP, tags=[MARKUP])
    search_paths = [str(httpx.URL("/", params={field: MARKUP})) for field in ("search", "tag")]
    for path in (
        *search_paths,
        "/datasets",
        f"/datasets/{study['dataset']}",
        f"/studies/{study['id']}",
    ):
        response = browser.get(path)
        assert "&lt;b id=&#34;mine&#34;&gt;bold &amp;" in response.text
        assert "<b " not in response.text
        assert "default-src 'self'" in response.headers["content-security-policy"]


def test_users_see_only_the_controls_that_their_role_allows(site):
    study = site.create_study()
    paths = "/", "/datasets", f"/datasets/{study['dataset']}", f"/studies/{study['id']}"

    def list_controls(token):
        browser = site.create_browser(token)
        pages = "".join(browser.get(path).raise_for_status().text for path in paths)
        return set(re.findall(r'(?:data-endpoint|href)="[^"]*/(new|pause|cancel)\b', pages))

    assert list_controls(site.token) == {"new", "pause", "cancel"}
    assert list_controls(site.create_user_token("member", "member")) == {"new"}
    assert list_controls(viewer := site.create_user_token("viewer", "viewer")) == set()
    assert site.create_browser(viewer).get("/studies/new").status_code == 403


def test_an_error_is_a_page_for_a_browser_and_json_for_an_api_client(site):
    browser, report = (
        site.create_browser(site.token),
        f"/v1/studies/{site.create_study()['id']}/report.html",
    )
    for path, status, expected_text in (
        ("/nowhere", 404, "no such page"),
        ("/studies/missing", 404, "There is no study"),
        ("/?state=asleep", 422, "“State”"),
        (report, 409, "has a report once it is completed"),
    ):
        response = browser.get(path)
        assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html")
        assert expected_text in response.text
    assert site.api.get(report).json()["status"] == 409
    assert site.create_browser().get(report).status_code == 401


def test_a_member_sees_their_own_role_and_tokens_and_no_one_elses(site):
    browser = site.create_browser(site.create_user_token("analyst", "member"))
    markup = browser.get("/users/analyst").text
    assert ">member</span>" in markup
    assert "DELETE /v1/users/analyst/tokens/web" in markup
    assert "PATCH" not in markup
    assert browser.get("/users/admin").status_code == 403
