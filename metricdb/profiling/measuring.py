"""The steps of a measurement: run the profiler as often as planned, keep its reports, and read them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from metricdb.errors import MetricDBError
from metricdb.nvidia.process import Watch
from metricdb.profiling import failures
from metricdb.profiling.console import Console
from metricdb.profiling.job import Job, Profiler
from metricdb.results.result import Result
from metricdb.running.recording import Recording, Workspace, workspace

_INSTANT = 0.001  # seconds, for a run that starts when the time is up


class Outcome(NamedTuple):
    """There is a `result`, a `failure` or both. `signal` is one that we were sent."""

    result: Result | None
    failure: MetricDBError | None
    signal: int | None


def measure(job: Job, profiler: Profiler) -> Outcome:
    with workspace() as space:
        recordings = list(_recordings(job, profiler, space))
        failure, signal = failures.of_a_run(job, profiler.name, recordings[-1]), recordings[-1].ended.signal
        try:
            result = _read(profiler, space, [report for each in recordings for report in each.reports])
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
        title = f"{profiler.name}, run {run.number} of {len(profiler.runs)}" if profiler.runs[1:] else profiler.name
        time_left = job.timeout and max(_INSTANT, job.timeout - (time.monotonic() - start))
        rewind()
        with closing(Console(title, partial(profiler.progress, run, space))) as console:
            recording = profiler.record(run, space, Watch(time_left, console.write, console.tick))
        yield recording
        if not recording.reports or failures.of_a_run(job, profiler.name, recording):
            return


def _rewinder() -> Callable[[], object]:
    """Where standard input is a file, every run gets the same of it."""
    with suppress(OSError):
        return partial(os.lseek, 0, os.lseek(0, 0, os.SEEK_CUR), os.SEEK_SET)
    return lambda: None


def _read(profiler: Profiler, space: Workspace, reports: Sequence[Path]) -> Result | None:
    if not reports:
        return None
    with space.keeping_if_unread(reports):
        kept = profiler.keeper.keep(reports) if profiler.keeper else []
        result = profiler.read(reports)
    if len(kept) > 1:
        several = f"each run has its own report, and `convert` merges them: {' '.join(map(str, kept))}"
        return replace(result, warnings=[*result.warnings, several])
    return result
