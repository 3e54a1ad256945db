import pytest
from pydantic import ValidationError

from itemtune_trainer.importer.options import ImportOptions


@pytest.mark.parametrize(
    "options",
    [
        {"gap": "30"},
        {"since": "01/02/2024"},
        {"since": "2024-02-01", "until": "2024-01-01"},
        {"min_length": 3, "max_length": 2},
        {"encoding": "zip"},
    ],
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(ValidationError):
        ImportOptions(**options)


def test_a_validation_error_carries_its_option_names():
    with pytest.raises(ValidationError) as exception_info:
        ImportOptions(min_length=3, max_length=2)
    (details,) = exception_info.value.errors()
    assert details["ctx"]["error"].options == ["min_length", "max_length"]
    assert "`min_length` must not exceed `max_length`" in details["msg"]
