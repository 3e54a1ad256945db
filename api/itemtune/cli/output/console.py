"""Printing of results as text or JSON, and of status messages."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import click

_NON_TERMINAL_WIDTH = 120
_CONTROL_CHARACTER_REPLACEMENTS = dict.fromkeys((*range(32), *range(127, 160)), "�")


@dataclass(frozen=True)
class TextTable:
    """The content of a table, which `print_result` lays out."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class CodeLine(str):
    """A line to copy, which is never wrapped."""


type OutputBlock = str | TextTable
type Formatter[Result] = Callable[[Result], Iterable[OutputBlock]]


def print_result[Result](result: Result, formatter: Formatter[Result], *, as_json: bool) -> None:
    """Print `result` to standard output, as JSON or as the blocks that `formatter` returns."""
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        _print_blocks(formatter(result))


def print_status(message: str) -> None:
    """Print one line to standard error."""
    click.echo(_sanitize_text(message), err=True)


def _print_blocks(blocks: Iterable[OutputBlock]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    # Names and ids come from users, so Rich must not interpret them.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _NON_TERMINAL_WIDTH
    for block in blocks:
        if isinstance(block, str):
            console.print(_sanitize_text(block), soft_wrap=isinstance(block, CodeLine))
        else:
            table = Table(*block.header, box=box.SIMPLE_HEAD, pad_edge=False)
            for row in block.rows:
                table.add_row(*(_sanitize_text(str(cell)) for cell in row))
            console.print(table)


def _sanitize_text(text: str) -> str:
    """Replace control characters, which a terminal would interpret as escape sequences."""
    return text.translate(_CONTROL_CHARACTER_REPLACEMENTS)
