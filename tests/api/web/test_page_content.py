"""The pages of imported datasets and completed studies: option labels and model families."""

import html
import re

import httpx
import pytest

from itemtune.web.messages import OPTION_LABELS, render_message
from itemtune_trainer.models.cooccurrence.rules import RULES
from itemtune_trainer.models.registry import get_baseline_title

AMBIGUOUS_DATES = b"session,item,time\n1,a,01/02/2024\n1,b,02/01/2024\n"
LABELS_BY_ID = {
    "85123A": "WHITE HANGING HEART T-LIGHT HOLDER",
    "71053": "WHITE METAL LANTERN",
    "BANK CHARGES": "Bank Charges",
    "=1+1": "Formula",
    **{f"2{number}": f"HEART {number}" for number in range(75)},
}


@pytest.fixture(scope="module")
def browser(harness):
    with httpx.Client(base_url=harness.url, headers={"Accept": "text/html"}, timeout=60) as browser:
        token = harness.service.settings.admin_token_file.read_text()
        assert browser.post("/sign-in", data={"token": token}).status_code == 303
        yield browser


@pytest.fixture(scope="module")
def cooccurrence_study_id(harness):
    return harness.complete_study(family="cooccurrence", space={"rule": list(RULES)})


def read_page(browser, path, expected_status=200):
    """Return a page's unescaped markup, which must have no option reference and no flag."""
    response = browser.get(path)
    assert response.status_code == expected_status, response.text
    markup = html.unescape(response.text)
    assert not re.search(r"[⟦⟧]|\s--[a-z]", re.sub(r"(?s)<style>.*</style>", "", markup))
    return markup


def test_a_message_is_escaped_and_links_to_its_resources():
    assert render_message("Study 0123456789ab has <b> in `<i>`; set `item`.") == (
        '<a href="/studies/0123456789ab">Study 0123456789ab</a> has &lt;b&gt; in '
        "<code>&lt;i&gt;</code>; set “Item”."
    )


def test_option_references_are_spelled_as_labels():
    assert render_message("⟦skip_bad_rows⟧, ⟦separator=\t⟧, ⟦side⟧") == (
        "“Skip bad rows”, “Separator” = “tab”, “Side information”"
    )


def test_each_option_label_is_on_the_upload_form(browser):
    markup = read_page(browser, "/datasets/new")
    for name, label in OPTION_LABELS.items():
        assert re.search(rf'"{name}"[^>]*> ?{label}</label>', markup), name


def test_a_failed_import_names_options_by_their_labels(harness, browser):
    dataset_id = harness.upload_dataset(AMBIGUOUS_DATES)
    assert "“Date order” = “day-first”" in read_page(browser, f"/datasets/{dataset_id}")


def test_a_failed_study_names_options_by_their_labels(harness, browser):
    response = harness.owner.post("/datasets", files={"file": ("log.csv", AMBIGUOUS_DATES)})
    study_id = harness.create_study(dataset=response.json()["id"])
    harness.run_until_idle()
    assert "“Date order” = “day-first”" in read_page(browser, f"/studies/{study_id}")


def test_an_error_page_names_options_by_their_labels(harness, browser):
    spec = {"dataset": harness.dataset, "protocol": {"split": "time"}}
    response = harness.owner.post("/studies", json=spec, headers={"Accept": "text/html"})
    assert "“Time” or “Time unit”" in response.text


def test_a_study_page_shows_the_parameters_of_its_family(browser, cooccurrence_study_id):
    path = f"/studies/{cooccurrence_study_id}"
    for page_path in (path, f"{path}?order=rule", f"/v1{path}/report.html"):
        markup = read_page(browser, page_path)
        assert re.search(r">rule</(a|th)>", markup)
        assert "ns_exponent" not in markup

    figure_urls = re.findall(r'<img [^>]*src="(/v1/[^"]+)"', read_page(browser, path))
    assert len(figure_urls) == 2
    for url in figure_urls:
        assert browser.get(url).headers["content-type"] == "image/svg+xml"
    assert "“Order”" in read_page(browser, f"{path}?order=window", expected_status=422)


