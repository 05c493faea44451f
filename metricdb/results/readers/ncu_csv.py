"""ncu's `--csv`: a row for each metric (long), a row for each launch (raw), and `--print-summary`."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any

from metricdb.errors import MetricDBError
from metricdb.results.readers.base import Header, Kernel, Place, Reading, Row, Section, Spread, split_csv, whole_number
from metricdb.results.readers.ncu_launches import Launches, device_name

_IDENTITY = ("process id", "kernel name", "device", "cc")


def start(header: Header, reading: Reading) -> Section | None:
    if not header.has("kernel name"):
        return None
    if header.has("metric name", "metric value") or header.has("metric name", "minimum", "maximum", "average"):
        return _Long(header, reading)
    return _Raw(header, reading) if any("__" in cell for cell in header.cells) else None


class _Table(Section):
    def __init__(self, header: Header, reading: Reading) -> None:
        super().__init__(reading)
        self.header, self.launches = header, Launches(reading)
        self.where = [header.columns.get(name) for name in ("id", "context", "stream")]

    def kernel(self, row: Sequence[str], product: str | None = None, cc: str | None = None) -> Kernel:
        process, name, index, printed = (self.header.get(row, column) for column in _IDENTITY)
        if found := re.match(r"(\d\d?)(?:[.,](\d)|$)", printed or "", re.A):
            cc = f"{found[1]}.{found[2] or 0}"  # a spreadsheet drops the zero of 8.0
        return self.launches.kernel(process, name or "", device_name(product, index, cc), cc)

    def place(self, row: Sequence[str]) -> Place:
        return Place._make([None if index is None else row[index] for index in self.where])

    def foreign(self, line: str) -> None:
        first = line.lstrip(' "').partition(self.header.delimiter)[0].strip('" ')
        # A program's own output can start with a number too, but it is not the last thing in ncu's file.
        if first.isdigit() and (
            line.startswith('"') or self.reading.last_line or line.count(self.header.delimiter) > 5
        ):
            self.reading.broken(line)


class _Long(_Table):
    def __init__(self, header: Header, reading: Reading) -> None:
        super().__init__(header, reading)
        columns = header.columns
        self.summary = not header.has("metric value")
        self.name, self.value = columns["metric name"], columns["average" if self.summary else "metric value"]
        unit = columns.get("metric unit")
        self.metric: Callable[[list[str]], Any] = (
            (lambda row: (row[self.name], "", row[self.value]))
            if unit is None
            else itemgetter(self.name, unit, self.value)
        )
        self.identity = itemgetter(*(columns[name] for name in _IDENTITY if name in columns))
        keys = [columns[name] for name in ("block size", "grid size", *_IDENTITY) if name in columns]
        self.key = (
            itemgetter(columns["id"], columns.get("process id", columns["id"]))
            if header.has("id")
            else itemgetter(*keys)
        )
        extremes = [columns["minimum"], columns["maximum"]] if self.summary else []
        self.number = columns.get("id", columns.get("process id"))
        self.needed = max(self.name, self.value, unit or 0, *keys, *filter(None, self.where), *extremes) + 1
        self.has_rules, self.numbered = len(header.cells) > self.needed, self.summary or header.has("id")
        self.rows: list[list[str]] = []
        self.current: object = None
        self.first_launch: object = None
        self.first_metric = ""
        self.kernels: dict[object, Kernel] = {}

    def consume(self, block: list[str], start: int) -> int:
        # The hot path of a million-row file: one csv.reader for many lines, and little work for each.
        lines = map(block.__getitem__, range(start, len(block)))
        reader = csv.reader(lines, delimiter=self.header.delimiter, strict=True, skipinitialspace=True)
        needed, width, key, done = self.needed, len(self.header.cells), self.key, 0
        number = self.number or 0
        try:
            for row in reader:
                size = len(row)
                if size < needed or (size > width and any(row[width:])) or reader.line_num != done + 1:
                    break
                if (launch := key(row)) != self.current:
                    if not (row[number].isdigit() or self._is_data(row)):
                        break
                    if launch == self.first_launch or self.current is None:
                        self._check_order(launch, row[self.name])
                    self._flush()
                    self.current = launch
                self.rows.append(row)
                done += 1
        except csv.Error:
            pass
        return start + done

    def _check_order(self, launch: object, metric: str) -> None:
        """The first launch may come again from its start, in an appended run. Otherwise the rows were sorted."""
        if self.current is None:
            self.first_launch, self.first_metric = launch, metric
        elif metric != self.first_metric:
            raise MetricDBError("the rows of a launch are not together; sort them by ID, or by kernel for a summary")

    def _is_data(self, row: list[str]) -> bool:
        if self.number is not None:
            return whole_number(row[self.number]) is not None
        return row[self.name].strip().lower() not in ("", "metric name")

    def foreign(self, line: str) -> None:
        # Blanks around the separators upset the fast reader.
        cells = split_csv(
            line.replace(f'" {self.header.delimiter}', f'"{self.header.delimiter}'), self.header.delimiter
        )
        if cells and self.needed <= len(cells) <= len(self.header.cells) and self._is_data(cells):
            if self.key(cells) != self.current:
                self._flush()
                self.current = self.key(cells)
            self.rows.append(cells)
        else:
            super().foreign(line)

    def _flush(self) -> None:
        rows, self.rows = self.rows, []
        if self.has_rules:
            rows = [row for row in rows if row[self.name]]  # the others hold the advice of ncu's rules
        if rows and self.numbered:
            self._emit(rows)
        elif rows:
            # Without ids, a launch ends where its first metric comes again.
            starts = [i for i, row in enumerate(rows) if row[self.name] == rows[0][self.name]]
            for begin, end in pairwise([*starts, len(rows)]):
                self._emit(rows[begin:end])

    def _emit(self, rows: list[list[str]]) -> None:
        first, spread = rows[0], None
        kernel = self.kernels.get(self.identity(first)) or self.kernels.setdefault(
            self.identity(first), self.kernel(first)
        )
        if self.summary:
            low, high = ([row[self.header.columns[end]] for row in rows] for end in ("minimum", "maximum"))
            spread = Spread(whole_number(self.header.get(first, "invocations")) or 1, low, high)
        if len(rows) == 1:  # a shortcut that matters where each launch has one metric
            name, unit, cell = self.metric(first)
            columns: Iterable[Any] = (name,), (unit,), (cell,)
        else:
            columns = zip(*map(self.metric, rows), strict=True)
        self.launches.emit(tuple.__new__(Row, (kernel, *columns, self.place(first), spread, None)))

    def close(self) -> None:
        self._flush()
        self.launches.close()


class _Raw(_Table):
    def __init__(self, header: Header, reading: Reading) -> None:
        super().__init__(header, reading)
        self.names = tuple(header.cells)
        self.units = ("",) * len(self.names)

    def take(self, line: str) -> bool:
        row, get = split_csv(line, self.header.delimiter), self.header.get
        if row is None or not self.header.fits(row) or (get(row, "kernel name") or "").lower() == "kernel name":
            return False
        if not get(row, "kernel name"):
            self.units = tuple(new or old for old, new in zip(self.units, row, strict=False))
            return True
        major, minor = (get(row, f"device attribute compute capability {part}") for part in ("major", "minor"))
        cc = f"{major.replace(',', '.').partition('.')[0]}.{minor[0]}" if major and minor else None
        kernel = self.kernel(row, get(row, "device attribute display name"), cc)
        self.launches.emit(Row(kernel, self.names, self.units, row[: len(self.names)], self.place(row)))
        return True

    def close(self) -> None:
        self.launches.close()
