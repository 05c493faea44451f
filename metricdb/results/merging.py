"""Several runs of one program, each with other counters, joined launch by launch."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from metricdb.results.kernel_names import pair_names
from metricdb.results.readers.base import UNKNOWN_DEVICE, Cell, Kernel, Row, Spread

Item = TypeVar("Item")
Launches = dict[Kernel, list[Row]]
# A counter that two runs both have is worth a warning if it differs by more than this share.
_NOTABLE_DIFFERENCE = 0.05
_MISMATCH = "the launches of the files do not match"


@dataclass
class Merger:
    """The rows' cells must have a decimal point, if they are text."""

    warn: Callable[[str], None]
    launches: Launches = field(default_factory=dict)
    _differing: dict[str, None] = field(default_factory=dict)

    def add(self, file: str, rows: Sequence[Row]) -> None:
        theirs = _by_kernel(rows)
        if not self.launches:
            self.launches = theirs
            return
        twins, last_run = _twins(list(theirs), list(self.launches)), max(kernel.run for kernel in self.launches)
        for kernel in self.launches.keys() - twins.values():
            self.warn(f"{_MISMATCH}: {file} does not have {kernel.name[:60]} as the others do")
        for kernel, launches in theirs.items():
            twin = twins.get(kernel)
            why = _mismatch(self.launches[twin], launches) if twin else "is not in the others"
            if twin and not why:
                self.launches[twin] = list(map(self._joined, self.launches[twin], launches))
            else:
                self.warn(f"{_MISMATCH}: {kernel.name[:60]} in {file} {why}, so it has a record of its own")
                apart = kernel._replace(run=last_run + kernel.run)
                self.launches[apart] = [row._replace(kernel=apart) for row in launches]

    def finish(self) -> list[Row]:
        if self._differing:
            names = ", ".join(list(self._differing)[:5])
            self.warn(f"several files have {names}, with other values; those of the first file are used")
        rows = [row for launches in self.launches.values() for row in launches]
        return sorted(rows, key=lambda row: (row.kernel.run, _number(row.place.launch) or 0))

    def _joined(self, first: Row, second: Row) -> Row:
        """Of a name that both have, the first's value counts if it has one."""
        values = {name: _number(cell) for name, cell in zip(first.names, first.cells, strict=True)}
        units = dict(zip(first.names, first.units, strict=True))
        added = []
        for index, name in enumerate(second.names):
            ours, theirs = values.get(name), _number(second.cells[index])
            if name not in values or (ours is None and theirs is not None):
                added.append(index)
            elif ours and theirs and units[name] == second.units[index] and _differs(name, ours, theirs):
                self._differing[name] = None
        replaced = {second.names[index] for index in added}
        kept = [index for index, name in enumerate(first.names) if name not in replaced]
        return _concatenated(first, kept, second, added)


def _differs(name: str, ours: float, theirs: float) -> bool:
    is_place = name.lower() in ("id", "process id", "context", "stream") or name.startswith("profiler__")
    return not is_place and not math.isclose(ours, theirs, rel_tol=_NOTABLE_DIFFERENCE)


def _number(cell: Cell | None) -> float | None:
    found = re.match(r"\s*-?\d+(?:\.\d+)?", str(cell))
    return float(found[0]) if found else None


def _concatenated(first: Row, kept: Sequence[int], second: Row, added: Sequence[int]) -> Row:
    def both(ours: Sequence[Item], theirs: Sequence[Item]) -> tuple[Item, ...]:
        return (*(ours[index] for index in kept), *(theirs[index] for index in added))

    spread = None
    if first.spread and second.spread:
        lows, highs = both(first.spread.lows, second.spread.lows), both(first.spread.highs, second.spread.highs)
        spread = Spread(first.spread.invocations, lows, highs)
    names, units, cells = (
        both(first.names, second.names),
        both(first.units, second.units),
        both(first.cells, second.cells),
    )
    return first._replace(names=names, units=units, cells=cells, spread=spread)


def _by_kernel(rows: Sequence[Row]) -> Launches:
    found: Launches = {}
    for row in rows:
        launches = found.setdefault(row.kernel, [])
        if row.kernel.serial and launches:  # nvprof prints the same launches twice, for events and for metrics
            first = launches.pop()
            launches.append(_concatenated(first, range(len(first.names)), row, range(len(row.names))))
        else:
            launches.append(row)
    return found


def _twins(theirs: list[Kernel], ours: list[Kernel]) -> dict[Kernel, Kernel]:
    """Records of one name pair in order of their ranks and devices, and then as they come."""

    def by_name(kernels: list[Kernel]) -> dict[str, list[Kernel]]:
        found: dict[str, list[Kernel]] = {}
        for kernel in sorted(kernels, key=lambda kernel: (kernel.rank or "", kernel.device.rpartition("(")[2])):
            found.setdefault(kernel.name, []).append(kernel)
        return found

    new, old = by_name(theirs), by_name(ours)
    names = pair_names(list(new), list(old), {})
    return {one: other for name, twin in names.items() for one, other in zip(new[name], old[twin], strict=False)}


def _mismatch(ours: list[Row], theirs: list[Row]) -> str | None:
    """Why these cannot be the same launches."""
    first, second = ours[0].kernel, theirs[0].kernel
    counts = [[row.spread.invocations if row.spread else 1 for row in rows] for rows in (ours, theirs)]
    if first.tool != second.tool:
        return f"was measured with {second.tool} and not {first.tool}"
    if _other_gpu(first, second):
        return f"ran on {second.device} and not {first.device}"
    if sum(counts[0]) != sum(counts[1]):
        return f"has {sum(counts[1])} launches and not {sum(counts[0])}"
    if counts[0] != counts[1] or bool(ours[0].spread) != bool(theirs[0].spread):
        return "is summarised differently"
    shapes = [(_threads(a.place.shape), _threads(b.place.shape)) for a, b in zip(ours, theirs, strict=True)]
    return "has launches of other sizes" if any(a and b and a != b for a, b in shapes) else None


def _other_gpu(first: Kernel, second: Kernel) -> bool:
    if first.cc and second.cc and first.cc != second.cc:
        return True
    products = [kernel.device.partition(" (")[0] for kernel in (first, second)]
    return len({product for product in products if not product.startswith(("sm_", UNKNOWN_DEVICE))}) > 1


def _threads(shape: str | None) -> int | None:
    return math.prod(map(int, re.findall(r"\d{1,12}", shape))) if shape else None
