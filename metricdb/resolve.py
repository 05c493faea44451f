"""Recipes and a catalogue in, an answer out. The build and ingested chips share it; it does no I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from metricdb import expression
from metricdb.catalog import Catalog
from metricdb.expression import Node
from metricdb.model import APPROXIMATE, UNAVAILABLE, base_name


class Recipe(NamedTuple):
    expression: str | None
    fidelity: str
    note: str | None = None
    evidence: Sequence[str] = ()
    has: str | None = None  # selector: only on chips with this base metric


class Rename(NamedTuple):
    old: str
    new: str
    factor: int = 1  # old = factor * new
    supersedes: bool = False  # use the new name even where the old one survives


class Caveat(NamedTuple):
    """A remark on every recipe that reads certain counters, on the chips that the selector picks."""

    name: str
    counters: Sequence[str]
    note: str
    approximate: bool = False
    has: str | None = None
    lacks: str | None = None

    def covers(self, counters: Sequence[str]) -> bool:
        return _any_match(counters, self.counters)


class Absence(NamedTuple):
    """Why a chip may lack certain counters, and what to use there."""

    counters: Sequence[str]
    note: str


@dataclass(frozen=True)
class Rules:
    renames: Sequence[Rename] = ()
    caveats: Sequence[Caveat] = ()
    absences: Sequence[Absence] = ()

    @classmethod
    def from_json(cls, data: dict[str, list[list[Any]]]) -> Rules:
        return cls(
            [Rename(*row) for row in data["renames"]],
            [Caveat(*row) for row in data["caveats"]],
            [Absence(*row) for row in data["absences"]],
        )


@dataclass(frozen=True)
class Answer:
    fidelity: str
    expression: str | None = None
    counters: tuple[str, ...] = ()
    note: str | None = None
    evidence: tuple[str, ...] = ()
    recipe: int | None = None
    caveats: tuple[str, ...] = ()
    # False when a partial catalogue leaves open whether a better answer exists.
    certain: bool = True


# DrGPU's and VSE's names make no claim to nvprof's meaning, which is what caveats are about.
_VOCABULARIES_WITH_CAVEATS = ("nvprof", "event")


def resolve(vocabulary: str, recipes: Sequence[Recipe], catalog: Catalog, rules: Rules) -> Answer:
    """The first recipe whose selector matches and whose counters all exist."""
    lacking: list[str] = []
    certain = True
    for index, recipe in enumerate(recipes):
        selected = catalog.has_base(recipe.has) if recipe.has else True
        certain = certain and selected is not None
        if not selected:
            continue
        if recipe.expression is None:
            if certain:
                return Answer(UNAVAILABLE, note=recipe.note, recipe=index)
            break
        fitting = _Fitting(catalog, rules.renames)
        tree = fitting.fit(expression.parse(recipe.expression))
        certain = certain and fitting.certain
        if tree is not None and not fitting.lacking:
            caveats = rules.caveats if vocabulary in _VOCABULARIES_WITH_CAVEATS else ()
            return _answer(index, recipe, tree, catalog, caveats, certain)
        lacking = lacking or fitting.lacking
    return Answer(UNAVAILABLE, note=_why_not(lacking, rules.absences, certain), certain=certain)


def _answer(
    index: int, recipe: Recipe, tree: Node, catalog: Catalog, caveats: Sequence[Caveat], certain: bool
) -> Answer:
    counters = expression.counters(tree)
    applied = [
        caveat
        for caveat in caveats
        if caveat.covers(counters)
        # A chip that a partial catalogue cannot rule out keeps the warning.
        and (not caveat.has or catalog.has_base(caveat.has) is not False)
        and (not caveat.lacks or catalog.has_base(caveat.lacks) is False)
    ]
    notes = [recipe.note, *(caveat.note for caveat in applied)]
    if not certain:
        notes.append("The dump is partial, so counters that belong in this expression may be missing from it.")
    demoted = not certain or any(caveat.approximate for caveat in applied)
    return Answer(
        APPROXIMATE if demoted else recipe.fidelity,
        expression.render(tree),
        counters,
        " ".join(filter(None, notes)) or None,
        tuple(recipe.evidence),
        index,
        tuple(caveat.name for caveat in applied),
        certain,
    )


def _why_not(lacking: Sequence[str], absences: Sequence[Absence], certain: bool) -> str:
    names = ", ".join(list(dict.fromkeys(map(base_name, lacking)))[:3]) or "its counters"
    if not certain:
        return f"Unknown: the dump is partial and does not list {names}."
    return why_absent(lacking, absences) or f"This chip has no {names}."


def why_absent(counters: Sequence[str], absences: Sequence[Absence]) -> str | None:
    return next((absence.note for absence in absences if _any_match(counters, absence.counters)), None)


def _any_match(counters: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(base_name(counter), pattern) for pattern in patterns for counter in counters)


class _Fitting:
    """Respells a tree for one catalogue, and drops the `optional(...)` terms that it lacks."""

    def __init__(self, catalog: Catalog, renames: Sequence[Rename]) -> None:
        self.catalog, self.renames = catalog, renames
        self.lacking: list[str] = []
        self.certain = True

    def fit(self, node: Node) -> Node | None:
        if isinstance(node, str):
            found = respell(node, self.catalog, self.renames)
            if found is None:
                self.lacking.append(node)
                self.certain = self.certain and self.catalog.has(node) is not None
            return node if found is None else found
        if not isinstance(node, tuple):
            return node
        before = len(self.lacking)
        operands = tuple(fitted for operand in node[1] if (fitted := self.fit(operand)) is not None)
        if node[0] == "optional" and len(self.lacking) > before:
            del self.lacking[before:]
            return None
        if node[0] == "optional" or len(operands) < len(node[1]):
            return operands[0] if operands else None
        return node[0], operands


def respell(counter: str, catalog: Catalog, renames: Sequence[Rename]) -> Node | None:
    """The counter as this catalogue spells it, or None if it has no such counter under any name."""
    exists = catalog.has(counter)
    for tree, supersedes in other_spellings(counter, renames):
        if (supersedes or not exists) and all(map(catalog.has, expression.counters(tree))):
            return tree
    return counter if exists else None


def other_spellings(counter: str, renames: Sequence[Rename]) -> Iterator[tuple[Node, bool]]:
    """What the counter is called on other chips, newer or older, and whether that name supersedes it."""
    base, dot, suffix = counter.partition(".")
    for rename in renames:
        # A factor holds for totals only: averages and peaks are per unit, and the unit differs.
        if rename.factor != 1 and suffix not in ("sum", "sum.per_second"):
            continue
        for source, target in ((rename.old, rename.new), (rename.new, rename.old)):
            if found := _pattern(source).fullmatch(base):
                name, forward = target.replace("*", "{}").format(*found.groups()) + dot + suffix, source == rename.old
                factor = float(rename.factor)
                scaled: Node = ("*", (factor, name)) if forward else ("/", (name, factor))
                yield (name if rename.factor == 1 else scaled), rename.supersedes and forward


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile(glob.replace("*", "(.*)"))
