"""Finding names, and seeing one name on every chip."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError, UnknownNameError
from metricdb.model import Chip, Fidelity, Method, base_name, lookup_key
from metricdb.translation import architectures, names, suggestions, vocabularies
from metricdb.translation.records import Translation
from metricdb.translation.view import View, current


@dataclass(frozen=True)
class Match:
    """A search hit. `source` is a vocabulary, or `ncu` for a counter."""

    name: str
    source: str
    summary: str | None = None
    fidelity: Fidelity | None = None


@dataclass(frozen=True)
class AnswerGroup:
    """The chips that share one translation, which is given as it is on the first of them."""

    chips: tuple[str, ...]
    translation: Translation


@dataclass(frozen=True)
class CounterGroup:
    """What some chips know of a counter. `exists` is None where only a partial dump could tell."""

    chips: tuple[str, ...]
    exists: bool | None
    type: str | None = None
    unit: str | None = None
    passes: int | None = None
    method: Method | None = None
    catalog: str | None = None


@dataclass(frozen=True)
class Overview:
    """A legacy name has `answers`; an ncu counter has `availability` and `used_by`."""

    name: str
    source: str
    answers: tuple[AnswerGroup, ...] = ()
    availability: tuple[CounterGroup, ...] = ()
    used_by: tuple[str, ...] = ()


def grouped(view: View, mapping: Mapping, chips: Iterable[Chip]) -> tuple[AnswerGroup, ...]:
    groups: dict[Translation, list[Translation]] = {}
    for chip in chips:
        row = view.translation(mapping, chip)
        groups.setdefault(replace(row, arch="", chip=""), []).append(row)
    return tuple(AnswerGroup(tuple(row.chip for row in rows), rows[0]) for rows in groups.values())


def _counter_names(view: View, chips: Iterable[Chip] | None) -> set[str]:
    if chips is not None:
        return {name for chip in chips for catalog in view.catalogs(chip.name) for name in catalog.counters}
    ingested = [view.chips[dump.chip] for dump in view.overlay.dumps] if view.overlay else []
    return set(view.bundled.metric_types) | _counter_names(view, ingested)


def search(text: str, arch: str | None = None) -> list[Match]:
    """Legacy names, then ncu counters, that hold every word of `text` in a name or a summary.

    text: the words to look for.
    arch: a GPU. With it, each name comes with its fidelity there, and only that GPU's counters are listed.
    """
    view, words = current(), lookup_key(base_name(text) if "__" in text else text).split("_")
    if words == [""]:
        raise MetricDBError("there is nothing to search for: give a word of a name or of its summary")
    chips = architectures.select(view, arch)[:1] if arch else None
    haystacks: dict[Mapping, str] = {}
    for key, mapping in view.bundled.aliases:
        haystacks[mapping] = f"{haystacks.get(mapping, mapping.summary.lower())} {key}"
    hits = [mapping for mapping, haystack in haystacks.items() if all(word in haystack for word in words)]
    hits.sort(key=lambda m: (lookup_key(m.name) != "_".join(words), not all(w in m.name.lower() for w in words)))
    matches = [
        Match(
            vocabularies.qualified(view, m),
            m.vocabulary,
            m.summary,
            view.translation(m, chips[0]).fidelity if chips else None,
        )
        for m in hits
    ]
    counters = sorted(name for name in _counter_names(view, chips) if all(word in name.lower() for word in words))
    return matches + [Match(name, "ncu") for name in counters]


def show(name: str, arch: str | None = None) -> Overview:
    """One legacy name or ncu counter on every chip.

    name: a name of any vocabulary, or a counter with or without its suffix.
    arch: only the chips that this stands for.
    """
    view, name = current(), name.strip()
    chips = architectures.select(view, arch) if arch else tuple(view.chips.values())
    if "__" in name and base_name(name) in _counter_names(view, None):
        return _counter(view, name, chips)
    mapping = vocabularies.find(view, name)
    if mapping is None and "__" in name:
        from difflib import get_close_matches

        close = get_close_matches(base_name(name)[:300], _counter_names(view, None), n=3, cutoff=0.85)
        raise UnknownNameError(f"no chip has {name}." + (f" Did you mean {' or '.join(close)}?" if close else ""))
    mapping = mapping or names.require(view, name)
    return Overview(mapping.name, mapping.vocabulary, grouped(view, mapping, chips))


def _counter(view: View, name: str, chips: Iterable[Chip]) -> Overview:
    base = base_name(name)
    groups: dict[CounterGroup, list[str]] = {}
    for chip in chips:
        catalogs = view.catalogs(chip.name)
        group = CounterGroup((), False if any(catalog.complete for catalog in catalogs) else None)
        for catalog in catalogs:
            if base in catalog.counters:
                if name != base and not catalog.has(name):
                    raise UnknownNameError(f"{base} has no such suffix; the usual name is {catalog.plain_name(base)}")
                counter = catalog.counters[base]
                group = CounterGroup((), True, counter.type, counter.unit, counter.passes, counter.method, catalog.dump)
                break
        groups.setdefault(group, []).append(chip.name)
    availability = tuple(replace(group, chips=tuple(members)) for group, members in groups.items())
    used_by = tuple(vocabularies.qualified(view, mapping) for mapping in suggestions.users_of(view, name))
    return Overview(name, "ncu", availability=availability, used_by=used_by)
