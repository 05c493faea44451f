"""Reading the user's store of ingested dumps."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace

from metricdb.database.bundled import connect_read_only
from metricdb.errors import MetricDBError
from metricdb.recipes.catalog import Counter
from metricdb.store import migrations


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
    """A copy in memory, in today's format. Reading never rewrites the user's file, nor keeps it open."""

    def __init__(self, path: str) -> None:
        self.path, self.connection = path, sqlite3.connect(":memory:", check_same_thread=False)
        with self._guarded():
            with closing(connect_read_only(path)) as file:
                self.version: int = file.execute("PRAGMA user_version").fetchone()[0]
                if file.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
                    raise sqlite3.DatabaseError("it is not a metricdb store")
                if self.version > len(migrations.STEPS):
                    raise StoreError(
                        f"{path} was written by a newer metricdb (format {self.version}; this one reads up to"
                        f" {len(migrations.STEPS)}) and is left untouched: upgrade metricdb, or set METRICDB_HOME"
                    )
                file.backup(self.connection)
            migrations.migrate(self.connection)
            columns = [field.name for field in fields(Source)]
            rows = self.connection.execute(f"SELECT {', '.join(columns)} FROM sources ORDER BY id")
            stored = (Source(*row) for row in rows)
            self.dumps = [replace(s, complete=bool(s.complete), preferred=bool(s.preferred)) for s in stored]
        self._verify()

    def contents(self, dump: Source) -> Contents:
        with self._guarded():
            rows = self.connection.execute(
                "SELECT name, type, unit, passes, method FROM counters WHERE source = ?", [dump.id]
            )
            counters = {counter.name: counter for counter in map(Counter._make, rows)}
            passes = self.connection.execute("SELECT counters, passes FROM passes WHERE source = ?", [dump.id])
            return Contents(counters, dict(passes))

    def _verify(self) -> None:
        with self._guarded():
            if (verdict := self.connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            counts = dict(self.connection.execute("SELECT source, count(*) FROM counters GROUP BY source"))
            if any(counts.get(dump.id) != dump.metrics for dump in self.dumps):
                raise sqlite3.DatabaseError("a dump has lost rows")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise StoreError(
                f"{self.path} is damaged or unreadable ({error}) and is left untouched: move it away, and ingest again"
            ) from None
