import pytest
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.lists(st.text("ab1é", min_size=1, max_size=3), max_size=6)).filter(any))
def test_session_lines_round_trip(module_importer, sessions):
    lines = "\r\n".join(" \t".join(session) for session in sessions)
    expected = [session for session in sessions if session]
    assert module_importer.read_sessions(lines, format="sessions") == expected


def test_small_files_of_sessions_share_shards(importer, monkeypatch):
    monkeypatch.setattr("itemtune_trainer.importer.sharding.session_lines.BYTES_PER_SHARD", 100)
    files = [importer.write_file(f"a b c\nb {index}") for index in range(30)]
    expected = []
    for index in range(30):
        expected += [["a", "b", "c"], ["b", str(index)]]
    assert importer.read_sessions(files) == expected
    assert len(importer.read_corpus(files).shards) <= 4


SESSIONS = [
    [str(40 + (index * step) % 7) for step in range(1, 3 + index % 3)] for index in range(12)
]


def format_lines(build_prefix, separator=" "):
    return "".join(
        separator.join([*map(str, build_prefix(index, session)), *session]) + "\n"
        for index, session in enumerate(SESSIONS)
    )


@pytest.mark.parametrize(
    "build_prefix",
    [
        lambda index, session: [index],
        lambda index, session: [len(session)],
        lambda index, session: [f"u{index}", len(session)],
    ],
    ids=["number", "length", "both"],
)
def test_a_leading_number_or_length_is_not_an_item(importer, build_prefix):
    lines = format_lines(build_prefix)
    assert importer.read_sessions(lines) == SESSIONS
    assert importer.read_sessions(lines, prefix_fields=0) == list(
        map(str.split, lines.splitlines())
    )


@pytest.mark.parametrize("id_format", ["u{}", "{}0"])
def test_a_possible_user_id_requires_the_prefix_option(importer, id_format):
    lines = format_lines(lambda index, session: [id_format.format(index + 1)], "\t")
    assert "--prefix-fields 1" in importer.capture_error_message(lines)
    assert importer.read_sessions(lines, prefix_fields=1) == SESSIONS


def test_sliding_windows_keep_their_first_items(importer):
    windows = [[str(start + step) for step in range(4)] for start in range(12)]
    assert importer.read_sessions("\n".join(map(" ".join, windows)), format="sessions") == windows


@pytest.mark.parametrize(
    "lines",
    ['tea,"mug, large"\n"12"" pot",tea\n', '"tea,""mug, large"""\n"""12"""" pot"",tea"\n'],
    ids=["quoted ids", "quoted lines"],
)
def test_csv_quotes_are_removed(importer, lines):
    sessions = importer.read_sessions(lines, format="sessions", separator=",")
    assert sessions == [["tea", "mug, large"], ['12" pot', "tea"]]


def test_ignore_quotes_keeps_the_quotes_of_ids(importer):
    assert importer.read_sessions('"a" b c\nb c\n', ignore_quotes=True)[0] == ['"a"', "b", "c"]


def test_lists_with_another_separator_require_the_separator_option(importer):
    lines = "u1\t10,11,12\nu2\t11,13\n"
    assert "--separator" in importer.capture_error_message(lines, format="sessions")


def test_markers_are_not_items(importer):
    assert importer.read_sessions("1 -1 2 -1 -2\n2 -1 -2\n") == [["1", "2"], ["2"]]
    assert importer.read_sessions("a PAD b\nPAD a\n", missing="PAD") == [["a", "b"], ["a"]]
