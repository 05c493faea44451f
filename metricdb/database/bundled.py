"""Reading the database that ships with the package."""

from __future__ import annotations

import os
import sqlite3
from functools import cached_property

from metricdb.errors import MetricDBError
from metricdb.model import Chip, method_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from metricdb.catalog import Catalog, Counter
    from metricdb.resolve import Recipe, Rules

_MAPPING = "SELECT id, vocabulary, name, unit, summary, topic, label, in_all FROM mappings"
_SETTING = "SELECT json FROM settings WHERE key = ?"


class Mapping:
    """A legacy name. There is one object for each, so they compare by identity."""

    id: int
    vocabulary: str
    name: str
    unit: str
    summary: str
    topic: str
    label: str
    in_all: bool

    def __init__(self, *row: Any) -> None:
        self.id, self.vocabulary, self.name, self.unit, self.summary, self.topic, self.label, self.in_all = row


def connect_read_only(path: str) -> sqlite3.Connection:
    """Open a file that is only ever replaced whole, without locks or journals."""
    escaped = os.path.abspath(path).replace("%", "%25").replace("?", "%3f").replace("#", "%23").replace(os.sep, "/")
    db = sqlite3.connect(f"file:///{escaped.lstrip('/')}?immutable=1&mode=ro", uri=True, check_same_thread=False)
    db.execute("PRAGMA temp_store = MEMORY")  # so that reading works on a full disk
    return db


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split(",")) if text else ()


class Bundled:
    def __init__(self, path: str) -> None:
        self._mappings: dict[int, Mapping] = {}
        self._catalogs: dict[str, Catalog] = {}
        try:
            self._connection = connect_read_only(path)
            rows = self._rows("SELECT name, sm, family, products, catalog, ncu, scheduler FROM chips ORDER BY rank")
        except sqlite3.Error as error:
            raise MetricDBError(f"cannot read the bundled database {path} ({error}); reinstall metricdb") from None
        self.chips = {name: Chip(name, sm, family, _words(products)) for name, sm, family, products, *_ in rows}
        self.origins: dict[str, tuple[str, str, str]] = {row[0]: row[4:] for row in rows}  # catalogue, ncu, scheduler

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def _load(self, clause: str, *parameters: object) -> list[Mapping]:
        rows = self._rows(f"{_MAPPING} {clause} ORDER BY id", *parameters)
        return [self._mappings.setdefault(row[0], Mapping(*row)) for row in rows]

    def spelled(self, key: str) -> list[Mapping]:
        """The mappings with this lookup key, in the order of the vocabularies."""
        return self._load("WHERE id IN (SELECT mapping FROM spellings WHERE key = ?)", key)

    def mappings_reading(self, text: str) -> list[Mapping]:
        """The mappings with `text` in a counter's name, on any chip."""
        answers = "SELECT id FROM answers WHERE instr(counters, ?)"
        return self._load(f"WHERE id IN (SELECT mapping FROM translations WHERE answer IN ({answers}))", text)

    @cached_property
    def mappings(self) -> list[Mapping]:
        return self._load("")

    @cached_property
    def spellings(self) -> list[tuple[str, Mapping]]:
        by_id = {mapping.id: mapping for mapping in self.mappings}
        return [(key, by_id[number]) for key, number in self._rows("SELECT key, mapping FROM spellings ORDER BY 2")]

    def answers(self, mapping: Mapping) -> dict[str, tuple[Any, ...]]:
        """By chip: fidelity, expression, counters, note, evidence and passes."""
        rows = self._rows(
            "SELECT chip, fidelity, expression, counters, note, evidence, passes"
            " FROM translations JOIN answers ON id = answer WHERE mapping = ?",
            mapping.id,
        )
        return {row[0]: (row[1], row[2], _words(row[3]), row[4], _words(row[5]), row[6]) for row in rows}

    def _json(self, query: str, *parameters: object) -> Any:
        import json

        return json.loads(self._rows(query, *parameters)[0][0])

    @cached_property
    def architectures(self) -> Any:
        """The `aliases` of architectures, and the `retired` families."""
        return self._json(_SETTING, "architectures")

    @cached_property
    def rules(self) -> Rules:
        from metricdb.resolve import Rules

        return Rules.from_json(self._json(_SETTING, "rules"))

    def recipes(self, mapping: Mapping) -> list[Recipe]:
        from metricdb.resolve import Recipe

        return [Recipe(*recipe) for recipe in self._json("SELECT recipes FROM mappings WHERE id = ?", mapping.id)]

    def guide(self) -> list[tuple[Mapping, str | None, str | None]]:
        """NVIDIA's formula for each name in its guide, and why ours is another, if it is."""
        by_id = {mapping.id: mapping for mapping in self.mappings}
        return [(by_id[row[0]], row[1], row[2]) for row in self._rows("SELECT * FROM guide ORDER BY mapping")]

    def by_legacy_id(self, vocabulary: str) -> dict[int, tuple[Mapping, str]]:
        """The mapping and value kind behind each of nvprof's numeric ids."""
        by_id = {mapping.id: mapping for mapping in self.mappings if mapping.vocabulary == vocabulary}
        rows = self._rows("SELECT id, mapping, kind FROM legacy_ids")
        return {identifier: (by_id[number], kind) for identifier, number, kind in rows if number in by_id}

    @cached_property
    def suffixes(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for kind, suffix in self._rows("SELECT type, suffix FROM suffixes"):
            found.setdefault(kind, set()).add(suffix)
        return found

    @cached_property
    def metric_types(self) -> dict[str, str]:
        """The type of every base metric that any chip has."""
        return dict(self._rows("SELECT name, type FROM counters JOIN metrics ON id = metric GROUP BY metric"))

    def typed(self, counters: Iterable[Counter]) -> dict[str, Counter]:
        """A dump's counters by name, with the bundled type where the dump gives none."""
        return {c.name: c if c.type else c._replace(type=self.metric_types.get(c.name)) for c in counters}

    def catalog(self, chip: str) -> Catalog:
        from metricdb.catalog import Catalog, Counter

        name = self.origins[chip][0]
        if name not in self._catalogs:
            query = "SELECT name, type, unit, passes FROM counters JOIN metrics ON id = metric WHERE catalog = ?"
            counters = {row[0]: Counter._make((*row, method_of(row[:1]))) for row in self._rows(query, name)}
            self._catalogs[name] = Catalog(counters, self.suffixes)
        return self._catalogs[name]
