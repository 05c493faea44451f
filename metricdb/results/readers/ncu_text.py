"""ncu's text pages: details, raw and `--print-summary`."""

from __future__ import annotations

import re

from metricdb.results.readers.base import Kernel, Place, Reading, Row, Section, Spread
from metricdb.results.readers.ncu_launches import Launches, device_name

_PROCESS = re.compile(r"\[(\d+)\] .{0,300}@\S{1,300}\s*$")
_SIZES = r" \(\d+, \d+, \d+\)x\(\d+, \d+, \d+\)"
_KERNEL_END = re.compile(
    rf"(?:{_SIZES})?(?:, \d{{4}}-\w{{3}}-\d\d [\d:]{{8}}|, Block Size \d+, Grid Size \d+)?"
    r"(?:, Context (?P<context>\d+), Stream (?P<stream>\d+))?(?:, Device (?P<device>\d+))?(?:, CC (?P<cc>\d+\.\d))?"
    r"(?:, Invocations (?P<count>\d{1,15}))?(?<=\d)$"
)
_KERNEL_MARK = re.compile(r", Context \d+, Stream \d+|, Invocations \d+")
_RULER = re.compile(r"\s*-{3,}(?: -{3,}){2,4}\s*$")
_MISSING_MARK = "(!)"


def start(line: str, reading: Reading) -> Section | None:
    if _PROCESS.match(line) or _kernel_line(line):
        section = _Text(reading)
        section.take(line)
        return section
    return None


def _kernel_line(line: str) -> re.Match[str] | None:
    if not _KERNEL_MARK.search(line):
        return None
    line = line.rstrip()
    # Only the end can hold the launch's details; a name may run to many kilobytes.
    tails = (
        _KERNEL_END.match(line, found.start())
        for found in re.finditer(r" \(|, ", line)
        if found.start() > len(line) - 200
    )
    return next((tail for tail in tails if tail and (tail["context"] or tail["count"])), None)


class _Text(Section):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.launches = Launches(reading)
        self.process: str | None = None
        self.heading: re.Match[str] | None = None
        self.number = 0
        self.rows: list[list[str]] = []
        self.ends: list[int] = []  # where the open table's columns end
        self.table_rows = 0
        self.expects_ruler = False

    def take(self, line: str) -> bool:
        line = line.expandtabs(4)
        if process := _PROCESS.match(line):
            self._flush()
            self.process = process[1]
        elif heading := _kernel_line(line):
            self._flush()
            self.heading = heading
        elif _RULER.match(line):
            # A ruler after rows closes the table; any other opens it.
            self.ends = [] if self.table_rows else [dashes.end() for dashes in re.finditer("-+", line)]
            self.expects_ruler = self.expects_ruler or bool(self.table_rows)
            self.table_rows = 0
        elif line.strip().lower().startswith("section:"):
            self.ends, self.table_rows = [], 0
        elif line.strip().lower().startswith("metric name"):
            self.table_rows = 0
        elif self.ends and self.heading and (cells := self._cells(line)):
            self.rows.append(cells)
            self.table_rows += 1
        else:
            return not line.strip()
        return True

    def _cells(self, line: str) -> list[str] | None:
        """Cells by the ruler's columns. Values are flush right, so a short line is a cut one."""
        line = line.rstrip()
        if len(line) == self.ends[-1] and all(line[end] == " " for end in self.ends[:-1]):
            return [line[begin:end].strip() for begin, end in zip([0, *self.ends], self.ends, strict=False)]
        if len(line) <= self.ends[1] and line.startswith(" ") and not self.reading.last_line:
            return [line[: self.ends[0]].strip(), *[""] * (len(self.ends) - 1)]  # a metric without a value
        if self.reading.last_line:
            return None
        # A long name or value pushes the columns out of line.
        parts = re.split(r"\s{2,}", line.strip().replace(f"{_MISSING_MARK} ", _MISSING_MARK))
        if len(parts) == len(self.ends) - 1 and "__" in parts[0] and " " not in parts[0]:
            parts.insert(1, "")
        return parts if len(parts) == len(self.ends) and line.startswith(" ") else None

    def foreign(self, line: str) -> None:
        if self.ends and self.heading and (self.reading.last_line or re.match(r"\s+\w+__\w", line)):
            self.reading.broken(line)

    def _flush(self) -> None:
        heading, rows = self.heading, self.rows
        self.heading, self.rows, self.ends, self.table_rows = None, [], [], 0
        if not heading or not rows:
            return
        values = {row[0]: row[-1] for row in rows}
        device = device_name(values.get("device__attribute_display_name"), heading["device"], heading["cc"])
        kernel: Kernel = self.launches.kernel(
            self.process, heading.string[: heading.start()].strip(), device, heading["cc"]
        )
        names, units, cells = (tuple(row[i] for row in rows) for i in (0, 1, -1))
        spread = None
        if heading["count"]:
            low, high = ([row[i] if len(row) == 5 else "" for row in rows] for i in (2, 3))
            spread = Spread(int(heading["count"]) or 1, low, high)
        self.launches.emit(
            Row(kernel, names, units, cells, Place(str(self.number), heading["context"], heading["stream"]), spread)
        )
        self.number += 1

    def close(self) -> None:
        # The raw page of newer versions has no closing ruler.
        if self.heading and (not self.rows or (self.table_rows and self.expects_ruler)):
            self.reading.cut("it ends inside a launch's tables")
        self._flush()
        self.launches.close()
