"""Values that nvprof, Visual Profiler and VSE printed, in plain units."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Sequence
from functools import cache
from typing import NamedTuple

from metricdb.model import APPROXIMATE
from metricdb.results.readers.base import VSE, Cell, Row
from metricdb.results.readers.numbers import Numbers
from metricdb.results.records import KERNEL_TIME
from metricdb.results.values.tally import Batch, Kind, Stats, Tally
from metricdb.translation import names, vocabularies
from metricdb.translation.view import View

_LEVEL = re.compile(r"(Idle|Low|Mid|High|Max)(?: \((\d\d?)\))?", re.I)
_BARE_LEVELS = {"idle": 0.0, "max": 10.0}
_SUFFIXED = re.compile(r"(.*?)\s*(%|[KMGT]?B/s)?", re.I | re.S)
_SCALES = {"": 1, "%": 1, **{f"{prefix}b/s": 1024**power for power, prefix in enumerate(["", *"kmgt"])}}
_UNIT_OF_SUFFIX = {"%": "percent", "/": "byte/s"}
_AVERAGED = ("percent", "fraction", "ratio", "level")
_TIME_UNDER_REPLAY = Kind("s", APPROXIMATE, "Timed while nvprof collected counters, which slows a kernel.")
# VSE's columns that are nvprof metrics too, and the factor between them.
_VSE_AS_NVPROF = {
    "gpu_executed_ipc": ("ipc", 1),
    "gpu_issued_ipc": ("issued_ipc", 1),
    "gpu_sm_activity": ("sm_efficiency", 100),
    "gpu_sm_average_ipw": ("inst_per_warp", 1),
    "achieved_occupancy": ("achieved_occupancy", 1),
}


class _Number(NamedTuple):
    value: float
    error: float = 0.0


class _Target(NamedTuple):
    name: str
    kind: Kind
    factor: float = 1


class LegacyValues:
    def __init__(self, view: View, numbers: Numbers, wanted: Container[str] | None) -> None:
        self.view, self.numbers, self.wanted = view, numbers, wanted
        self.targets = cache(self._targets)

    def observe(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self.numbers.observe(row.cells)

    def convert(self, batch: Batch) -> None:
        for tally, row in ((tally, row) for tally, rows in batch.items() for row in rows):
            _, lows, highs = row.spread or (1, row.cells, row.cells)
            for name, unit, mean, low, high in zip(row.names, row.units, row.cells, lows, highs, strict=True):
                for target in self.targets(name, row.kernel.tool):
                    self._add(tally, target, row, unit, (mean, low, high) if row.spread else (mean,))
            if row.duration and KERNEL_TIME in (self.wanted or ()):
                time = row.duration / 1e9
                tally.add(KERNEL_TIME, Stats(_TIME_UNDER_REPLAY, time, time, time, 1, 0.0))

    def _targets(self, name: str, tool: str) -> list[_Target]:
        mapping = vocabularies.find_legacy(self.view, name)
        if mapping is None:
            found = [_Target(name.removeprefix("event:"), Kind("unknown"))]
        else:
            found = (
                [_Target(vocabularies.qualified(self.view, mapping), Kind(mapping.unit))]
                if mapping.unit != "text"
                else []
            )
            if tool == VSE and mapping.name in _VSE_AS_NVPROF:
                other, factor = _VSE_AS_NVPROF[mapping.name]
                note = f"VSE's {mapping.name}; it may weigh idle SMs differently from nvprof."
                found.append(_Target(other, Kind(names.require(self.view, other).unit, APPROXIMATE, note), factor))
        return [target for target in found if self.wanted is None or target.name in self.wanted]

    def _add(self, tally: Tally, target: _Target, row: Row, unit: str, cells: Sequence[Cell]) -> None:
        kind, count = target.kind, row.spread.invocations if row.spread else 1
        if kind.unit == "unknown":
            printed = f"{cells[0]}{unit}"
            kind = Kind(next((name for mark, name in _UNIT_OF_SUFFIX.items() if mark in printed), "unknown"))
        if isinstance(cells[0], list) and kind.unit in _AVERAGED and target.name != "sm_efficiency":
            kind = Kind(kind.unit, APPROXIMATE, "The plain mean of the values for each instance.")
        needs_unit = kind.unit in _UNIT_OF_SUFFIX.values() and target.factor == 1
        mean, *ends = (self._read(cell, unit, kind.unit, needs_unit) for cell in cells)
        if isinstance(mean, str):
            return tally.miss({target.name: mean})
        if not ends or count == 1:
            ends = [end if isinstance(end, _Number) else mean for end in ends or (mean, mean)]
        low, high = (None if isinstance(end, str) else end.value * target.factor for end in ends)
        value = mean.value * target.factor
        # nvprof has weighted the average of a summary already.
        weight = count if row.spread else row.duration
        timed = (value * weight, weight) if weight else None
        tally.add(target.name, Stats(kind, low, high, value * count, count, mean.error * target.factor, timed))

    def _read(self, cell: Cell, column_unit: str, unit: str, needs_unit: bool) -> _Number | str:
        """The number, or why there is none."""
        if isinstance(cell, list):
            parts = [self._read(part, column_unit, unit, needs_unit) for part in cell] or ["the cell is empty"]
            if reason := next((part for part in parts if isinstance(part, str)), None):
                return reason
            share = len(parts) if unit in _AVERAGED or "/" in unit.replace("/s", "") else 1
            return _Number(*(sum(column) / share for column in zip(*parts, strict=True)))
        if not isinstance(cell, str):
            return _Number(cell) if math.isfinite(cell) and abs(cell) < 1e100 else "the value is not a number"
        if level := _LEVEL.fullmatch(cell.strip()):
            value = float(level[2]) if level[2] else _BARE_LEVELS.get(level[1].lower())
            return f"the level {cell} has no number" if value is None else _Number(value)
        digits, suffix = _SUFFIXED.fullmatch(cell.strip()[:200]).groups()  # type: ignore[union-attr]
        value, suffix = self.numbers.parse(digits), (suffix or column_unit).lower()
        if value is None or suffix not in _SCALES:
            return f"the profiler printed {cell[:40]}" if cell.strip() else "the cell is empty"
        if needs_unit and not suffix and value:
            return f"{cell} has lost its unit, so its scale is unknown"
        return _Number(value * _SCALES[suffix], self.numbers.last_digit(digits) / 2 * _SCALES[suffix])
