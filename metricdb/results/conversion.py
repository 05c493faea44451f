"""Any profiler result to named values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from metricdb.errors import MetricDBError
from metricdb.results.merging import Merger
from metricdb.results.readers import detect
from metricdb.results.readers.base import NCU, Cell, Reading, Row, Spread
from metricdb.results.result import Result
from metricdb.results.values.numbers import Numbers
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
    if arch and not devices.retired_family(view, arch):
        architectures.select(view, arch)  # a typo is reported whether or not the file needs a chip
    mappings = names.expand(view, "all" if metrics is None else metrics)
    request = Request({vocabularies.qualified(view, m): m for m in mappings}, metrics is not None, arch, per_launch)
    return _one_file(view, request, files[0], decimal) if len(files) == 1 else _merged(view, request, files, decimal)


def _one_file(view: View, request: Request, path: Readable, decimal: str | None) -> Result:
    reading = Reading(emit=lambda row: None)
    tallying = Tallying(view, request, Numbers(decimal), reading.warn)
    reading.emit = tallying.add
    with open_input(path) as file:
        detect.read(file, view.bundled, reading)
        if reading.saved_result is not None:
            from metricdb.results.saved import restore  # pydantic is slow to load

            return restore(reading.saved_result, list(request.wanted) if request.narrowed else None)
        if not tallying.tallies:
            raise _why_empty(reading)
        return _result(tallying, reading)


def _merged(view: View, request: Request, files: Sequence[Readable], decimal: str | None) -> Result:
    joint = Reading(emit=lambda row: None)
    merger = Merger(joint.warn)
    for path in files:
        rows: list[Row] = []
        reading = Reading(rows.append)
        with open_input(path) as file:
            detect.read(file, view.bundled, reading)
            if reading.saved_result is not None:
                raise MetricDBError(
                    "the JSON of `metricdb convert` has no counters left to merge; give the run's own file"
                )
            if not rows:
                raise _why_empty(reading)
            merger.add(file.name, _with_dots(view, request, rows, reading, decimal))
        joint.warnings |= dict.fromkeys(f"{name_of(path)}: {text}" for text in reading.warnings)
        joint.cuts |= dict.fromkeys(f"{name_of(path)}: {text}" for text in reading.cuts)
    tallying = Tallying(view, request, Numbers("."), joint.warn)
    for row in merger.finish():
        tallying.add(row)
    return _result(tallying, joint)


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


def _result(tallying: Tallying, reading: Reading) -> Result:
    kernels = tallying.finish(reading.dot_is_usual)
    tools = dict.fromkeys(tally.kernel.tool for tally in tallying.tallies.values())
    return Result(
        tool="+".join(tools),
        kernels=kernels,
        warnings=[*reading.cuts, *reading.warnings],
        truncated=bool(reading.cuts),
        per_launch=tallying.request.per_launch and not tallying.summarised,
        to_collect=list(tallying.ncu.formulas.to_collect) if NCU in tools else [],
        unreadable=tallying.ncu.unreadable if NCU in tools else {},
    )
