"""Helpers that build the path and the parameters of a request."""

import os
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

type FilePath = str | os.PathLike[str]


def build_path(*segments: str) -> str:
    """Join `segments` into a URL path, percent-encoding each one."""
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


def omit_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `values` whose value is not None."""
    return {name: value for name, value in values.items() if value is not None}


def encode_ids(**arguments: object) -> dict[str, Any]:
    """Return the provided arguments, which are ids or nested iterables of ids, as JSON values."""

    def encode_value(value: object) -> Any:
        if isinstance(value, str) or not isinstance(value, Iterable):
            return str(value)
        return list(map(encode_value, value))

    return {name: encode_value(value) for name, value in omit_none(arguments).items()}
