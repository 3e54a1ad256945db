import pytest


def test_events_are_filtered_by_type(importer):
    log = "user,item,event_type\n1,a,view\n1,b,Cart\n1,c,purchase\n"
    profile = importer.read_profile(log, event_types="cart, purchase")
    assert (profile.preview, profile.dropped) == ([["b", "c"]], {"other event type": 1})


@pytest.mark.parametrize(
    ("items", "expected"), [(["17850.0", "3.0"], ["17850", "3"]), (["1.0", "1", "1.5"], None)]
)
def test_float_suffixes_are_stripped_only_if_every_id_has_one(importer, items, expected):
    log = "user,item\n" + "".join(f"1,{item}\n" for item in items)
    assert importer.read_sessions(log) == [expected or items]


def test_a_null_marker_is_a_missing_session_id_only_among_generated_ids(importer):
    assert importer.read_profile("user,item\n12,a\nNULL,b\n").dropped == {"no session id": 1}
    assert importer.read_sessions("user,item\nEU,a\nNA,b\n") == [["a"], ["b"]]
    assert importer.read_sessions("user,item\nEU,a\nNA,b\nEU,-\n", missing="NA,-") == [["a"]]


@pytest.mark.parametrize("last_id", ["007", "POST", "4294967296", " 7"])
def test_a_non_integer_id_after_the_sample_is_preserved(importer, last_id):
    log = "user,item\n" + "7,7\n" * 3000 + f"{last_id},{last_id}\n"
    assert importer.read_sessions(log) == [["7"] * 3000, [last_id]]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["10", r"\N", "NULL", "NA"], ["10"]),
        (["tea", "(not set)", "NA", "null"], ["tea", "NA", "null"]),
        (["1.200000000000000000e+01", "3.050000000000000000e+02"], ["12", "305"]),
        (["99999", "1e+05"], ["99999", "100000"]),
        (["12.0", "1.2345678E7"], ["12", "12345678"]),
        (["tea", "1e+05", "1e5"], ["tea", "1e+05", "1e5"]),
    ],
    ids=str,
)
def test_markers_and_exponents_are_read_by_the_other_ids(importer, items, expected):
    log = "user,item\n" + "".join(f"1,{item}\n" for item in items)
    assert importer.read_sessions(log) == [expected]


def test_null_is_no_session_among_names(importer):
    assert importer.read_sessions("user,item\nann,a\nNULL,b\nbob,c\n") == [["a"], ["c"]]


def test_labels_are_kept_if_another_file_has_none(importer):
    files = [
        importer.write_file("user,item\n1,a\n1,b\n"),
        importer.write_file("user,item,title\n2,a,Apple\n"),
    ]
    assert importer.read_corpus(files).items["label"].to_pylist() == ["Apple", None]


def test_ids_in_two_normalization_forms_get_a_note(importer):
    profile = importer.read_profile("caf\u00e9 cafe\u0301 tea\n")
    assert profile.items == 3
    assert "Unicode normalization" in profile.notes[0]
