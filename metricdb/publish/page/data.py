"""All the data within the HTML page."""

from __future__ import annotations

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from importlib import resources
from typing import Any

from metricdb.database.records import Mapping
from metricdb.model import COUNTERS, VENDORS, lookup_key
from metricdb.publish.dataset import Dataset
from metricdb.publish.page import gpus
from metricdb.publish.page.counters import Counters
from metricdb.publish.page.names import Names
from metricdb.publish.page.packing import Tables, places_of
from metricdb.translation import counters, devices, names, suggestions, vocabularies
from metricdb.translation.view import View


def words() -> dict[str, Any]:
    return tomllib.loads((resources.files("metricdb.publish") / "templates/page/words.toml").read_text("utf-8"))


def for_page(data: Dataset, opens_with: str) -> dict[str, Any]:
    """`opens_with` is the vendor whose GPU is chosen at first."""
    view, tables, places = data.of_ncu().view, Tables(), places_of(data)
    vendors = [view.of(name) for name in VENDORS if any(chip.vendor == name for chip in data.chips)]
    answered = Names(data, places, tables)
    alone = answered.resting_on_one_counter()
    return {
        "chips": [gpus.chip(view, chip) for chip in data.chips],
        "leading": [[data.chips.index(chip), data.title(chip)] for chip in data.leading],
        "places": [[data.chips.index(place.chip), place.ncu] for place in places],
        "releases": [
            [release.name, release.cuda, str(release)]
            for release in reversed(view.bundled.releases)
            if not view.release
        ],
        "onlyRelease": view.release and str(view.release),
        "opensWith": opens_with,
        "vendors": {each.vendor: gpus.vendor(each, data.chips) | _lookups(each, answered) for each in vendors},
        "productWords": {"noMeaning": sorted(devices.NO_MEANING), "brands": devices.BRANDS},
        "vocabularies": _vocabularies(view),
        "metrics": list(_metrics(view, data, answered)),
        "groups": answered.groups(),
        "answers": list(answered.answers),
        "counters": Counters(view, [place for place in places if place.view.vendor == view.vendor], tables).packed(),
        "restingOn": {counter: answered.numbers(mappings) for counter, mappings in alone.items()},
        "labels": dict(_labels(view, alone)),
        "unlisted": suggestions.UNLISTED.pattern,
        "words": words(),
        "texts": list(tables.texts),
        "sets": list(tables.hexadecimal_sets()),
    }


def _vocabularies(view: View) -> dict[str, dict[str, Any]]:
    bundled, order = view.bundled, list(view.bundled.vocabularies)
    return {
        name: {
            "title": title,
            "vendor": bundled.owners.get(name),
            "isLegacy": order.index(name) < order.index(COUNTERS),
        }
        for name, title in bundled.vocabularies.items()
    }


def _metrics(view: View, data: Dataset, answered: Names) -> Iterator[list[Any]]:
    """templates/page/names.js reads the fields by position."""
    keys, guide = defaultdict(list), {row.mapping.id: row.formula for row in view.bundled.guide()}
    for key, number in dict.fromkeys((key, m.id) for vendor in VENDORS for key, m in view.of(vendor).bundled.aliases):
        keys[number].append(key)
    for m in data.mappings:
        is_in_all = bool(m.in_all) or not vocabularies.is_legacy(view, m)
        texts = answered.tables.numbers((m.vocabulary, m.unit, m.summary, m.topic, guide.get(m.id)))
        yield [m.name, texts, keys[m.id], is_in_all, answered.variants(m)]


def _lookups(view: View, answered: Names) -> dict[str, Any]:
    """What finding a name depends on the vendor for."""
    home = view.of(view.bundled.owners[COUNTERS])
    abroad = counters.abroad(home.bundled, view.bundled, next(iter(view.chips)), "\0") if home is not view else None

    def on_the_page(listed: list[str]) -> list[int]:
        return answered.numbers(names.expand(view, listed)) if listed else []

    def is_preferred(mapping: Mapping) -> bool:
        first = view.bundled.named(lookup_key(mapping.name))[:1]
        is_a_twin = first and first[0].vocabulary != mapping.vocabulary
        found = vocabularies.find(view, mapping.name) if is_a_twin else None
        return found is not None and found.id == mapping.id

    return {
        "abroad": abroad and abroad.note,
        "spelled": {m.name.lower(): number for number, m in enumerate(answered.data.mappings) if is_preferred(m)},
        "meanings": [
            [list(map(lookup_key, entry["words"])), on_the_page(entry["names"]), entry["counters"]]
            for entry in view.bundled.words
        ],
    }


def _labels(view: View, alone: dict[str, list[Mapping]]) -> Iterator[tuple[str, str]]:
    """For each label that ncu prints, its name in the vocabulary of labels, or else its counter."""
    for label, counter in view.bundled.labels.items():
        own = (m for m in alone.get(counter, ()) if m.vocabulary == "label")
        text = label.partition(" [")[0]
        yield label, next((f"label:{m.name}" for m in own if m.name.lower().startswith(text)), counter)
