"""`docs/python-api.md` documents every public name."""

import inspect
import re
from annotationlib import Format
from pathlib import Path
from typing import is_typeddict

import pytest

import itemtune
from itemtune.client import responses

REFERENCE = (Path(__file__).parents[3] / "docs/python-api.md").read_text()


def get_section(title):
    return REFERENCE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def list_undocumented_names(names, text):
    """Return those of `names` that do not start a code span in `text`."""
    return [name for name in names if not re.search(rf"`{name}\b", text)]


def test_every_exported_name_is_documented():
    assert list_undocumented_names(itemtune.__all__, REFERENCE) == []


@pytest.mark.parametrize("public_class", [itemtune.Client, itemtune.Model])
def test_every_public_member_is_documented(public_class):
    names = [name for name in dir(public_class) if not name.startswith("_")]
    assert list_undocumented_names(names, get_section(public_class.__name__)) == []


def test_every_client_method_is_documented_with_its_parameters():
    section = get_section("Client")
    for name, method in inspect.getmembers(itemtune.Client, inspect.isfunction):
        if not name.startswith("_"):
            documented_parameters = re.search(rf"`{name}\((.*?)\)`", section)[1]
            documented_names = re.findall(r"(?:^|, )\**(\w+)", documented_parameters)
            signature = inspect.signature(method, annotation_format=Format.STRING)
            assert ["self", *documented_names] == list(signature.parameters)


def test_every_response_type_is_documented_with_its_keys():
    section = get_section("Response types")
    for response_type in filter(is_typeddict, vars(responses).values()):
        keys = ", ".join(f"`{key}`" for key in response_type.__annotations__)
        assert f"| `{response_type.__name__}` | {keys} |" in section
