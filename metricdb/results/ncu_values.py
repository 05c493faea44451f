"""Legacy metrics from ncu's counters, for many launches at a time."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import itemgetter, mul
from typing import Any

from metricdb import expression
from metricdb.model import APPROXIMATE, is_replayed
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


def _why_blank(row: Row, position: int) -> str:
    if scale_of(row.units[position]) is None:
        return f"in the unknown unit {row.units[position][:20]!r}"
    return str(row.cells[position]).replace("(!)", "").strip()[:20] or "empty"


class NcuValues:
    """Takes rows that share their names and device. Their units may differ, as ncu scales each value on its own."""

    def __init__(self, formulas: Formulas, numbers: Numbers) -> None:
        self.formulas, self.numbers = formulas, numbers
        self.unreadable: dict[str, str] = {}

    def observe(self, rows: Sequence[Row]) -> None:
        for position, name in enumerate(rows[0].names):
            counter = counter_for(name) or ""
            for row in rows if counter or rows[0].units[position] else ():
                if self.numbers.decimal:
                    return
                whole = counter.endswith(".sum") and scale_of(row.units[position]) == 1 and not row.spread
                self.numbers.observe([row.cells[position]], whole)

    def convert(self, batch: Batch, unreadable: dict[str, str] | None = None) -> None:
        rows = [row for group in batch.values() for row in group]
        first, unreadable = rows[0], unreadable or {}
        self.unreadable |= unreadable
        named = [(counter_for(name), position) for position, name in enumerate(first.names)]
        positions = {
            counter: position for counter, position in reversed(named) if counter and counter not in unreadable
        }
        layouts = {row.units for row in rows}
        units = {counter: {layout[position] for layout in layouts} for counter, position in positions.items()}
        scaled = {counter for counter in positions if set(map(scale_of, units[counter])) != {1}}
        printed = not any(isinstance(cell, float) for cell in first.cells)
        coarse = frozenset(
            counter for counter in positions if printed and (counter in scaled or _COARSE.search(counter))
        )
        sheet = self.formulas.sheet(first.kernel, frozenset(positions), coarse, frozenset(unreadable.items()))

        if any("" in units[counter] for counter in filter(_SCALABLE.search, sheet.inputs)):
            self.formulas.warn("some sizes or times have no unit, and are taken to be bytes and nanoseconds")
        if not sheet.inputs:  # so that the caller can say why
            blanks = {c: at for c, at in positions.items() if not re.search(r"\d", str(first.cells[at]))}
            self.unreadable |= {counter: _why_blank(first, at) for counter, at in blanks.items()}

        table, values = [row.cells for row in rows], {}
        for counter in sheet.inputs:
            at = positions[counter]
            values[counter] = self._parse(
                list(map(itemgetter(at), table)), [row.units[at] for row in rows] if counter in scaled else None
            )
        holes = [counter for counter, column in values.items() if None in column]
        if not holes:
            return self._evaluate(batch, sheet, values, positions)
        # Launches with other gaps need other formulas, since a missing counter may have a substitute.
        groups: dict[tuple[tuple[str, str], ...], Batch] = defaultdict(lambda: defaultdict(list))
        for i, (tally, row) in enumerate((tally, row) for tally, group in batch.items() for row in group):
            groups[tuple((c, _why_blank(row, positions[c])) for c in holes if values[c][i] is None)][tally].append(row)
        for gaps, part in groups.items():
            self.convert(part, unreadable | dict(gaps))

    def _parse(self, cells: Sequence[Any], units: Sequence[str] | None) -> Sequence[Any]:
        if set(map(type, cells)) == {str}:
            values = self.numbers.parse_all(cells)
        else:
            values = [cell if isinstance(cell, float) and math.isfinite(cell) else None for cell in cells]
        if units is None:
            return values
        pairs = zip(values, map(scale_of, units), strict=True)
        return [None if value is None or scale is None else value * scale for value, scale in pairs]

    def _evaluate(self, batch: Batch, sheet: Sheet, values: dict[str, Any], positions: dict[str, int]) -> None:
        size, end = sum(map(len, batch.values())), 0
        results = [expression.evaluate_columns(formula.tree, values, size) for formula in sheet.formulas]
        # A kernel's launches are taken together, and its summaries one by one.
        parts = ((t, part) for t, rows in batch.items() for part in ([[r] for r in rows] if rows[0].spread else [rows]))
        for tally, rows in parts:
            row, begin, end = rows[0], end, end + len(rows)
            tally.chip = sheet.chip
            tally.miss(sheet.missing)
            ranges = {counter: self._range(values[counter][begin:end], row, positions[counter]) for counter in values}
            inexact = {counter for counter, (low, high) in ranges.items() if low != high}
            for formula, column in zip(sheet.formulas, results, strict=True):
                part = column[begin:end]
                low, high = (
                    (0.0, 0.0) if inexact.isdisjoint(formula.inputs) else expression.interval(formula.tree, ranges)
                )
                if row.spread and row.spread[0] > 1:
                    self._add_summary(tally, row, formula, part[0], (high - low) / 2, positions)
                    continue
                stats = Stats(formula.kind, min(part), max(part), math.fsum(part), len(part), (high - low) / 2)
                if formula.kind.unit == RATE and DURATION in values:
                    times = values[DURATION][begin:end]
                    stats.timed = math.fsum(map(mul, part, times)), math.fsum(times)
                tally.add(formula.name, stats)

    def _range(self, values: Sequence[float], first: Row, position: int) -> tuple[float, float]:
        """Where a counter's mean can lie, going by how the first launch's value was printed."""
        mean, cell, scale = math.fsum(values) / len(values), first.cells[position], scale_of(first.units[position]) or 1
        digit = self.numbers.last_digit(cell, _PRINTED_DECIMALS) if isinstance(cell, str) else 0.0
        # ncu drops the decimals of a whole value, which says nothing of the other launches.
        if not digit and mean and isinstance(cell, str) and (scale != 1 or not all(map(float.is_integer, values))):
            digit = 10.0**-_PRINTED_DECIMALS
        return max(0.0, mean - digit * scale / 2) if digit else mean, mean + digit * scale / 2

    def _add_summary(
        self, tally: Tally, row: Row, formula: Formula, mean: float, error: float, positions: dict[str, int]
    ) -> None:
        """A summary gives each counter's extremes, which are the formula's only while one counter varies."""
        assert row.spread
        count, kind = row.spread[0], formula.kind

        def extreme(cells: Sequence[Any], counter: str) -> Any:
            at = positions[counter]
            # ncu leaves the extremes of launch and device figures blank.
            cell = cells[at] if cells[at] or is_replayed(counter) else row.cells[at]
            return self._parse([cell], [row.units[at]])[0]

        lows, highs = ({counter: extreme(cells, counter) for counter in formula.inputs} for cells in row.spread[1:])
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
