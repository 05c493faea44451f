"""The tables of `nsys stats`, old and new, as columns, as a grid and as CSV."""

from __future__ import annotations

import re
from collections.abc import Sequence

from metricdb.results.launches import NSYS, Place
from metricdb.results.readers.base import Reading, Section
from metricdb.results.readers.csv_rows import CsvTable, Header
from metricdb.results.readers.timing_rows import Printed, TimingRows, type_of
from metricdb.results.records import TimingType
from metricdb.results.timelines import demangling
from metricdb.results.timelines.events import MEMSET

_SYNONYMS = {
    **dict.fromkeys(("num calls", "instances", "count", "operations"), "calls"),
    "average": "avg",
    "minimum": "min",
    "maximum": "max",
    "total time": "total",
}
_SUMMARY_COLUMNS = ("total", "avg", "min", "max")
_HEADING = re.compile(r"(.*?) ?(?:\((.*)\))?", re.S)
_RULER = re.compile(r"\s*-{2,}(?: +-{2,})+\s*$")
_API = re.compile(r"_*(?:cu[A-Z]|cuda[A-Z])")
_WAY = re.compile(r"(?:([HDAP])to([HDAP])|([HDAP])\w+-to-([HDAP])\w+)\]")


class _Columns:
    """Where the figures stand in one table's rows."""

    def __init__(self, headings: Sequence[str], reading: Reading, dot_is_usual: bool) -> None:
        self.reading, self.rows = reading, TimingRows(reading, NSYS, dot_is_usual)
        self.at: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self.counts = ""
        for index, heading in enumerate(headings):
            found = _HEADING.fullmatch(heading.lower().strip())
            assert found
            key = _SYNONYMS.get(found[1], found[1])
            self.at[key], self.units[key] = index, found[2] or "ns"  # the oldest versions name no unit
            self.counts = found[1] if key == "calls" else self.counts
        self.name = next((self.at[key] for key in ("name", "operation", "range") if key in self.at), None)
        self.signature, self.started = " ".join(headings), False

    @property
    def is_summary(self) -> bool:
        return self.name is not None and {"time", "calls", *_SUMMARY_COLUMNS} <= self.at.keys()

    @property
    def is_trace(self) -> bool:
        return {"start", "duration", "corrid", "name"} <= self.at.keys()

    def add(self, cells: Sequence[str], line: str) -> None:
        assert self.name is not None
        name = cells[self.name]
        kind = self._type(name, cells)
        if kind is None:
            return
        self._note_the_run(kind)
        if self.is_summary:
            times = [Printed(cells[self.at[key]], self.units[key]) for key in _SUMMARY_COLUMNS]
            self.rows.add_total(kind, _as_nvprof(kind, name), cells[self.at["calls"]], times, line)
            return
        launch, context, stream, device = (
            cells[self.at[key]] if key in self.at else None for key in ("corrid", "ctx", "strm", "device")
        )
        time = Printed(cells[self.at["duration"]], self.units["duration"])
        self.rows.add_single(kind, _as_nvprof(kind, name), device, time, Place(launch, context, stream), line)

    def _type(self, name: str, cells: Sequence[str]) -> TimingType | None:
        """None for what nvprof did not time, such as calls of the operating system."""
        if "range" in self.at:
            return "range"
        category = cells[self.at["category"]] if "category" in self.at else ""
        if category == "CUDA_API" or self.counts in ("num calls", "calls") or "result" in self.at:
            return "api" if _API.match(name) else None
        return type_of(name)

    def _note_the_run(self, kind: TimingType) -> None:
        """A table that comes again belongs to the next run."""
        if not self.started:
            self.started, key = True, f"{self.signature} {kind}"
            if key in self.reading.timing_tables:
                self.reading.run, self.reading.timing_tables = self.reading.run + 1, frozenset()
            self.reading.timing_tables |= {key}


def _as_nvprof(kind: TimingType, name: str) -> str:
    if kind == "memcpy" and (found := _WAY.search(name)):
        way = "to".join(filter(None, found.groups()))
        return f"[Unified Memory Memcpy {way}]" if "Unified" in name else f"[CUDA memcpy {way}]"
    if kind == "kernel":
        return demangling.in_nvprofs_style(re.sub("\u2026$", "...", name))
    return MEMSET if kind == "memset" else name.removeprefix(":")


def start_csv(header: Header, reading: Reading) -> Section | None:
    columns = _Columns(header.cells, reading, dot_is_usual=header.delimiter != ";")
    return _Csv(header, columns) if columns.is_summary or columns.is_trace else None


def start_text(line: str, reading: Reading) -> Section | None:
    columns = _Columns(re.split(r"\s{2,}", line.strip()), reading, dot_is_usual=True)
    return _Text(columns) if columns.is_summary or columns.is_trace else None


class _Csv(CsvTable):
    """A grid is read like CSV with `|` between its cells."""

    def __init__(self, header: Header, columns: _Columns) -> None:
        super().__init__(header, columns.reading)
        self.columns = columns
        self.first = columns.at["time" if columns.is_summary else "start"]
        self.ended = False

    def is_row(self, cells: list[str]) -> bool:
        return not self.ended and self.header.fits(cells) and cells[self.first][:1].isdigit()

    def add(self, cells: list[str], line: str) -> None:
        self.columns.add(cells, line)

    def resembles_a_row(self, line: str) -> bool:
        # The header of a report that is not read here, such as that of the copies' sizes, ends this table.
        self.ended |= bool(re.match(r'[|" ]*[A-Z][\w ]* \(\w*%?\)[" ]*[,;|\t]', line))
        return not self.ended and bool(re.match(r"\|? *\d[\d.,]* *[,;|] *\d", line))

    def close(self) -> None:
        super().close()
        self.columns.rows.flush()


class _Text(Section):
    def __init__(self, columns: _Columns) -> None:
        super().__init__(columns.reading)
        self.columns = columns
        self.starts: list[int] = []
        self.ended = False

    def take(self, line: str) -> bool:
        if _RULER.match(line):
            self.ended = bool(self.starts)  # a second ruler is another table's
            self.starts = [dashes.start() for dashes in re.finditer("-+", line)]
            return True
        if self.ended or len(self.starts) != len(self.columns.at) or not re.match(r"\s*\d", line):
            return False
        cells = [line[begin:end].strip() for begin, end in zip(self.starts, [*self.starts[1:], None], strict=True)]
        if any(line[begin - 1 : begin].strip() for begin in self.starts[1:]) or not cells[self.columns.name or 0]:
            return False
        self.columns.add(cells, line)
        return True

    def foreign(self, line: str) -> None:
        if not self.ended and re.search(
            r"\d {2,}\d[\d.,]* {2,}\d" + (r"|^\s*\d" if self.reading.last_line else ""), line
        ):
            self.reading.broken(line)

    def close(self) -> None:
        self.columns.rows.flush()
