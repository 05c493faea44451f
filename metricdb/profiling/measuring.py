"""The steps of a measurement: choose the profiler, run it as often as planned, keep its reports, and read them."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from metricdb.errors import MetricDBError, UnwritableError
from metricdb.nvidia import nsys
from metricdb.nvidia.process import Watch
from metricdb.profiling import failures, with_nsys
from metricdb.profiling.console import Console
from metricdb.profiling.job import Job, Profiler
from metricdb.profiling.with_ncu import WithNcu
from metricdb.profiling.with_nsys import WithNsys
from metricdb.results.result import Result
from metricdb.running.recording import Recording, Workspace, require_program, workspace
from metricdb.support.outputs import replacing

_INSTANT = 0.001  # seconds, for a run that starts when the time is up
_WITHOUT_NSYS = "nsys was not found, so ncu measures these names; it needs the permission for counters"


class Outcome(NamedTuple):
    """There is a `result`, a `failure` or both. `signal` is one that we were sent."""

    result: Result | None
    failure: MetricDBError | None
    signal: int | None


def profiler_for(job: Job, is_dry: bool = False) -> Profiler:
    """It has planned its runs."""
    if not is_dry:
        require_program(job.program)
        _require_writable(job.output)
    if not with_nsys.can_do(job):
        return WithNcu(job, is_dry)
    try:
        return WithNsys(job, nsys.find())
    except MetricDBError:
        if is_dry:
            return WithNsys(job, None)
        with suppress(MetricDBError):
            if not os.environ.get("METRICDB_NSYS"):
                return WithNcu(job, is_dry, [_WITHOUT_NSYS])
        raise


def _require_writable(path: Path | None) -> None:
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise UnwritableError(f"it is a folder, or {path.parent} is missing or read-only", file=str(path))


def measure(job: Job, profiler: Profiler) -> Outcome:
    with workspace() as space:
        recordings = list(_recordings(job, profiler, space))
        failure, signal = failures.of_a_run(job, profiler.name, recordings[-1]), recordings[-1].ended.signal
        try:
            result = _read(job, profiler, space, [report for each in recordings for report in each.reports])
        except MetricDBError as unread:
            return Outcome(None, type(failure)(f"{failure}; {unread}") if failure else unread, signal)
    said = [text for recording in recordings for _, text in recording.complaints if text not in str(failure)]
    if result is None or not result.kernels:
        return Outcome(None, failure or failures.no_kernel(job, [*said, *(result.warnings if result else ())]), signal)
    if not recordings[-1].reports:
        failure = failure or failures.no_kernel(job, [f"in run {len(recordings)}", *said])
    warnings = [*profiler.remarks, *(f"{profiler.name}: {text}" for text in said), *result.warnings]
    return Outcome(replace(result, warnings=list(dict.fromkeys(warnings))), failure, signal)


def _recordings(job: Job, profiler: Profiler, space: Workspace) -> Iterator[Recording]:
    """Up to the first run that goes wrong."""
    start, rewind = time.monotonic(), _rewinder()
    for run in profiler.runs:
        folder = space.folder_for(run.number)
        title = f"{profiler.name}, run {run.number} of {len(profiler.runs)}" if profiler.runs[1:] else profiler.name
        time_left = job.timeout and max(_INSTANT, job.timeout - (time.monotonic() - start))
        rewind()
        with closing(Console(title, partial(profiler.progress, folder))) as console:
            recording = profiler.record(run, folder, Watch(time_left, console.write, console.tick))
        yield recording
        if not recording.reports or failures.of_a_run(job, profiler.name, recording):
            return


def _rewinder() -> Callable[[], object]:
    """Where standard input is a file, every run gets the same of it."""
    with suppress(OSError):
        return partial(os.lseek, 0, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
    return lambda: None


def _read(job: Job, profiler: Profiler, space: Workspace, reports: Sequence[Path]) -> Result | None:
    if not reports:
        return None
    with space.keeping_if_unread(reports):
        kept = _kept(job, reports)
        result = profiler.read(reports)
    if len(kept) > 1:
        several = f"each run has its own report, and `convert` merges them: {' '.join(map(str, kept))}"
        return replace(result, warnings=[*result.warnings, several])
    return result


def _kept(job: Job, reports: Sequence[Path]) -> list[Path]:
    paths = []
    for number, report in enumerate(reports, 1):
        if path := job.kept_at(number):
            with replacing(path) as scratch:
                shutil.copyfile(report, scratch)
            paths.append(path)
    return paths
