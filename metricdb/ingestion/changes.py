"""What a dump changes: counters, pass counts and translations."""

from __future__ import annotations

from dataclasses import dataclass

from metricdb.catalog import Catalog
from metricdb.database.store import Contents, Source
from metricdb.model import UNAVAILABLE, Translation, is_replayed
from metricdb.translation import names
from metricdb.translation.view import View


@dataclass(frozen=True)
class PassChange:
    counter: str
    ours: int | None
    theirs: int | None


@dataclass(frozen=True)
class TranslationChange:
    name: str
    before: str | None
    after: str | None
    fidelity: str
    passes: int | None


def counter_changes(source: Source, contents: Contents, ours: Catalog) -> tuple[list[str], list[str], list[PassChange]]:
    """New names, names that are gone, and pass counts that differ. A partial dump shows nothing to be gone."""
    theirs = contents.counters
    gone = [name for name in ours.counters if name not in theirs and is_replayed(name)] if source.complete else []
    passes = [
        PassChange(name, known.passes, counter.passes)
        for name, counter in sorted(theirs.items())
        if (known := ours.counters.get(name)) and counter.passes and known.passes and counter.passes != known.passes
    ]
    return sorted(set(theirs) - set(ours.counters)), sorted(gone), passes


def translation_changes(before: View, after: View, chip: str) -> list[TranslationChange]:
    def essence(row: Translation | None) -> tuple[object, ...]:
        return (row.fidelity, row.expression, row.passes) if row else (UNAVAILABLE, None, None)

    changes = []
    for mapping in after.bundled.mappings:
        old = before.translation(mapping, before.chips[chip]) if chip in before.chips else None
        new = after.translation(mapping, after.chips[chip])
        if essence(old) != essence(new):
            name = names.qualified(after, mapping)
            changes.append(
                TranslationChange(name, old.expression if old else None, new.expression, new.fidelity, new.passes)
            )
    return changes
