"""Legacy metrics from ncu's counters, for many launches at a time."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import itemgetter, mul
from typing import Any, NamedTuple

from metricdb import expression
from metricdb.results.formulas import DURATION, Formula, Formulas, Sheet
from metricdb.results.numbers import Numbers
from metricdb.results.readers.base import Row
from metricdb.results.readers.ncu_labels import counter_for
from metricdb.results.tally import RATE, Batch, Stats, Tally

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
    divisor = _NANOSECONDS[bottom] / 1e9 if bottom in _NANOSECONDS else _PREFIXES[below[1]] if below else None
    return factor / divisor if factor and divisor else None


def _blank(text: str) -> str:
    return text.replace("(!)", "").strip()[:20] or "empty"


class _Column(NamedTuple):
    position: int
    scale: float


class NcuValues:
    """Takes rows that share their names, units and device."""

    def __init__(self, formulas: Formulas, numbers: Numbers) -> None:
        self.formulas, self.numbers = formulas, numbers
        self.unreadable: dict[str, str] = {}

    def observe(self, rows: Sequence[Row]) -> None:
        for position, (name, unit) in enumerate(zip(rows[0].names, rows[0].units, strict=True)):
            counter = counter_for(name) or ""
            if not self.numbers.decimal and (counter or rows[0].where[0] is None or unit):
                whole = counter.endswith(".sum") and scale_of(unit) == 1 and not rows[0].spread
                self.numbers.observe((row.cells[position] for row in rows), whole)

    def convert(self, batch: Batch, unreadable: dict[str, str] | None = None) -> None:
        rows = [row for group in batch.values() for row in group]
        first, unreadable = rows[0], dict(unreadable or {})
        columns: dict[str, _Column] = {}
        for position, (name, unit) in enumerate(zip(first.names, first.units, strict=True)):
            if (counter := counter_for(name)) and counter not in unreadable:
                if scale := scale_of(unit):
                    columns.setdefault(counter, _Column(position, scale))
                else:
                    unreadable[counter] = f"in the unknown unit {unit[:20]!r}"
        self.unreadable |= unreadable
        printed = isinstance(first.cells[0], str) and not any(isinstance(cell, float) for cell in first.cells)
        coarse = frozenset(c for c, column in columns.items() if printed and (column.scale != 1 or _COARSE.search(c)))
        sheet = self.formulas.sheet(first.kernel, frozenset(columns), coarse, frozenset(unreadable.items()))

        for counter in filter(_SCALABLE.search, sheet.inputs):
            if not first.units[columns[counter].position]:
                self.formulas.warn("some sizes or times have no unit, and are taken to be bytes and nanoseconds")
        if not sheet.inputs:  # so that the caller can say why
            texts = ((counter, str(first.cells[column.position])) for counter, column in columns.items())
            self.unreadable |= {counter: _blank(text) for counter, text in texts if not re.search(r"\d", text)}

        table = [row.cells for row in rows]
        values = {
            c: self._parse(list(map(itemgetter(columns[c].position), table)), columns[c].scale) for c in sheet.inputs
        }
        holes = [counter for counter, column in values.items() if None in column]
        if not holes:
            return self._evaluate(batch, sheet, values, columns)
        # Launches with other gaps need other formulas, since a missing counter may have a substitute.
        groups: dict[tuple[tuple[str, str], ...], Batch] = defaultdict(lambda: defaultdict(list))
        for i, (tally, row) in enumerate((tally, row) for tally, group in batch.items() for row in group):
            gaps = tuple((c, _blank(str(row.cells[columns[c].position]))) for c in holes if values[c][i] is None)
            groups[gaps][tally].append(row)
        for gaps, part in groups.items():
            self.convert(part, unreadable | dict(gaps))

    def _parse(self, cells: Sequence[Any], scale: float) -> Sequence[Any]:
        if set(map(type, cells)) == {str}:
            values = self.numbers.parse_all(cells)
        else:
            values = [cell if isinstance(cell, float) and math.isfinite(cell) else None for cell in cells]
        return values if scale == 1 else [None if value is None else value * scale for value in values]

    def _evaluate(self, batch: Batch, sheet: Sheet, values: dict[str, Any], columns: dict[str, _Column]) -> None:
        size, end = sum(map(len, batch.values())), 0
        results = [expression.evaluate_columns(formula.tree, values, size) for formula in sheet.formulas]
        # A kernel's launches are taken together, and its summaries one by one.
        parts = ((t, part) for t, rows in batch.items() for part in ([[r] for r in rows] if rows[0].spread else [rows]))
        for tally, rows in parts:
            row, begin, end = rows[0], end, end + len(rows)
            tally.chip = sheet.chip
            tally.miss(sheet.missing)
            ranges = {c: self._range(values[c][begin:end], rows, columns[c]) for c in values}
            for formula, column in zip(sheet.formulas, results, strict=True):
                part = column[begin:end]
                exact = all(ranges[counter][0] == ranges[counter][1] for counter in formula.inputs)
                low, high = (0.0, 0.0) if exact else expression.interval(formula.tree, ranges)
                if row.spread and row.spread[0] > 1:
                    self._add_summary(tally, row, formula, part[0], (high - low) / 2, columns)
                else:
                    stats = Stats(formula.kind, min(part), max(part), math.fsum(part), len(part), (high - low) / 2)
                    if formula.kind.unit == RATE and DURATION in values:
                        times = values[DURATION][begin:end]
                        stats.timed = math.fsum(map(mul, part, times)), math.fsum(times)
                    tally.add(formula.name, stats)

    def _range(self, values: Sequence[float], rows: Sequence[Row], column: _Column) -> tuple[float, float]:
        """Where a counter's mean can lie, given how it was printed."""
        mean, digit = math.fsum(values) / len(values), 0.0
        for row in rows[:8]:
            if isinstance(cell := row.cells[column.position], str):
                digit = max(digit, self.numbers.last_digit(cell, _PRINTED_DECIMALS))
        digit = digit or (10.0**-_PRINTED_DECIMALS if column.scale != 1 and mean else 0.0)
        return max(0.0, mean - digit * column.scale / 2) if digit else mean, mean + digit * column.scale / 2

    def _add_summary(
        self, tally: Tally, row: Row, formula: Formula, mean: float, error: float, columns: dict[str, _Column]
    ) -> None:
        """A summary gives each counter's extremes, which are the formula's only while one counter varies."""
        assert row.spread
        count, kind = row.spread[0], formula.kind
        lows, highs, means = (
            {c: self._parse([cells[columns[c].position]], columns[c].scale)[0] for c in formula.inputs}
            for cells in (*row.spread[1:], row.cells)
        )
        lows, highs = (
            {c: means[c] if end[c] is None and c.startswith(("launch__", "device__")) else end[c] for c in end}
            for end in (lows, highs)
        )
        known = None not in (*lows.values(), *highs.values())
        varying = [counter for counter in formula.inputs if lows[counter] != highs[counter]]
        ends = (
            sorted(expression.evaluate(formula.tree, end) for end in (lows, highs))
            if known and len(varying) < 2
            else None
        )
        if (varying or not known) and not _is_linear(formula.tree, varying or formula.inputs):
            note = f"Worked out from the averages of a summary. {kind.note or ''}".strip()
            kind = kind._replace(fidelity="approximate", note=note)
        low, high = ends or (None, None)
        tally.add(formula.name, Stats(kind, low, high, mean * count, count, error))


def _is_linear(node: expression.Node, varying: Sequence[str]) -> bool:
    """Whether the formula of the means is the mean of the formula."""
    if not isinstance(node, tuple):
        return True
    moves = [any(name in varying for name in expression.counters(operand)) for operand in node[1]]
    allowed = {"+": True, "-": True, "*": not all(moves), "/": not moves[-1]}.get(node[0], not any(moves))
    return allowed and all(_is_linear(operand, varying) for operand in node[1])
