import pytest

LOG = "session,item,time\ns1,b,2\ns1,a,1\ns2,é,3\n"
EXPECTED_SESSIONS = [["a", "b"], ["é"]]

LOG_VARIANTS = {
    "CR line endings": LOG.replace("\n", "\r"),
    "mixed line endings": LOG.replace("\n", "\r\n", 2),
    "uppercase header": LOG.replace("session,item,time", "SESSION,ITEM,TIME"),
    "title": 'Clicks, by 5" screen\n\n# exported; today\n' + LOG,
    "title in quotes": '"Clicks" of May\n"two\nlines",\n\n' + LOG,
    "sep line": "sep=;\n" + LOG.replace(",", ";"),
    "blank rows": LOG.replace("1\n", "1\n\n  \n,\n,,\n"),
    "spaces after commas": LOG.replace(",", ", "),
    "spaces for commas": LOG.replace(",", " "),
    "trailing separators": LOG.replace("\n", ",\n"),
    "trailing separator in the header": LOG.replace("\n", ",\n", 1),
    "line break in the header": LOG.replace("time", '"time\n(s)"'),
    "repeated header": LOG.replace("s2", "session,item,time\ns2"),
    "totals": LOG + "Total,,6\n",
}


@pytest.mark.parametrize("name", LOG_VARIANTS)
def test_formatting_variants_give_the_same_sessions(importer, name):
    assert importer.read_sessions(LOG_VARIANTS[name]) == EXPECTED_SESSIONS


@pytest.mark.parametrize(
    "lines",
    [
        "a b c\nb c a\nc a b\n",
        "a\tb\tc\nb\ta\n",
        "a b c\n" * 5,
        "product cart\nhome product cart\ncart product home\n",
        "1 2 3 4 5\n2 3 4 5 1\n5 1 2 3 4\n",
        "a b,c d\nd a\na d a\nd d\n",
        " ".join(map(str, range(80_000))) + "\n1 2\n",
    ],
    ids=lambda lines: lines[:20],
)
def test_session_lines_are_not_detected_as_a_table(importer, lines):
    assert importer.read_sessions(lines) == [line.split() for line in lines.splitlines()]


@pytest.mark.parametrize(
    "lines",
    [
        "1,10,100\n1,11,101\n",
        "1\t2\t881250949\n2\t1\t891717742\n",
        "1 2\n2 1\n3 2\n",
        "u1 tea 2024-03-02 09:00\nu2 red mug 2024-03-02 10:00\n",
        "milk,bread,eggs\nmilk,tea\n",
        "wer;was\nanna;tee\n",
        "item_id\ntea\nmug\n",
    ],
)
def test_an_ambiguous_format_error_names_the_options(importer, lines):
    message = importer.capture_error_message(lines)
    assert "--format sessions" in message
    assert "--session 1 --item 2" in message


def test_tab_separated_ids_may_contain_spaces(importer):
    lines = "red mug\tgreen tea\tcup\ncup\tred mug\ngreen tea\n"
    assert importer.read_sessions(lines) == [line.split("\t") for line in lines.splitlines()]


def test_a_rare_tab_is_treated_as_whitespace(importer):
    assert importer.read_sessions("a b c\nb a\n" * 20 + "c a\tb\n")[-1] == ["c", "a", "b"]


def test_mixed_tab_and_space_lines_require_the_separator_option(importer):
    lines = "a b\nc\td e\tf\nb a\n"
    assert "--separator tab" in importer.capture_error_message(lines)
    assert importer.read_sessions(lines, separator=" ")[1] == ["c", "d", "e", "f"]
    assert importer.read_sessions(lines, separator="tab")[1] == ["c", "d e", "f"]


def test_sessions_may_have_a_separator(importer):
    baskets = "whole milk, bread\ntea,,\n"
    sessions = importer.read_sessions(baskets, format="sessions", separator=",")
    assert sessions == [["whole milk", "bread"], ["tea"]]


@pytest.mark.parametrize("log", ["1,b,2\n1,a,1\n", "wer,was,wann\n1,b,2\n1,a,1\n"])
def test_a_header_is_distinguished_from_an_event(importer, log):
    assert importer.read_sessions(log, session=1, item=2, time=3) == [["a", "b"]]


def test_an_ambiguous_first_row_requires_the_header_option(importer):
    assert "header" in importer.capture_error("x,y\nu,v\n", session=1, item=2).options
    assert importer.read_sessions("x,y\nu,v\n", session=1, item=2, header="no") == [["y"], ["v"]]


@pytest.mark.parametrize(
    ("row_format", "expected_options"),
    [
        ("{user},2014-04-06T20:21:{row:02}Z,{item},0", "--session 1 --item 3 --time 2."),
        ("{user}::{item}::{rating}::13650291{row:02}", "--session 1 --item 2 --time 4."),
        ("{row},{item},{rating}.5,u{user}", "--session 4 --item 2."),
    ],
)
def test_the_suggested_columns_fit_the_values(importer, row_format, expected_options):
    rows = (
        row_format.format(row=row, user=row // 4, item=500 + row * 7 % 23, rating=row % 5)
        for row in range(40)
    )
    assert expected_options in importer.capture_error_message("\n".join(rows))
