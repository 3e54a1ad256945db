"""The base classes of requests and responses, and the field types that they share."""

import unicodedata
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_INVISIBLE_CATEGORIES = {"Cc", "Cf", "Zl", "Zp", "Zs"}
_NAME_PATTERN = r"^[^\x00-\x1f\x7f]*$"
_ID_PATTERN = r"^[0-9A-Za-z_-]{1,64}$"
_HANDLE_PATTERN = r"^[0-9A-Za-z][0-9A-Za-z_.@-]{0,63}$"
PATTERN_REASONS = {
    _NAME_PATTERN: "remove its tabs, line breaks and other control characters",
    _ID_PATTERN: "use 1 to 64 letters (A to Z), digits, hyphens or underscores",
    _HANDLE_PATTERN: "use 1 to 64 letters (A to Z), digits or _ . @ -, a letter or digit first",
}
"""What an error says in place of each pattern."""


def is_blank(text: str) -> bool:
    """Return whether `text` has only separators and invisible formatting characters."""
    return all(unicodedata.category(character) in _INVISIBLE_CATEGORIES for character in text)


def _reject_blank(name: str) -> str:
    if is_blank(name):
        raise ValueError("enter at least one visible character")
    return name


Name = Annotated[
    str, Field(min_length=1, max_length=200, pattern=_NAME_PATTERN), AfterValidator(_reject_blank)
]
Id = Annotated[str, Field(pattern=_ID_PATTERN)]
Handle = Annotated[str, Field(pattern=_HANDLE_PATTERN)]
Tags = Annotated[list[Name], Field(max_length=50), AfterValidator(lambda tags: sorted(set(tags)))]
Cores = Annotated[int, Field(ge=1, le=1_000_000)]


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class ResponseModel(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page[Item](ResponseModel):
    items: list[Item]
    next: str | None
    """The `cursor` of the following page; null on the last."""

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]], limit: int, cursor_field: str) -> Self:
        """Build a page from `rows`, which has one more than `limit` if another page follows."""
        next_cursor = str(rows[limit - 1][cursor_field]) if len(rows) > limit else None
        return cls.model_validate({"items": rows[:limit], "next": next_cursor})
