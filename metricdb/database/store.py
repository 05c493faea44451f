"""Reading the user's store of ingested dumps."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields

from metricdb.catalog import Counter
from metricdb.database.bundled import connect_read_only
from metricdb.errors import MetricDBError

APPLICATION_ID = 0x6D646273  # "mdbs"
FORMAT_VERSION = 1


class StoreError(MetricDBError):
    """The store is damaged or too new. It is never written to in that state."""


@dataclass(frozen=True)
class Source:
    """One ingested dump of one chip. `gap` says why it is not complete."""

    id: int | None
    chip: str
    tool: str
    origin: str
    complete: bool
    gap: str | None
    preferred: bool
    sm: int | None
    family: str | None
    product: str | None
    metrics: int
    digest: str
    added: str

    @property
    def label(self) -> str:
        name = self.origin.replace("\\", "/").rpartition("/")[2]
        return name if self.id is None else f"#{self.id} {name}"


@dataclass(frozen=True)
class Contents:
    counters: dict[str, Counter]
    passes: dict[str, int | None]


class Store:
    """A snapshot: writers replace the file, so an open store never changes."""

    def __init__(self, path: str) -> None:
        self.path = path
        with self._guarded():
            self.connection = connect_read_only(path)
            self.version: int = self.connection.execute("PRAGMA user_version").fetchone()[0]
            if self.connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise sqlite3.DatabaseError("it is not a metricdb store")
            if self.version > FORMAT_VERSION:
                raise StoreError(
                    f"{path} was written by a newer metricdb (format {self.version}; this one reads up to"
                    f" {FORMAT_VERSION}) and is left untouched: upgrade metricdb, or set METRICDB_HOME"
                )
            if self.version < FORMAT_VERSION:
                from metricdb.database.migrations import migrated_copy

                self.connection = migrated_copy(self.connection)
            columns = ", ".join(field.name for field in fields(Source))
            rows = self.connection.execute(f"SELECT {columns} FROM sources ORDER BY id")
            self.sources = [Source(*row[:4], bool(row[4]), row[5], bool(row[6]), *row[7:]) for row in rows]  # type: ignore[call-arg]
        self._verify()

    def contents(self, source: Source) -> Contents:
        with self._guarded():
            rows = self.connection.execute(
                "SELECT name, type, unit, passes, method FROM counters WHERE source = ?", [source.id]
            )
            counters = {row[0]: Counter(*row) for row in rows}
            passes = self.connection.execute("SELECT counters, passes FROM passes WHERE source = ?", [source.id])
            return Contents(counters, dict(passes))

    def _verify(self) -> None:
        with self._guarded():
            if (verdict := self.connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            counts = dict(self.connection.execute("SELECT source, count(*) FROM counters GROUP BY source"))
            if any(counts.get(source.id) != source.metrics for source in self.sources):
                raise sqlite3.DatabaseError("a source has lost rows")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise StoreError(
                f"{self.path} is damaged or unreadable ({error}) and is left untouched: move it away, and ingest again"
            ) from None
