"""Legacy metrics from ncu's counters, for many launches at a time."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cache
from operator import itemgetter, mul
from typing import Any, NamedTuple

from metricdb.model import APPROXIMATE, is_replayed
from metricdb.recipes import expression
from metricdb.results.readers.base import Cell, Row
from metricdb.results.readers.numbers import Numbers
from metricdb.results.values.formulas import Formula, Formulas, Sheet
from metricdb.results.values.labels import Labels
from metricdb.results.values.tally import Batch, Stats, Tally

_NANOSECONDS = {p + s: 1000.0**power for power, p in enumerate(["n", "u", "m", ""]) for s in ("s", "second")}
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_COUNTED = re.compile(
    r"([kmgtp]?)(?:byte|hz|cycle|inst|sector|request|warp|thread|block|register|branche|sm|tag|op|%|)s?"
)
_COARSE = re.compile(r"\.(?:pct|ratio|per_cycle)")
_SCALABLE = re.compile(r"(_bytes\w*|_time_duration)\.sum(\.per_second)?$")
_PRINTED_DECIMALS = 2  # a spreadsheet may have dropped trailing zeros


@cache
def scale_of(unit: str) -> float | None:
    """The factor to ncu's base unit: nanoseconds for times, and per second for rates. None for an unknown unit."""
    top, _, bottom = unit.strip().lower().replace("\u00b5", "u").replace("\u03bc", "u").partition("/")
    above, below = _COUNTED.fullmatch(top), _COUNTED.fullmatch(bottom)
    factor = _NANOSECONDS.get(top) or (_PREFIXES[above[1]] if above else None)
    divisor = _NANOSECONDS.get(bottom, 0) / 1e9 or (_PREFIXES[below[1]] if below else None)
    return factor / divisor if factor and divisor else None


def _why_blank(row: Row, position: int) -> str:
    if scale_of(row.units[position]) is None:
        return f"in the unknown unit {row.units[position][:20]!r}"
    return str(row.cells[position]).replace("(!)", "").strip()[:20] or "empty"


class _Column(NamedTuple):
    """Where a counter stands in a batch's rows, and the units that it has there."""

    position: int
    units: set[str]

    @property
    def scaled(self) -> bool:
        return set(map(scale_of, self.units)) != {1}


def _coarse(first: Row, columns: dict[str, _Column]) -> frozenset[str]:
    """The counters that were printed with two decimals. A report's numbers are not rounded."""
    printed = {counter: column for counter, column in columns.items() if isinstance(first.cells[column.position], str)}
    return frozenset(counter for counter, column in printed.items() if column.scaled or _COARSE.search(counter))


def _by_gaps(
    batch: Batch, values: Mapping[str, Sequence[float | None]], columns: dict[str, _Column]
) -> dict[frozenset[tuple[str, str]], Batch]:
    """The launches by the counters that they have no value for, each with what stands in its place."""
    holed = {counter: column for counter, column in values.items() if None in column}
    groups: dict[frozenset[tuple[str, str]], Batch] = defaultdict(lambda: defaultdict(list))
    for i, (tally, row) in enumerate((tally, row) for tally, rows in batch.items() for row in rows):
        gaps = {counter: _why_blank(row, columns[counter].position) for counter in holed if holed[counter][i] is None}
        groups[frozenset(gaps.items())][tally].append(row)
    return groups


