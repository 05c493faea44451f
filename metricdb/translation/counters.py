"""The vocabulary `ncu`: a counter of any chip translates to itself, or to what replaces it."""

from __future__ import annotations

from collections.abc import Sequence

from metricdb.database.bundled import Bundled
from metricdb.database.records import ChipAnswer, Mapping
from metricdb.model import COUNTERS, REASONING, UNAVAILABLE, base_name, pass_key
from metricdb.recipes.catalog import PLAIN_SUFFIX, Catalog, Counter, unit_of
from metricdb.recipes.replacement import answer_for

# These read no more than the base metric does, so they take its passes.
_PLAIN = {"avg", "min", "max", "pct", *PLAIN_SUFFIX.values()}


def mapping_for(name: str, known: Counter) -> Mapping:
    summary = f"ncu's {(known.type or 'metric').lower()} {known.name}."
    return Mapping(0, COUNTERS, name, unit_of(name, known), summary, "counters", name, in_all=False)


def answer(bundled: Bundled, catalogs: Sequence[Catalog], chip: str, counter: str) -> ChipAnswer:
    """From the first of the chip's catalogues that has something for it."""
    tried = [(catalog, answer_for(counter, catalog, bundled.rules)) for catalog in catalogs]
    catalog, found = min(tried, key=lambda pair: (pair[1].fidelity == UNAVAILABLE, not pair[1].certain))
    evidence: dict[str, tuple[str, ...]] = {} if found.expression in (None, counter) else {REASONING: ()}
    passes = _passes(bundled, catalog, chip, found.counters)
    return ChipAnswer(found.fidelity, found.expression, found.counters, (), found.note, evidence, passes, catalog.dump)


def _passes(bundled: Bundled, catalog: Catalog, chip: str, counters: tuple[str, ...]) -> int | None:
    if not (key := pass_key(counters)):
        return None
    if len(counters) == 1 and key.partition(".")[2] in _PLAIN and (own := catalog.counters[base_name(key)].passes):
        return own
    if stored := catalog.passes.get(key) or bundled.passes_of(chip, counters):
        return stored
    from metricdb.nvidia import scheduler

    planner = scheduler.for_chip(chip)
    return planner.passes(counters) if planner else None
