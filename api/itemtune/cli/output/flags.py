"""The spelling of options as command-line flags, in declarations and in messages."""

import shlex
from pathlib import Path

from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.option_references import render_template


def format_flag_name(name: str) -> str:
    """Return the flag for an option, such as `--date-order` for `date_order`."""
    return f"--{name.replace('_', '-')}"


def format_connection_flags(url: str | None, home: Path | None) -> str:
    """Return the suffix with which a suggested command reaches the same service."""
    if url:
        return f" --url {shlex.quote(url)}"
    return f" --home {shlex.quote(str(home))}" if home else ""


def spell_as_flag(name: str, value: str | None) -> str:
    """Spell an import option as it is typed in a shell: `--date-order`, or `--separator ';'`."""
    if value is None:
        return format_flag_name(name)
    field = ImportOptions.model_fields.get(name)
    if field is not None and field.annotation is bool:
        is_enabled = value.lower() == "true"
        return format_flag_name(name if is_enabled else f"no_{name}")
    quoted_value = shlex.quote(value.replace("\t", "tab"))
    return f"{format_flag_name(name)} {quoted_value}"


def render_with_flags(template: str) -> str:
    """Return `template` with each option reference spelled as a flag."""
    return render_template(template, spell_as_flag)
