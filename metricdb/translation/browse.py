"""Finding names, and seeing one name on every chip."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from metricdb.database.records import Mapping
from metricdb.model import COUNTERS, COUNTERS_TOPIC, Chip, Fidelity, Method, base_name
from metricdb.recipes.catalog import Catalog
from metricdb.translation import architectures, names, suggestions, vocabularies
from metricdb.translation.records import Translation
from metricdb.translation.searching import Query
from metricdb.translation.view import View, current, vendors_named


@dataclass(frozen=True)
class Match:
    """A search hit. `source` is a vocabulary, or `ncu` for one of its counters. A counter has no `summary`."""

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
    """What some chips know of a counter. `exists` is None where only a partial dump could tell.

    Where it is absent, `replacement` is what stands for it. `note` says how that differs, or why there is none.
    `caveats` are what to know when reading it, or its replacement, on these chips.
    """

    chips: tuple[str, ...]
    exists: bool | None
    type: str | None = None
    unit: str | None = None
    passes: int | None = None
    method: Method | None = None
    catalog: str | None = None
    replacement: str | None = None
    note: str | None = None
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Overview:
    """A vocabulary's name has `answers`; an ncu counter has `availability`. Any counter has `used_by`."""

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


def chips_for(view: View, mapping: Mapping, arch: str | None, vendor: str | None) -> tuple[Chip, ...]:
    """Those to show a name on. Unasked, a name of another vendor's profiler is shown on that vendor's chips first."""
    owner = view.bundled.owners.get(mapping.vocabulary, view.vendor)
    chips = architectures.chosen(view, arch or None, vendor)
    return chips if arch or vendor or owner == view.vendor else (*view.of(owner).chips.values(), *chips)


def _counter_names(view: View, chips: Iterable[Chip] | None) -> set[str]:
    chips = view.chips.values() if chips is None and view.release else chips
    if chips is not None:
        return {name for chip in chips for catalog in view.catalogs(chip.name) for name in catalog.counters}
    ingested = [view.chips[dump.chip] for dump in view.overlay.dumps] if view.overlay else []
    return set(view.bundled.metric_types) | _counter_names(view, ingested)


def search(
    text: str, arch: str | None = None, *, ncu_version: str | None = None, vendor: str | None = None
) -> list[Match]:
    """Names, then counters, that answer every word of `text`. The names that work come first.

    text: the words to look for.
    arch: a GPU. With it, each name comes with its fidelity there, and only that GPU's counters are listed.
    ncu_version: your ncu, such as `2025.1`, its CUDA toolkit's `12.8`, or `installed`. By default it is the newest.
    vendor: `nvidia`, `amd` or `all`. By default it is that of `arch`, or else the first that has a match.
    """
    view = current(ncu_version)
    if arch:
        chip = architectures.chosen(view, arch, vendor)[0]
        return _matches(view.of(chip.vendor), text, (chip,)) or _guest(view, text, chip)
    found = (_matches(view.of(name), text, None) for name in vendors_named("all" if vendor is None else vendor))
    if vendor is None:
        return next(filter(None, found), [])
    merged = dict.fromkeys(match for matches in found for match in matches)
    return sorted(merged, key=lambda match: not match.summary)


def _guest(view: View, text: str, chip: Chip) -> list[Match]:
    """Another vendor's name is in no listing, but is found by its whole name."""
    found = vocabularies.find(view, text) if "__" not in text else None
    return [_match(view, found, [chip])] if found else []


def _matches(view: View, text: str, chips: Sequence[Chip] | None) -> list[Match]:
    query = Query(view, text)
    mappings = query.mappings(chips or view.chips.values())
    if view.bundled.owners[COUNTERS] != view.vendor:
        return _among_own_names(view, mappings, chips)
    matches = [_match(view, mapping, chips) for mapping in mappings]
    return matches + [Match(name, COUNTERS) for name in query.counters(_counter_names(view, chips))]


def _among_own_names(view: View, mappings: list[Mapping], chips: Sequence[Chip] | None) -> list[Match]:
    """For a vendor whose counters are names too. Most of the other vendor's names do not work here, and are noise."""
    places = chips or view.chips.values()
    working = [m for m in mappings if any(view.translation(m, chip).expression for chip in places)]
    listed = _counter_names(view, chips)
    counters = [Match(m.name, m.vocabulary) for m in working if m.topic == COUNTERS_TOPIC and m.name in listed]
    return [_match(view, m, chips) for m in working or mappings if m.topic != COUNTERS_TOPIC] + counters


