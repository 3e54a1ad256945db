import pytest

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.pairs import read_pairs


@pytest.mark.parametrize(
    "text",
    [
        "007 7\n\n7 NA \n007 7",
        "007\t7\r\n7\tNA\r\n007\t7\r\n",
        "query,target\n007,7\n7,NA\n007,7\n",
        "Next Item;Item ID\n7;007\nNA;7\n7;007\n",
        '{"target":7,"query":"007"}\n{"query":7,"target":"NA"}\n{"query":"007","target":7}\n',
    ],
)
def test_pairs_keep_their_order_and_their_ids(importer, text):
    assert read_pairs(importer.write_file(text)) == [("007", "7"), ("7", "NA"), ("007", "7")]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("a b c\na b\nb c\n", "line 1"),
        ("a,b\nc,\n", "line 2"),
        ("a b\n" * 2000 + "c\n", "line 2001"),
        ("query,target\n", "no pairs"),
    ],
    ids=lambda text: text[:12],
)
def test_invalid_pairs_are_rejected(importer, text, expected_text):
    with pytest.raises(InputError, match=expected_text):
        read_pairs(importer.write_file(text))
