"""The files of results in a folder that one of AMD's profilers wrote."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple, cast

from metricdb.errors import MetricDBError, UnreadableError, reason_of
from metricdb.results.readers.rocprof.agents import describes_gpus
from metricdb.support.inputs import Input, Readable, is_stdin, open_input

_DEEPEST, _MOST_FOLDERS, _MOST_FILES = 4, 5000, 2000
_PACKED_PASS = r"results_.+\.csv\.gz"
# rocprof-compute's passes, joined or not. A workload has them in several of these forms, and in its subfolders too.
_WORKLOADS = (r"pmc_perf\.csv", r"results_.+\.csv", _PACKED_PASS, r"(?:pmc_perf_\d+|SQC?_\w+_LEVEL\w*)\.csv")
_COUNTERS, _TIMINGS = r".*counter_collection\.csv", r"_(?:trace|stats)\.csv$"
_OF_CALLS = r"|.*(?:memory_copy|_api)_{0}\.csv"
# A run can be written in several formats too. The first of these that a folder has is read.
_RUNS = (
    r".*results\.db",
    r".*kernel_trace\.csv" + _OF_CALLS.format("trace"),
    r".*kernel_stats\.csv" + _OF_CALLS.format("stats"),
)
_LEGACY = (r"results\.csv", r".*\.(?:\w+_)?stats\.csv")
_NOTHING = (
    "this folder has no results of AMD's profilers, such as run_counter_collection.csv, run_results.db or"
    " pmc_perf.csv; give any other result as a file"
)


class Files(NamedTuple):
    """`paths` has those on disk among the `results`, and the files that were named to describe their GPUs."""

    results: list[Readable]
    paths: tuple[str, ...]


def opened_up(given: Iterable[Readable]) -> Files:
    """Each folder gives way to the results in it."""
    files: list[Readable] = []
    for file in given:
        path = _path_of(file)
        files += _results_under(path) if path and os.path.isdir(path) else [file]
    results = [file for file in files if not describes_gpus(_path_of(file))]
    return Files(results or files, tuple(filter(None, map(_path_of, files))))


def _path_of(file: Readable) -> str:
    return os.fspath(file) if isinstance(file, str | os.PathLike) and not is_stdin(file) else ""


def _results_under(top: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise UnreadableError(reason_of(error), file=error.filename)

    found: list[str] = []
    for number, (folder, subfolders, names) in enumerate(os.walk(top, onerror=refuse)):
        of_a_workload = _first_kind(names, _WORKLOADS) if "sysinfo.csv" in names or "pmc_perf.csv" in names else []
        found += (os.path.join(folder, name) for name in of_a_workload or _of_runs(names))
        if number > _MOST_FOLDERS or len(found) > _MOST_FILES:
            limits = f"{_MOST_FOLDERS} folders or {_MOST_FILES} results"
            raise MetricDBError(f"it has more than the limit of {limits}; give the folder of one profile", file=top)
        is_last = of_a_workload or os.path.relpath(folder, top).count(os.sep) + 1 >= _DEEPEST
        subfolders[:] = [] if is_last else sorted((name for name in subfolders if name[0] != "."), key=_in_order)
    if not found:
        raise MetricDBError(_NOTHING, file=top)
    if any(map(_has_timed_counters, found)):
        return [path for path in found if not re.search(_TIMINGS, path)]
    return found


def _has_timed_counters(path: str) -> bool:
    if not re.fullmatch(_COUNTERS, path, re.S):
        return False
    with open_input(path) as file:
        return "end_timestamp" in file.beginning().lower()


def _of_runs(names: Sequence[str]) -> list[str]:
    """The trace beside some counters has the times that rocprofv3 left out of those before ROCm 6.3."""
    if counters := _first_kind(names, [_COUNTERS]):
        return counters + _first_kind(names, [r".*kernel_trace\.csv"])
    # The legacy rocprof names its statistics after its table of launches, which has the counters too.
    launches = [name for name in sorted(names) if name.removesuffix("csv") + "stats.csv" in names]
    return _first_kind(names, _RUNS) or launches or _first_kind(names, _LEGACY)


def _first_kind(names: Sequence[str], patterns: Iterable[str]) -> list[str]:
    kinds = ([name for name in names if name[0] != "." and re.fullmatch(pattern, name)] for pattern in patterns)
    return sorted(next(filter(None, kinds), []), key=_in_order)


def _in_order(name: str) -> list[tuple[int, str]]:
    """pmc_10 comes after pmc_9."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def is_packed_pass(file: Input) -> bool:
    return bool(file.path and re.fullmatch(_PACKED_PASS, os.path.basename(file.path)))


@contextmanager
def unpacked(file: Input) -> Iterator[Input]:
    try:
        with gzip.open(file.path or "") as stream:
            yield Input(file.name, cast(IO[bytes], stream))
    except (EOFError, zlib.error) as error:
        raise MetricDBError(f"the file is truncated or damaged: {error}") from None
