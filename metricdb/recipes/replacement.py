"""What stands for one of ncu's counters on a chip that may not have it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from metricdb.model import APPROXIMATE, EXACT, UNAVAILABLE, base_name
from metricdb.recipes import expression
from metricdb.recipes.catalog import Catalog, plain_name
from metricdb.recipes.expression import Node
from metricdb.recipes.resolve import Answer
from metricdb.recipes.rules import Replacement, Rules, counter_on, renamed, selects, translate_glob

_MOST_STEPS = 3
# Counts and their rates add up. Peaks, shares of a peak and extremes do not.
_ADDS_UP = re.compile(r"(sum|avg)(\.per_second|\.per_cycle_\w+)?")
_TOTALS = ("sum", "sum.per_second", "sum.per_cycle_elapsed")
RENAMED = "It has another name on this chip."
NO_REASON = "Other chips have it, but this one has nothing in its place."


class Replaced(NamedTuple):
    """`terms` are added up. `steps` are the replacements that lead to them; a plain rename has none."""

    terms: tuple[Node, ...]
    steps: tuple[Replacement, ...] = ()

    @property
    def approximate(self) -> bool:
        return any(step.approximate for step in self.steps)


def answer_for(counter: str, catalog: Catalog, rules: Rules) -> Answer:
    """The counter itself where the chip has it, or else its other name, its replacement, or why there is none."""
    if catalog.has(counter):
        newer = counter_on(counter, catalog, rules.renames) or counter
        note = None if newer == counter else f"On this chip, prefer {expression.render(newer)}."
        return Answer(EXACT, counter, (counter,), note)
    found = replace(counter, catalog, rules)
    if found is None:
        return Answer(UNAVAILABLE, note=_why_none(counter, catalog, rules), certain=catalog.complete)
    tree = expression.total(found.terms)
    counters = expression.counters(tree)
    # A caveat with a selector compares a chip with nvprof's; one without is about the new counter as such.
    caveats = [
        caveat
        for caveat in rules.caveats
        if caveat.approximate and not (caveat.has or caveat.lacks) and caveat.covers(counters)
        if not caveat.covers([counter])
    ]
    notes = [step.note for step in found.steps] or [RENAMED]
    note = " ".join(dict.fromkeys(filter(None, [*notes, *(caveat.note for caveat in caveats)])))
    return Answer(APPROXIMATE if found.approximate or caveats else EXACT, expression.render(tree), counters, note)


def other_name(counter: str, catalog: Catalog, rules: Rules) -> str | None:
    """The one counter that stands for it in a catalogue that lacks it. Only the base metric differs."""
    found = None if catalog.has(counter) else replace(counter, catalog, rules)
    match found:
        case Replaced(terms=(str() as name,)) if not found.approximate:
            return name
    return None


def other_base(base: str, kind: str | None, catalog: Catalog, rules: Rules) -> str | None:
    """The same for a base metric of this type."""
    name = other_name(plain_name(base, kind), catalog, rules)
    return name and base_name(name)


def replace(counter: str, catalog: Catalog, rules: Rules) -> Replaced | None:
    """The best way: an exact one before an approximate one, and then the shortest."""
    return _best(counter, catalog, rules, ())


def _best(counter: str, catalog: Catalog, rules: Rules, path: tuple[str, ...]) -> Replaced | None:
    if catalog.has(counter):
        return Replaced((counter,))
    for tree in _other_names(counter, rules):
        if all(map(catalog.has, expression.counters(tree))):
            return Replaced((tree,))
    if counter in path or len(path) == _MOST_STEPS:
        return None
    ways = _ways(counter, catalog, rules, (*path, counter))
    return min(ways, key=lambda way: (way.approximate, len(way.steps)), default=None)


def _ways(counter: str, catalog: Catalog, rules: Rules, path: tuple[str, ...]) -> Iterator[Replaced]:
    for rule, parts in _rules_for(counter, rules):
        if not selects(catalog, rule.has, None):
            continue
        found = list(filter(None, (_best(part, catalog, rules, path) for part in parts)))
        if len(found) == len(parts):
            # Two parts may be merged in one counter here, which then counts once.
            terms = dict.fromkeys(term for part in found for term in part.terms)
            yield Replaced(tuple(terms), (rule, *(step for part in found for step in part.steps)))


@lru_cache(maxsize=20_000)
def _rules_for(counter: str, rules: Rules) -> list[tuple[Replacement, list[str]]]:
    likely = (rule for rule in rules.replacements if counter.startswith(rule.old.partition("*")[0]))
    return [(rule, parts) for rule in likely if (parts := parts_of(counter, rule))]


@lru_cache(maxsize=20_000)
def _other_names(counter: str, rules: Rules) -> list[Node]:
    return [other.tree for other in renamed(counter, rules.renames)]


def has_a_rule(counter: str, rules: Rules) -> bool:
    """Whether any chip could have something in its place."""
    return bool(_other_names(counter, rules) or _rules_for(counter, rules))


def parts_of(counter: str, rule: Replacement) -> list[str]:
    """The counters that this rule puts in its place; none if the rule is not for it, or not for its suffix."""
    base, dot, suffix = counter.partition(".")
    if (rule.totals_only and suffix not in _TOTALS) or (len(rule.parts) > 1 and not _ADDS_UP.fullmatch(suffix)):
        return []
    return [name + dot + suffix for part in rule.parts if (name := translate_glob(base, rule.old, part))]


def _why_none(counter: str, catalog: Catalog, rules: Rules) -> str:
    if not catalog.complete:
        return "Unknown: the only dump of this chip is partial, and does not list it."
    base = base_name(counter)
    if total := replace(f"{base}.sum", catalog, rules):
        formula = expression.render(expression.total(total.terms))
        return f"Only its total carries over to this chip: for {base}.sum, use {formula}."
    return rules.why_absent([counter], catalog) or NO_REASON
