import pytest

ROW_COUNT = 60
PLAUSIBLE_COLUMNS = {
    "session": [f"s{index // 3}" for index in range(ROW_COUNT)],
    "item": [f"p{index % 7}" for index in range(ROW_COUNT)],
    "time": range(ROW_COUNT),
    "model": [f"m{index % 5}" for index in range(ROW_COUNT)],
}
DEFECTS = {
    "is empty in 40 of 60": ("session", ["", "", "s1"] * 20),
    "placeholder for guests": ("session", ["Guest", "s1", "s2"] * 20),
    "is '0'": ("session", [0, 0, 17, 0, 25] * 12),
    "differs in each of 60": ("session", range(ROW_COUNT)),
    "like a row key": ("item", range(500, 500 + 3 * ROW_COUNT, 3)),
    "like a line number": ("item", [10, 20, 30] * 20),
    "in all 60 rows": ("item", ["x"] * ROW_COUNT),
    "contains times": ("item", ["2024-03-01 10:00", "2024-03-01 10:05"] * 30),
    "'4.00638E+12'": ("item", ["4.00638E+12", "tea"] * 30),
    "'1,23457E+11'": ("session", ["1,23457E+11", "17"] * 30),
    "is empty in 45 of 60": ("time", ["", "", "", 5] * 15),
}


def format_table(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("evidence", DEFECTS)
def test_a_defect_is_an_error_if_detected_and_a_note_if_named(importer, evidence):
    role, values = DEFECTS[evidence]
    log = format_table(PLAUSIBLE_COLUMNS | {role: values})
    message = importer.capture_error_message(log)
    assert evidence in message
    assert f"--{role} {role}" in message
    assert any(evidence in note for note in importer.read_profile(log, **{role: role}).notes)


def test_a_defect_beyond_the_sample_is_found(importer, monkeypatch):
    monkeypatch.setattr("itemtune_trainer.importer.selection.row_sample.MAX_SAMPLED_ROWS", 1000)
    rows = (f"{row // 2},{row // 4 if row < 1000 else ''},p{row % 7}\n" for row in range(3000))
    message = importer.capture_error_message("order,customer,item\n" + "".join(rows))
    assert "is empty in 2,000 of 3,000 rows" in message


def test_items_may_cycle_independently_of_the_sessions(importer):
    items = [index % 7 for index in range(ROW_COUNT)]
    assert importer.read_profile(format_table(PLAUSIBLE_COLUMNS | {"item": items})).notes == []


def test_a_missing_position_gets_a_note(importer):
    log = "session,item,date,step\n1,c,2024-03-28,\n1,b,2024-03-28,2\n1,a,2024-03-28,1\n"
    profile = importer.read_profile(log)
    assert profile.preview == [["a", "b", "c"]]
    assert "come last" in profile.notes[0]


def test_rows_of_other_event_types_need_no_session(importer):
    log = "user,item,event\n,a,view\n,b,view\n,c,view\n1,a,buy\n1,b,buy\n"
    assert importer.read_sessions(log, event_types="buy") == [["a", "b"]]
