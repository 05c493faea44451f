"""Choosing the reader for a dump."""

from __future__ import annotations

from itertools import chain

from metricdb.errors import MetricDBError
from metricdb.ingestion.readers import cupti_properties, ncu_query, nvprof_query
from metricdb.ingestion.readers.dump import SEPARATORS, Dump, NameList
from metricdb.support.inputs import Input

MAX_PREAMBLE = 100_000


def read_dump(file: Input) -> list[Dump | NameList]:
    lines = file.lines()
    complaint = None
    for _, line in zip(range(MAX_PREAMBLE), lines, strict=False):
        plain = line[:500].translate(SEPARATORS).strip()
        if plain.startswith(("==ERROR==", "======== Error")):
            complaint = complaint or plain
        if plain.startswith(("==PROF== Connected", "ID  ")) or "NVPROF is profiling" in plain:
            raise MetricDBError("this is a profiler's result, not a list of metrics; use `metricdb convert`")
        # CUPTI's rows would pass for ncu's, so it goes first.
        for reader in (cupti_properties, nvprof_query, ncu_query):
            if reader.starts(plain):
                found: list[Dump | NameList] = list(reader.read(chain([line], lines)))
                if not found or any(isinstance(dump, Dump) and not dump.counters for dump in found):
                    raise MetricDBError("the dump is truncated: it has a header but no metrics")
                return found
    if complaint:
        raise MetricDBError(f"the query failed when this was saved: {complaint}")
    raise MetricDBError(
        "not the output of `ncu --query-metrics`, `nvprof --query-metrics`, `nvprof --query-events`"
        " or CUPTI's metric-properties sample"
    )
