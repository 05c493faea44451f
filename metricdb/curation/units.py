"""Dimensional analysis: the units that an expression can have, worked out from the catalogue."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from metricdb.recipes.catalog import Catalog
from metricdb.recipes.expression import Node

Unit = frozenset[tuple[str, int]]

_SAME = {"%": "percent", "nsecond": "ns", "wavefront": "cycle", "1": "", "SM": ""}
# What a legacy unit may be made of, where it is not one of ncu's own. A wavefront takes one cycle.
_LEGACY = {
    "transaction": ("sector", "cycle", "access"),
    "transaction/request": ("sector/request", "cycle/inst", "access/request"),
    "flop": ("inst",),
    "flop/s": ("inst/s",),
    "flop/byte": ("inst/byte",),
    "op": ("inst",),
    "op/s": ("inst/s",),
    "fraction": ("1",),
    "ratio": ("1",),
    "count": ("1",),
    "KiB": ("byte",),
}
# ncu leaves these units blank, or gives the numerator's only; the name says the rest.
_BY_NAME = {
    r"_per_issue_active$": "warp/cycle",
    r"__average_inst_latency_": "cycle",
    r"__average_t_sectors_per_request": "sector/request",
    r"__(?!average|sass_average).*_wavefronts": "wavefront",
    r"__sass_branch_targets": "inst",
    r"^sass__inst_executed": "inst",
    r"^derived__memory_l2_theoretical_sectors": "sector",  # ncu calls them bytes
    r"__ops_path_tensor": "inst",
    r"__lts2xbar_cycles_active": "sector",  # one leaves in each such cycle
    r"__t_requests": "request",
    r"__t_set_accesses": "access",
    r"^launch__block_size$": "thread",
    r"^launch__(grid|cluster|preferred_cluster)_size$": "block",
}
_SUFFIXES = {
    r"(^|\.)pct": "percent",
    r"\.per_second$": "{}/s",
    r"\.(per_cycle_\w+|peak_sustained)$": "{}/cycle",
}


def _parse(text: str) -> Unit:
    """`byte/cycle`, or `percent*cycle/inst`."""
    top, *bottom = text.split("/")
    above, below = (Counter(_SAME.get(name, name) for name in names) for names in (top.split("*"), bottom))
    return _combine(frozenset(above.items()), frozenset(below.items()), -1)


def _combine(left: Unit, right: Unit, sign: int) -> Unit:
    powers = Counter(dict(left))
    powers.update({name: sign * power for name, power in right})
    return frozenset((name, power) for name, power in powers.items() if name and power)


class Checker:
    """`numbers` has the units of the numbers that are no plain weights, and `figures` those of unlisted names."""

    def __init__(
        self,
        catalog: Catalog,
        numbers: Mapping[float, Sequence[str]],
        figures: Mapping[str, str] | None = None,
    ) -> None:
        self.catalog, self.numbers, self.figures = catalog, numbers, figures or {}

    def possible(self, node: Node) -> set[Unit]:
        """Empty when the expression adds unlike things."""
        if isinstance(node, str):
            return {self._of_counter(node)}
        if not isinstance(node, tuple):
            return set(map(_parse, self.numbers.get(node, ("1",))))
        symbol, operands = node
        if symbol in ("*", "/"):
            lefts, rights = map(self.possible, operands)
            return {_combine(left, right, 1 if symbol == "*" else -1) for left in lefts for right in rights}
        if symbol == "level":
            return {_parse("level")} if _parse("percent") in self.possible(operands[0]) else set()
        return set.intersection(*(self.possible(operand) for operand in operands if operand != 0))  # 0 has any unit

    def _of_counter(self, counter: str) -> Unit:
        if counter in self.figures:
            return _parse(self.figures[counter])
        base, _, suffix = counter.partition(".")
        named = (unit for pattern, unit in _BY_NAME.items() if re.search(pattern, base))
        unit = next(named, self.catalog.counters[base].unit or "1")
        form = next((form for pattern, form in _SUFFIXES.items() if re.search(pattern, suffix)), "{}")
        return _parse(form.format(unit))

    def agree(self, left: Node, right: Node, factor: str = "1") -> bool:
        """Whether `left` can have the unit of `right` times `factor`."""
        scaled = {_combine(unit, _parse(factor), 1) for unit in self.possible(right)}
        return not self.possible(left).isdisjoint(scaled)


def fits(node: Node, unit: str, catalog: Catalog, numbers: Mapping[float, Sequence[str]]) -> bool:
    return not Checker(catalog, numbers).possible(node).isdisjoint(map(_parse, _LEGACY.get(unit, (unit,))))
