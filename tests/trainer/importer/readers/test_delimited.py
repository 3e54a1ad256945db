import pytest

LOG = "session,item,time\ns1,b,2\ns1,a,1\ns2,é,3\n"


@pytest.mark.parametrize("row", ["s1,c", "s1,c,d,4", 's1,"c,4', 's1,"c"d,4'])
def test_a_ragged_row_is_rejected_with_its_line_number_or_skipped(importer, row):
    log = LOG + 's2,"two\nlines",4\n\n' + row
    assert "line 8" in importer.capture_error_message(log)
    assert importer.read_profile(log, skip_bad_rows=True).dropped == {"wrong number of cells": 1}


def test_a_ragged_row_is_detected_after_a_fast_path_fallback(importer):
    log = "user,item,time\n  \n" + "7,7,1\n" * 5000 + "9,POST,2\n9,8\n"
    assert "line 5004" in importer.capture_error_message(log)
    assert importer.read_profile(log, skip_bad_rows=True).dropped["wrong number of cells"] == 1


def test_ignore_quotes_reads_quotes_literally(importer):
    log = 'user\ttrack\n1\t"Heroes" (live)\n'
    assert "ignore_quotes" in importer.capture_error(log).options
    assert importer.read_sessions(log, ignore_quotes=True) == [['"Heroes" (live)']]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("skip_bad_rows", [False, True])
def test_stray_quotes_cannot_merge_rows(importer, separator, skip_bad_rows):
    titles = ["Song"] * 1500 + ['"Waltz', "Song", 'Mix 12"']
    rows = (f"u1,t{index % 3},{title}\n" for index, title in enumerate(titles))
    log = ("user,track,title\n" + "".join(rows)).replace(",", separator)
    message = importer.capture_error_message(log, skip_bad_rows=skip_bad_rows)
    assert "line 1502" in message
    assert "--ignore-quotes" in message
    assert importer.read_profile(log, ignore_quotes=True).events == len(titles)


def test_a_quoted_cell_may_have_lines_with_commas(importer):
    log = 'user,item,review\nann,a,"Nice\nand good, yes, really"\nann,b,ok\n'
    assert importer.read_sessions(log) == [["a", "b"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(r'"27\" screen, black"', '27" screen, black'), (r'"12\""', '12"'), ('"C:\\"', "C:\\")],
)
def test_the_escape_character_is_detected_in_any_row(importer, cell, expected):
    log = "user,item\n" + "1,a\n" * 1500 + f"2,{cell}\n"
    assert importer.read_sessions(log)[1] == [expected]


@pytest.mark.parametrize(
    ("text", "count"), [("x", 2_100_000), ("x", 40_000_000), ("x" * 999 + "\n", 2100)], ids=range(3)
)
def test_a_row_over_the_size_limit_is_rejected(importer, text, count):
    log = "user,item,text\n" + "1,a,b\n" * 1500 + f'1,b,"{text * count}"\n'
    assert "line 1502: the row is over the limit of 2 MB" in importer.capture_error_message(log)
