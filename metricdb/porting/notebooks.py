"""The code cells of a Jupyter notebook, with the place of each character in the file, so that nothing else changes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from metricdb.errors import MetricDBError
from metricdb.porting.edits import Edit, Span
from metricdb.porting.sources import Source

MAX_BYTES = 100 * 2**20  # they hold pictures
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[\[\]{}]')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.S)


@dataclass
class Cell:
    """Number 0 is the whole of a file that is no notebook."""

    number: int
    text: str = ""
    places: list[Span] = field(default_factory=list)  # in the file, for each character

    def place(self, at: int) -> int:
        return self.places[at].start if self.number else at

    def in_file(self, edit: Edit) -> Iterator[Edit]:
        """Character by character, as the edit may span two strings of the file."""
        if not self.number:
            yield edit
            return
        for at in range(edit.start, edit.end):
            yield Edit(*self.places[at], json.dumps(edit.text, ensure_ascii=False)[1:-1] if at == edit.start else "")


def pieces(text: str, filename: str, is_notebook: bool) -> dict[Source, Cell]:
    """The code in a file, and where it stands."""
    if is_notebook:
        return {Source(cell.text, is_cell=True): cell for cell in code_cells(text)}
    return {Source(text, filename): Cell(0, text)}


def code_cells(text: str) -> list[Cell]:
    try:
        kinds = [cell["cell_type"] for cell in json.loads(text.lstrip("\ufeff"))["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise MetricDBError(f"it is not a whole notebook of format 4 ({error})") from None
    cells: list[Cell] = []
    path: list[str] = []  # the key under which each open list or object stands
    key = ""
    for token in _TOKEN.finditer(text):
        if token[2]:
            key = token[1]
            continue
        if token[0] in "[{":
            path.append(key)
            if path[1:] == ['"cells"', ""]:
                cells.append(Cell(len(cells) + 1))
        elif token[0] in "]}":
            path.pop()
        elif [*path[1:], key][:3] == ['"cells"', "", '"source"']:
            cells[-1].text += json.loads(token[1])
            inside = _CHARACTER.finditer(text, token.start() + 1, token.end() - 1)
            cells[-1].places += [Span(*found.span()) for found in inside]
        key = ""
    return [cell for cell, kind in zip(cells, kinds, strict=False) if kind == "code"]
