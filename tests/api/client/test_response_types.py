"""The client's response types match the service's OpenAPI schemas."""

from types import NoneType
from typing import (
    Any,
    Literal,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import pytest

from itemtune.client import responses
from tests.support.api_harness import serve_api

SCHEMA_NAMES = {
    responses.ColumnChoiceDict: "Choice",
    responses.DatasetDict: "DatasetView",
    responses.EffectDict: "Effect",
    responses.EffectsDict: "Effects",
    responses.EstimateDict: "Estimate",
    responses.GensimCallDict: "GensimCall",
    responses.ItemDict: "Item",
    responses.LevelDict: "Level",
    responses.ManifestDict: "Manifest",
    responses.MeasureDict: "Measure",
    responses.ModelDict: "ModelView",
    responses.ModelFileDict: "ModelFileView",
    responses.NewTokenDict: "NewToken",
    responses.SourcePreviewDict: "SourcePreview",
    responses.TokenDict: "TokenView",
    responses.UserDict: "UserView",
    responses.PairCountsDict: "PairCounts",
    responses.ProfileDict: "Profile",
    responses.ProgressDict: "Progress",
    responses.ProtocolDict: "ProtocolSettings",
    responses.BudgetsDict: "Budgets",
    responses.ComparedStudyDict: "ComparedStudy",
    responses.EvaluationSummaryDict: "EvaluationSummary",
    responses.ModelEvaluationDict: "ModelEvaluationView",
    responses.ModelNameDict: "ModelNameView",
    responses.RecommendationDict: "Recommended",
    responses.ReportDict: "Report",
    responses.ReportRowDict: "Row",
    responses.SearchSummaryDict: "SearchSummary",
    responses.SessionLengthsDict: "Lengths",
    responses.SliceDict: "Slice",
    responses.StudyDict: "StudyView",
    responses.TrialDict: "TrialView",
}
JSON_TYPE_NAMES = {
    Any: "any",
    NoneType: "null",
    bool: "boolean",
    float: "number",
    int: "integer",
    str: "string",
}


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    with serve_api(home=tmp_path_factory.mktemp("home")) as harness:
        return harness.anonymous.get("/openapi.json").json()["components"]["schemas"]


def join_union(descriptions):
    return " | ".join(sorted(set(descriptions)))


def describe_annotation(annotation):
    """Describe a Python type in the notation of `describe_schema`."""
    if isinstance(annotation, TypeAliasType):
        return describe_annotation(annotation.__value__)
    if is_typeddict(annotation):
        return SCHEMA_NAMES[annotation]
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Literal:
        return join_union(map(repr, arguments))
    if origin is Union:
        return join_union(map(describe_annotation, arguments))
    if origin is list:
        return f"array[{describe_annotation(arguments[0])}]"
    if origin is dict:
        return f"object[{describe_annotation(arguments[1])}]"
    return JSON_TYPE_NAMES[annotation]


def describe_schema(schema, schemas):
    """Describe a JSON schema's type, such as `array[number] | null`."""
    if schema is True:
        return "any"
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return name if "properties" in schemas[name] else describe_schema(schemas[name], schemas)
    if "enum" in schema:
        return join_union(map(repr, schema["enum"]))
    if "anyOf" in schema:
        return join_union(describe_schema(member, schemas) for member in schema["anyOf"])
    if schema["type"] == "array":
        elements = schema.get("prefixItems") or [schema["items"]]
        return f"array[{join_union(describe_schema(element, schemas) for element in elements)}]"
    if schema["type"] == "object":
        return f"object[{describe_schema(schema['additionalProperties'], schemas)}]"
    return schema["type"]


def test_every_response_type_has_a_schema():
    assert set(filter(is_typeddict, vars(responses).values())) == SCHEMA_NAMES.keys()


@pytest.mark.parametrize(("response_type", "schema_name"), SCHEMA_NAMES.items())
def test_a_response_type_has_the_keys_and_types_of_its_schema(schemas, response_type, schema_name):
    properties = schemas[schema_name]["properties"]
    expected_types = {key: describe_schema(value, schemas) for key, value in properties.items()}
    declared_types = {
        key: describe_annotation(annotation)
        for key, annotation in get_type_hints(response_type).items()
        if key in properties or key in response_type.__required_keys__
    }
    assert declared_types == expected_types