def train_compared_models(harness, browser, study_id):
    """Train the rows that the models page offers, and return them with the updated page."""
    path = f"/studies/{study_id}/models?search=shelf0-item0"
    [attribute] = re.findall(r'data-report-rows="([^"]+)"', read_page(browser, path))
    rows = attribute.split()
    train_rows(harness, study_id, rows)
    return rows, read_page(browser, path)


def test_the_models_page_shows_models_without_vectors(harness, browser, cooccurrence_study_id):
    rows, markup = train_compared_models(harness, browser, cooccurrence_study_id)
    assert markup.count('<ol class="recommended">') == len(rows)
    assert "top_k.parquet" in markup
    assert "word2vec" not in markup


def test_the_models_page_shows_a_winning_baseline(harness, browser):
    rows, markup = train_compared_models(harness, browser, harness.complete_study(points=1))
    assert rows[0] in RULES
    assert markup.count('<ol class="recommended">') == len(rows) == 3


@pytest.fixture(scope="module")
def shop_model(harness):
    """Return a model whose catalogue is `LABELS_BY_ID`, from a study of another dataset."""
    items = list(LABELS_BY_ID.items())
    rows = (f"{n // 5},{','.join(items[n % len(items)])}\n" for n in range(1000))
    file = ("shop.csv", "session,item,description\n" + "".join(rows))
    dataset_id = harness.owner.post("/datasets", files={"file": file}).json()["id"]
    study_id = harness.complete_study(points=1)
    train_rows(harness, study_id, ["best"])
    [model] = train_rows(harness, study_id, ["best"], dataset=dataset_id)
    return model


def train_rows(harness, study_id, rows, **request):
    models = [
        harness.owner.post("/models", json={"study": study_id, "row": row, "top_k": 10} | request)
        for row in rows
    ]
    harness.run_until_idle()
    return [response.raise_for_status().json() for response in models]


@pytest.mark.parametrize(
    ("text", "expected_id"), [("85123A ", "85123A"), ("white lantern", "71053")]
)
def test_an_item_is_found_by_a_padded_id_or_by_separate_words(
    harness, browser, shop_model, text, expected_id
):
    path = f"/models/{shop_model['id']}"
    matches = harness.owner.get(f"{path}/items", params={"search": text}).json()
    assert [item["id"] for item in matches] == [expected_id]
    markup = read_page(browser, httpx.URL(path, params={"search": text}))
    assert f"After <span>{LABELS_BY_ID[expected_id]}" in markup


def test_an_item_search_counts_the_matches_that_it_does_not_show(browser, shop_model):
    path = f"/models/{shop_model['id']}"
    markup = read_page(browser, f"{path}?search=heart")
    assert re.search(r"8 of\s+76", markup)
    [more_query] = re.findall(r'href="([^"]+)" data-no-reload>Show more', markup)
    assert read_page(browser, path + more_query).count('id="match-') == 32


def test_a_format_that_cannot_hold_an_id_has_a_disabled_link_with_the_reason(browser, shop_model):
    markup = read_page(browser, f"/models/{shop_model['id']}")
    disabled_names = set(re.findall(r'aria-disabled="true">([^<]+)', markup))
    assert disabled_names == {"queries.txt", "items.txt", "queries.bin", "items.bin", "top_k.csv"}
    assert "'BANK CHARGES' is invalid in this format" in markup
    for url in re.findall(r'href="(/v1/models/[^"]+)"', markup):
        assert browser.get(url).status_code == 200


def test_downloads_say_whose_they_are(harness, browser, shop_model):
    markup = read_page(browser, f"/studies/{shop_model['study']}/models")
    [listed_id] = re.findall(r'<h4 id="list-(\w+)"', markup)
    assert listed_id != shop_model["id"]
    assert set(re.findall(r"/v1/models/(\w+)/files", markup)) == {listed_id}
    assert f'<a href="/models/{shop_model["id"]}">Tuned on shop.csv' in markup

    for path, expected_name in (
        (f"/models/{listed_id}/files/model.parquet", f"log-txt_best_{listed_id[:8]}_model.parquet"),
        (f"/studies/{shop_model['study']}/files/trials.csv", f"{shop_model['study']}_trials.csv"),
    ):
        assert expected_name in harness.owner.get(path).headers["content-disposition"]


