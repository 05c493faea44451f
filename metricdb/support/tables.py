"""Rows as CSV, Markdown or aligned text. Whatever a cell holds, it stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence

Row = Sequence[object]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# An underscore inside a word is not emphasis, and counter names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~!#$]|(?<![^\W_])(?<!_)_+|_+(?!\w)")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROL.sub("?", text)


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_cells(row: Row) -> str:
    """One row, or a part of one with two cells or more, without its line end."""
    buffer = io.StringIO()
    csv.writer(buffer).writerow(cell_text(c) if isinstance(c, int | float) else inert(cell_text(c)) for c in row)
    return buffer.getvalue().removesuffix("\r\n")


def to_csv(header: Row, rows: Iterable[Row]) -> str:
    return "".join(f"{csv_cells(row)}\n" for row in (header, *rows))


def escape_markdown(value: object) -> str:
    text = " ".join(cell_text(value).split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(lambda found: "".join(f"\\{mark}" for mark in found[0]), text)


def markdown_cells(row: Row) -> str:
    return " | ".join(map(escape_markdown, row))


def to_markdown(header: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {markdown_cells(row)} |\n" for row in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def to_text(rows: Iterable[Row], right: Sequence[int] = (), indent: str = "") -> str:
    """Aligned columns; those in `right` are flush right."""
    cells = [list(map(cell_text, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row))
        for row in cells
    )
    return "".join(f"{indent}{line.rstrip()}\n" for line in lines)


def with_prefix(value: float, unit: str) -> str:
    """`3.2e11` and `B/s` give `320 GB/s`."""
    rounded = float(f"{value:.3g}")
    power = max(power for power in range(-3, 7) if rounded >= 1000.0**power or power == -3) if value else 0
    return f"{rounded / 1000.0**power:.3g} {'num kMGTPE'[power + 3].strip()}{unit}"
