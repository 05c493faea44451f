"""Recipes and a catalogue in, an answer out. The build and ingested chips share it; it does no I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from metricdb.model import APPROXIMATE, EXACT, REASONING, UNAVAILABLE, Fidelity, base_name
from metricdb.recipes import expression
from metricdb.recipes.catalog import Catalog
from metricdb.recipes.expression import Node

UNCHECKED = "This is unchecked: a neighbouring counter or a wrong weight here could pass every test."


class Recipe(NamedTuple):
    expression: str | None
    fidelity: Fidelity
    note: str | None = None
    has: str | None = None  # selector: only on chips with this base metric


class Evidence(NamedTuple):
    """Checks of one kind that an expression passed. It is `guarded` if each way to spoil it fails some check."""

    expression: str
    kind: str
    chips: Sequence[str]
    guarded: bool


class Definition(NamedTuple):
    """All that the resolver needs of one name. `also_collect` are counters that `convert` wants with it."""

    recipes: Sequence[Recipe]
    evidence: Sequence[Evidence] = ()
    also_collect: Sequence[str] = ()
    with_caveats: bool = False

    @classmethod
    def from_json(cls, data: list[Any]) -> Definition:
        recipes, evidence, *rest = data
        return cls([Recipe(*row) for row in recipes], [Evidence(*row) for row in evidence], *rest)


class Rename(NamedTuple):
    old: str
    new: str
    factor: int = 1  # old = factor * new
    supersedes: bool = False  # use the new name even where the old one survives


class Renamed(NamedTuple):
    """A counter in terms of its other name. If that `supersedes` it, it is used even on a chip that has both."""

    tree: Node
    supersedes: bool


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
    def from_json(cls, data: dict[str, Any]) -> Rules:
        return cls(
            [Rename(*row) for row in data["renames"]],
            [Caveat(*row) for row in data["caveats"]],
            [Absence(*row) for row in data["absences"]],
        )


@dataclass(frozen=True)
class Answer:
    fidelity: Fidelity
    expression: str | None = None
    counters: tuple[str, ...] = ()
    note: str | None = None
    evidence: tuple[Evidence, ...] = ()
    also_collect: tuple[str, ...] = ()
    recipe: int | None = None
    caveats: tuple[str, ...] = ()
    # False when a partial catalogue leaves open whether a better answer exists.
    certain: bool = True

    @property
    def seen_on(self) -> dict[str, tuple[str, ...]]:
        """The chips behind each kind of evidence. The guide and reasoning have none."""
        if self.expression and not self.evidence:
            return {REASONING: ()}
        return {found.kind: tuple(found.chips) for found in self.evidence}


def resolve(definition: Definition, catalog: Catalog, rules: Rules) -> Answer:
    """The first recipe whose selector matches and whose counters all exist."""
    lacking: list[str] = []
    certain = True
    for index, recipe in enumerate(definition.recipes):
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
            caveats = rules.caveats if definition.with_caveats else ()
            return _answer(definition, index, tree, catalog, caveats, certain)
        lacking = lacking or fitting.lacking
    return Answer(UNAVAILABLE, note=_why_not(lacking, rules.absences, certain), certain=certain)


def _answer(
    definition: Definition, index: int, tree: Node, catalog: Catalog, caveats: Sequence[Caveat], certain: bool
) -> Answer:
    recipe, counters, text = definition.recipes[index], expression.counters(tree), expression.render(tree)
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
    fidelity = APPROXIMATE if demoted else recipe.fidelity
    evidence = tuple(found for found in definition.evidence if found.expression == text)
    if fidelity == EXACT and definition.with_caveats and not any(found.guarded for found in evidence):
        notes.append(UNCHECKED)
    return Answer(
        fidelity=fidelity,
        expression=text,
        counters=counters,
        note=" ".join(filter(None, notes)) or None,
        evidence=evidence,
        also_collect=tuple(name for name in definition.also_collect if name not in counters and catalog.has(name)),
        recipe=index,
        caveats=tuple(caveat.name for caveat in applied),
        certain=certain,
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
    """Gives a tree one catalogue's names, and drops the `optional(...)` terms that it lacks."""

    def __init__(self, catalog: Catalog, renames: Sequence[Rename]) -> None:
        self.catalog, self.renames = catalog, renames
        self.lacking: list[str] = []
        self.certain = True

    def fit(self, node: Node) -> Node | None:
        if isinstance(node, str):
            found = counter_on(node, self.catalog, self.renames)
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


def counter_on(counter: str, catalog: Catalog, renames: Sequence[Rename]) -> Node | None:
    """The counter under its name in this catalogue, or None if it has no such counter under any name."""
    exists = catalog.has(counter)
    for tree, supersedes in renamed(counter, renames):
        if (supersedes or not exists) and all(map(catalog.has, expression.counters(tree))):
            return tree
    return counter if exists else None


def renamed(counter: str, renames: Sequence[Rename]) -> Iterator[Renamed]:
    """What the counter is called on other chips, newer or older."""
    base, dot, suffix = counter.partition(".")
    for rename in renames:
        # A factor holds for totals only: averages and peaks are per unit, and the unit differs.
        if rename.factor != 1 and suffix not in ("sum", "sum.per_second"):
            continue
        factor = float(rename.factor)
        if newer := _translate_glob(base, rename.old, rename.new):
            name = newer + dot + suffix
            yield Renamed(name if factor == 1 else ("*", (factor, name)), rename.supersedes)
        if older := _translate_glob(base, rename.new, rename.old):
            name = older + dot + suffix
            yield Renamed(name if factor == 1 else ("/", (name, factor)), supersedes=False)


def _translate_glob(name: str, given: str, wanted: str) -> str | None:
    """If the name fits the glob `given`: the glob `wanted`, with the same text for each `*`."""
    found = _pattern(given).fullmatch(name)
    return wanted.replace("*", "{}").format(*found.groups()) if found else None


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile(glob.replace("*", "(.*)"))