def test_no_dataset_is_preselected_instead_of_a_deleted_one(harness, browser, sessions_file):
    dataset_id = harness.upload_dataset(sessions_file.read_bytes() + b"to delete\n")
    study_id = harness.complete_study(points=1, dataset=dataset_id)
    harness.owner.delete(f"/datasets/{dataset_id}").raise_for_status()
    for path in (f"/studies/{study_id}/models", f"/studies/new?clone={study_id}"):
        [menu] = re.findall(r'(?s)<select id="dataset".*?</select>', read_page(browser, path))
        assert re.search(r'required>\s*<option value="">', menu)
        assert "selected" not in menu


def test_the_verdicts_tile_names_its_baseline_in_a_tie(harness, browser):
    study_id = harness.complete_study(points=1)
    with harness.service.database.begin_write() as db:
        study = db.studies.get_study(study_id)
        report = study.report.model_copy(deep=True)
        for name in ("next_item", "sequential_rules"):
            report.rows[name].validation["hr@10"] = 1
        study.report = report
    gain = 100 * report.rows["next_item"].behind_best["hr@10"].mean
    tile = (
        rf"(?s)over counting.{{,100}}{abs(gain):.1f}<.{{,150}}<dd>{get_baseline_title('next_item')}"
    )
    assert re.search(tile, read_page(browser, f"/studies/{study_id}"))


def test_the_setup_is_shown_before_the_report_and_in_the_saved_report(harness, browser):
    search = {"method": "grid", "trials": 2}
    study_id = harness.create_study(
        search=search, protocol={"exclude": "session", "retrainings": 1}
    )
    pages = [read_page(browser, f"/studies/{study_id}")]
    harness.run_until_idle()
    pages.append(read_page(browser, f"/v1/studies/{study_id}/report.html"))
    for markup in pages:
        for name, value in {"Exclude": "session", "window": "1, 2, 3, 4", "Trials": "2"}.items():
            assert f"<dt>{name}</dt><dd>{value}</dd>" in markup


def test_an_error_is_a_page_with_the_navigation_and_a_plain_title(harness, browser):
    study_id = harness.create_study()
    harness.owner.post(f"/studies/{study_id}/cancel").raise_for_status()
    for path, status, expected_text in (
        (f"/studies/{study_id}/models", 409, "This is not possible right now"),
        ("/studies/no such id", 422, "use 1 to 64 letters"),
        ("/studies/0123456789ab", 404, "This was not found"),
    ):
        markup = read_page(browser, path, status)
        assert expected_text in markup
        assert '<nav aria-label="Site">' in markup
        assert not re.search(r"Conflict|Unprocessable|pattern", markup)


def test_the_cluster_page_says_how_to_get_the_dashboards_token(browser):
    assert "<code>itemtune token --ray</code>" in browser.get("/cluster").text


def test_a_viewer_reads_the_pages_of_a_model_whose_study_and_dataset_are_deleted(
    harness, sessions_file
):
    dataset_id = harness.upload_dataset(sessions_file.read_bytes() + b"outlived\n")
    study_id = harness.complete_study(points=1, dataset=dataset_id)
    [model] = train_rows(harness, study_id, ["popularity"])
    harness.owner.put("/model-names/staging", json={"model": model["id"]}).raise_for_status()
    request = {"model": "staging", "dataset": dataset_id, "sample_size": 10}
    evaluation_id = harness.owner.post("/evaluations", json=request).json()["id"]
    rejected_id = harness.upload_dataset(AMBIGUOUS_DATES)
    for path in (f"/studies/{study_id}", f"/datasets/{dataset_id}"):
        harness.owner.delete(path).raise_for_status()

    token = harness.viewer.headers["authorization"].removeprefix("Bearer ")
    with httpx.Client(base_url=harness.url) as viewer:
        viewer.post("/sign-in", data={"token": token})
        for path, expected_text in {
            "/models": "a deleted study",
            "/models/staging": "log.txt (deleted)",
            f"/evaluations/{evaluation_id}": "Popularity on log.txt",
            f"/datasets/{rejected_id}": "01/02/2024",
            "/users": "owner",
        }.items():
            markup = read_page(viewer, path)
            assert expected_text in markup
            assert "data-endpoint" not in markup
