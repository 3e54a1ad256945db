"""Listing, naming and searching datasets and studies, and importing a rejected upload again."""

import json

import pytest

from itemtune_service.scheduler.execution.one_off_tasks import MAX_KEPT_UPLOADS
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.importer.source_preview import preview_source

AMBIGUOUS_DATES = b"session,item,time\n1,a,01/02/2024\n1,b,02/01/2024\n"


def upload(client, content, **fields):
    return client.post("/datasets", files={"file": ("log.txt", content)}, data=fields)


def count_uploads(harness, dataset_ids):
    directory = harness.service.settings.home / "store" / "uploads"
    return sum(path.name.startswith(tuple(dataset_ids)) for path in directory.iterdir())


def list_ids(harness, path, **params):
    return [each["id"] for each in harness.owner.get(path, params=params).json()["items"]]


def test_pages_of_datasets_are_newest_first(harness):
    ids = [upload(harness.owner, b"a b %d\n" % number).json()["id"] for number in range(7)]
    listed_ids, cursor = [], ""
    while cursor is not None:
        page = harness.owner.get("/datasets", params={"limit": 3, "cursor": cursor}).json()
        listed_ids += [dataset["id"] for dataset in page["items"]]
        cursor = page["next"]
    assert listed_ids[:7] == ids[::-1]
    assert len(set(listed_ids)) == len(listed_ids)
    for id in ids:
        harness.owner.delete(f"/datasets/{id}").raise_for_status()


def test_an_upload_after_a_deletion_has_its_own_time_and_is_no_duplicate(harness):
    first = upload(harness.owner, b"c d\n").json()
    duplicate = upload(harness.other, b"c d\n", name="mine").json()
    harness.owner.delete(f"/datasets/{first['id']}").raise_for_status()
    second = upload(harness.other, b"c d\n").json()
    harness.other.delete(f"/datasets/{first['id']}").raise_for_status()
    assert [each["is_duplicate"] for each in (first, duplicate, second)] == [False, True, False]
    assert second["created_at"] > first["created_at"] == duplicate["created_at"]


@pytest.mark.parametrize("name", ["   ", "\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}"])
def test_a_blank_name_is_rejected(harness, name):
    for response in (
        upload(harness.owner, b"a b\n", name=name),
        harness.owner.patch(f"/datasets/{harness.dataset}", json={"name": name}),
        harness.owner.post("/studies", json={"dataset": harness.dataset, "name": name}),
        harness.owner.post("/studies", json={"dataset": harness.dataset, "tags": [name]}),
    ):
        assert response.status_code == 422
        assert "at least one visible character" in response.json()["detail"]


def test_a_blank_name_that_the_first_release_stored_stays_readable(harness):
    id = harness.create_study()
    spec = json.dumps({"dataset": harness.dataset, "name": " ", "tags": [" ", "kept"]})
    with harness.service.database.begin_write() as db:
        db.session.connection().exec_driver_sql(f"UPDATE studies SET spec = '{spec}'")
    stored_spec = harness.owner.get(f"/studies/{id}/spec").json()
    assert (stored_spec["name"], stored_spec["tags"]) == (None, ["kept"])


def test_a_search_matches_words_of_names_and_tags_in_any_case(harness):
    id = harness.create_study(name="Écran (50%) géant", tags=["Weekly"])
    harness.create_study(name="Ecran 500")
    for text in ("écran", "e\N{COMBINING ACUTE ACCENT}cran", " weekly ", "GÉANT week", "(50%", id):
        assert list_ids(harness, "/studies", search=text) == [id], text
    assert list_ids(harness, "/studies", name="écran") == [id]
    assert list_ids(harness, "/studies", search="écran monthly") == []


def test_a_rejected_upload_is_imported_again_as_if_it_were_uploaded(harness):
    rejected_id = harness.upload_dataset(AMBIGUOUS_DATES)
    path = f"/datasets/{rejected_id}/reimport"
    assert harness.owner.post(path, json={}).json()["id"] == rejected_id
    harness.run_until_idle()
    assert harness.owner.get(f"/datasets/{rejected_id}").json()["source_preview"] == {
        "columns": ["session", "item", "time"],
        "rows": [["1", "a", "01/02/2024"], ["1", "b", "02/01/2024"]],
    }
    assert count_uploads(harness, [rejected_id]) == 1

    id = harness.owner.post(path, json={"date_order": "day-first"}).json()["id"]
    harness.run_until_idle()
    dataset = upload(harness.owner, AMBIGUOUS_DATES, date_order="day-first").json()
    assert (dataset["id"], dataset["state"], dataset["is_duplicate"]) == (id, "ready", True)
    assert harness.owner.get(f"/datasets/{rejected_id}").status_code == 404
    assert harness.owner.post(f"/datasets/{id}/reimport", json={}).status_code == 409
    assert count_uploads(harness, [rejected_id, id]) == 0


def test_only_the_owner_and_administrators_read_a_rejected_uploads_rows(harness):
    id = harness.upload_dataset(
        b"session,item,time,email\n1,a,01/02/2024,ann@example.com\n1,b,02/01/2024,\n"
    )
    for client in (harness.owner, harness.admin):
        assert "ann@example.com" in client.get(f"/datasets/{id}").text
    for client in (harness.other, harness.viewer):
        for path in ("/datasets", f"/datasets/{id}"):
            response = client.get(path)
            assert id in response.text
            assert "ann@example.com" not in response.text
    harness.owner.delete(f"/datasets/{id}").raise_for_status()


def test_only_a_users_latest_rejected_uploads_are_kept(harness):
    contents = [b"%PDF-" + b"1" * length for length in range(MAX_KEPT_UPLOADS + 1)]
    ids = [upload(harness.owner, content).json()["id"] for content in contents]
    harness.run_until_idle()
    assert count_uploads(harness, ids) == MAX_KEPT_UPLOADS
    ids.append(harness.upload_dataset(b"e f\n"))  # an accepted upload displaces none
    assert count_uploads(harness, ids) == MAX_KEPT_UPLOADS
    assert harness.owner.post(f"/datasets/{ids[0]}/reimport", json={}).status_code == 409
    for id in ids:
        harness.owner.delete(f"/datasets/{id}").raise_for_status()
    assert count_uploads(harness, ids) == 0


@pytest.mark.parametrize(
    ("content", "expected_rows"), [(b'{"a": 1\n\n[', [['{"a": 1'], ["["]]), (b"%PDF-1", [])]
)
def test_a_file_that_is_no_table_is_previewed_as_lines_or_not_at_all(
    tmp_path, content, expected_rows
):
    (path := tmp_path / "log").write_bytes(content)
    preview = preview_source([path], ImportOptions())
    assert (preview.columns, preview.rows) == ([], expected_rows)
