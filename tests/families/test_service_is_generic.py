"""The service and the workers name no family and no parameter."""

import ast
from pathlib import Path

import itemtune_service
import itemtune_workers
from itemtune_trainer.models.registry import get_all_declarations, get_baselines, load_families

LEGACY_COLUMN_NAMES = {("tables.py", "scoring"), ("tables.py", "popularity_weight")}


def iter_string_literals(package):
    for path in Path(package.__file__).parent.rglob("*.py"):
        if "migrations" not in path.parts:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield path.name, node.value


def test_no_string_literal_is_a_family_a_baseline_or_a_parameter():
    names = {*load_families(), *get_baselines(), *get_all_declarations()} - {"model"}
    literals = {*iter_string_literals(itemtune_service), *iter_string_literals(itemtune_workers)}
    assert {literal for literal in literals if literal[1] in names} == LEGACY_COLUMN_NAMES
