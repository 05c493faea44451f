"""Changing the user's store. Each change is made on a copy that then replaces the file, so none is ever half done."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from typing import NamedTuple

import sqlite_utils

from metricdb.errors import MetricDBError, UnwritableError, reason_of
from metricdb.store import migrations
from metricdb.store.reading import Contents, Source, Store
from metricdb.support.inputs import NAMELESS
from metricdb.support.outputs import replacing

_LOCK_SECONDS = 120


class Addition(NamedTuple):
    dump: Source
    contents: Contents


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """SQLite's file lock works on every platform, and dies with its process."""
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        lock = sqlite3.connect(f"{path}.lock", timeout=_LOCK_SECONDS)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        raise UnwritableError(reason_of(error), file=path) from None
    with closing(lock):
        yield


@contextmanager
def _editing(path: str) -> Iterator[tuple[sqlite_utils.Database, list[Source]]]:
    with _locked(path), replacing(path, tag="next") as scratch, closing(sqlite_utils.Database(scratch)) as db:
        db.execute("PRAGMA journal_mode = MEMORY")
        dumps = []
        if os.path.exists(path):
            store = Store(path)
            store.connection.backup(db.conn)
            dumps = store.dumps
        migrations.migrate(db.conn)
        db.execute("PRAGMA foreign_keys = ON")
        with db.atomic():
            yield db, dumps


def supersedes(new: Source, old: Source) -> bool:
    """The same dump again, or a complete one from the same place. A partial dump never pushes out another."""
    same_place = new.origin == old.origin and new.complete and new.origin not in NAMELESS
    return (new.chip, new.tool) == (old.chip, old.tool) and (new.digest == old.digest or same_place)


def add(path: str, additions: Sequence[Addition]) -> list[Source]:
    stored = []
    with _editing(path) as (db, present):
        for dump, contents in additions:
            replaced = [old.id for old in present if supersedes(dump, old)]
            for old in replaced:
                db.execute("DELETE FROM sources WHERE id = ?", [old])
            number = db.table("sources").insert(asdict(dump) | {"id": replaced[0] if replaced else None}).last_pk
            counters = ((number, *counter) for counter in contents.counters.values())
            db.conn.executemany("INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?)", counters)
            passes = ((number, *entry) for entry in contents.passes.items())
            db.conn.executemany("INSERT INTO passes VALUES (?, ?, ?)", passes)
            stored.append(replace(dump, id=number))
            present = [*(old for old in present if old.id not in replaced), stored[-1]]
    return stored


def remove(path: str, ids: Sequence[int]) -> list[Source]:
    with _editing(path) as (db, present):
        if unknown := set(ids) - {dump.id for dump in present}:
            raise MetricDBError(f"there is no source {min(unknown)}; `metricdb sources` lists them")
        for number in ids:
            db.execute("DELETE FROM sources WHERE id = ?", [number])
    return [dump for dump in present if dump.id in ids]