def _match(view: View, mapping: Mapping, chips: Sequence[Chip] | None) -> Match:
    fidelity = view.translation(mapping, chips[0]).fidelity if chips else None
    return Match(vocabularies.qualified(view, mapping), mapping.vocabulary, mapping.summary, fidelity)


def show(name: str, arch: str | None = None, *, ncu_version: str | None = None, vendor: str | None = None) -> Overview:
    """One name or counter on every chip.

    name: a name of any vocabulary, or a counter with or without its suffix.
    arch: only the chips that this stands for.
    ncu_version: your ncu, such as `2025.1`, its CUDA toolkit's `12.8`, or `installed`. By default it is the newest.
    vendor: `nvidia`, `amd` or `all`. By default it is that of `arch`, or else `nvidia` and the name's own vendor.
    """
    view, name = current(ncu_version), name.strip()
    chips = architectures.chosen(view, arch or None, vendor)
    typed = name.removeprefix(f"{COUNTERS}:")
    for bare in (typed.lower(), typed):
        if "__" in bare and base_name(bare) in _counter_names(view.any_version, None):
            return _counter(view, bare, chips)
    mapping = names.require(view.of(chips[0].vendor), name)
    answers = grouped(view, mapping, chips_for(view, mapping, arch, vendor))
    return Overview(mapping.name, mapping.vocabulary, answers, used_by=_users(view, mapping))


def _users(view: View, mapping: Mapping) -> tuple[str, ...]:
    """The other names that read a counter of a vendor's own vocabulary, itself or as its sum."""
    owner = view.of(view.bundled.owners.get(mapping.vocabulary, view.vendor))
    if owner is view:
        return ()
    users = (user for name in (mapping.name, f"{mapping.name}_sum") for user in suggestions.users_of(owner, name))
    return tuple(
        dict.fromkeys(
            vocabularies.qualified(owner, user)
            for user in users
            if user.topic != COUNTERS_TOPIC and user.name != mapping.name
        )
    )


def _counter(view: View, name: str, chips: Iterable[Chip]) -> Overview:
    mapping = names.require(view, name)
    users = suggestions.users_of(view, name)
    groups: dict[CounterGroup, list[str]] = {}
    for chip in chips:
        groups.setdefault(_counter_on(view, mapping, chip, users), []).append(chip.name)
    availability = tuple(replace(group, chips=tuple(members)) for group, members in groups.items())
    # NVIDIA's guide is where people meet ncu names, also those that we replace.
    users += [row.mapping for row in view.bundled.guide() if row.formula == name and row.mapping not in users]
    return Overview(name, COUNTERS, (), availability, tuple(vocabularies.qualified(view, user) for user in users))


def _counter_on(view: View, mapping: Mapping, chip: Chip, users: list[Mapping]) -> CounterGroup:
    from metricdb.translation.counters import answer_in

    if chip.vendor != view.vendor:
        return CounterGroup((), False, note=view.translation(mapping, chip).note)
    base, catalogs, rules = base_name(mapping.name), view.catalogs(chip.name), view.bundled.rules
    catalog = next((catalog for catalog in catalogs if base in catalog.counters), catalogs[0])
    answer = answer_in(view.bundled, catalog, chip.name, mapping.name)
    remarks = (*view.bundled.pitfalls, *rules.caveats)
    notes = [caveat.note for caveat in remarks if caveat.applies(answer.counters, catalog)]
    notes += _notes_of_its_names(view, users, answer.counters, catalog)
    caveats = tuple(note for note in notes if note not in (answer.note or ""))
    if known := catalog.counters.get(base):
        facts = (known.type, known.unit, known.passes, known.method, catalog.dump)
        return CounterGroup((), True, *facts, note=answer.note, caveats=caveats)
    exists = False if any(catalog.complete for catalog in catalogs) else None
    return CounterGroup((), exists, replacement=answer.expression, note=answer.note, caveats=caveats)


def _notes_of_its_names(view: View, users: list[Mapping], counters: tuple[str, ...], catalog: Catalog) -> list[str]:
    """What is said of the names that rest on this counter alone is about the counter."""
    from metricdb.recipes.resolve import resolve

    notes: dict[str, str] = {}
    for user in users:
        definition = view.bundled.definition(user)
        answer = resolve(definition, catalog, view.bundled.rules)
        if definition.with_caveats and counters and answer.recipe is not None and answer.counters == counters:
            notes.setdefault(definition.recipes[answer.recipe].note or "", vocabularies.qualified(view, user))
    return [f"As {name}: {note}" for note, name in notes.items() if note]
