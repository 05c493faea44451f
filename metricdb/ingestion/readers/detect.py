"""Choosing the reader for a dump."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from types import ModuleType

from metricdb.errors import MetricDBError
from metricdb.ingestion.readers import cupti_properties, ncu_query, nvprof_query
from metricdb.ingestion.readers.dump import SEPARATORS, Dump, NameList
from metricdb.support.inputs import Input

MAX_PREAMBLE = 100_000
_LONGEST_NOTE = 200  # lines
_READERS = (cupti_properties, nvprof_query, ncu_query)  # CUPTI's rows would pass for ncu's, so it goes first


def read_dump(file: Input) -> list[Dump | NameList]:
    lines = file.lines()
    complaint = None
    for _ in range(MAX_PREAMBLE):
        line = next(lines, None)
        if line is None:
            break
        plain = _plain(line)
        if plain.startswith(("==ERROR==", "======== Error")):
            complaint = complaint or plain
        if plain.startswith(("==PROF== Connected", "ID  ")) or "NVPROF is profiling" in plain:
            raise MetricDBError("this is a profiler's result, not a list of metrics; use `metricdb convert`")
        if _reader_for(line):
            return _read_from(_without_a_note([line, *islice(lines, _LONGEST_NOTE)]), lines)
    if complaint:
        raise MetricDBError(f"the query failed when this was saved: {complaint}")
    raise MetricDBError(
        "not the output of `ncu --query-metrics`, `nvprof --query-metrics`, `nvprof --query-events`"
        " or CUPTI's metric-properties sample"
    )


def _plain(line: str) -> str:
    return line[:500].translate(SEPARATORS).strip()


def _reader_for(line: str) -> ModuleType | None:
    return next((reader for reader in _READERS if reader.starts(_plain(line))), None)


def _without_a_note(start: list[str]) -> list[str]:
    """A few lines that only look like rows, above a header, are someone's note. A dump without a header is longer."""
    headers = (i for i, line in enumerate(start) if any(reader.is_header(_plain(line)) for reader in _READERS))
    return start[next(headers, 0) :]


def _read_from(start: list[str], rest: Iterator[str]) -> list[Dump | NameList]:
    reader = _reader_for(start[0])
    assert reader
    found: list[Dump | NameList] = list(reader.read(chain(start, rest)))
    if not found or any(isinstance(dump, Dump) and not dump.counters for dump in found):
        raise MetricDBError("the dump is truncated: it has a header but no metrics")
    return found
