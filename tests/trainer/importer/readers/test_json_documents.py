import json

import pytest

SESSIONS = [["a", "b"], ["b", "c"]]
EVENTS = [[user, item] for user, items in enumerate(SESSIONS) for item in items]
DOCUMENTS = {
    "nested wrapper": {"ok": True, "data": {"lists": [{"items": items} for items in SESSIONS]}},
    "lists of objects": {
        "info": {"version": 1},
        "playlists": [{"tracks": [{"track_uri": item} for item in items]} for items in SESSIONS],
    },
    "lists of lists": {"sessions": SESSIONS},
    "map of lists": dict(zip("xy", SESSIONS, strict=True)),
    "map of objects": {"x": {"items": SESSIONS[0]}, "y": {"items": SESSIONS[1]}},
    "parallel lists": {"user": [0, 0, 1, 1], "item": ["a", "b", "b", "c"]},
    "split orientation": {"columns": ["user", "item"], "index": [0, 1, 2, 3], "data": EVENTS},
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_records_of_one_object_are_read(importer, name):
    assert importer.read_sessions(json.dumps(DOCUMENTS[name], indent=1)) == SESSIONS


def test_a_map_of_pairs_is_rejected(importer):
    document = json.dumps({"x": [["a", 1], ["b", 2]], "y": [["a", 3]]})
    assert "lists written as text" in importer.capture_error_message(document)


def test_a_document_below_a_comment_is_not_read_as_session_lines(importer):
    document = "// exported today\n" + json.dumps(DOCUMENTS["nested wrapper"], indent=1)
    assert "not valid JSON" in importer.capture_error_message(document)


def test_deep_nesting_is_an_input_error(importer):
    assert "log0.csv" in importer.capture_error_message('{"a":' * 100_000)


@pytest.mark.parametrize("line_number", [1, 3])
def test_an_invalid_line_is_reported_with_its_number(importer, line_number):
    lines = ['{"user": 1, "item": 2}'] * 4
    lines[line_number - 1] = "// a comment"
    assert f"line {line_number}:" in importer.capture_error_message("\n".join(lines))
