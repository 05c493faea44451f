"""The SQLite files of `nvprof -o`. They are opened read-only."""

from __future__ import annotations

import sqlite3
import struct
from collections import defaultdict
from contextlib import closing
from typing import Any

from metricdb.database.bundled import Bundled, connect_read_only
from metricdb.errors import MetricDBError
from metricdb.nvidia.engine import VALUE_KINDS
from metricdb.results.kernel_names import demangle
from metricdb.results.readers.base import NVPROF, UNKNOWN_DEVICE, Cause, Cell, Kernel, Place, Reading, Row

MAGIC = b"SQLite format 3\0"
_PREFIX = "CUPTI_ACTIVITY_KIND_"
_FLAGS = {1: "<OVERFLOW>", 2: "<INVALID>"}  # CUpti_ActivityFlag


def read(path: str, bundled: Bundled, reading: Reading) -> None:
    try:
        with closing(connect_read_only(path)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda raw: raw.decode(errors="replace")
            _Profile(db, bundled, reading).read()
    except (sqlite3.Error, IndexError, TypeError, struct.error, UnicodeDecodeError) as error:
        raise MetricDBError(f"the database is truncated or damaged ({error})") from None


class _Profile:
    def __init__(self, db: sqlite3.Connection, bundled: Bundled, reading: Reading) -> None:
        self.db, self.bundled, self.reading = db, bundled, reading
        self.tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self.strings = {row["_id_"]: row["value"] for row in self.rows("StringTable")}

    def rows(self, table: str) -> Any:
        return self.db.execute(f"SELECT * FROM {table} ORDER BY rowid") if table in self.tables else []

    def text(self, value: Any) -> str:
        return str(self.strings.get(value, value))  # older files hold the text itself

    def read(self) -> None:
        if f"{_PREFIX}METRIC" not in self.tables:
            raise MetricDBError("this SQLite file is not an nvprof profile")
        self.reading.causes[Cause.NO_ROWS] = "this profile holds a timeline only: no metrics or events were collected"
        devices = {
            row["id"]: (self.text(row["name"]), f"{row['computeCapabilityMajor']}.{row['computeCapabilityMinor']}")
            for row in self.rows(f"{_PREFIX}DEVICE")
        }
        values = self.values()
        for table in ("KERNEL", "CONCURRENT_KERNEL"):
            for row in self.rows(_PREFIX + table):
                if cells := values.pop(row["correlationId"], None):
                    product, cc = devices.get(row["deviceId"], (UNKNOWN_DEVICE, None))
                    kernel = Kernel(NVPROF, 1, f"{product} ({row['deviceId']})", demangle(self.text(row["name"])), cc)
                    place = Place(str(row["correlationId"]), str(row["contextId"]), str(row["streamId"]))
                    units, duration = ("",) * len(cells), float(row["end"] - row["start"])
                    self.reading.emit(Row(kernel, tuple(cells), units, list(cells.values()), place, None, duration))
        if values:
            self.reading.causes[Cause.OTHER_KIND_OF_FILE] = (
                "this profile has metric values but no kernel launches that they belong to"
            )
            self.reading.warn(f"the values of {len(values)} launches belong to no kernel record and were left out")

    def unknown_id(self, kind: str, identifier: int) -> None:
        self.reading.warn(f"{kind} id {identifier} has no public name and was left out")
        self.reading.causes[Cause.OTHER_KIND_OF_TABLE] = (
            f"its {kind} ids, such as {identifier}, are unknown, as those of Fermi and of early nvprofs are;"
            " print the file with the nvprof that wrote it, and convert that"
        )

    def values(self) -> dict[int, dict[str, Cell]]:
        found: dict[int, dict[str, Any]] = defaultdict(dict)
        for table, vocabulary in (("EVENT", "event"), ("METRIC", "nvprof")):
            known = self.bundled.by_legacy_id(vocabulary)
            for suffix in ("", "_INSTANCE"):
                for row in self.rows(_PREFIX + table + suffix):
                    if row["id"] not in known:
                        self.unknown_id(table.lower(), row["id"])
                        continue
                    legacy = known[row["id"]]
                    cells, name = found[row["correlationId"]], f"{vocabulary}:{legacy.name}"
                    value = _metric_value(row, legacy.value_kind) if table == "METRIC" else float(row["value"])
                    if not suffix or isinstance(value, str):
                        cells[name] = value
                    elif isinstance(cells.setdefault(name, []), list):
                        cells[name].append(value)
        return found


def _metric_value(row: sqlite3.Row, kind: str) -> str | float:
    flagged = (text for flag, text in _FLAGS.items() if row["flags"] & flag)
    return next(flagged, None) or float(struct.unpack(VALUE_KINDS[kind], row["value"])[0])
