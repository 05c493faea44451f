"""The data within the HTML page. templates/page/data.js unpacks it, and reads the lists' fields by position."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from metricdb.model import FIDELITIES, Chip, base_name
from metricdb.publish.dataset import Dataset
from metricdb.publish.renames import renames
from metricdb.recipes.catalog import PLAIN_SUFFIX, Catalog
from metricdb.recipes.readable import readable
from metricdb.recipes.replacement import NO_REASON, replace
from metricdb.recipes.rules import Absence, selects
from metricdb.translation import devices
from metricdb.translation.records import Translation
from metricdb.translation.view import View
from metricdb.vendors.nvidia import ncu_line

_A_SHARE = "avg.pct_of_peak_sustained_elapsed"


class _Answer(NamedTuple):
    fidelity: int
    expression: str | None
    counters: tuple[str, ...]
    passes: int | None
    method: str | None
    note: int
    evidence: int
    dump: str | None
    readable: tuple[str, str | None] | None


class _Numbered(dict[Any, int]):
    """Gives each distinct value a number, so that the page holds it once."""

    def __missing__(self, value: Any) -> int:
        self[value] = len(self)
        return self[value]


def for_page(data: Dataset) -> dict[str, Any]:
    view, answers, texts = data.view, _Numbered(), _Numbered()
    catalogs = list({id(catalog): catalog for catalog in (view.catalogs(c.name)[0] for c in data.chips)}.values())
    place = {c.name: [id(each) for each in catalogs].index(id(view.catalogs(c.name)[0])) for c in data.chips}
    keys, guide = defaultdict(list), {row.mapping: row.formula for row in view.bundled.guide()}
    for key, mapping in view.bundled.aliases:
        keys[mapping].append(key)

    guests = {name for name, owner in view.bundled.owners.items() if owner != view.vendor}
    listed = view.bundled.vocabularies.keys() - guests | {mapping.vocabulary for mapping in data.mappings}
    shortened = cache(readable)  # most chips share a name's expression

    def number(row: Translation) -> int:
        short = shortened(row.expression) if row.expression else None
        facts = (row.expression, row.to_collect, row.passes, row.method, texts[row.note], texts[row.basis], row.catalog)
        return answers[_Answer(FIDELITIES.index(row.fidelity), *facts, short if short and short.total else None)]

    metrics = [
        [
            m.vocabulary,
            m.name,
            m.unit,
            m.summary,
            m.topic,
            keys[m],
            guide.get(m),
            m.in_all,
            [*map(number, rows.values())],
        ]
        for m, rows in data.rows.items()
    ]
    # The reasons are about chips, and would be false of a counter that only this ncu lacks.
    reasons = (
        [Absence(["*"], f"{view.release} has no such counter for this chip.")]
        if view.release
        else view.bundled.rules.absences
    )
    absences = [
        [each.counters, texts[each.note], _bits(selects(catalog, each.has, each.lacks) for catalog in catalogs)]
        for each in reasons
    ]
    return {
        "chips": [[chip.name, chip.arch, chip.family, chip.products, place[chip.name]] for chip in data.chips],
        "leading": [[data.chips.index(chip), data.title(chip)] for chip in data.leading],
        "gpus": _gpus(view, data.chips),
        "vocabularies": {name: title for name, title in view.bundled.vocabularies.items() if name in listed},
        "groups": view.bundled.groups,
        "metrics": metrics,
        "answers": list(answers),
        "complete": [catalog.complete for catalog in catalogs],
        "counters": list(_counters(view, catalogs)),
        "suffixes": {kind: sorted(suffixes) for kind, suffixes in view.bundled.suffixes.items()},
        "plainSuffix": PLAIN_SUFFIX,
        "renames": list(_renames(data, catalogs, place, texts)),
        "absences": [*absences, [["*"], texts[NO_REASON], _bits(True for _ in catalogs)]],
        "texts": list(texts),
        "command": " ".join(ncu_line([])).strip(),
    }


def _bits(flags: Iterable[object]) -> str:
    """A set of catalogues, by their places. It is hexadecimal text, since JavaScript's numbers hold few bits."""
    return f"{sum(1 << place for place, flag in enumerate(flags) if flag):x}"


def _gpus(view: View, chips: Sequence[Chip]) -> dict[str, Any]:
    facts = view.bundled.architectures
    listed = (
        " ".join(filter(None, (p.model, p.variant, p.form.title())))
        for p in view.bundled.products
        if view.chips.get(p.owner) in chips
    )
    return {
        "entries": [[e.model, sorted(e.variant), e.is_laptop, e.owner] for e in devices.entries(view)],
        "names": list(dict.fromkeys([*(name for chip in chips for name in chip.products), *listed])),
        "noMeaning": sorted(devices.NO_MEANING),
        "brands": devices.BRANDS,
        "aliases": facts.aliases,
        "retired": {family: [row.prefix, row.sm, row.keep] for family, row in facts.retired.items()},
    }


def _counters(view: View, catalogs: Sequence[Catalog]) -> Iterator[str]:
    """For each base metric: how many letters it shares with the one before, the rest, its type and who has it."""
    types = {base: counter.type for catalog in catalogs for base, counter in catalog.counters.items()}
    before = ""
    for base, kind in sorted((types | view.bundled.metric_types).items()):
        shared, has = len(os.path.commonprefix([before, base])), _bits(base in c.counters for c in catalogs)
        yield f"{shared} {base[shared:]} {(kind or 'C')[0]} {has}"
        before = base


def _renames(
    data: Dataset, catalogs: Sequence[Catalog], place: dict[str, int], texts: _Numbered
) -> Iterator[list[Any]]:
    """The last field says whether it holds for every suffix, and not for totals alone."""
    for rename, chips in renames(data).items():
        base, places = base_name(rename.counter), {place[chip] for chip in chips}
        share = replace(f"{base}.{_A_SHARE}", catalogs[min(places)], data.view.bundled.rules)
        is_general = not rename.counter.endswith(".sum") or (
            share and base_name(rename.expression) == base_name(str(share.terms[0]))
        )
        where = _bits(each in places for each in range(len(catalogs)))
        yield [base, where, FIDELITIES.index(rename.fidelity), rename.expression, texts[rename.note], bool(is_general)]
