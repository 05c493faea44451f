"""Rows in, a record for each kernel out. Rows are converted in batches as they come, so memory stays small."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from metricdb.database import records
from metricdb.results.readers.base import NCU, Row
from metricdb.results.readers.numbers import Numbers
from metricdb.results.records import NOT_IN_FILE, KernelResult
from metricdb.results.values import from_nvprof
from metricdb.results.values.formulas import Formulas
from metricdb.results.values.labels import Labels
from metricdb.results.values.legacy_values import LegacyValues
from metricdb.results.values.ncu_values import NcuValues
from metricdb.results.values.remarks import Remarks
from metricdb.results.values.tally import Batch, Tally
from metricdb.translation.view import View

# Rows wait until they hold this many cells. It bounds memory, and makes the cost of each batch small.
_BATCH_CELLS = 100_000
_ROW_WEIGHT = 4
_BATCHES_UNDECIDED = 5


class Request(NamedTuple):
    """`wanted` is by qualified name. Unless it was `narrowed` to those, a file gives whatever it holds."""

    wanted: dict[str, records.Mapping]
    narrowed: bool
    arch: str | None
    per_launch: bool


class _NcuLayout(NamedTuple):
    """What ncu's rows must share to be converted together."""

    device: str
    cc: str | None
    names: tuple[str, ...]
    summary: bool


class Tallying:
    def __init__(self, view: View, request: Request, numbers: Numbers, warn: Callable[[str], None]) -> None:
        self.view, self.request, self.numbers, self.warn = view, request, numbers, warn
        self.helpers = from_nvprof.inputs_for(view, request.wanted) if request.narrowed else set()
        self.legacy = LegacyValues(view, numbers, {*request.wanted, *self.helpers} if request.narrowed else None)
        self.tallies: dict[object, Tally] = {}
        self.batches: dict[_NcuLayout | None, Batch] = defaultdict(lambda: defaultdict(list))
        self.waiting, self.limit, self.summarised = 0, _BATCH_CELLS, False
        self._missing: dict[tuple[int, tuple[str, ...]], dict[str, str]] = {}

    @cached_property
    def ncu(self) -> NcuValues:
        formulas = Formulas(self.view, self.request.wanted, self.request.narrowed, self.request.arch, self.warn)
        return NcuValues(formulas, Labels(self.view.bundled.labels), self.numbers)

    def add(self, row: Row) -> None:
        kernel = row.kernel
        if self.request.per_launch and not row.spread:
            tally = self.tallies[len(self.tallies)] = Tally(kernel, row.place)
        elif known := self.tallies.get(kernel):
            tally = known
        else:
            tally = self.tallies[kernel] = Tally(kernel)
            self.summarised = bool(row.spread)
            if self.request.per_launch:
                self.warn("the file is a summary, so it has no single launches")
        layout = (kernel.device, kernel.cc, row.names, row.spread is not None)
        self.batches[tuple.__new__(_NcuLayout, layout) if kernel.tool == NCU else None][tally].append(row)
        self.waiting += len(row.cells) + _ROW_WEIGHT
        if self.waiting > self.limit:
            self._flush()

    def observe(self, rows: Iterable[Row]) -> None:
        """Learn the decimal mark from rows that are not added."""
        for row in rows:
            if not self.numbers.decimal:
                (self.ncu if row.kernel.tool == NCU else self.legacy).observe([row])

    def _flush(self, dot_is_usual: bool | None = None) -> None:
        """`dot_is_usual` is given at the end of the file."""
        is_last = dot_is_usual is not None
        for layout, batch in self.batches.items():
            if not self.numbers.decimal:
                (self.ncu if layout else self.legacy).observe([row for rows in batch.values() for row in rows])
        if self.numbers.undecided and not is_last and self.limit < _BATCHES_UNDECIDED * _BATCH_CELLS:
            self.limit += _BATCH_CELLS  # later rows may tell
            return
        if is_last or self.numbers.undecided:
            self.numbers.settle(None in self.batches if dot_is_usual is None else dot_is_usual)
        for layout, batch in self.batches.items():
            for tally, rows in batch.items():
                tally.count(rows)
            (self.ncu if layout else self.legacy).convert(batch)
        self.batches.clear()
        self.waiting, self.limit = 0, _BATCH_CELLS

    def finish(self, dot_is_usual: bool, runs: Mapping[tuple[str | None, int], int]) -> list[KernelResult]:
        """`runs` numbers the runs of a log that has several ranks, by the rank and its own count of runs."""
        self._flush(dot_is_usual)
        remarks = Remarks(self.view)
        kernels = []
        for tally in self.tallies.values():
            kernel, place = tally.kernel, tally.place
            listed = self.request.narrowed or kernel.tool == NCU
            names = sorted(tally.stats, key=self._rank_of) if listed else list(tally.stats)
            values = tally.values(names)
            remarks.annotate(kernel, values)
            kernels.append(
                KernelResult(
                    device=kernel.device,
                    kernel=kernel.name,
                    invocations=tally.invocations,
                    metrics=values,
                    missing=self._missing_of(tally.reasons, tuple(names), listed),
                    chip=tally.chip,
                    run=runs.get((kernel.rank, kernel.run), kernel.run),
                    launch=place.launch,
                    context=place.context,
                    stream=place.stream,
                    rank=kernel.rank if runs else None,
                )
            )
            if self.helpers and kernel.tool != NCU:
                kernels[-1] = from_nvprof.completed(self.view, kernels[-1], self.request.wanted)
            tally.stats.clear()
        remarks.report(self.warn)
        if any(value.invocations < kernel.invocations for kernel in kernels for value in kernel.metrics.values()):
            self.warn("some values cover only some of a kernel's launches; their notes say which and why")
        return sorted(kernels, key=lambda kernel: kernel.run) if runs else kernels

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.request.wanted)}

    def _rank_of(self, name: str) -> int:
        return self._order.get(name, len(self._order))

    def _missing_of(self, reasons: Mapping[str, str], present: tuple[str, ...], listed: bool) -> dict[str, str]:
        """One dictionary for all the kernels that lack the same names for the same reasons."""
        key = id(reasons) if reasons else 0, present
        if key not in self._missing:
            names = self.request.wanted if listed else reasons
            self._missing[key] = {name: reasons.get(name, NOT_IN_FILE) for name in names if name not in present}
        return self._missing[key]
