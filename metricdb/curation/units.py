"""Dimensional analysis: the units that an expression can have, worked out from the catalogue."""

from __future__ import annotations

import re
from collections import Counter

from metricdb.catalog import Catalog
from metricdb.expression import Node

Unit = frozenset[tuple[str, int]]

_SAME = {"%": "percent", "nsecond": "ns", "wavefront": "cycle", "1": ""}
# What a legacy unit may be made of, where it is not one of ncu's own. A wavefront takes one cycle.
_LEGACY = {
    "transaction": ("sector", "cycle", "access"),
    "transaction/request": ("sector/request", "cycle/inst", "access/request"),
    "flop": ("inst",),
    "fraction": ("1",),
    "ratio": ("1",),
    "count": ("1",),
}
# A number is a plain weight unless it is listed here; then it must convert one unit to another.
_CONSTANTS = {
    100: ("percent",),
    32: ("byte/sector",),
    64: ("byte/cycle",),
    128: ("byte/cycle",),
    512: ("byte/pulse",),
    1000: ("ns/us",),
    2.5: ("inst/cycle",),
    4: ("1", "sector/line"),
}
# ncu leaves these units blank, or gives the numerator's only; the name says the rest.
_BY_NAME = {
    r"_per_issue_active$": "warp/cycle",
    r"__average_inst_latency_": "cycle",
    r"__average_t_sectors_per_request": "sector/request",
    r"__(?!average|sass_average).*_wavefronts": "wavefront",
    r"__sass_branch_targets": "inst",
    r"__t_requests": "request",
    r"__t_set_accesses": "access",
    r"^launch__block_size$": "thread",
    r"^launch__grid_size$": "block",
}
_SUFFIXES = {
    r"(^|\.)pct": "percent",
    r"\.per_second$": "{}/s",
    r"\.(per_cycle_\w+|peak_sustained)$": "{}/cycle",
}


def _parse(text: str) -> Unit:
    top, *bottom = (_SAME.get(part, part) for part in text.split("/"))
    return _combine(frozenset({(top, 1)}), frozenset(Counter(bottom).items()), -1)


def _combine(left: Unit, right: Unit, sign: int) -> Unit:
    powers = Counter(dict(left))
    powers.update({name: sign * power for name, power in right})
    return frozenset((name, power) for name, power in powers.items() if name and power)


def _of_counter(counter: str, catalog: Catalog) -> Unit:
    base, _, suffix = counter.partition(".")
    named = (unit for pattern, unit in _BY_NAME.items() if re.search(pattern, base))
    unit = next(named, catalog.counters[base].unit or "1")
    return _parse(next((form for pattern, form in _SUFFIXES.items() if re.search(pattern, suffix)), "{}").format(unit))


def possible(node: Node, catalog: Catalog) -> set[Unit]:
    """Empty when the expression adds unlike things."""
    if isinstance(node, str):
        return {_of_counter(node, catalog)}
    if not isinstance(node, tuple):
        return set(map(_parse, _CONSTANTS.get(node, ("1",))))
    symbol, operands = node[0], [possible(operand, catalog) for operand in node[1]]
    if symbol in ("*", "/"):
        return {_combine(a, b, 1 if symbol == "*" else -1) for a in operands[0] for b in operands[1]}
    if symbol == "level":
        return {_parse("level")} if _parse("percent") in operands[0] else set()
    return set.intersection(*operands)


def fits(node: Node, unit: str, catalog: Catalog) -> bool:
    return not possible(node, catalog).isdisjoint(map(_parse, _LEGACY.get(unit, (unit,))))
