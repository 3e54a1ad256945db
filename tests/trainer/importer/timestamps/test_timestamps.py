import io
from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter

EXPECTED_TIME = datetime(2024, 3, 25, 21, 5, tzinfo=UTC)


def build_log(*times, session_ids="11111"):
    rows = zip(session_ids, "abcde", times, strict=False)
    return "user;item;time\n" + "".join(";".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "time_text",
    [
        "2024-03-25 21:05:00",
        "2024-03-25T21:05Z",
        "2024-03-25 21:05:00.000000000 UTC",
        "2024-03-26T02:35:00+05:30",
        "2024-03-25 16:05:00 -0500",
        "2024-03-25 09:05 PM",
        "2024-03-25 22:05:00 CET",
        "2024-03-25 17:05:00 America/New_York",
        "2024/03/25 21:05",
        "20240325T210500Z",
        "25.03.2024, 21.05",
        "3/25/24 9:05\u202fpm",
        "3/25/24 9:05:00 PM",
        "25-03-2024 21:05",
        "25-MAR-24 21:05",
        "March 25th, 2024 at 9:05 p.m.",
        "Mon, 25 Mar 2024 21:05:00 GMT",
        "Mon Mar 25 21:05:00 +0000 2024",
        "25/Mar/2024:22:05:00 +0100",
        "1711400700",
        "1711400700.0",
        "1,711,400,700",
        "1711400700000",
        "1711400700000000000",
    ],
)
def test_every_time_format_parses_to_the_same_timestamp(importer, time_text):
    assert importer.read_profile(build_log(time_text)).period == (EXPECTED_TIME, EXPECTED_TIME)


@pytest.mark.parametrize(
    "times",
    [
        ("100", "9", "10,5"),
        ("1711400700000000003", "1711400700000000001", "1711400700000000002"),
        ("1 August 2024", "2024-03-25", "26/03/2024 12:30 AM"),
        ("3/25/2024 1:00 PM", "3/25/2024 12:10 AM", "3/25/2024 12:10 PM"),
    ],
)
def test_events_sort_by_value_and_not_by_text(importer, times):
    assert importer.read_sessions(build_log(*times)) == [["b", "c", "a"]]


def test_a_date_and_a_time_of_day_are_read_together(importer):
    rows = "user,item,Date,Time\n1,c,14/03/2024,08:00\n1,b,13/03/2024,10:00\n1,a,13/03/2024,9:00\n"
    assert importer.read_sessions(rows) == [["a", "b", "c"]]


@pytest.mark.parametrize("time_of_day", ["09:00:00", "9:00"])
def test_a_compact_date_is_read_with_its_time_of_day(importer, time_of_day):
    rows = (
        f"user,item,date,time\n1,c,20240326,08:00\n1,b,20240325,10:00\n1,a,20240325,{time_of_day}\n"
    )
    assert importer.read_sessions(rows) == [["a", "b", "c"]]


@pytest.mark.parametrize(
    "format_date", [lambda day: day, "{:%d.%m.%Y}".format], ids=["date", "text"]
)
def test_excel_date_and_time_cells_are_read_together(importer, format_date):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d/m/yy"}) as workbook:
        sheet = workbook.add_worksheet()
        time_format = workbook.add_format({"num_format": "hh:mm"})
        sheet.write_row(0, 0, ["user", "item", "Date", "Time"])
        for row_index, (item, day, hour) in enumerate(
            [("c", 26, 0), ("b", 25, 22), ("a", 25, 21)], 1
        ):
            sheet.write_row(row_index, 0, [1, item, format_date(date(2024, 3, day))])
            sheet.write(row_index, 3, time(hour, 5), time_format)
    profile = importer.read_profile(file.getvalue())
    assert (profile.preview, profile.period[0]) == ([["a", "b", "c"]], EXPECTED_TIME)


@pytest.mark.parametrize("cells", ["2024-03-25,930", "20240325,930", "45376,09:30"])
def test_a_date_and_a_time_that_cannot_be_joined_require_the_time_option(importer, cells):
    message = importer.capture_error_message(f"user,item,date,time\n1,a,{cells}\n")
    assert "could order the events" in message
    assert "--time" in message


def test_within_a_session_a_number_outranks_the_day(importer):
    rows = "session,item,date,time\n1,b,2024-03-25,930\n1,a,2024-03-25,15\n"
    assert importer.read_sessions(rows) == [["a", "b"]]


def test_the_last_row_can_decide_the_date_order(importer):
    rows = build_log("01/02/2024", "02/01/2024") + "2;x;01/01/2024\n" * 5000 + "2;y;01/13/2024\n"
    assert importer.read_profile(rows).preview[0] == ["a", "b"]


def test_ambiguous_dates_require_date_order_if_the_event_order_differs(importer):
    rows = build_log("01/02/2024", "02/01/2024")
    assert "date_order" in importer.capture_error(rows).options
    assert importer.read_sessions(rows, date_order="day-first") == [["b", "a"]]
    assert importer.read_sessions(rows, date_order="month-first") == [["a", "b"]]


def test_every_valid_date_order_must_give_the_same_sessions(importer):
    # Day-first and month-first both reverse these dates, and year-first does not.
    error = importer.capture_error(build_log("10-01-12", "10-02-01"))
    assert "year-first" in str(error)


@pytest.mark.parametrize("times", [("01/03/2024", "01/02/2024"), ("10", "9")])
def test_times_without_known_dates_only_order_events(importer, times):
    assert importer.read_sessions(build_log(*times)) == [["b", "a"]]
    assert not importer.read_profile(build_log(*times)).has_dates
    assert not importer.read_corpus(build_log(*times)).has_dates


def test_ambiguous_dates_are_accepted_unless_the_sessions_would_differ(importer):
    sessions = importer.read_sessions(build_log("01/02/2024", "02/01/2024", session_ids="12"))
    assert sessions == [["a"], ["b"]]
    error = importer.capture_error(build_log("01/02/2024", "01/03/2024"), gap="7d")
    assert "date_order" in error.options


@pytest.mark.parametrize(
    ("times", "expected_text"),
    [
        (("13/01/2024", "01/13/2024"), "inconsistent formats"),
        (("24-03-25", "24-04-02"), "year-first"),
        (("2024-03-25", "soon"), "'soon'"),
        (("2024-03-25", "2024-02-30"), "'2024-02-30'"),
        (("25.03.2024", "25.03.202"), "'25.03.202'"),
        (("2024-03-25 09:00 IST",), "IST"),
        (("2024-03-25 09:00 Mars/Olympus",), "time zone"),
        (("999", "1,234"), "'1,234'"),
        (("1711400700", "1711400700000"), "mix units"),
    ],
)
def test_invalid_or_ambiguous_times_are_rejected(importer, times, expected_text):
    assert expected_text in importer.capture_error_message(build_log(*times))


def test_rows_without_a_time_are_counted(importer):
    profile = importer.read_profile(build_log("2024-03-25", "", "NaT", "soon"), skip_bad_rows=True)
    assert profile.dropped == {"no time": 2, "unreadable time": 1}


def test_plain_numbers_are_dates_only_with_a_unit(importer):
    assert "time_unit" in importer.capture_error(build_log("45376.5"), since="2024-01-01").options
    profile = importer.read_profile(build_log("45376.5"), time_unit="d")
    assert profile.period[0] == EXPECTED_TIME.replace(hour=12, minute=0)
