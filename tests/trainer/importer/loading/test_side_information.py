import pytest


def test_an_item_keeps_its_first_label_and_side_value(importer):
    log = "user,item,title,artist\n1,a,,x\n1,b,Bee,\n1,a,Ay,y\n"
    corpus = importer.read_corpus(log, side_column="artist")
    assert corpus.items.to_pylist() == [
        {"id": "a", "label": "Ay", "side": "x"},
        {"id": "b", "label": "Bee", "side": None},
    ]


@pytest.mark.parametrize(
    "side",
    [
        "a,x\n007,y\nunseen,z\n",
        "artist;track_id\nx;a\ny;007\n",
        "thing\tmaker\na\tx\n007\ty\n7\t\n",
        "a x\n007 y\n",
        '{"item": "a", "brand": "x"}\n{"item": "007", "brand": "y"}\n',
    ],
)
def test_a_side_file_may_omit_items(importer, side):
    corpus = importer.read_corpus("a 007 7\n7 a\n", side)
    assert corpus.items["side"].to_pylist() == ["x", "y", None]


@pytest.mark.parametrize(
    ("column", "side"),
    [
        ("item", "id,product_name,brand\n1,Mug,x\n2,Tea,y\n"),
        ("item", "sku,product_id,brand\n1,71,x\n2,72,y\n"),
        ("sku", "sku,product_id,brand\n1,2,x\n2,1,y\n"),
        ("item", "id,product_id,brand\n1,2,y\n2,1,x\n"),
    ],
)
def test_the_side_key_is_the_column_that_matches_the_item_ids(importer, column, side):
    corpus = importer.read_corpus(f"user,{column}\n1,1\n1,2\n", side, side_column="brand")
    assert corpus.items["side"].to_pylist() == ["x", "y"]


@pytest.mark.parametrize("ids", [("101", "102"), ("A-1", "A-2")])
def test_a_side_value_may_resemble_a_column_name(importer, ids):
    first_id, second_id = ids
    corpus = importer.read_corpus(
        f"{first_id} {second_id}\n", f"{first_id},Book\n{second_id},Music\n"
    )
    assert corpus.items["side"].to_pylist() == ["Book", "Music"]


def test_an_ambiguous_or_unmatched_side_file_is_rejected(importer):
    wide_side_file = "item,brand,colour\na,x,red\n"
    assert "side_column" in importer.capture_error("a b c\nb a\n", side=wide_side_file).options
    corpus = importer.read_corpus("a b c\nb a\n", wide_side_file, side_column="colour")
    assert corpus.items["side"][0].as_py() == "red"
    message = importer.capture_error_message("a b c\nb a\n", side="item,brand\nz,x\n")
    assert "none of the items" in message
