"""`ncu --query-metrics`: base, suffix and all modes, with two or four columns, for one chip or several."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from metricdb.ingestion.readers.dump import NAME, SEPARATORS, SUFFIX, Dump, fold_case, type_of
from metricdb.model import is_replayed, method_of
from metricdb.recipes.catalog import Counter

_HEADER = re.compile(r"(?:Chip|Device):? +(?:(.{1,100}?) *\()?([a-z]{2}\d\d\w{1,3})\)? *$", re.I)
_ROW = re.compile(rf"({NAME})(?:\.({SUFFIX}))?(?: +(?:(Counter|Ratio|Throughput)\b(?! of )( *)(\S*))?|$)", re.I | re.A)
# Descriptions name other counters, and one may wrap to the start of an indented line.
_WRAP_INDENT = " " * 20
_TYPE_WIDTH = 16
_UNITS = re.compile(r"%|(?:byte|cycle|inst|ns|nsecond|request|sector|thread|warp|block|register)(?:/\w+)?$")
# Every chip has these units, and the listing ends with the last of them.
_CORE_UNITS = {"gpu", "l1tex", "lts", "sm", "smsp", "tpc"}
_FEWEST_METRICS = 1000


def is_header(line: str) -> bool:
    return bool(_HEADER.match(line))


def starts(line: str) -> bool:
    return is_header(line) or bool(_ROW.match(line))


def read(lines: Iterable[str]) -> Iterator[Dump]:
    dump, closed = Dump("ncu"), False
    for raw in lines:
        if raw.startswith(_WRAP_INDENT):
            continue
        line = raw.translate(SEPARATORS).strip()
        if row := _ROW.match(line):
            base = fold_case(row[1])
            if base not in dump.counters:
                dump.add(Counter(base, row[3] and row[3].title(), _unit(row), None, method_of([base])))
            if row[2]:
                dump.suffixes.setdefault(base, set()).add(row[2].lower())
        elif header := _HEADER.match(line):
            if dump.counters:
                yield _finish(dump, closed=True)
            dump, closed = Dump("ncu", header[2].lower(), header[1]), False
        elif "must be appended with a valid suffix" in line.lower():
            closed = True
    if dump.counters or dump.chip:
        yield _finish(dump, closed)


def _unit(row: re.Match[str]) -> str | None:
    """The unit column is often blank; the next word is then the description's first."""
    if not row[3] or (row[2] and row[2].lower() not in ("avg", "sum", "min", "max", "ratio", "max_rate")):
        return "%" if row[3] == "Throughput" else None
    width = len(row[3]) + len(row[4])
    return row[5] if width == _TYPE_WIDTH or (width < _TYPE_WIDTH and _UNITS.match(row[5])) else ""


def _finish(dump: Dump, closed: bool) -> Dump:
    for base, suffixes in dump.suffixes.items():
        if dump.counters[base].type is None:
            dump.counters[base] = dump.counters[base]._replace(type=type_of(suffixes))
    names = list(filter(is_replayed, dump.counters))
    if dump.chip is None:
        dump.gap = "it has no header, so its start may be cut off too"
    elif not closed and not any(name.startswith("tpc__warps_") for name in names):
        dump.gap = "it ends before the last metrics"
    elif len(names) < _FEWEST_METRICS or _CORE_UNITS - {name.partition("__")[0] for name in names}:
        dump.gap = "it lists only some of the metrics"
    return dump
