import json

import pytest

SKUS = ["tea", "mug", "tea", "pot", "mug", "jam"]


def build_log(name, cells):
    return f"user\t{name}\n" + "".join(
        f"{index // 2}\t{cell}\n" for index, cell in enumerate(cells)
    )


@pytest.mark.parametrize(
    "decoys",
    [range(501, 507), range(90, 30, -10), [1, 2, 3, 1, 2, 1], ["x"] * 6, ["", "", "", "", 4, 4]],
    ids=["counter", "descending key", "line number", "constant", "sparse"],
)
def test_a_decoy_loses_to_a_column_with_a_lower_rank(importer, decoys):
    cells = [f"{decoy}\t{sku}" for decoy, sku in zip(decoys, SKUS, strict=True)]
    profile = importer.read_profile(build_log("item_id\tsku", cells))
    assert profile.preview == [SKUS[:2], SKUS[2:4], SKUS[4:]]


def test_a_few_unique_text_ids_beside_a_repeating_column_are_ambiguous(importer):
    cells = [f"k{index}\t{sku}" for index, sku in enumerate(SKUS)]
    assert "'sku' repeats" in importer.capture_error_message(build_log("item_id\tsku", cells))


def test_a_page_is_an_item_unless_it_is_a_small_number(importer):
    assert "--item" in importer.capture_error_message(build_log("page", [1, 1, 2]))
    assert importer.read_sessions(build_log("page", ["/a", "/b"])) == [["/a", "/b"]]


def test_a_qualified_name_is_an_item_unless_it_names_another_entity(importer):
    log = "user,parent_item_id,viewedProductId\n1,x,a\n1,x,b\n"
    assert importer.read_sessions(log) == [["a", "b"]]


@pytest.mark.parametrize(
    "record", [{"keywords": [{"item": "rain"}]}, {"url": "/a", "stikkord": [{"item": "rain"}]}]
)
def test_a_nested_keyword_is_not_the_item(importer, record):
    assert "keywords that" in importer.capture_error_message(json.dumps({"user": 1, **record}))


@pytest.mark.parametrize(
    "cells",
    [
        ["101,102,103", "102,104"],
        ["N1 N22 N3", "N45 N6"],
        ["85123A 71053 844B", "71053 844B"],
        ["tea|red mug|jam", "jam|tea", "pot"],
        ["a;b;c", "b;a"],
        ["(1, 2)", "(3, 1, 4)"],
        [*range(10, 30), "11,12"],
    ],
    ids=str,
)
def test_several_ids_in_a_cell_are_rejected_even_in_a_named_column(importer, cells):
    message = importer.capture_error_message(build_log("things", cells), item="things")
    assert "lists written as text" in message


@pytest.mark.parametrize(
    "cells",
    [
        ["Matrix, The", "Good, the Bad and the Ugly, The"],
        ["red mug", "mug red large"],
        ["iPhone 12", "Galaxy S 21"],
        ["1,024", "12,345,678"],
        ["12|34", "34|12"],
        ["home|garden|tools", "home|kitchen"],
    ],
    ids=str,
)
def test_an_id_may_contain_separators(importer, cells):
    assert importer.read_sessions(build_log("item", cells)) == [cells]


def test_recbole_sequences_are_lists_and_compete_with_their_targets(importer):
    log = "user:token\titem_id_list:token_seq\titem_id:token\n1\t11 12\t13\n"
    assert "item_id_list" in importer.capture_error_message(log)
    assert importer.read_sessions(log, item="item_id_list") == [["11", "12"]]


def test_parallel_lists_may_have_a_list_suffix(importer):
    record = {"session_id": 1, "item_id-list": [6, 5], "timestamp-list": [2, 1]}
    assert importer.read_sessions(json.dumps(record)) == [["5", "6"]]
