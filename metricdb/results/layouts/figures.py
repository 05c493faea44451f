"""Times, sizes and rates, with the units and digits that nvprof gave them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from metricdb.support.tables import inert, printable

TIME_UNITS = ("ns", "us", "ms", "s")
AUTO, BY_COLUMN = "auto", "col"
_SIZE_UNITS = ("B", "KB", "MB", "GB")
_NEXT_UNIT_AT = 1000
_MOST_DECIMALS = 6
_SMALLEST_PLAIN = 0.01


class Style(NamedTuple):
    """`unit` is the value of `-u`, and `prefix` starts nvprof's own lines."""

    csv: bool = False
    unit: str = AUTO
    prefix: str = "========"

    @property
    def has_unit_row(self) -> bool:
        return self.csv or self.unit != AUTO


class Figure(NamedTuple):
    """A value in the first of its `units`. Each of those is `step` times the one before."""

    value: float
    units: Sequence[str]
    step: int

    def natural_unit(self) -> str:
        fitting = (unit for power, unit in enumerate(self.units) if self.value / self.step**power < _NEXT_UNIT_AT)
        return next(fitting, self.units[-1])

    def digits(self, unit: str, width: int | None = None) -> str:
        """Within `width` if that is given, as in text; otherwise with six decimals, as in CSV."""
        number = self.value * (1 / self.step ** self.units.index(unit))  # dividing would round some ties otherwise
        if unit in ("ns", "B") and number < _NEXT_UNIT_AT:
            return str(int(number))
        if width is None:
            # Only times were rounded half up.
            return _fixed(number, _MOST_DECIMALS) if unit in TIME_UNITS else f"{number:.{_MOST_DECIMALS}f}"
        if number and not _SMALLEST_PLAIN <= number < _NEXT_UNIT_AT:
            return _scientific(number, max(0, width - len("0.e+00")))
        fitting = (text for places in range(_MOST_DECIMALS, 0, -1) if len(text := _fixed(number, places)) <= width)
        return next(fitting, _fixed(number, 0))

    def auto(self, width: int | None = 8, unit: str | None = None) -> str:
        """With its unit."""
        unit = unit or self.natural_unit()
        return self.digits(unit, width and width - len(unit)) + unit


def _fixed(number: float, places: int) -> str:
    """nvprof rounded a half up, where Python's formats round it to even."""
    return f"{math.floor(number * 10**places + 0.5) / 10**places:.{places}f}"


def _scientific(number: float, places: int) -> str:
    """One step of ten at a time, which leaves a tie on the same side as nvprof did."""
    exponent = 0
    while number >= 10:
        number, exponent = number / 10, exponent + 1
    while number < 1:
        number, exponent = number * 10, exponent - 1
    if float(_fixed(number, places)) == 10:
        number, exponent = 1, exponent + 1
    return f"{_fixed(number, places)}e{exponent:+03}"


def time(nanoseconds: float) -> Figure:
    return Figure(nanoseconds, TIME_UNITS, 1000)


def size(count: float) -> Figure:
    return Figure(count, _SIZE_UNITS, 1024)


def rate(per_second: float) -> Figure:
    return Figure(per_second, [f"{unit}/s" for unit in _SIZE_UNITS], 1024)


def column_unit(figures: Iterable[Figure], style: Style, default: str) -> str:
    """That of the largest value, unless `-u` names one for times."""
    if default in TIME_UNITS and style.unit in TIME_UNITS:
        return style.unit
    largest = max(figures, key=lambda figure: figure.value, default=None)
    return largest.natural_unit() if largest else default


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def quoted(*texts: str) -> str:
    return ",".join('"' + inert(one_line(text)).replace('"', '""') + '"' for text in texts)


# A figure, text that CSV quotes, a whole number, or nothing.
Cell = Figure | str | int | None


def cell(value: Cell, unit: str, width: int, style: Style) -> str:
    """As text it is not padded yet."""
    if isinstance(value, Figure):
        if style.has_unit_row:
            return value.digits(unit, None if style.csv else width)
        return value.auto(width)
    if value is None:
        return "" if style.csv else "-"
    if isinstance(value, str):
        return quoted(value) if style.csv else one_line(value)[:width]
    return str(value)
