"""Finding the tables in a text file, among whatever else was written to it."""

from __future__ import annotations

import csv
import re
from typing import NamedTuple

from metricdb.results.readers import ncu_csv, ncu_text, nvprof_tables, visual
from metricdb.results.readers.base import Cause, Header, Reading, Section
from metricdb.support.inputs import MAX_LINE, Input

_HEADER_WORD = re.compile(r"kernel|start time", re.I)
_NEW_RUN = re.compile(r"(?:==\d+==|={8}) Profiling result:")
# A paste that lost its line breaks: nvprof's remarks, headers and rows follow each other after a blank.
_LOST_BREAK = re.compile(r' (?===\d+== |"Device","|"[^",]{1,80} \(\d+\)",")')
_FLATTENED = ('"Avg" "', '"Total" "')


class _Sign(NamedTuple):
    """A line that says why a file may have no results. `{}` in the message is the pattern's group."""

    cause: Cause
    pattern: str
    message: str


_SIGNS = [
    _Sign(
        Cause.NO_PERMISSION,
        r"ERR_NVGPUCTRPERM",
        "no metrics were profiled: the profiler had no permission to read the GPU's counters (ERR_NVGPUCTRPERM)",
    ),
    _Sign(Cause.NO_KERNELS_PROFILED, r"No kernels were profiled", "the profiler says: No kernels were profiled."),
    _Sign(
        Cause.NO_METRICS_PROFILED, r"No events/metrics were profiled", "nvprof says: No events/metrics were profiled."
    ),
    _Sign(Cause.PROFILER_FAILED, r"^(?:==ERROR==|==\d+== Error:|={8} Error:) *(.{1,200})", "the profiler failed: {}"),
    _Sign(
        Cause.OTHER_KIND_OF_TABLE,
        r"^\W*Start\W+Duration\b|Time ?\(%\)\W+Time\W+Calls",
        "it holds timings only, no metrics or events",
    ),
    _Sign(
        Cause.OTHER_KIND_OF_FILE,
        r"^Available (?:Metrics|Events):|^Metric Name\s.*(?:Description|Passes)|^\w+__\w+ +(?:Counter|Ratio) ",
        "it is a list of metrics, not a result; use `metricdb ingest`",
    ),
    _Sign(
        Cause.NO_HEADER,
        r' \(\d+\)"?,"?\d+"?,"?\d+"?,|\)"?,\d+,"?[a-z_]+"?,',
        "it has nvprof's rows but no header, so their columns have no names; put the header line back",
    ),
    _Sign(
        Cause.NO_HEADER,
        r'^"\d+","\d+",".*","\d+","\d+",',
        "it has ncu's rows but no header, so their columns have no names; put the header line back",
    ),
    _Sign(
        Cause.NOTHING_PRINTED,
        r"^==PROF== |NVPROF is profiling",
        "the profiler started but printed no results: the file is truncated, or they went elsewhere",
    ),
]
_ROW_ENDS = ('"', "%", ")", ">", "/s", "--")  # these show that a row's last value is whole


def read(file: Input, reading: Reading) -> None:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    section: Section | None = None
    for block in file.blocks():
        if any(map("\n".join(block).__contains__, _FLATTENED)):
            block = [piece for line in block for piece in _LOST_BREAK.split(line)]
        if not file.ends_with_newline:
            section = _read_block(block[:-1], section, reading)
            block, reading.last_line = block[-1:], True
        section = _read_block(block, section, reading)
    if section:
        section.close()


def _read_block(block: list[str], section: Section | None, reading: Reading) -> Section | None:
    index = 0
    while index < len(block):
        if section and (index := section.consume(block, index)) == len(block):
            if reading.last_line and block[-1].strip() and not block[-1].endswith(_ROW_ENDS):
                reading.warn("the last line has no line end, so the file may be truncated inside its last value")
            break
        line = block[index]
        index += 1
        if not line.strip():
            continue
        if section and _NEW_RUN.match(line):
            section.close()
            section, reading.run = None, reading.run + 1
        elif started := _start(line, reading):
            if section:
                section.close()
            section = started
        else:
            _note_cause(line[:2000], reading)
            if section:
                section.foreign(line)
    return section


def _start(line: str, reading: Reading) -> Section | None:
    header = Header.parse(line) if _HEADER_WORD.search(line) else None
    for start in (ncu_csv.start, nvprof_tables.start_csv, visual.start_csv):
        if header and (section := start(header, reading)):
            reading.causes.setdefault(
                Cause.NO_ROWS, "the table has a header but no rows to read: the file is truncated, or a column is blank"
            )
            return section
    if header and (header.has("kernel name", "metric name") or header.has("kernel", "invocations")):
        reading.causes[Cause.OTHER_KIND_OF_TABLE] = (
            "the table's header lacks one of the columns for a metric's name and values"
        )
    return nvprof_tables.start_text(line, reading) or ncu_text.start(line, reading)


def _note_cause(line: str, reading: Reading) -> None:
    for sign in _SIGNS:
        if found := re.search(sign.pattern, line):
            message = reading.causes.setdefault(sign.cause, sign.message.format(*found.groups()))
            if sign.cause >= Cause.PROFILER_FAILED:
                reading.warn(f"for at least one run, {message}")
            return
