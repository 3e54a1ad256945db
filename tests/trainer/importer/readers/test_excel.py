from tests.trainer.importer.file_builders import build_workbook


def test_several_event_sheets_require_the_sheet_option(importer):
    workbook = build_workbook(**{name: [["user", "item"], [1, name]] for name in ("May", "June")})
    assert "sheet" in importer.capture_error(workbook).options
    assert importer.read_sessions(workbook, sheet="June") == [["June"]]
    assert importer.read_sessions(workbook, sheet="all") == [["May", "June"]]


def test_a_sheet_may_continue_another_without_a_header(importer):
    workbook = build_workbook(First=[["user", "item"], [1, "a"]], Rest=[[1, "b"], [2, "c"]])
    assert "['First', 'Rest']" in importer.capture_error_message(workbook)
    assert importer.read_sessions(workbook, sheet="all") == [["a", "b"], ["c"]]


def test_a_note_names_a_skipped_sheet(importer):
    prices = [["price", "name"], [3, "a"], [4, "b"]]
    profile = importer.read_profile(build_workbook(Log=[["user", "item"], [1, "a"]], Prices=prices))
    assert profile.preview == [["a"]]
    assert any("Prices" in note for note in profile.notes)
