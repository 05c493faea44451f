"""What a dump changes: counters, pass counts and translations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from metricdb.model import UNAVAILABLE, Fidelity, is_scheduled
from metricdb.recipes.catalog import Catalog
from metricdb.store.reading import Contents, Source
from metricdb.translation import vocabularies
from metricdb.translation.records import Translation
from metricdb.translation.view import View


@dataclass(frozen=True)
class PassChange:
    """A counter that takes another number of passes in a dump (`theirs`) than in the bundled catalogue."""

    counter: str
    ours: int | None
    theirs: int | None


@dataclass(frozen=True)
class TranslationChange:
    """A name's expression before and after a dump is added, with its fidelity and passes afterwards."""

    name: str
    before: str | None
    after: str | None
    fidelity: Fidelity
    passes: int | None


class CounterChanges(NamedTuple):
    new: list[str]
    gone: list[str]
    passes: list[PassChange]


def counter_changes(dump: Source, contents: Contents, ours: Catalog) -> CounterChanges:
    """A partial dump shows nothing to be gone."""
    theirs = contents.counters
    gone = [name for name in ours.counters if name not in theirs and is_scheduled(name)] if dump.complete else []
    passes = [
        PassChange(name, known.passes, counter.passes)
        for name, counter in sorted(theirs.items())
        if (known := ours.counters.get(name)) and counter.passes and known.passes and counter.passes != known.passes
    ]
    return CounterChanges(sorted(set(theirs) - set(ours.counters)), sorted(gone), passes)


def translation_changes(before: View, after: View, chip: str) -> list[TranslationChange]:
    def essence(row: Translation | None) -> tuple[Fidelity, str | None, int | None]:
        return (row.fidelity, row.expression, row.passes) if row else (UNAVAILABLE, None, None)

    changes = []
    for mapping in after.bundled.mappings:
        old = before.translation(mapping, before.chips[chip]) if chip in before.chips else None
        new = after.translation(mapping, after.chips[chip])
        if essence(old) != essence(new):
            name = vocabularies.qualified(after, mapping)
            changes.append(
                TranslationChange(name, old.expression if old else None, new.expression, new.fidelity, new.passes)
            )
    return changes
