"""Any profiler result to named values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from metricdb.errors import MetricDBError
from metricdb.results.merging import Merger
from metricdb.results.readers import detect
from metricdb.results.readers.base import NCU, Cause, Cell, Hints, Reading, Row, Spread
from metricdb.results.readers.numbers import Numbers
from metricdb.results.result import Result
from metricdb.results.timelines.totals import Totals
from metricdb.results.values import kernel_times
from metricdb.results.values.tallying import Request, Tallying
from metricdb.support.inputs import Readable, name_of, open_input, several
from metricdb.translation import architectures, devices, names, vocabularies
from metricdb.translation.view import View, current


def convert(
    path: Readable | Iterable[Readable],
    *,
    arch: str | None = None,
    metrics: Iterable[str] | str | None = None,
    per_launch: bool = False,
    decimal: str | None = None,
) -> Result:
    """Read a profiler's result as named values for each kernel.

    path: a path, a file object, or `-` for standard input. Several are runs of one program, and are merged.
    arch: the GPU, where the file does not name it.
    metrics: only these names. By default: all that the file holds, or nvprof's whole set for a result of ncu.
    per_launch: a record for each launch instead of each kernel.
    decimal: `.` or `,`, where the file's numbers do not show which is the decimal mark.
    """
    view, files = current(), several(path)
    if not files:
        raise MetricDBError("no file was given")
    request = request_for(view, metrics, arch, per_launch)
    if len(files) > 1:
        return _merged(view, request, files, decimal)
    return one_file(view, request, files[0], decimal, Hints())


def request_for(view: View, metrics: Iterable[str] | str | None, arch: str | None, per_launch: bool) -> Request:
    if arch and not devices.retired_family(view, arch):
        architectures.select(view, arch)  # a typo is reported whether or not the file needs a chip
    mappings = names.expand(view, "all" if metrics is None else metrics)
    return Request({vocabularies.qualified(view, m): m for m in mappings}, metrics is not None, arch, per_launch)


def one_file(view: View, request: Request, path: Readable, decimal: str | None, hints: Hints) -> Result:
    totals = Totals(launches=[] if request.per_launch else None)
    reading = Reading(emit=lambda row: None, hints=hints, decimal=decimal, totals=totals)
    tallying = Tallying(view, request, Numbers(decimal), reading.warn)
    reading.emit = tallying.add
    with open_input(path) as file:
        detect.read(file, view.bundled, reading)
        if reading.saved_result is not None:
            from metricdb.results.saved import restore  # pydantic is slow to load

            return restore(reading.saved_result, list(request.wanted) if request.narrowed else None)
        if not tallying.tallies and not reading.totals.of:
            raise _why_empty(reading)
        return _result(tallying, reading)


def _merged(view: View, request: Request, files: Sequence[Readable], decimal: str | None) -> Result:
    joint = Reading(emit=lambda row: None)
    merger = Merger(joint.warn)
    for path in files:
        rows: list[Row] = []
        reading = Reading(rows.append, decimal=decimal)
        with open_input(path) as file:
            detect.read(file, view.bundled, reading)
            if reading.saved_result is not None:
                raise MetricDBError(
                    "the JSON of `metricdb convert` has no counters left to merge; give the run's own file"
                )
            if not rows and not reading.totals.of:
                raise _why_empty(reading)
            if rows:
                merger.add(file.name, _with_dots(view, request, rows, reading, decimal))
        _add_timings(joint.totals, reading.totals)
        joint.warnings |= dict.fromkeys(f"{name_of(path)}: {text}" for text in reading.warnings)
        joint.cuts |= dict.fromkeys(f"{name_of(path)}: {text}" for text in reading.cuts)
    tallying = Tallying(view, request, Numbers("."), joint.warn)
    for row in merger.finish():
        tallying.add(row)
    return _result(tallying, joint)


def _add_timings(joint: Totals, more: Totals) -> None:
    """Each file's timings are a run of their own."""
    last_run = max((timed.run for timed in joint.of), default=0)
    joint.of |= {timed._replace(run=last_run + timed.run): total for timed, total in more.of.items()}
    joint.tool = joint.tool or more.tool


def _with_dots(view: View, request: Request, rows: list[Row], reading: Reading, decimal: str | None) -> list[Row]:
    """Each file may have its own locale."""
    numbers = Numbers(decimal)
    Tallying(view, request, numbers, reading.warn).observe(rows)
    numbers.settle(reading.dot_is_usual)

    def plain(cells: Sequence[Cell]) -> list[Cell]:
        return [numbers.with_a_dot(cell) for cell in cells]

    def plain_spread(spread: Spread | None) -> Spread | None:
        return spread and Spread(spread.invocations, plain(spread.lows), plain(spread.highs))

    return [row._replace(cells=plain(row.cells), spread=plain_spread(row.spread)) for row in rows]


def _why_empty(reading: Reading) -> MetricDBError:
    cause = reading.causes[max(reading.causes)] if reading.causes else detect.UNRECOGNISED
    return MetricDBError(next(iter(reading.cuts), cause))


def _run_numbers(tallying: Tallying, totals: Totals) -> dict[tuple[str | None, int], int]:
    """Where a log has several ranks, each counted its runs from 1. This numbers them all; otherwise it is empty."""
    runs = {(tally.kernel.rank, tally.kernel.run) for tally in tallying.tallies.values()}
    runs |= {(timed.rank, timed.run) for timed in totals.of}
    if len({rank for rank, _ in runs}) < 2:
        return {}
    ordered = sorted(runs, key=lambda key: (len(key[0] or ""), key[0] or "", key[1]))
    return {key: number for number, key in enumerate(ordered, 1)}


def _result(tallying: Tallying, reading: Reading) -> Result:
    request, totals = tallying.request, reading.totals
    runs, tools = _run_numbers(tallying, totals), dict.fromkeys(t.kernel.tool for t in tallying.tallies.values())
    if tools:
        kernels, summarised = tallying.finish(reading.dot_is_usual, runs), tallying.summarised
        kernels = kernel_times.with_times(kernels, totals) if totals.of and request.narrowed else kernels
    else:
        kernels = kernel_times.kernels_of(totals, list(request.wanted) if request.narrowed else None, runs)
        failures = (Cause.NO_PERMISSION, Cause.NO_METRICS_PROFILED, Cause.PROFILER_FAILED)
        for failure in [cause for cause in failures if cause in reading.causes][:1]:
            reading.warn(f"the file has only timings: {reading.causes[failure]}")
        if summarised := request.per_launch and bool(kernels) and not totals.launches:
            reading.warn("the file is a summary, so it has no single launches")
    return Result(
        tool="+".join(tools) or str(totals.tool),
        kernels=kernels,
        warnings=[*reading.cuts, *reading.warnings],
        truncated=bool(reading.cuts),
        per_launch=request.per_launch and not summarised,
        to_collect=list(tallying.ncu.formulas.to_collect) if NCU in tools else [],
        unreadable=tallying.ncu.unreadable if NCU in tools else {},
        timings=totals.timings(runs),
    )
