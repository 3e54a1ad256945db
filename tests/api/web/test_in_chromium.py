"""The pages in a real Chromium, on a service whose tasks run when a test says so."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from itemtune.rest.login_cookie import COOKIE_NAME, WRITE_KEY_HEADER
from tests.support.browser import (
    check_layout,
    click_control,
    expand_section,
    launch_chromium,
    open_page,
)
from tests.support.tls_proxy import run_tls_proxy

TIMEOUT_MS = 60_000
PHONE_VIEWPORT = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser():
    with launch_chromium(TIMEOUT_MS) as browser:
        yield browser


@pytest.fixture(scope="module")
def token(harness):
    return harness.service.settings.admin_token_file.read_text()


@pytest.fixture
def page(browser, harness, token):
    with open_page(browser, harness.url, token, TIMEOUT_MS) as page:
        yield page


@pytest.fixture(scope="module")
def study_id(harness):
    return harness.complete_study(points=2, name="A long name " + "without_a_break_" * 8)


def get_resource_id(page, collection):
    """Wait for the page of a resource that a form has created, and return its id."""
    pattern = re.compile(rf"/{collection}/([0-9a-f]{{12,}})")
    page.wait_for_url(pattern)
    return pattern.search(page.url)[1]


def get_spec(harness, id):
    return harness.admin.get(f"/studies/{id}/spec").json()


def fill_and_leave(page, label, text):
    (input := page.get_by_label(label, exact=True)).fill(text)
    input.blur()


def test_an_open_study_follows_a_budget_that_is_raised_elsewhere(page, harness):
    space = {"window": [1, 2], "negatives": [1, 2], "epochs": 1}
    id = harness.complete_study(space=space, search={"method": "grid", "trials": 2})
    page.clock.install()
    page.goto(f"/studies/{id}")
    figures = page.locator("main img")
    first_urls = {figure.get_attribute("src") for figure in figures.all()}
    assert len(first_urls) == 3

    harness.owner.patch(f"/studies/{id}", json={"search": {"trials": 4}}).raise_for_status()
    page.clock.fast_forward(10_000)
    expect(page.locator("h1 .badge")).to_have_text("queued")
    harness.run_until_idle()
    page.clock.fast_forward(10_000)
    expect(page.locator("#trials tbody tr")).to_have_count(4)
    for figure in figures.all():
        expect(figure).to_have_attribute("src", re.compile("final"))
        assert figure.get_attribute("src") not in first_urls


def test_a_study_that_failed_for_its_budget_is_raised_renamed_and_tagged(page, harness):
    id = harness.create_study(points=1)
    harness.owner.patch(f"/studies/{id}", json={"search": {"cpu_seconds": 1e-6}}).raise_for_status()
    harness.run_until_idle()
    page.goto(f"/studies/{id}")
    click_control(page, "Raise the budget")
    page.get_by_label("CPU seconds").fill("")
    page.get_by_label("Trials", exact=True).and_(page.locator("input")).fill("1")
    click_control(page, "Save")
    expect(page.locator("h1 .badge")).to_have_text("queued")
    harness.run_until_idle()
    expect(page.locator("h1 .badge")).to_have_text("completed")
    expect(page.locator("#setup")).to_contain_text(re.compile(r"Trials\s*1"))

    click_control(page, "Edit")
    page.get_by_label("Name").fill("spring")
    page.get_by_label("Tags").fill("weekly, shop")
    click_control(page, "Save")
    expect(page.locator("h1")).to_contain_text("spring")
    assert harness.get_study(id)["tags"] == ["shop", "weekly"]


def test_a_clone_keeps_the_whole_spec_except_for_the_changes(page, harness):
    original_id = harness.create_study(
        name='"quoted" <b>',
        tags=["a", "b"],
        seed=0,
        reranker=False,
        search={"method": "tpe", "cpu_seconds": 1.5},
        space={
            "window": [3, "all"],
            "subsample": {"low": 1e-05, "high": 0.01, "log": True},
            "ns_exponent": {"low": -1, "high": 1, "step": 0.5, "log": False},
            "scoring": ["cosine", "symmetric"],
        },
        current={"ns_exponent": 0, "context": "next"},
        protocol={"query": "session", "cutoffs": [5, 20], "test": [["a", "b"]]},
    )
    page.goto(f"/studies/{original_id}")
    click_control(page, "Clone")
    page.get_by_label("Exclude").select_option("session")
    click_control(page, "Start the study")
    page.wait_for_url(lambda url: original_id not in url)
    clone_id = get_resource_id(page, "studies")

    expected_spec = get_spec(harness, original_id)
    expected_spec["protocol"]["exclude"] = "session"
    assert get_spec(harness, clone_id) == expected_spec
    for id in (original_id, clone_id):
        harness.admin.delete(f"/studies/{id}").raise_for_status()


def test_after_back_the_estimate_and_the_open_sections_follow_the_inputs(page):
    page.goto("/studies/new")
    expand_section(page, "Method and budget")
    fill_and_leave(page, "CPU seconds", "36000")
    expect(page.get_by_label("Estimate")).to_contain_text("10 hours")
    click_control(page, "Datasets")
    page.go_back()
    expect(page.get_by_label("CPU seconds")).to_be_visible()
    expect(page.get_by_label("Estimate")).to_contain_text("10 hours")


def test_starting_again_after_a_lost_response_creates_one_study(page, harness):
    def drop_response(route):
        route.fetch(headers=route.request.all_headers() | {"Origin": harness.url})
        route.abort()

    page.expected_failures.append("ERR_FAILED")
    page.goto("/studies/new")
    page.get_by_label("Name", exact=True).fill("sent twice")
    page.route("**/v1/studies", drop_response, times=1)
    click_control(page, "Start the study")
    expect(page.locator("form [role=alert]")).to_contain_text("cannot be reached")
    [study] = harness.admin.get("/studies", params={"name": "sent twice"}).json()["items"]
    click_control(page, "Start the study")
    assert get_resource_id(page, "studies") == study["id"]
    harness.admin.delete(f"/studies/{study['id']}").raise_for_status()


def test_an_ambiguous_comma_gets_a_question(page):
    page.goto("/studies/new")
    for section in ("Method and budget", "Parameters"):
        expand_section(page, section)
    page.get_by_label("Method").select_option("grid")
    alert = page.locator("form [role=alert]")
    for label, text, expected_question in (
        ("ns_exponent: values to try", "0,5", "does 0,5 mean 0.5, or the list 0, 5?"),
        ("ns_exponent: in use today", "0,5", "does 0,5 mean 0.5?"),
        ("epochs: values to try", "5, 1,000", "does 1,000 mean 1000, or the list 1, 000?"),
        ("CPU seconds", "36,000", "does 36,000 mean 36.000, or 36000?"),
    ):
        fill_and_leave(page, label, text)
        expect(alert).to_contain_text(f"“{label}”: {expected_question}")
        fill_and_leave(page, label, "")
    fill_and_leave(page, "ns_exponent: values to try", "0.5,0.75")
    fill_and_leave(page, "window: values to try", "3,7,12")
    expect(page.get_by_label("Estimate")).to_contain_text("6 trials")


def test_a_rejected_file_is_imported_again_with_chosen_columns(page, harness):
    page.goto("/datasets/new")
    content = b"alpha,beta\n" + b"".join(b"s%d,<i>%d\n" % (n // 4, n % 7) for n in range(40))
    upload = {"name": "odd.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Sessions or event log").set_input_files(upload)
    click_control(page, "Upload")
    rejected_id = get_resource_id(page, "datasets")
    harness.run_until_idle()
    expect(page.locator(".preview td")).to_contain_text(["alpha", "beta", "s0", "<i>0"])
    check_layout(page, figure_count=0)

    page.get_by_label("Session", exact=True).fill("alpha")
    page.get_by_label("Item", exact=True).fill("beta")
    click_control(page, "Import again")
    page.wait_for_url(lambda url: rejected_id not in url)
    harness.run_until_idle()
    expect(page.locator("#profile")).to_contain_text("Item: beta")

    page.expected_failures.append(422)
    click_control(page, "Rename")
    page.get_by_label("Name", exact=True).fill("  ")
    click_control(page, "Save")
    expect(page.locator("dialog [role=alert]")).to_contain_text("“Name”: enter at least one")
    page.get_by_label("Name", exact=True).fill("Été")
    click_control(page, "Save")
    expect(page.locator("h1")).to_contain_text("Été")
    click_control(page, "Datasets")
    page.get_by_label("Find by name").fill("éTÉ")
    expect(page.locator("tbody th")).to_have_text(["Été"])


def test_an_upload_of_another_users_file_says_whose_it_is(page, sessions_file):
    page.goto("/datasets/new")
    upload = {"name": "log.txt", "mimeType": "text/plain", "buffer": sessions_file.read_bytes()}
    page.get_by_label("Sessions or event log").set_input_files(upload)
    page.get_by_label("Name", exact=True).fill("mine")
    click_control(page, "Upload")
    expect(page.get_by_role("status")).to_contain_text("already uploaded by owner as “log.txt”")


def test_an_error_links_to_the_study_that_causes_it(page, harness):
    page.expected_failures.append(409)
    id = harness.create_study()
    page.goto(f"/datasets/{harness.dataset}")
    click_control(page, "Delete")
    click_control(page, f"Study {id}", "#page-error")
    click_control(page, "Cancel")
    expect(page.locator("h1 .badge")).to_have_text("cancelled")


def test_models_are_tried_named_and_evaluated(page, harness, study_id):
    requests = ({"study": study_id, "row": row} for row in ("best", "next_item"))
    tuned_id, counting_id = (harness.owner.post("/models", json=r).json()["id"] for r in requests)
    harness.run_until_idle()
    for id in (counting_id, tuned_id):
        click_control(page, "Models")
        page.locator(f"#models a[href='/models/{id}']").click()
        click_control(page, "Assign a name")
        page.get_by_label("Name", exact=True).fill("production")
        click_control(page, "Assign")
        expect(page.locator("h1 .named")).to_have_text("production")

    ids = ["shelf0-item3", "shelf7-item1"]
    for id in ids:
        page.get_by_label("Find an item").fill(id)
        expect(page.locator("#match-1")).to_have_text(id)
        page.locator("#add-match-1").click()
        expect(page.locator(".chip").last).to_contain_text(id)
    for label, query in (("Cart: no order", [ids]), ("Queue: the latest counts most", ids)):
        click_control(page, label)
        items = harness.owner.post("/models/production/recommendations", json={"item": query})
        expect(page.locator(".recommended span")).to_have_text(
            [each["id"] for each in items.json()]
        )
    check_layout(page, figure_count=0)

    click_control(page, "Evaluate")
    page.get_by_label("Against").select_option(counting_id)
    page.get_by_label("Dataset").select_option(harness.dataset)
    expand_section(page, "Protocol and sample")
    page.get_by_label("Sample size").fill("200")
    click_control(page, "Evaluate")
    evaluation_id = get_resource_id(page, "evaluations")
    harness.run_until_idle()
    result = harness.owner.get(f"/evaluations/{evaluation_id}").json()["result"]
    gain = f"{100 * result['difference']['hr@10']['mean']:+.1f}".replace("-", "−")
    expect(page.locator(".stat-value").nth(1)).to_contain_text(gain)
    check_layout(page, figure_count=0)

    click_control(page, "Models")
    expect(page.locator("#evaluations")).to_contain_text(gain)
    click_control(page, "Roll back")
    expect(page.locator("#names")).to_contain_text(counting_id[:8])


def test_studies_are_compared(page, harness, study_id):
    paired_id, unpaired_id = (
        harness.complete_study(points=1),
        harness.complete_study(points=1, seed=2),
    )
    page.goto(f"/studies/{study_id}")
    click_control(page, "Compare")
    for id in (paired_id, unpaired_id):
        page.get_by_label("Study to add").select_option(id)
        click_control(page, "Add")
        page.wait_for_url(re.compile(id))
    page.get_by_label("Row to compare").select_option("defaults")
    click_control(page, "Show")
    page.wait_for_url(re.compile("row=defaults"))
    expect(page.locator("tr.winner td")).to_contain_text(
        ["", "+0.0", "differ from the first study's by seed"]
    )
    check_layout(page, figure_count=0)


def test_scores_and_dates_are_on_a_phones_screen(page, study_id):
    page.set_viewport_size(PHONE_VIEWPORT)
    for path, selector in (
        (f"/studies/{study_id}", ".scores tr > :is(:nth-child(2), :nth-child(3))"),
        ("/", "tbody td"),
        ("/datasets", "tbody td"),
    ):
        page.goto(path)
        right_edges = page.locator(selector).evaluate_all(
            "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        )
        assert 0 < max(right_edges) <= PHONE_VIEWPORT["width"], path


def test_an_administrator_adds_a_user_with_a_token(page, harness):
    page.expected_failures.append(422)
    click_control(page, "Users")
    click_control(page, "Add a user")
    page.get_by_label("Name").fill("new analyst")
    click_control(page, "Add")
    expect(page.locator("dialog [role=alert]")).to_contain_text("“Name”: use 1 to 64 letters")
    page.get_by_label("Name").fill("analyst")
    page.get_by_label("Role").select_option("viewer")
    click_control(page, "Add")
    page.wait_for_url("**/users/analyst")

    page.get_by_label("Name").fill("laptop")
    click_control(page, "Issue")
    expect(secret := page.get_by_label("The new token")).to_be_visible()
    analyst = harness.create_client(secret.input_value())
    assert analyst.get("/me").json()["role"] == "viewer"

    click_control(page, "Change the role")
    page.get_by_label("Role", exact=True).select_option(label="member")
    click_control(page, "Save")
    expect(page.locator("h1 .badge")).to_have_text("member")
    click_control(page, "Revoke")
    expect(page.locator("#tokens")).to_contain_text("has no token")
    assert analyst.get("/me").status_code == 401


def test_the_cookie_and_the_origin_check_work_behind_a_tls_proxy(browser, harness, token, tmp_path):
    with (
        run_tls_proxy(harness.url, tmp_path) as url,
        open_page(browser, url, token, TIMEOUT_MS, ignore_https_errors=True) as page,
    ):
        [cookie] = page.context.cookies()
        assert (cookie["name"], cookie["secure"], cookie["httpOnly"]) == (COOKIE_NAME, True, True)
        page.goto("/studies/new")
        expect(page.get_by_label("Estimate")).to_contain_text("of CPU")

        write_key = page.evaluate("localStorage['itemtune-write-key']")
        with httpx.Client(
            base_url=url,
            cookies={COOKIE_NAME: cookie["value"]},
            headers={WRITE_KEY_HEADER: write_key},
            verify=False,
            trust_env=False,
        ) as client:
            for origin, expected_status in ((url, 200), (harness.url, 403)):
                response = client.post(
                    "/v1/estimates", json={"dataset": harness.dataset}, headers={"Origin": origin}
                )
                assert response.status_code == expected_status
        click_control(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.context.cookies() == []
