"""Finding the tables in a text file, among whatever else was written to it."""

from __future__ import annotations

import csv
import re
from dataclasses import replace
from typing import NamedTuple

from metricdb.results.launches import Rank
from metricdb.results.readers import ncu_csv, ncu_text, nsys_stats, nvprof_tables, nvprof_timings, visual
from metricdb.results.readers.base import Cause, Reading, Section
from metricdb.results.readers.csv_rows import Header
from metricdb.results.readers.prefixes import split_prefix
from metricdb.support.inputs import MAX_LINE, Input

_HEADER_WORD = re.compile(r"kernel|start time|time ?\(%\)|start.{0,12}duration", re.I)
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
        Cause.OTHER_KIND_OF_FILE,
        r'^"?Address\W+Source\b',
        "it is ncu's source page, which has no totals; print the report with --page details or --page raw",
    ),
    _Sign(
        Cause.OTHER_KIND_OF_FILE,
        r'^"?Launch (?:Settings|Attribute)\b',
        "it is ncu's session page, which has no metrics; print the report with --page details or --page raw",
    ),
    _Sign(Cause.OTHER_KIND_OF_TABLE, r"Range:PL_Type", "it is a summary for each NVTX range, and no kernel ran in one"),
    _Sign(
        Cause.NO_HEADER,
        r"^\s*Note: The shown averages",
        "it is a summary without any kernel, as ncu prints for --print-summary per-nvtx when there are no NVTX ranges",
    ),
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
    log = _Log(reading)
    for block in file.blocks():
        if _has_lost_breaks(block):
            block = [piece for line in block for piece in _LOST_BREAK.split(line)]
        if not file.ends_with_newline:
            log.read(block[:-1])
            block, reading.last_line = block[-1:], True
        log.read(block)
    log.close()


def _has_lost_breaks(block: list[str]) -> bool:
    longest = max(block, key=len, default="")
    return any(mark in longest for mark in _FLATTENED)


class _Log:
    """The lines of one process, with the table that is open among them. Labelled lines go to their rank's log."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.section: Section | None = None
        self.ranks: dict[str, _Log] = {}

    def read(self, block: list[str], labelled: bool = True) -> None:
        """`labelled` says that the lines may still have prefixes."""
        index = 0
        while index < len(block):
            if self.section and not (labelled and split_prefix(block[index])):
                index = self.section.consume(block, index)
            if index == len(block):
                self._note_an_open_end(block[-1])
                return
            line = block[index]
            index += 1
            if labelled and (found := split_prefix(line)):
                self._log_of(found.rank).read([found.text], labelled=False)
            elif line.strip():
                self._other_line(line)

    def _log_of(self, rank: str | None) -> _Log:
        if rank is None:
            return self
        if rank not in self.ranks:
            self.ranks[rank] = _Log(replace(self.reading, run=1, rank=Rank(rank)))
        self.ranks[rank].reading.last_line = self.reading.last_line
        return self.ranks[rank]

    def _note_an_open_end(self, line: str) -> None:
        if self.reading.last_line and line.strip() and not line.endswith(_ROW_ENDS):
            self.reading.warn("the last line has no line end, so the file may be truncated inside its last value")

    def _other_line(self, line: str) -> None:
        nvprof_timings.note_title(line, self.reading)
        if self.section and _NEW_RUN.match(line):
            self._open(None)
            self.reading.run += 1
        elif started := _start(line, self.reading):
            self._open(started)
        else:
            _note_cause(line[:2000], self.reading)
            if self.section:
                self.section.foreign(line)

    def _open(self, section: Section | None) -> None:
        if self.section:
            self.section.close()
        self.section = section

    def close(self) -> None:
        for log in (self, *self.ranks.values()):
            log._open(None)
            self.reading.dot_is_usual |= log.reading.dot_is_usual


def _start(line: str, reading: Reading) -> Section | None:
    may_be_header = bool(_HEADER_WORD.search(line))
    header = Header.parse(line) if may_be_header else None
    for start in (
        ncu_csv.start,
        nvprof_tables.start_csv,
        visual.start_csv,
        nvprof_timings.start_csv,
        nsys_stats.start_csv,
    ):
        if header and (section := start(header, reading)):
            _note_cause(line[:2000], reading)
            reading.causes.setdefault(
                Cause.NO_ROWS, "the table has a header but no rows to read: the file is truncated, or a column is blank"
            )
            return section
    if header and (header.has("kernel name", "metric name") or header.has("kernel", "invocations")):
        reading.causes[Cause.OTHER_KIND_OF_TABLE] = (
            "the table's header lacks one of the columns for a metric's name and values"
        )
    if may_be_header and (section := nvprof_timings.start_text(line, reading) or nsys_stats.start_text(line, reading)):
        reading.causes.setdefault(Cause.NO_ROWS, "its table of timings has no rows to read: the file may be truncated")
        return section
    return nvprof_tables.start_text(line, reading) or ncu_text.start(line, reading)


def _note_cause(line: str, reading: Reading) -> None:
    for sign in _SIGNS:
        if found := re.search(sign.pattern, line):
            message = reading.causes.setdefault(sign.cause, sign.message.format(*found.groups()))
            if sign.cause >= Cause.PROFILER_FAILED:
                reading.warn(f"for at least one run, {message}")
            return
