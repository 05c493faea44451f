"""Which files of AMD's counters are passes of one program, and which are its processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from metricdb.results.launches import Kernel, Process, in_pass
from metricdb.results.readers.base import Row
from metricdb.results.readers.numbers import Numbers, whole_number
from metricdb.results.readers.rocprof.launches import SHAPE


@dataclass
class Pass:
    """`file` is the first of its files."""

    file: str
    rows: list[Row] = field(default_factory=list)
    runs: int = 0


class Passes:
    """Files with the same counters are of different processes or runs, so they are one pass and never joined.

    Each pass keeps its own value of a counter, since a formula's counters agree only within one.
    """

    def __init__(self) -> None:
        self._by_counters: dict[frozenset[str], Pass] = {}

    def add(self, file: str, rows: Sequence[Row], numbers: Numbers) -> None:
        counters = frozenset(name for names in {row.names for row in rows} for name in names)
        found = self._by_counters.setdefault(counters, Pass(file))
        number, earlier = list(self._by_counters).index(counters) + 1, found.runs

        @cache
        def names_of(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name if name in SHAPE else in_pass(name, number) for name in names)

        @cache
        def kernel_of(kernel: Kernel) -> Kernel:
            run, rank, process = kernel.process
            return kernel._replace(process=Process(earlier + run, rank, process))

        for row in rows:
            cells = tuple(map(numbers.with_a_dot, row.cells)) if str in map(type, row.cells) else row.cells
            found.rows.append(row._replace(kernel=kernel_of(row.kernel), names=names_of(row.names), cells=cells))
        found.runs += max(row.kernel.process.run for row in rows)

    def taken(self) -> Iterator[Pass]:
        """Launches pair in the order of those of the same size, since streams interleave differently in each run."""
        for counters in list(self._by_counters):
            found = self._by_counters.pop(counters)
            found.rows.sort(key=lambda row: (row.place.shape or (), whole_number(row.place.launch) or 0))
            yield found
