"""Fuzzing with Schemathesis: no request gets a 5xx, or a response that violates the schema."""

import json
import os
import subprocess
import sys

from tests.support.api_harness import serve_api_with_data

EXAMPLE_COUNT = int(os.environ.get("SCHEMA_EXAMPLES", 15))
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def replace_prefix_items(schema):
    """Return an equivalent schema, as Schemathesis fails on top-level `prefixItems`."""
    item_schemas = schema.get("prefixItems")
    if (
        item_schemas
        and item_schemas.count(item_schemas[0]) == len(item_schemas) == schema["maxItems"]
    ):
        schema["items"] = schema.pop("prefixItems")[0]
    return schema


def test_fuzzed_requests_cause_no_server_error_or_schema_violation(tmp_path, sessions_file):
    with serve_api_with_data(sessions_file, home=tmp_path) as harness:
        mutable_study_id, completed_study_id = harness.complete_study(), harness.complete_study()
        model_id = harness.owner.post("/models", json={"study": completed_study_id}).json()["id"]
        harness.run_until_idle()
        # Real ids, so that requests get past a 404. A stream ends only if its study has ended.
        parameter_overrides = {
            "^GET /v1/studies/": ("path.id", completed_study_id),
            "^(POST|PATCH) /v1/studies/": ("path.id", mutable_study_id),
            "^GET /v1/datasets/": ("path.id", harness.dataset),
            "^(GET|POST) /v1/models/": ("path.id", model_id),
            "^DELETE /v1/(studies|datasets|models)/": ("path.id", "absent"),
            "^POST /v1/(studies|estimates)$": ("body.dataset", harness.dataset),
        }
        (tmp_path / "schemathesis.toml").write_text(
            "".join(
                f'[[operations]]\ninclude-name-regex = "{route_pattern}"\n'
                f'parameters = {{ "{name}" = "{value}" }}\n'
                for route_pattern, (name, value) in parameter_overrides.items()
            )
        )
        schema = harness.anonymous.get("/openapi.json").json(object_hook=replace_prefix_items)
        (tmp_path / "openapi.json").write_text(json.dumps(schema))
        process = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json"),
                f"--url={harness.url}",
                f"--header=Authorization: {harness.admin.headers['authorization']}",
                f"--checks={','.join(CHECKS)}",
                "--exclude-path=/readyz",  # its 503 is intentional
                "--phases=fuzzing",
                f"--max-examples={EXAMPLE_COUNT}",
                "--generation-deterministic",
                "--suppress-health-check=all",
                "--request-timeout=120",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    print(process.stdout, process.stderr)
    assert process.returncode == 0
