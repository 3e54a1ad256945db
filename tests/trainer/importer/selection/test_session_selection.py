import pytest


@pytest.mark.parametrize("events_per_user", [100, 700, 3000])
def test_per_user_session_ids_are_rejected(importer, events_per_user):
    rows = (
        f"u{user},{1 + index // 10},a\n" for user in range(30) for index in range(events_per_user)
    )
    assert "user+session" in importer.capture_error_message("user,session,item\n" + "".join(rows))


def test_per_user_session_ids_are_rejected_across_files(importer):
    files = [
        importer.write_file(f"user,session,item\nu{user},1,a\nu{user},2,b\n") for user in range(3)
    ]
    assert "user+session" in importer.capture_error_message(files)


def test_globally_unique_session_ids_are_accepted_in_a_log_sorted_by_user(importer):
    rows = (f"u{index // 3000},{1 + index // 10},a\n" for index in range(9000))
    assert importer.read_profile("user,session,item\n" + "".join(rows)).sessions == 900


@pytest.mark.parametrize("anonymous_id", ["", "NA", "0", "guest"])
def test_a_user_may_sign_in_during_a_session(importer, anonymous_id):
    rows = (f"{anonymous_id},{index},a\nu{index},{index},b\n" for index in range(30))
    assert importer.read_sessions("user,session,item\n" + "".join(rows)) == [["a", "b"]] * 30


def build_orders(customers):
    rows = (
        f"{order},{customer},p{(order + line) % 5}\n"
        for order, customer in enumerate(customers, start=100)
        for line in range(2)
    )
    return "order_id,customer_id,product_id\n" + "".join(rows)


@pytest.mark.parametrize("guest", ["", "NULL", r"\N", "0", "-1", "Guest", "(not set)"])
def test_orders_are_the_sessions_if_most_customers_are_guests(importer, guest):
    profile = importer.read_profile(build_orders([guest, 1, guest, 2, guest]))
    assert (profile.columns["session"].name, profile.sessions) == ("order_id", 5)
    assert "6 of 10 rows" in profile.columns["session"].why


@pytest.mark.parametrize("customers", [[0, 0, 1, 1, 2], [7, 7, 7, 7, 8], ["", 1, 1, 2, 2]])
def test_customers_remain_the_sessions_if_they_are_plausible(importer, customers):
    assert importer.read_profile(build_orders(customers)).columns["session"].name == "customer_id"


def test_a_complete_visitor_column_outranks_a_partial_user_column(importer):
    rows = (
        f"{'' if index < 3 else index},v{index},{item}\n" for index in range(9) for item in "ab"
    )
    profile = importer.read_profile("user_id,anonymous_id,item_id\n" + "".join(rows))
    assert (profile.sessions, profile.dropped) == (9, {})


def test_a_few_shared_session_ids_are_joined_with_the_user(importer):
    rows = (f"v{index},s{max(index, 1)},{item}\n" for index in range(30) for item in "ab")
    assert importer.read_sessions("visitor,visit,item\n" + "".join(rows)) == [["a", "b"]] * 30


def test_session_ids_that_are_times_are_joined_with_the_visitor(importer):
    log = "visitor,visit,item\nv1,1700000000,a\nv2,1700000000,b\nv1,1700000000,c\n"
    assert importer.read_sessions(log) == [["a", "c"], ["b"]]


def test_shared_ids_are_found_beyond_a_sample_of_one_user(importer, monkeypatch):
    monkeypatch.setattr("itemtune_trainer.importer.selection.row_sample.MAX_SAMPLED_ROWS", 1000)
    rows = (f"u{index // 1200},{index % 1200 // 10},a\n" for index in range(2400))
    assert "user+session" in importer.capture_error_message("user,session,item\n" + "".join(rows))


def test_files_with_one_header_are_judged_together(importer):
    files = [importer.write_file(build_orders(ids)) for ids in (["", "", ""], [1, 1, 2, 2, 3, 3])]
    assert importer.read_profile(files).dropped == {"no session id": 6}


def test_one_history_is_split_at_gaps(importer):
    log = "played_at,artist,track\n2024-03-01 09:00,x,a\n2024-03-01 09:04,x,b\n2024-03-02 09:00,y,c"
    assert "--session none with --gap" in importer.capture_error_message(log)
    assert importer.read_sessions(log, gap="30m") == [["a", "b"], ["c"]]
    files = [importer.write_file(log), importer.write_file(log)]
    assert "--session none" in importer.capture_error_message(files, gap="30m")


def test_a_possible_user_column_is_not_ignored_for_a_gap(importer):
    rows = (f"k{index % 3},p{index % 4},{1_700_000_000 + index}\n" for index in range(12))
    log = "kunde,item,ts\n" + "".join(rows)
    assert "'kunde' could identify users" in importer.capture_error_message(log, gap="30m")
    assert importer.read_profile(log, gap="30m", session="none").sessions == 1
