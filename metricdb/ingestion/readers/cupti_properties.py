"""The log of CUPTI's `cupti_metric_properties` sample: passes and collection method for each metric."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from metricdb.ingestion.readers.dump import NAME, SEPARATORS, SUFFIX, Dump, fold_case, type_of
from metricdb.model import METHOD_NAMED
from metricdb.recipes.catalog import Counter

_CHIP = re.compile(r"Queried Chip *: *(\w{1,20})", re.I)
_TOTAL = re.compile(r"Total metrics on the chip\D*(\d{1,9})", re.I)
_ROW = re.compile(rf"({NAME})\.({SUFFIX}) +(-?\d{{1,4}})(?:\.0+)? +(HW|SW)\b", re.I | re.A)


def is_header(line: str) -> bool:
    return bool(_CHIP.match(line) or _TOTAL.match(line))


def starts(line: str) -> bool:
    return is_header(line) or bool(_ROW.match(line))


def read(lines: Iterable[str]) -> Iterator[Dump]:
    dump, total = Dump("cupti"), None
    for raw in lines:
        line = raw.translate(SEPARATORS).strip()
        if row := _ROW.match(line):
            base, suffix = fold_case(row[1]), row[2].lower()
            passes = int(row[3]) if int(row[3]) > 0 else None  # the sample prints 0 where scheduling failed
            dump.add(Counter(base, None, None, passes, METHOD_NAMED[row[4].upper()]))
            dump.suffixes.setdefault(base, set()).add(suffix)
            dump.passes[f"{base}.{suffix}"] = passes
        elif chip := _CHIP.match(line):
            if dump.counters:
                yield _finish(dump, total)
            dump, total = Dump("cupti", chip[1].lower()), None
        elif count := _TOTAL.match(line):
            total = int(count[1])
    yield _finish(dump, total)


def _finish(dump: Dump, total: int | None) -> Dump:
    for base, suffixes in dump.suffixes.items():
        counter = dump.counters[base]
        # `.max_rate` is a constant, so it says nothing of what the metric costs.
        passes = dump.passes.get(f"{base}.ratio", dump.passes.get(f"{base}.pct", counter.passes))
        dump.counters[base] = counter._replace(type=type_of(suffixes) or "Throughput", passes=passes)
    if total is None:
        dump.gap = "it does not say how many metrics the chip has"
    elif len(dump.passes) < total:
        dump.gap = f"it is cut short at {len(dump.passes)} of {total} rows"
    return dump
