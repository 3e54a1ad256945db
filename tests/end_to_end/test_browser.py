"""The pages in a real Chromium."""

import csv
import re

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from examples.make_sessions import generate_sessions
from tests.support.browser import (
    check_layout,
    click_control,
    download_file,
    expand_section,
    launch_chromium,
    open_page,
)
from tests.support.service_process import wait_until

TIMEOUT_MS = 240_000  # a worker may have to compile first


@pytest.fixture(scope="module")
def browser():
    with launch_chromium(TIMEOUT_MS) as browser:
        yield browser


@pytest.fixture
def page(browser, service_process):
    with open_page(browser, service_process.url, service_process.token, TIMEOUT_MS) as page:
        yield page


@pytest.fixture
def log_path(tmp_path):
    """Return an event log whose names look like markup."""
    with (path := tmp_path / "shop.csv").open("w", newline="") as file:
        events = [
            (number, item, f"<b>{item}</b>")
            for number, session in enumerate(generate_sessions(1000))
            for item in session
        ]
        csv.writer(file).writerows([("session_id", "item_id", "shown_as"), *events])
    return path


def test_the_workflow_from_sign_in_to_a_download(page, client, log_path, tmp_path):
    click_control(page, "Upload a dataset")
    page.get_by_label("Sessions or event log").set_input_files(log_path)
    expand_section(page, "Columns")
    page.get_by_label("Label", exact=True).fill("shown_as")
    click_control(page, "Upload")
    expect(page.locator(".stats")).to_contain_text(re.compile(r"Sessions\s*1,000"))
    check_layout(page, figure_count=1)

    click_control(page, "Start a study")
    expect(page.get_by_label("Estimate")).to_contain_text("of CPU")
    expand_section(page, "Method and budget")
    page.get_by_label("Method").select_option("grid")
    expand_section(page, "Parameters")
    page.get_by_label("window: values to try").fill("1, all")
    page.get_by_label("ns_exponent: values to try").fill("-0.5 to 0.75 by 0.25")
    page.get_by_label("epochs: in use today").fill("2")
    for scoring in ("cosine", "symmetric"):
        page.get_by_label(scoring, exact=True).check()
    expect(page.get_by_label("Estimate")).to_contain_text("24 trials")
    check_layout(page, figure_count=0)

    click_control(page, "Start the study")
    expect(page.get_by_text("Gain over the current settings")).to_be_visible()
    study_id = page.url.rpartition("/")[2]
    report = client.report(study_id)
    expect(page.locator(".verdict")).to_have_text(report["verdict"][0])
    gain = report["rows"]["defaults"]["behind_best"]["hr@10"]["mean"]
    expect(page.locator(".stat-value").nth(1)).to_contain_text(
        f"{100 * gain:+.1f}".replace("-", "−")
    )

    page.get_by_label("X axis").select_option("scoring")
    expect(page.locator("#heat-map img")).to_have_attribute("src", re.compile("x=scoring"))
    check_layout(page, figure_count=3)

    trial_number_cells = page.locator("#trials tbody th")
    numbers_by_score = [str(trial["number"]) for trial in client.trials(study_id, order="score")]
    expect(trial_number_cells).to_have_text(numbers_by_score[:20])
    click_control(page, "Next page")
    expect(trial_number_cells).to_have_text(numbers_by_score[20:])
    click_control(page, "Trial")
    expect(trial_number_cells).to_have_text([str(number) for number in range(20)])
    click_control(page, "Trial")
    expect(trial_number_cells.first).to_have_text(str(len(numbers_by_score) - 1))
    saved_report = download_file(page, "Save the report", tmp_path / "report.html")

    click_control(page, "Try and export")
    click_control(page, "Train on all the data")
    expect(page.get_by_role("region", name="Out of the box")).to_be_visible()
    expect(page.locator("#training")).to_be_empty()
    page.get_by_label("Find an item").fill("<b>shelf0-item3")
    expect(page.get_by_role("heading", name="After <b>shelf0-item3</b>")).to_be_visible()
    for row, title in (("best", "Tuned"), ("defaults", "Out of the box")):
        model_id = client.train(study_id, row=row, top_k=10)["id"]
        labels = [item["label"] for item in client.recommend(model_id, "shelf0-item3")]
        expect(page.get_by_role("region", name=title).locator("li span")).to_have_text(labels)
    check_layout(page, figure_count=0)

    tuned_list = page.get_by_role("region", name="Tuned")
    model_id = client.train(study_id, top_k=10)["id"]
    cart, excluded_ids = ["shelf0-item3"], []
    for action, changed_ids in (("Add", cart), ("Exclude", excluded_ids)):
        first_item = client.recommend(model_id, cart, exclude=excluded_ids)[0]
        tuned_list.get_by_label(f"{action} {first_item['label']}").click()
        changed_ids.append(first_item["id"])
        labels = [item["label"] for item in client.recommend(model_id, cart, exclude=excluded_ids)]
        expect(tuned_list.locator("li span")).to_have_text(labels)
    check_layout(page, figure_count=0)

    winner_selector = "#downloads details[open]"
    table = download_file(
        page, "top_k.parquet", tmp_path / "top_k.parquet", container_selector=winner_selector
    )
    assert "shelf0-item3" in pq.read_table(table)["query"].to_pylist()

    click_control(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.context.set_offline(True)
    page.goto(saved_report.as_uri())
    expect(page.locator(".verdict")).to_have_text(report["verdict"][0])
    check_layout(page, figure_count=3)


def test_a_running_study_is_paused_resumed_and_cancelled(page, client, dataset):
    long_spec = {"search": {"method": "grid"}, "space": "paper_full", "max_cores": 1}
    study_id = client.create_study({"dataset": dataset, **long_spec})["id"]
    try:
        page.goto(f"/studies/{study_id}")
        expect(page.locator("#trials tbody tr").first).to_be_visible()
        state = page.locator("h1 .badge")
        for button, expected_state in (
            ("Pause", "paused"),
            ("Resume", "running"),
            ("Cancel", "cancelled"),
        ):
            click_control(page, button)
            expect(state).to_have_text(expected_state)
        assert client.study(study_id)["state"] == "cancelled"
    finally:
        client.cancel(study_id)


def test_a_failed_study_shows_its_error_and_is_retried_cloned_and_deleted(page, client, dataset):
    diverging_spec = {"search": {"method": "grid"}, "space": {"learning_rate": 1000}}
    study_id = client.create_study({"dataset": dataset, **diverging_spec})["id"]
    page.goto(f"/studies/{study_id}")
    expect(page.locator("#outcome")).to_contain_text("diverged")
    check_layout(page, figure_count=0)

    click_control(page, "Retry what failed")
    wait_until(lambda: client.call("GET", f"/studies/{study_id}/trials/0")["attempts"][1:])
    click_control(page, "Clone")
    click_control(page, "Start the study")
    page.wait_for_url(lambda url: study_id not in url)
    clone_id = page.url.rpartition("/")[2]
    click_control(page, "Delete")
    page.wait_for_url(lambda url: clone_id not in url)
    remaining_ids = {study["id"] for study in client.studies()}
    assert remaining_ids & {study_id, clone_id} == {study_id}


def test_an_invalid_field_is_marked_and_explained(page, dataset):
    page.expected_failures.append(422)
    page.goto(f"/studies/new?dataset={dataset}")
    expand_section(page, "Parameters")
    (window := page.get_by_label("window: values to try")).fill("3, wide")
    window.blur()
    expect(page.locator("form [role=alert]")).to_contain_text("“window: values to try”: must be")
    expect(window).to_have_attribute("aria-invalid", "true")

    window.fill("3 to 9 log")
    window.blur()
    expect(page.get_by_label("Estimate")).to_contain_text("of CPU")
    expect(page.locator("form [role=alert]")).to_be_empty()


def test_api_errors_name_import_options_by_their_labels(page, log_path):
    page.expected_failures.append(422)
    page.goto("/datasets/new")
    page.get_by_label("Sessions or event log").set_input_files(log_path)
    expand_section(page, "Preparation")
    alert = page.locator("form [role=alert]")
    page.get_by_label("Max length").fill("2")
    for min_length, message in (
        ("3", "“Min length” must not exceed “Max length”"),
        ("0", "“Min length”: Input should be greater than or equal to 1"),
    ):
        page.get_by_label("Min length").fill(min_length)
        click_control(page, "Upload")
        expect(alert).to_contain_text(message)


def test_the_api_docs_need_no_other_host(page):
    click_control(page, "API")
    expect(page.get_by_text("/v1/estimates")).to_be_visible()


def test_a_browser_that_lost_its_write_key_signs_in_again(page, service_process, dataset):
    page.expected_failures.append(401)
    page.evaluate("localStorage.clear()")
    page.goto(f"/studies/new?dataset={dataset}")
    page.get_by_label("Token").fill(service_process.token)
    click_control(page, "Sign in")
    expect(page.get_by_label("Estimate")).to_contain_text("of CPU")