class NcuValues:
    """Takes rows that share their names and device. Their units may differ, as ncu scales each value on its own."""

    def __init__(self, formulas: Formulas, labels: Labels, numbers: Numbers) -> None:
        self.formulas, self.labels, self.numbers = formulas, labels, numbers
        self.unreadable: dict[str, str] = {}

    def observe(self, rows: Sequence[Row]) -> None:
        for position, name in enumerate(rows[0].names):
            counter = self.labels.counter_for(name) or ""
            for row in rows if counter or rows[0].units[position] else ():
                if self.numbers.decimal:
                    return
                whole = counter.endswith(".sum") and scale_of(row.units[position]) == 1 and not row.spread
                self.numbers.observe([row.cells[position]], whole)

    def convert(self, batch: Batch, unreadable: dict[str, str] | None = None) -> None:
        """`unreadable` has the counters that none of these rows has a value for, and what stands there instead."""
        rows, unreadable = [row for group in batch.values() for row in group], unreadable or {}
        self.unreadable |= unreadable
        columns = self._columns(rows, unreadable)
        coarse = _coarse(rows[0], columns)
        sheet = self.formulas.sheet(rows[0].kernel, frozenset(columns), coarse, frozenset(unreadable.items()))
        self._note_oddities(rows[0], columns, sheet)
        table = [row.cells for row in rows]
        values = {counter: self._values(rows, table, columns[counter]) for counter in sheet.inputs}
        if any(None in column for column in values.values()):
            # Launches with other gaps need other formulas, since a missing counter may have a substitute.
            for gaps, part in _by_gaps(batch, values, columns).items():
                self.convert(part, unreadable | dict(sorted(gaps)))
        else:
            self._evaluate(batch, sheet, values, columns)

    def _columns(self, rows: Sequence[Row], unreadable: Container[str]) -> dict[str, _Column]:
        """By counter. Of a counter that stands twice, the first counts."""
        layouts, columns = {row.units for row in rows}, dict[str, _Column]()
        for position, counter in enumerate(map(self.labels.counter_for, rows[0].names, rows[0].units)):
            if counter and counter not in unreadable and counter not in columns:
                columns[counter] = _Column(position, {layout[position] for layout in layouts})
        return columns

    def _note_oddities(self, first: Row, columns: dict[str, _Column], sheet: Sheet) -> None:
        if any("" in columns[counter].units for counter in filter(_SCALABLE.search, sheet.inputs)):
            self.formulas.warn("some sizes or times have no unit, and are taken to be bytes and nanoseconds")
        if not sheet.inputs and not self.formulas.narrowed:
            # If ncu could read no counter at all, the caller should say so.
            positions = {counter: column.position for counter, column in columns.items() if is_replayed(counter)}
            if not any(re.search(r"\d", str(first.cells[position])) for position in positions.values()):
                self.unreadable |= {counter: _why_blank(first, position) for counter, position in positions.items()}

    def _values(self, rows: Sequence[Row], table: Sequence[Sequence[Cell]], column: _Column) -> Sequence[Any]:
        cells = list(map(itemgetter(column.position), table))
        return self._parse(cells, [row.units[column.position] for row in rows] if column.scaled else None)

    def _parse(self, cells: Sequence[Any], units: Sequence[str] | None) -> Sequence[Any]:
        if isinstance(cells[0], str) and set(map(type, cells)) == {str}:
            values = self.numbers.parse_all(cells)
        else:
            values = [cell if isinstance(cell, float) and math.isfinite(cell) else None for cell in cells]
        if units is None:
            return values
        pairs = zip(values, map(scale_of, units), strict=True)
        return [None if value is None or scale is None else value * scale for value, scale in pairs]

    def _evaluate(self, batch: Batch, sheet: Sheet, values: dict[str, Any], columns: dict[str, _Column]) -> None:
        size, end = sum(map(len, batch.values())), 0
        results = [expression.evaluate_columns(formula.tree, values, size) for formula in sheet.formulas]
        weights = {f.weight: expression.evaluate_columns(f.weight, values, size) for f in sheet.formulas if f.weight}
        for formula, column in zip(sheet.formulas, results, strict=True):
            if formula.if_zero and 0 in column:
                self.formulas.warn(formula.if_zero)
        # A kernel's launches are taken together, and its summaries one by one.
        parts = ((t, part) for t, rows in batch.items() for part in ([[r] for r in rows] if rows[0].spread else [rows]))
        for tally, rows in parts:
            row, begin, end = rows[0], end, end + len(rows)
            tally.chip = sheet.chip
            tally.miss(sheet.missing)
            ranges = {counter: self._range(values[counter][begin:end], rows, columns[counter]) for counter in values}
            inexact = {counter for counter, (low, high) in ranges.items() if low != high}
            for formula, column in zip(sheet.formulas, results, strict=True):
                part = column[begin:end]
                low, high = (
                    (0.0, 0.0) if inexact.isdisjoint(formula.inputs) else expression.interval(formula.tree, ranges)
                )
                if row.spread and row.spread.invocations > 1:
                    self._add_summary(tally, row, formula, part[0], (high - low) / 2, columns)
                    continue
                stats = Stats(formula.kind, min(part), max(part), math.fsum(part), len(part), (high - low) / 2)
                if formula.weight is not None:
                    times = weights[formula.weight][begin:end]
                    stats.timed = math.fsum(map(mul, part, times)), math.fsum(times)
                tally.add(formula.name, stats)

    def _range(self, values: Sequence[float], rows: Sequence[Row], column: _Column) -> tuple[float, float]:
        """Where a counter's mean can lie, going by the first launch's digits and the coarsest unit of any."""
        position = column.position
        mean, cell = math.fsum(values) / len(values), rows[0].cells[position]
        if not isinstance(cell, str):
            return mean, mean
        units = {row.units[position] for row in rows} if column.scaled else {""}
        scale, digit = max(scale_of(unit) or 1 for unit in units), self.numbers.last_digit(cell, _PRINTED_DECIMALS)
        # ncu drops the decimals of a whole value, which says nothing of the other launches.
        if not digit and mean and (scale != 1 or not all(map(float.is_integer, values))):
            digit = 10.0**-_PRINTED_DECIMALS
        return max(0.0, mean - digit * scale / 2) if digit else mean, mean + digit * scale / 2

    def _add_summary(
        self, tally: Tally, row: Row, formula: Formula, mean: float, error: float, columns: dict[str, _Column]
    ) -> None:
        """A summary gives each counter's extremes, which are the formula's only while one counter varies."""
        assert row.spread
        count, kind = row.spread.invocations, formula.kind

        def extreme(cells: Sequence[Any], counter: str) -> Any:
            at = columns[counter].position
            # ncu leaves the extremes of launch and device figures blank.
            cell = cells[at] if cells[at] or is_replayed(counter) else row.cells[at]
            return self._parse([cell], [row.units[at]])[0]

        lows, highs = (
            {counter: extreme(cells, counter) for counter in formula.inputs}
            for cells in (row.spread.lows, row.spread.highs)
        )
        known = None not in (*lows.values(), *highs.values())
        varying = [counter for counter in formula.inputs if lows[counter] != highs[counter] or lows[counter] is None]
        low = high = None
        if known and len(varying) < 2:
            low, high = sorted(expression.evaluate(formula.tree, end) for end in (lows, highs))
        if not _is_linear(formula.tree, varying):
            note = f"Worked out from the averages of a summary. {kind.note or ''}".strip()
            kind = kind._replace(fidelity=APPROXIMATE, note=note)
        tally.add(formula.name, Stats(kind, low, high, mean * count, count, error))


def _is_linear(node: expression.Node, varying: Sequence[str]) -> bool:
    """Whether the formula of the means is the mean of the formula."""
    if not isinstance(node, tuple):
        return True
    moves = [any(name in varying for name in expression.counters(operand)) for operand in node[1]]
    allowed = {"+": True, "-": True, "*": not all(moves), "/": not moves[-1]}.get(node[0], not any(moves))
    return allowed and all(_is_linear(operand, varying) for operand in node[1])
