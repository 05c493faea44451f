"""Changing the user's store. Each change is made on a copy that then replaces the file, so none is ever half done."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace

import sqlite_utils

from metricdb.database import migrations
from metricdb.database.store import Contents, Source, Store
from metricdb.errors import MetricDBError
from metricdb.support.inputs import STDIN_NAME
from metricdb.support.outputs import replacing

_LOCK_SECONDS = 120


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """SQLite's file lock works on every platform, and dies with its process."""
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        lock = sqlite3.connect(f"{path}.lock", timeout=_LOCK_SECONDS)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        raise MetricDBError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
    with closing(lock):
        yield


@contextmanager
def _editing(path: str) -> Iterator[tuple[sqlite_utils.Database, list[Source]]]:
    with _locked(path), replacing(path, tag="next") as scratch, closing(sqlite_utils.Database(scratch)) as db:
        db.execute("PRAGMA journal_mode = MEMORY")
        sources = []
        if os.path.exists(path):
            store = Store(path)
            store.connection.backup(db.conn)
            sources = store.sources
        migrations.migrate(db.conn)
        db.execute("PRAGMA foreign_keys = ON")
        with db.atomic():
            yield db, sources


def supersedes(new: Source, old: Source) -> bool:
    """The same dump again, or a complete one from the same place. A partial dump never pushes out another."""
    same_place = new.origin == old.origin and new.complete and new.origin != STDIN_NAME
    return (new.chip, new.tool) == (old.chip, old.tool) and (new.digest == old.digest or same_place)


def add(path: str, dumps: Sequence[tuple[Source, Contents]]) -> list[Source]:
    stored = []
    with _editing(path) as (db, sources):
        for source, contents in dumps:
            replaced = [old.id for old in sources if supersedes(source, old)]
            for old in replaced:
                db.execute("DELETE FROM sources WHERE id = ?", [old])
            number = db.table("sources").insert(asdict(source) | {"id": replaced[0] if replaced else None}).last_pk
            counters = ((number, *counter) for counter in contents.counters.values())
            db.conn.executemany("INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?)", counters)
            passes = ((number, *entry) for entry in contents.passes.items())
            db.conn.executemany("INSERT INTO passes VALUES (?, ?, ?)", passes)
            stored.append(replace(source, id=number))
            sources = [*(old for old in sources if old.id not in replaced), stored[-1]]
    return stored


def remove(path: str, ids: Sequence[int]) -> list[Source]:
    with _editing(path) as (db, sources):
        if unknown := set(ids) - {source.id for source in sources}:
            raise MetricDBError(f"there is no source {min(unknown)}; `metricdb sources` lists them")
        for number in ids:
            db.execute("DELETE FROM sources WHERE id = ?", [number])
    return [source for source in sources if source.id in ids]
