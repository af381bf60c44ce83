"""Terminal output. Control characters are escaped, and color is used only on a terminal."""

import os
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, NoReturn, TextIO
lazy import json

import typer
lazy import msgspec

EXIT_PROBLEM = 1
EXIT_ERROR = 2
EXIT_TIMEOUT = 3


class Format(StrEnum):
    """The output format."""

    TABLE = "table"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--output", "-o", help="The output format.")]


def has_color(stream: TextIO) -> bool:
    """Return whether `stream` is a terminal on which color is enabled."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def escape_control_characters(text: object) -> str:
    """Return `text` with non-printable characters escaped."""
    string = str(text)
    return (
        string
        if string.isprintable()
        else "".join(character if character.isprintable() else repr(character)[1:-1] for character in string)
    )


def print_heading(text: str) -> None:
    """Print `text` in bold."""
    typer.secho(escape_control_characters(text), bold=True, color=has_color(sys.stdout))


def print_section_heading(text: str) -> None:
    """Print an empty line, and then `text` in bold."""
    print_line()
    print_heading(text)


def print_line(text: str = "") -> None:
    """Print `text` and a newline."""
    typer.echo(escape_control_characters(text))


def print_json(value: object) -> None:
    """Print `value` as ASCII-only JSON, so that no control character reaches the terminal."""

    typer.echo(msgspec.json.format(json.dumps(msgspec.to_builtins(value))))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "  ") -> None:
    """Print `rows` in columns that are padded but never wrapped or truncated, so that a value can be copied."""
    cells = [
        list(header),
        *(["-" if cell in (None, "") else escape_control_characters(cell) for cell in row] for row in rows),
    ]
    widths = [max(len(row[column]) for row in cells if len(row) == len(header)) for column in range(len(header))]
    for row in cells:
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False))
        typer.secho(f"{indent}{text}".rstrip(), dim=row is cells[0] or None, color=has_color(sys.stdout))


def print_diagnostic(label: str, text: str) -> None:
    """Print `label: text` on standard error."""
    color = typer.colors.RED if label == "error" else typer.colors.YELLOW
    typer.echo(
        f"{typer.style(label + ':', fg=color, bold=True)} {escape_control_characters(text)}",
        err=True,
        color=has_color(sys.stderr),
    )


def exit_with_error(text: str, code: int = EXIT_ERROR) -> NoReturn:
    """Print `text` as an error, and exit with `code`."""
    print_diagnostic("error", text)
    raise typer.Exit(code)
