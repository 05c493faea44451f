"""Every counter that some chip has under another name, or can put together from others."""

from __future__ import annotations

from typing import NamedTuple

from metricdb.model import Fidelity
from metricdb.publish.dataset import Dataset
from metricdb.recipes.catalog import Catalog, plain_name
from metricdb.recipes.replacement import has_a_rule, replace
from metricdb.recipes.rules import Rules
from metricdb.translation.counters import answer_in


class Rename(NamedTuple):
    counter: str
    fidelity: Fidelity
    expression: str
    note: str | None


def _is_replaced(counter: str, catalog: Catalog, rules: Rules) -> bool:
    return catalog.has(counter) is False and replace(counter, catalog, rules) is not None


def renames(data: Dataset) -> dict[Rename, list[str]]:
    """With the chips that each holds for. A counter has the usual suffix of its type."""
    rules, types = data.view.bundled.rules, data.view.bundled.metric_types
    every = (plain_name(base, types[base]) for base in sorted(types))
    ruled = [name for name in every if has_a_rule(name, rules)]

    def of_one(catalog: Catalog, chip: str) -> list[Rename]:
        replaced = (name for name in ruled if _is_replaced(name, catalog, rules))
        answers = ((name, answer_in(data.view.bundled, catalog, chip, name)) for name in replaced)
        return [
            Rename(name, found.fidelity, found.expression, found.note) for name, found in answers if found.expression
        ]

    by_catalog: dict[int, list[Rename]] = {}
    chips_of: dict[Rename, list[str]] = {}
    for chip in data.chips:
        catalog = data.view.catalogs(chip.name)[0]
        if id(catalog) not in by_catalog:
            by_catalog[id(catalog)] = of_one(catalog, chip.name)
        for rename in by_catalog[id(catalog)]:
            chips_of.setdefault(rename, []).append(chip.name)
    return dict(sorted(chips_of.items(), key=lambda item: item[0].counter))
