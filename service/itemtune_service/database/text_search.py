"""Case-insensitive text search that gives the same results on SQLite and PostgreSQL."""

import re
import unicodedata

from sqlalchemy import ColumnElement
from sqlalchemy.orm import InstrumentedAttribute


def match_substring(column: InstrumentedAttribute[str], text: str) -> ColumnElement[bool]:
    """Return the condition that `column` contains `text`, in any case and normalization form.

    SQLite's LIKE folds only ASCII letters, and PostgreSQL's ILIKE depends on the locale, so the
    pattern lists the spellings of each character.
    """
    characters = unicodedata.normalize("NFC", text)
    return column.regexp_match("".join(map(_build_character_pattern, characters)))


def _build_character_pattern(character: str) -> str:
    spellings = {
        unicodedata.normalize(form, variant)
        for variant in (character, character.lower(), character.upper(), character.casefold())
        for form in ("NFC", "NFD")
    }
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
