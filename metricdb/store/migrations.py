"""The store's format. Step n takes a store from version n - 1 to n; a released step never changes."""

from __future__ import annotations

import sqlite3

APPLICATION_ID = 0x6D646273  # "mdbs"

STEPS = [
    f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT, chip TEXT NOT NULL, tool TEXT NOT NULL, origin TEXT NOT NULL,
        complete INTEGER NOT NULL, gap TEXT, preferred INTEGER NOT NULL, sm INTEGER, family TEXT, product TEXT,
        metrics INTEGER NOT NULL, digest TEXT NOT NULL, added TEXT NOT NULL
    );
    CREATE TABLE counters (
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, name TEXT NOT NULL,
        type TEXT, unit TEXT, passes INTEGER, method TEXT, PRIMARY KEY (source, name)
    ) WITHOUT ROWID;
    CREATE TABLE passes (
        source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE, counters TEXT NOT NULL, passes INTEGER,
        PRIMARY KEY (source, counters)
    ) WITHOUT ROWID;
    """,
]


def migrate(connection: sqlite3.Connection) -> None:
    done = connection.execute("PRAGMA user_version").fetchone()[0]
    for version, script in enumerate(STEPS[done:], done + 1):
        connection.executescript(f"{script}; PRAGMA user_version = {version};")
