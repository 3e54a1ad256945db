from datetime import UTC, datetime

import pytest


def build_log(header, second_row, first_row):
    return f"session,item,{header}\n1,b,{second_row}\n1,a,{first_row}\n"


@pytest.mark.parametrize(
    ("header", "second_row", "first_row"),
    [
        ("year,month,day,hour", "2024,4,2,0", "2024,3,28,9"),
        ("Day,Month,Year,Hour,Minute", "28,Mar,2024,9,5", "28,March,2024,9,0"),
        ("year,month,day,time", "2024,3,28,10:00", "2024,3,28,9:00"),
        ("date,hour", "28.03.2024,15", "28.03.2024,9"),
        ("date,hr", "20240328,15", "20240328,9"),
        ("time", "2024-03-28 14", "2024-03-28 09"),
        ("time", "28/03/2024 2 PM", "28/03/2024 9 AM"),
        ("last_watch_dt", "2024-03-28 10:00", "2024-03-28 09:00"),
        ("created_at,line_number", "2024-03-28 09:00,2", "2024-03-28 09:00,1"),
    ],
)
def test_a_time_in_several_parts_orders_and_dates_the_events(
    importer, header, second_row, first_row
):
    profile = importer.read_profile(build_log(header, second_row, first_row))
    assert (profile.preview, profile.tied_share) == ([["a", "b"]], 0)
    assert profile.period[0] == datetime(2024, 3, 28, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "columns",
    [
        ("add_to_cart_order", "10", "9"),
        ("date,session_position", "2024-03-28,2", "2024-03-28,1"),
        ("day,hour", "400,12", "400,3"),
        ("date,hour", "45376,12", "45376,3"),
        ("rated_at", "891717742", "879000000"),
    ],
    ids=lambda columns: columns[0],
)
def test_numbers_order_the_events(importer, columns):
    assert importer.read_sessions(build_log(*columns)) == [["a", "b"]]


@pytest.mark.parametrize(
    "log",
    [
        build_log("month,day", "4,2", "3,28"),
        build_log("year,month,day,time", "2024,3,28,1030", "2024,3,28,930"),
        build_log("week,day", "2,1", "1,6"),
        build_log("year,month", "2024,1", "2023,7"),
        "session,item,nth\n1,b,2\n1,a,1\n1,c,3\n2,b,2\n2,a,1\n",
        "user,item,step\n1,a,1\n1,c,1\n1,d,2\n1,b,2\n1,e,1\n",
    ],
)
def test_a_partial_or_unnamed_order_requires_the_time_option(importer, log):
    assert "--time none" in importer.capture_error_message(log)


def test_the_time_option_may_join_two_numbers(importer):
    log = "user,item,trip,line\n1,c,10,1\n1,b,9,10\n1,a,9,2\n"
    assert importer.read_sessions(log, time="trip+line") == [["a", "b", "c"]]


def test_a_complete_time_column_wins_a_tie(importer):
    log = build_log("Paid at,Created at", "2024-03-01 08:00,2024-03-01 10:00", ",2024-03-01 09:00")
    assert importer.read_sessions(log) == [["a", "b"]]


def test_a_birthday_is_no_time(importer):
    log = build_log("birth_date", "1990-01-01", "1990-01-01")
    assert importer.read_sessions(log) == [["b", "a"]]
