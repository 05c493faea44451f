"""Answers from ingested dumps. Each answer rests on one source: catalogues are never blended."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from metricdb.catalog import Catalog
from metricdb.database.bundled import Bundled, Mapping
from metricdb.database.store import Contents, Source
from metricdb.model import APPROXIMATE, EXACT, UNAVAILABLE, Chip, is_replayed, pass_key
from metricdb.resolve import Answer, resolve

_UNCURATED = "Nobody has checked this chip: its counters have these names, but they may not mean the same."


class Overlay:
    def __init__(self, bundled: Bundled, sources: Sequence[Source], contents: Callable[[Source], Contents]) -> None:
        self.bundled, self.sources, self.contents = bundled, sources, contents
        self.catalog = cache(self._catalog)
        # None stands for the bundled catalogue.
        self._order: dict[str, list[Source | None]] = {}
        self.new_chips: dict[str, Chip] = {}
        for chip in dict.fromkeys(source.chip for source in sources):
            newest = [source for source in reversed(sources) if source.chip == chip]
            rest = sorted((source for source in newest if not source.preferred), key=lambda s: not s.complete)
            own = [None] if chip in bundled.chips else []
            self._order[chip] = [*(source for source in newest if source.preferred), *own, *rest]
            if not own:
                placed = next((source for source in newest if source.sm), newest[0])
                products = tuple(dict.fromkeys(source.product for source in newest if source.product))
                self.new_chips[chip] = Chip(chip, placed.sm, placed.family, products, curated=False)

    def _catalog(self, source: Source) -> Catalog:
        contents = self.contents(source)
        counters = self.bundled.typed(contents.counters.values())
        # ncu works out launch, occupancy and device figures itself, and a dump of counters does not list them.
        usual = self.bundled.catalog(source.chip if source.chip in self.bundled.chips else list(self.bundled.chips)[-1])
        counters = {name: c for name, c in usual.counters.items() if not is_replayed(name)} | counters
        return Catalog(counters, self.bundled.suffixes, source.complete, contents.passes)

    def catalogs(self, chip: str) -> list[tuple[str | None, Catalog]]:
        found: list[tuple[str | None, Catalog]] = []
        for source in self._order.get(chip, [None]):
            found.append((source.label, self.catalog(source)) if source else (None, self.bundled.catalog(chip)))
            if source and source.preferred and source.complete:
                break  # the user's own ncu has spoken
        return found

    def answer(self, mapping: Mapping, chip: str, stored: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        """A row like `Bundled.answers` gives, plus the source's label; None where the bundled answer stands."""
        order = self._order.get(chip)
        if not order or (order[0] is None and stored and stored[0] != UNAVAILABLE):
            return None
        recipes, rules = self.bundled.recipes(mapping), self.bundled.rules
        tried = [(label, resolve(mapping.vocabulary, recipes, c, rules)) for label, c in self.catalogs(chip)]
        label, answer = min(tried, key=lambda entry: (entry[1].fidelity == UNAVAILABLE, not entry[1].certain))
        if label is None:
            return None
        fidelity, note = answer.fidelity, answer.note
        if chip in self.new_chips and fidelity != UNAVAILABLE:
            fidelity, note = APPROXIMATE if fidelity == EXACT else fidelity, f"{_UNCURATED} {note or ''}".strip()
        passes = self._passes(chip, answer, stored)
        return fidelity, answer.expression, answer.counters, note, answer.evidence, passes, label

    def _passes(self, chip: str, answer: Answer, stored: tuple[Any, ...] | None) -> int | None:
        key = pass_key(answer.counters)
        for source in self._order[chip]:
            known = self.catalog(source).passes if source else {pass_key(stored[2]): stored[5]} if stored else {}
            if key in known:
                return known[key]
        return None
