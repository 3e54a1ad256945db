"""References to import options in messages, which each front end spells in its own way.

A reference is part of the message's text, so it survives being sent and stored as a string.
"""

import json
import re
from collections.abc import Callable

type OptionSpelling = Callable[[str, str | None], str]
"""Returns the text for an option's name and, if the reference has one, its value."""

_REFERENCE_PATTERN = re.compile(r"⟦([a-z_]+)(?:=([^⟧]*))?⟧")


def reference_option(name: str, value: object = None) -> str:
    """Return a reference to the option `name`, such as `date_order`, for use in a message."""
    return f"⟦{name}⟧" if value is None else f"⟦{name}={str(value).replace('⟧', '?')}⟧"


def find_option_names(template: str) -> list[str]:
    return list(dict.fromkeys(match[1] for match in _REFERENCE_PATTERN.finditer(template)))


def render_template(template: str, spell_option: OptionSpelling) -> str:
    """Return `template` with each reference replaced by its spelling."""
    return _REFERENCE_PATTERN.sub(lambda match: spell_option(match[1], match[2]), template)


def spell_as_keyword(name: str, value: str | None) -> str:
    """Spell an option as Python and REST name it: `date_order`, or `format="sessions"`."""
    return f"`{name}`" if value is None else f"`{name}={json.dumps(value, ensure_ascii=False)}`"
