"""Facts about counters that hold for every recipe: renames, replacements, caveats and absences."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from metricdb.model import base_name
from metricdb.recipes import expression
from metricdb.recipes.catalog import Catalog
from metricdb.recipes.expression import Node


class Rename(NamedTuple):
    old: str
    new: str
    factor: int = 1  # old = factor * new
    supersedes: bool = False  # use the new name even where the old one survives
    note: str | None = None  # how the old counter differs, for an ncu that lacks the new one on a chip that has it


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

    def applies(self, counters: Sequence[str], catalog: Catalog) -> bool:
        return self.covers(counters) and selects(catalog, self.has, self.lacks)


class Absence(NamedTuple):
    """Why a chip may lack certain counters, and what to use there."""

    counters: Sequence[str]
    note: str
    has: str | None = None
    lacks: str | None = None


class Replacement(NamedTuple):
    """A counter that some chips lack, as the sum of others. data/nvidia/replacements.toml explains the fields."""

    old: str
    parts: Sequence[str]
    note: str | None = None
    approximate: bool = False
    totals_only: bool = False
    has: str | None = None


@dataclass(frozen=True, eq=False)
class Rules:
    renames: Sequence[Rename] = ()
    caveats: Sequence[Caveat] = ()
    absences: Sequence[Absence] = ()
    replacements: Sequence[Replacement] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Rules:
        return cls(
            [Rename(*row) for row in data["renames"]],
            [Caveat(*row) for row in data["caveats"]],
            [Absence(*row) for row in data["absences"]],
            [Replacement(*row) for row in data["replacements"]],
        )

    def why_absent(self, counters: Sequence[str], catalog: Catalog) -> str | None:
        fitting = (absence for absence in self.absences if selects(catalog, absence.has, absence.lacks))
        return next((absence.note for absence in fitting if _any_match(counters, absence.counters)), None)


def selects(catalog: Catalog, has: str | None, lacks: str | None) -> bool:
    """Whether a chip has the one base metric and lacks the other. A partial catalogue may have what it omits."""
    chip = catalog.newest
    return (not has or chip.has_base(has) is not False) and (not lacks or chip.has_base(lacks) is False)


def counter_on(counter: str, catalog: Catalog, renames: Sequence[Rename]) -> Node | None:
    """The counter under its name in this catalogue, or None if it has no such counter under any name."""
    exists = catalog.has(counter)
    for tree, supersedes in renamed(counter, [rename for rename in renames if rename.supersedes or not exists]):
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
        if newer := translate_glob(base, rename.old, rename.new):
            name = newer + dot + suffix
            yield Renamed(name if factor == 1 else ("*", (factor, name)), rename.supersedes)
        if older := translate_glob(base, rename.new, rename.old):
            name = older + dot + suffix
            yield Renamed(name if factor == 1 else ("/", (name, factor)), supersedes=False)


def translate_glob(name: str, given: str, wanted: str) -> str | None:
    """If the name fits the glob `given`: the glob `wanted`, with the same text for each `*`."""
    # Most globs are ruled out by their start, and then need not be compiled.
    found = name.startswith(given.partition("*")[0]) and _pattern(given).fullmatch(name)
    return wanted.replace("*", "{}").format(*found.groups()) if found else None


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile(glob.replace("*", "(.*)"))


def _any_match(counters: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(base_name(counter), pattern) for pattern in patterns for counter in counters)
