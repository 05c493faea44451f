"""What the readers share."""

from __future__ import annotations

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

# Text as it was printed, a number from a binary file, or one of those for each instance of a unit.
Cell = str | float | list[str] | list[float]

NCU, NVPROF, VSE = "ncu", "nvprof", "vse"
UNKNOWN_DEVICE = "unknown"


class Kernel(NamedTuple):
    """Rows with the same Kernel make one record. `serial` keeps apart records that nvprof printed apart."""

    tool: str
    run: int
    device: str
    name: str
    cc: str | None = None
    serial: int = 0


class Place(NamedTuple):
    """Where a launch ran, as far as the file says."""

    launch: str | None = None
    context: str | None = None
    stream: str | None = None


class Spread(NamedTuple):
    """What a summary gives besides its averages."""

    invocations: int
    lows: Sequence[Cell]
    highs: Sequence[Cell]


class Cause(IntEnum):
    """Why a file may have no results, from the least telling reason to the most."""

    NOTHING_PRINTED = auto()
    NO_HEADER = auto()
    NO_ROWS = auto()
    OTHER_KIND_OF_FILE = auto()
    OTHER_KIND_OF_TABLE = auto()
    PROFILER_FAILED = auto()
    NO_METRICS_PROFILED = auto()
    NO_KERNELS_PROFILED = auto()
    NO_PERMISSION = auto()


class Row(NamedTuple):
    """One launch; or, with `spread`, a summary whose `cells` are averages."""

    kernel: Kernel
    names: tuple[str, ...]
    units: tuple[str, ...]
    cells: Sequence[Cell]
    place: Place = Place()
    spread: Spread | None = None
    duration: float | None = None


@dataclass
class Reading:
    """The state of one file's reading."""

    emit: Callable[[Row], None]
    run: int = 1
    warnings: dict[str, None] = field(default_factory=dict)
    truncated: bool = False
    causes: dict[Cause, str] = field(default_factory=dict)
    last_line: bool = False  # the line being read has no line end
    # Whether `1.234` is a fraction when nothing else in the file tells.
    dot_is_usual: bool = False
    # How many of nvprof's records each kernel has had so far, among the events (True) and among the metrics.
    serials: dict[tuple[Kernel, bool], int] = field(default_factory=dict)

    def warn(self, text: str) -> None:
        if len(self.warnings) < 20:
            self.warnings[text] = None

    def cut(self, detail: str) -> None:
        self.truncated = True
        self.warn(f"the file is truncated or damaged: {detail}")

    def broken(self, line: str) -> None:
        self.cut(f"an incomplete row was left out: ...{line.strip()[-50:]}")


class Section:
    """A table in a text file. It stays open across foreign lines, until the next table starts."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    def consume(self, block: list[str], start: int) -> int:
        """Take lines from `start` on; return the index of the first that is not the table's."""
        while start < len(block) and self.take(block[start]):
            start += 1
        return start

    def take(self, line: str) -> bool:
        raise NotImplementedError

    def foreign(self, line: str) -> None:
        """A line that starts no table and that `take` refused."""

    def close(self) -> None:
        pass


def split_csv(line: str, delimiter: str) -> list[str] | None:
    """None for a line that ends inside quotes."""
    try:
        return [
            cell.strip()
            for cell in next(csv.reader([line.strip(" ")], delimiter=delimiter, strict=True, skipinitialspace=True))
        ]
    except csv.Error:
        return None


@dataclass(frozen=True)
class Header:
    """A CSV header. Columns are found by name, whatever its letter case."""

    cells: list[str]
    delimiter: str
    columns: dict[str, int]

    @classmethod
    def parse(cls, line: str) -> Header | None:
        delimiter = max(",;\t|", key=line.count)
        cells = split_csv(line, delimiter) if delimiter in line else None
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            return None
        return cls(
            cells,
            delimiter,
            {" ".join(cell.lower().replace("_", " ").split()): i for i, cell in reversed(list(enumerate(cells)))},
        )

    def has(self, *names: str) -> bool:
        return all(name in self.columns for name in names)

    def get(self, row: Sequence[str], name: str) -> str | None:
        index = self.columns.get(name)
        return row[index].strip() or None if index is not None and index < len(row) else None

    def fits(self, row: Sequence[str] | None) -> bool:
        return row is not None and len(row) >= len(self.cells) and not any(row[len(self.cells) :])


def whole_number(text: str | None) -> int | None:
    """A count, which may have thousands separators, or a spreadsheet's `.0`."""
    digits = (text or "").removesuffix(".0").removesuffix(",0").translate(_SEPARATORS)
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else None


_SEPARATORS = str.maketrans("", "", ",.' \xa0\u202f")
