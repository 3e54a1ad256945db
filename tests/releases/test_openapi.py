"""Today's REST API has all that each release's OpenAPI document shows."""

import json

from tests.support.api_harness import serve_api


def iter_names(node, path=()):
    """Yield the path of each route, parameter, field, schema, enum value and operation id."""
    if isinstance(node, dict):
        for key, value in node.items():
            is_field = path[-1:] == ("properties",)
            if key in ("operationId", "$ref", "const") and not is_field:
                yield (*path, key, value)
            elif key == "enum" and not is_field:
                yield from ((*path, key, member) for member in value)
            elif isinstance(value, dict | list):
                yield (*path, key)
                yield from iter_names(value, (*path, key))
    elif isinstance(node, list):
        for value in node:
            is_parameter = isinstance(value, dict) and "in" in value
            yield from iter_names(value, (*path, value["name"]) if is_parameter else path)


def test_no_path_field_or_operation_id_is_gone(release, tmp_path):
    released_names = set(iter_names(json.loads((release.root / "openapi.json").read_text())))
    with serve_api(home=tmp_path / "new") as harness:
        current_names = set(iter_names(harness.anonymous.get("/openapi.json").json()))
    assert ("paths", "/v1/studies", "post", "operationId", "create_study") in released_names
    assert ("components", "schemas", "TrialView", "properties", "trunk_from") in released_names
    assert released_names - current_names == set()
