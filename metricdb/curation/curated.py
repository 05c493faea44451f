"""Loading the curated files under data/, with the names in their expressions expanded to counters."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from metricdb.curation import formats
from metricdb.curation.harvested import read_table
from metricdb.errors import MetricDBError
from metricdb.recipes import expression, identities, resolve, rules
from metricdb.recipes.combining import BY_TIME, Combining
from metricdb.recipes.rules import Caveat

T = TypeVar("T")

VOCABULARIES = "vocabularies.toml"
MAPPINGS = "mappings"
TERMS = "mappings/terms.toml"
CHIPS = "nvidia/chips.toml"
RENAMES = "nvidia/renames.toml"
REPLACEMENTS = "nvidia/replacements.toml"
ABSENCES = "nvidia/absences.toml"
CAVEATS = "nvidia/caveats.toml"
IDENTITIES = "nvidia/identities.toml"
LABELS = "nvidia/labels.toml"
COMPARABILITY = "nvidia/comparability.toml"
COLLECTION = "nvidia/collection.toml"
OPCODES = "nvidia/opcodes.toml"
COMBINING = "combining.toml"
CHEAPER = "nvidia/cheaper.toml"
GROUPS = "groups.toml"
WORDS = "words.toml"
FROM_NVPROF = "nvidia/from_nvprof.toml"
LAUNCHERS = "launchers.toml"
TOOL_OPTIONS = "nvidia/options.toml"
GUIDE = "nvidia/guide/formulas.tsv"
DIFFERENCES = "nvidia/guide/differences.toml"


class Key(NamedTuple):
    vocabulary: str
    name: str


@dataclass(frozen=True)
class Curated:
    vocabularies: dict[str, formats.Vocabulary]
    chips: formats.Chips
    rules: rules.Rules
    mappings: dict[Key, formats.Mapping]
    files: dict[Key, Path]  # where each mapping stands, within data/; the file's stem is its topic
    recipes: dict[Key, list[resolve.Recipe]]  # with every name expanded to counters
    guide: dict[Key, str | None]  # NVIDIA's formulas; None for its "n/a"
    differences: dict[Key, formats.Difference]  # why ours is another
    identities_file: formats.Identities
    labels: dict[str, formats.Label]
    comparability: formats.Comparability
    collection: formats.Collection
    opcodes: formats.Opcodes
    combining_file: formats.Combining
    launchers: formats.Launchers
    tool_options: dict[str, dict[str, formats.ToolOption]]
    cheaper: list[formats.Cheaper]
    groups: dict[str, list[str]]
    pitfalls: list[Caveat]
    words: list[formats.Words]
    from_nvprof: dict[str, formats.FromNvprof]

    def also_collect(self, key: Key) -> list[str]:
        needs_time = self.combining.rule_of(key.vocabulary, key.name, self.mappings[key].unit) in BY_TIME
        when_zero = [rule.counter for name, rule in self.collection.when_zero.items() if key_of(name) == key]
        return [self.combining.duration, *when_zero] if needs_time else when_zero

    @cached_property
    def combining(self) -> Combining:
        return Combining.from_json(self.combining_file.model_dump())

    @cached_property
    def identities(self) -> identities.Identities:
        file = self.identities_file
        return identities.Identities(
            file.placeholders,
            [identities.Identity(name, row.counter, row.equals, row.note) for name, row in file.identities.items()],
            [identities.Shares(row.counter, row.families) for row in file.shares],
            list(file.unlisted),
        )


def load(data: Path) -> Curated:
    vocabularies = _read(data / VOCABULARIES, dict[str, formats.Vocabulary])
    mappings, files = _mappings(data, [name for name, row in vocabularies.items() if row.curated])
    expander = _Expander(_read(data / TERMS, dict[str, str]), mappings)
    guide, differences = _guide(data)
    return Curated(
        vocabularies=vocabularies,
        chips=_read(data / CHIPS, formats.Chips),
        rules=_rules(data),
        mappings=mappings,
        files=files,
        recipes={key: expander.recipes(key, data / files[key]) for key in mappings},
        guide=guide,
        differences=differences,
        identities_file=_read(data / IDENTITIES, formats.Identities),
        labels=_printed_labels(vocabularies, mappings) | _other_labels(data),
        comparability=_read(data / COMPARABILITY, formats.Comparability),
        collection=_read(data / COLLECTION, formats.Collection),
        opcodes=_read(data / OPCODES, formats.Opcodes),
        combining_file=_read(data / COMBINING, formats.Combining),
        launchers=_read(data / LAUNCHERS, formats.Launchers),
        tool_options=_read(data / TOOL_OPTIONS, dict[str, dict[str, formats.ToolOption]]),
        cheaper=_read(data / CHEAPER, dict[Literal["cheaper"], list[formats.Cheaper]])["cheaper"],
        groups=_read(data / GROUPS, dict[str, list[str]]),
        pitfalls=_pitfalls(data),
        words=_read(data / WORDS, dict[Literal["words"], list[formats.Words]])["words"],
        from_nvprof=_read(data / FROM_NVPROF, dict[str, formats.FromNvprof]),
    )


def _read(path: Path, model: type[T]) -> T:
    try:
        return TypeAdapter(model).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        raise MetricDBError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", file=str(path)) from None
    except (OSError, ValueError) as error:
        raise MetricDBError(str(error), file=str(path)) from None


def _mappings(data: Path, vocabularies: list[str]) -> tuple[dict[Key, formats.Mapping], dict[Key, Path]]:
    for path in sorted((data / MAPPINGS).rglob("*.toml")):
        if path != data / TERMS and path.parent not in [data / MAPPINGS / name for name in vocabularies]:
            raise MetricDBError(f"its folder is no vocabulary: add a row for it to {VOCABULARIES}", file=str(path))
    mappings: dict[Key, formats.Mapping] = {}
    files: dict[Key, Path] = {}
    for vocabulary in vocabularies:
        paths = sorted((data / MAPPINGS / vocabulary).glob("*.toml"))
        if not paths:
            raise MetricDBError(f"{MAPPINGS}/{vocabulary} holds no mappings", file=str(data / VOCABULARIES))
        for path in paths:
            for first, mapping in _read(path, dict[str, formats.Mapping]).items():
                for key in (Key(vocabulary, name) for name in (first, *mapping.siblings)):
                    if key in mappings:
                        raise MetricDBError(f"{key.name} is defined twice", file=str(path))
                    mappings[key], files[key] = mapping, path.relative_to(data)
    return mappings, files


def _printed_labels(
    vocabularies: dict[str, formats.Vocabulary], mappings: dict[Key, formats.Mapping]
) -> dict[str, formats.Label]:
    labels: dict[str, formats.Label] = {}
    for key, mapping in mappings.items():
        match mapping.recipes if vocabularies[key.vocabulary].printed_by_ncu else None:
            case [formats.Recipe(expression=str() as counter, fidelity="exact")]:
                label = formats.Label(counter=counter, unit=mapping.unit)
                labels |= {text.lower(): label for text in (key.name, *mapping.aliases)}
    return labels


def _other_labels(data: Path) -> dict[str, formats.Label]:
    labels = _read(data / LABELS, dict[str, formats.Label])
    return {spelling: label for text, label in labels.items() for spelling in (text, *label.also)}


def _rules(data: Path) -> rules.Rules:
    caveats = _read(data / CAVEATS, formats.Caveats).caveats
    replacements = _read(data / REPLACEMENTS, formats.Replacements).replacements
    return rules.Rules(
        [rules.Rename(**rename.model_dump()) for rename in _read(data / RENAMES, formats.Renames).renames],
        [Caveat(name, **caveat.model_dump()) for name, caveat in caveats.items()],
        [rules.Absence(**absence.model_dump()) for absence in _read(data / ABSENCES, formats.Absences).absences],
        [rules.Replacement(**replacement.model_dump()) for replacement in replacements],
    )


def _pitfalls(data: Path) -> list[Caveat]:
    pitfalls = _read(data / CAVEATS, formats.Caveats).pitfalls
    return [Caveat(name, **pitfall.model_dump()) for name, pitfall in pitfalls.items()]


def _guide(data: Path) -> tuple[dict[Key, str | None], dict[Key, formats.Difference]]:
    """NVIDIA's formulas, and the reasons why some of ours differ."""
    notes = _read(data / DIFFERENCES, formats.Guide)
    formulas: dict[Key, str | None] = {}
    for kind, name, text in read_table(data / GUIDE):
        key = Key("event" if kind == "event" else "nvprof", notes.misnamed.get(name, name))
        formulas[key] = None if text == "n/a" else text
    reasons: dict[Key, formats.Difference] = {}
    for difference in notes.differences:
        for glob in map(key_of, difference.names):
            keys = [key for key in formulas if key.vocabulary == glob.vocabulary and fnmatchcase(key.name, glob.name)]
            reasons |= dict.fromkeys(keys or [glob], difference)  # the lint reports a glob that matches nothing
    return formulas, reasons


