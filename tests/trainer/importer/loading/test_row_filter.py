import json

import pytest

from itemtune_trainer.importer.options import ImportOptions

ORDERS = """order_id,sku,Unit Price,quantity,remark
1,mug,2.50,1,it's a gift
1,POST,18.00,1,
1,tea,0.00,12,Free sample
C2,mug,2.50,-1,return
3,pot,10,,
3,tea,1.25,2,007
"""


@pytest.mark.parametrize(
    ("conditions", "expected_sessions"),
    [
        ("quantity < 1", [["mug", "POST", "tea"], ["pot", "tea"]]),
        ("4>=2", [["mug", "POST"], ["mug"], ["pot"]]),
        ("order_id starts with c; sku = post", [["mug", "tea"], ["pot", "tea"]]),
        ("'unit price' == 0", [["mug", "POST"], ["mug"], ["pot", "tea"]]),
        ("Unit Price != 2.5", [["mug"], ["mug"]]),
        ("Unit Price = 1; remark = 7", [["mug", "POST", "tea"], ["mug"], ["pot", "tea"]]),
        ("remark contains it's; remark = ", [["tea"], ["mug"], ["tea"]]),
        ("remark = ') OR true --", [["mug", "POST", "tea"], ["mug"], ["pot", "tea"]]),
    ],
)
def test_rows_that_meet_a_condition_are_dropped_and_counted(
    importer, conditions, expected_sessions
):
    assert importer.read_sessions(ORDERS, drop_rows=conditions) == expected_sessions
    dropped = importer.read_profile(ORDERS, drop_rows=conditions).dropped
    assert dropped.get("meets `drop_rows`", 0) == 6 - sum(map(len, expected_sessions))


def test_a_condition_applies_to_each_event_of_a_nested_list(importer):
    events = [{"sku": "a", "count": 1}, {"sku": "b", "count": -1}, {"sku": "c", "count": 2}]
    path = importer.write_file(json.dumps({"order_id": 1, "lines": events}), "orders.jsonl")
    assert importer.read_sessions(path, drop_rows="count < 0") == [["a", "c"]]


@pytest.mark.parametrize(
    ("source", "conditions", "message"),
    [
        (ORDERS, "amount < 1", "The columns are: "),
        (ORDERS, "remark < 1", "3 of its values are not numbers"),
        (ORDERS, "quantity != 99", "meets `drop_rows`: 6"),
        ("a b c\nb c\n", "quantity < 1", "no columns: remove --drop-rows"),
    ],
)
def test_a_condition_that_does_not_fit_the_data_is_rejected(importer, source, conditions, message):
    assert message in importer.capture_error_message(source, drop_rows=conditions)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ("returns", "takes a column, one of"),
        ("day < 2024-03-01", "needs a number after <"),
        ("quantity < \N{FULLWIDTH DIGIT ONE}", "needs a number after <"),
        ("sku = a or sku = b", "with a semicolon"),
        ("sku contains ''", "needs a value"),
    ],
)
def test_a_malformed_condition_is_rejected(conditions, message):
    with pytest.raises(ValueError, match=message):
        ImportOptions(drop_rows=conditions)


@pytest.mark.parametrize("source", [ORDERS, "mug POST tea\nmug\npot tea\n"], ids=["table", "lines"])
def test_dropped_items_leave_the_sessions_and_the_catalogue(importer, source):
    assert importer.read_sessions(source, drop_items="POST, mug") == [["tea"], ["pot", "tea"]]
    profile = importer.read_profile(source, drop_items="POST,DOT")
    assert (profile.items, profile.dropped) == (3, {"item in `drop_items`": 1})
    assert "No event has 1 of the ids in `drop_items`, such as 'DOT'." in profile.notes
