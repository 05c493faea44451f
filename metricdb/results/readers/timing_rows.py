"""Printed rows of timings, added to a file's totals once their decimal mark is known."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from metricdb.results.launches import NSYS, Device, Place, printed_device
from metricdb.results.readers.base import Reading
from metricdb.results.readers.numbers import Figure, Numbers, whole_number
from metricdb.results.records import TimingType
from metricdb.results.timelines.totals import SingleLaunch, Timed, Total, Totals

NANOSECONDS = {"ns": 1, "us": 1e3, "\u00b5s": 1e3, "\u03bcs": 1e3, "ms": 1e6, "s": 1e9, "sec": 1e9}
_TIME = re.compile(r"(.*?) ?(ns|us|ms|s)?", re.S | re.I)
_BATCH = 2000


class Printed(NamedTuple):
    """A time, with its column's unit in case it has none of its own."""

    text: str
    unit: str


class _Row(NamedTuple):
    timed: Timed
    calls: str
    times: Sequence[Printed]
    place: Place
    line: str


def type_of(name: str) -> TimingType:
    """Of something that ran on a GPU."""
    found = re.match(r"\[(?:CUDA|Unified).*?(memcpy|memset)", name, re.I)
    if not found:
        return "kernel"
    return "memset" if found[1].lower() == "memset" else "memcpy"


class TimingRows:
    """The rows of one table. What an earlier table of the run has listed is not counted again."""

    def __init__(self, reading: Reading, tool: str, dot_is_usual: bool) -> None:
        self.reading, self.tool, self.dot_is_usual = reading, tool, dot_is_usual
        self.numbers = Numbers(reading.decimal)
        self.waiting: list[_Row] = []
        self.own: dict[tuple[TimingType, str], bool] = {}  # whether this table is the first to list it

    def add_total(self, kind: TimingType, name: str, calls: str, times: Sequence[Printed], line: str) -> None:
        """`times` are the total, the average, the minimum and the maximum."""
        self._add(_Row(self._timed(kind, name, self.reading.timing_device), calls, times, Place(), line))

    def add_single(
        self, kind: TimingType, name: str, device: str | None, time: Printed, place: Place, line: str
    ) -> None:
        self._add(_Row(self._timed(kind, name, printed_device(device)), "1", [time], place, line))

    def _timed(self, kind: TimingType, name: str, device: Device) -> Timed:
        return Timed(kind, name, Device() if kind in ("api", "range") else device, self.reading.process)

    def _add(self, row: _Row) -> None:
        self.waiting.append(row)
        if len(self.waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self.waiting = self.waiting, []
        for row in rows if not self.numbers.decimal else ():
            for index, time in enumerate(row.times):
                digits, unit = _split(time)
                is_average = index == 1
                self.numbers.observe([digits], whole=unit == "ns" and not is_average)
        self.numbers.settle(self.dot_is_usual)
        for row in rows:
            if total := self._total(row):
                self._count(self.reading.totals, row, total)
            else:
                self.reading.broken(row.line)

    def _count(self, totals: Totals, row: _Row, total: Total) -> None:
        timed, totals.tool = row.timed, self.tool
        key = timed.type, timed.name
        if key not in self.own:
            self.own[key] = not self._is_listed(totals, timed)
        if not self.own[key]:
            return
        if totals.launches is not None and timed.type == "kernel" and len(row.times) == 1:
            totals.launches.append(SingleLaunch(timed, replace(total), row.place))
        if timed in totals.of:
            totals.of[timed].add(total)
        else:
            totals.of[timed] = total
            totals.listed.add(timed.on_any_device)

    def _is_listed(self, totals: Totals, timed: Timed) -> bool:
        """nvprof lists a name again only for another device or thread. nsys's reports overlap."""
        return self.tool == NSYS and timed.on_any_device in totals.listed

    def _total(self, row: _Row) -> Total | None:
        calls, read = whole_number(row.calls), [self._read(time) for time in row.times]
        figures = [figure for figure in read if figure]
        if not calls or len(figures) < len(read):
            return None
        if len(figures) == 1:
            ((value, error),) = figures
            return Total(1, value, value, value, error)
        (total, error), _, (low, _), (high, _) = figures
        return Total(calls, total, low, high, error)

    def _read(self, time: Printed) -> Figure | None:
        """In nanoseconds."""
        digits, unit = _split(time)
        figure = self.numbers.figure(digits)
        return figure.times(NANOSECONDS[unit]) if figure and unit in NANOSECONDS else None


def _split(time: Printed) -> tuple[str, str]:
    found = _TIME.fullmatch(time.text.strip()[:100])
    assert found
    return found[1], (found[2] or time.unit).lower()
