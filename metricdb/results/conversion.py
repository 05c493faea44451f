"""Any profiler result to legacy names and units."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from metricdb.errors import MetricDBError
from metricdb.results.readers import detect
from metricdb.results.readers.base import NCU, Reading, Row
from metricdb.results.result import Result
from metricdb.results.values.formulas import Formulas
from metricdb.results.values.labels import Labels
from metricdb.results.values.legacy_values import LegacyValues
from metricdb.results.values.ncu_values import NcuValues
from metricdb.results.values.numbers import Numbers
from metricdb.results.values.tally import Batch, Tally
from metricdb.support.inputs import Readable, open_input
from metricdb.translation import architectures, devices, names, vocabularies
from metricdb.translation.view import View, current

# Rows wait until they hold this many cells. It bounds memory, and makes the cost of each batch small.
_BATCH_CELLS = 100_000
_ROW_WEIGHT = 4
_BATCHES_UNDECIDED = 5


def convert(
    path: Readable,
    *,
    arch: str | None = None,
    metrics: Iterable[str] | str | None = None,
    per_launch: bool = False,
    decimal: str | None = None,
) -> Result:
    """Read a profiler's result as named values for each kernel.

    path: a path, a file object, or `-` for standard input.
    arch: the GPU, where the file does not name it.
    metrics: only these names. By default: all that the file holds, or nvprof's whole set for a result of ncu.
    per_launch: a record for each launch instead of each kernel.
    decimal: `.` or `,`, where the file's numbers do not show which is the decimal mark.
    """
    view = current()
    if arch and not devices.retired_family(view, arch):
        architectures.select(view, arch)  # a typo is reported whether or not the file needs a chip
    conversion = _Conversion(view, arch, metrics, per_launch, decimal)
    with open_input(path) as file:
        detect.read(file, view.bundled, conversion.reading)
        return conversion.finish()


class _NcuLayout(NamedTuple):
    """What ncu's rows must share to be converted together."""

    device: str
    cc: str | None
    names: tuple[str, ...]
    summary: bool


class _Conversion:
    def __init__(
        self, view: View, arch: str | None, metrics: Iterable[str] | str | None, per_launch: bool, decimal: str | None
    ) -> None:
        self.view, self.arch, self.per_launch, self.narrowed = view, arch, per_launch, metrics is not None
        self.wanted = {
            vocabularies.qualified(view, m): m for m in names.expand(view, "all" if metrics is None else metrics)
        }
        self.reading, self.numbers = Reading(self.add), Numbers(decimal)
        self.legacy = LegacyValues(view, self.numbers, self.wanted if self.narrowed else None)
        self.tallies: dict[object, Tally] = {}
        self.batches: dict[_NcuLayout | None, Batch] = defaultdict(lambda: defaultdict(list))
        self.waiting, self.summarised = 0, False
        self.limit = _BATCH_CELLS

    @cached_property
    def ncu(self) -> NcuValues:
        return NcuValues(
            Formulas(self.view, self.wanted, self.arch, self.reading.warn),
            Labels(self.view.bundled.labels),
            self.numbers,
        )

    def add(self, row: Row) -> None:
        kernel, columns, _, cells, place, spread, _ = row
        if self.per_launch and not spread:
            tally = self.tallies[len(self.tallies)] = Tally(kernel, place)
        elif known := self.tallies.get(kernel):
            tally = known
        else:
            tally = self.tallies[kernel] = Tally(kernel)
            self.summarised = bool(spread)
            if self.per_launch:
                self.reading.warn("the file is a summary, so it has no single launches")
        layout = _NcuLayout(kernel.device, kernel.cc, columns, bool(spread)) if kernel.tool == NCU else None
        self.batches[layout][tally].append(row)
        self.waiting += len(cells) + _ROW_WEIGHT
        if self.waiting > self.limit:
            self._flush()

    def _flush(self, last: bool = False) -> None:
        for layout, batch in self.batches.items():
            if not self.numbers.decimal:
                (self.ncu if layout else self.legacy).observe([row for rows in batch.values() for row in rows])
        if self.numbers.undecided and not last and self.limit < _BATCHES_UNDECIDED * _BATCH_CELLS:
            self.limit += _BATCH_CELLS  # later rows may tell
            return
        if last or self.numbers.undecided:
            self.numbers.settle(self.reading.dot_is_usual)
        for layout, batch in self.batches.items():
            for tally, rows in batch.items():
                tally.count(rows)
            (self.ncu if layout else self.legacy).convert(batch)
        self.batches.clear()
        self.waiting, self.limit = 0, _BATCH_CELLS

    def finish(self) -> Result:
        reading = self.reading
        if not self.tallies:
            cut = next((warning for warning in reading.warnings if "truncated" in warning), None)
            raise MetricDBError(cut or (reading.causes[max(reading.causes)] if reading.causes else detect.UNRECOGNISED))
        self._flush(last=True)
        tools = dict.fromkeys(tally.kernel.tool for tally in self.tallies.values())
        order = list(self.wanted)
        kernels = [t.result(order if self.narrowed or t.kernel.tool == NCU else None) for t in self.tallies.values()]
        if any(value.invocations < kernel.invocations for kernel in kernels for value in kernel.metrics.values()):
            reading.warn("some values cover only some of a kernel's launches; their notes say which and why")
        to_collect, unreadable = (list(self.ncu.formulas.to_collect), self.ncu.unreadable) if NCU in tools else ([], {})
        return Result(
            "+".join(tools),
            kernels,
            list(reading.warnings),
            reading.truncated,
            self.per_launch and not self.summarised,
            to_collect,
            unreadable,
        )