def key_of(name: str) -> Key:
    """For `event:branch`; a name without a prefix is nvprof's."""
    vocabulary, _, bare = name.rpartition(":")
    return Key(vocabulary or "nvprof", bare)


class _Expander:
    """In an expression, a name without `__` is a shared term, or an nvprof metric that has one expression."""

    def __init__(self, terms: dict[str, str], mappings: dict[Key, formats.Mapping]) -> None:
        self.terms, self.mappings = terms, mappings

    def recipes(self, key: Key, file: Path) -> list[resolve.Recipe]:
        try:
            return [
                resolve.Recipe(self._text(recipe.expression), recipe.fidelity, recipe.note, recipe.has)
                for recipe in self.mappings[key].recipes
            ]
        except MetricDBError as error:
            raise MetricDBError(f"{key.name}: {error}", file=str(file)) from None

    def _text(self, text: str | None) -> str | None:
        return text and expression.render(self._tree(text, ()))

    def _tree(self, text: str, within: tuple[str, ...]) -> expression.Node:
        def expand(name: str) -> expression.Node:
            if "__" in name:
                return name
            if name in within:
                raise MetricDBError(f"{name} refers to itself")
            return self._tree(self._definition(name), (*within, name))

        return expression.substitute(expression.parse(text), expand)

    def _definition(self, name: str) -> str:
        if name in self.terms:
            return self.terms[name]
        match self.mappings.get(Key("nvprof", name)):
            case formats.Mapping(recipes=[formats.Recipe(expression=str() as text)]):
                return text
        raise MetricDBError(f"{name} is neither a counter, a term nor a metric with one expression")
