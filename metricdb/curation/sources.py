"""The curated files under data/: their models, and the expansion of names in expressions."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from metricdb import expression, resolve
from metricdb.curation.harvested import read_table
from metricdb.errors import MetricDBError
from metricdb.model import VOCABULARIES

T = TypeVar("T")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Recipe(_Strict):
    expression: str | None = None
    fidelity: Literal["exact", "approximate", "unavailable"]
    note: str | None = None
    evidence: list[Literal["engine", "engine-scale", "report", "gpu", "guide", "reasoning"]] = []
    has: str | None = None


class Mapping(_Strict):
    summary: str = Field(min_length=1)
    unit: str
    aliases: list[str] = []
    siblings: list[str] = []  # further names with the same recipes: the other instances of an event
    label: str | None = None
    recipes: list[Recipe] = Field(min_length=1)


class Chip(_Strict):
    sm: int
    family: str
    products: list[str] = []


class Retired(_Strict):
    prefix: str
    keep: str
    sm: list[int]
    products: list[str]


class Chips(_Strict):
    chips: dict[str, Chip]
    aliases: dict[str, str]
    retired: dict[str, Retired]


class _Rename(_Strict):
    old: str
    new: str
    factor: int = 1
    supersedes: bool = False


class _Absence(_Strict):
    counters: list[str]
    note: str


class _Caveat(_Absence):
    approximate: bool = False
    has: str | None = None
    lacks: str | None = None


class _Caveats(_Strict):
    caveats: dict[str, _Caveat]
    absences: list[_Absence]


class _Difference(_Strict):
    reason: str
    names: list[str]


class _Guide(_Strict):
    misnamed: dict[str, str]
    differences: list[_Difference]


Key = tuple[str, str]  # vocabulary, name


@dataclass(frozen=True)
class Curated:
    chips: Chips
    rules: resolve.Rules
    mappings: dict[Key, Mapping]
    topics: dict[Key, str]
    recipes: dict[Key, list[resolve.Recipe]]  # with every name expanded to counters
    guide: dict[Key, str | None]  # NVIDIA's formulas; None for its "n/a"
    guide_reasons: dict[Key, str]


def _read(path: Path, model: type[T]) -> T:
    try:
        return TypeAdapter(model).validate_python(tomllib.loads(path.read_text("utf-8")))
    except ValidationError as error:
        first = error.errors()[0]
        raise MetricDBError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (OSError, ValueError) as error:
        raise MetricDBError(f"{path}: {error}") from None


def _key(name: str) -> Key:
    vocabulary, _, bare = name.rpartition(":")
    return vocabulary or "nvprof", bare


def load(data: Path) -> Curated:
    mappings: dict[Key, Mapping] = {}
    topics: dict[Key, str] = {}
    for vocabulary in VOCABULARIES:
        for path in sorted((data / "mappings" / vocabulary).glob("*.toml")):
            for first, mapping in _read(path, dict[str, Mapping]).items():
                for name in (first, *mapping.siblings):
                    if (vocabulary, name) in mappings:
                        raise MetricDBError(f"{path}: {name} is defined twice")
                    mappings[vocabulary, name], topics[vocabulary, name] = mapping, path.stem
    expand = _expander(_read(data / "mappings" / "terms.toml", dict[str, str]), mappings)
    recipes = {
        key: [
            resolve.Recipe(r.expression and expand(key[1], r.expression), r.fidelity, r.note, r.evidence, r.has)
            for r in mapping.recipes
        ]
        for key, mapping in mappings.items()
    }
    caveats = _read(data / "caveats.toml", _Caveats)
    rules = resolve.Rules(
        [resolve.Rename(**r.model_dump()) for r in _read(data / "renames.toml", dict[str, list[_Rename]])["renames"]],
        [resolve.Caveat(name, **caveat.model_dump()) for name, caveat in caveats.caveats.items()],
        [resolve.Absence(**absence.model_dump()) for absence in caveats.absences],
    )
    notes = _read(data / "guide" / "differences.toml", _Guide)
    guide = {
        ("event" if kind == "event" else "nvprof", notes.misnamed.get(name, name)): None if text == "n/a" else text
        for kind, name, text in read_table(data / "guide" / "formulas.tsv")
    }
    reasons = {
        key: difference.reason
        for difference in notes.differences
        for vocabulary, pattern in map(_key, difference.names)
        for key in [key for key in guide if key[0] == vocabulary and fnmatchcase(key[1], pattern)]
        or [(vocabulary, pattern)]
    }
    return Curated(_read(data / "chips.toml", Chips), rules, mappings, topics, recipes, guide, reasons)


def _expander(terms: dict[str, str], mappings: dict[Key, Mapping]) -> Callable[[str, str], str]:
    """A name without `__` is a shared term, or an nvprof metric that has one expression."""

    def expand(path: tuple[str, ...], text: str) -> expression.Node:
        def replace(name: str) -> expression.Node:
            if "__" in name:
                return name
            if name in path[1:]:
                raise MetricDBError(f"{name} refers to itself")
            other = mappings.get(("nvprof", name))
            texts = [terms[name]] if name in terms else [r.expression or "" for r in other.recipes] if other else []
            if len(texts) != 1 or not texts[0]:
                raise MetricDBError(f"{name} is neither a counter, a term nor a metric with one expression")
            return expand((*path, name), texts[0])

        return expression.substitute(expression.parse(text), replace)

    def expand_text(name: str, text: str) -> str:
        try:
            return expression.render(expand((name,), text))
        except MetricDBError as error:
            raise MetricDBError(f"{name}: {error}") from None

    return expand_text
