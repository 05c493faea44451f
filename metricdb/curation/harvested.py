"""The files in a vendor's folder that scripts write, as sorted tab-separated text: the harvest's, and the evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from metricdb import model
from metricdb.database.facts import Product
from metricdb.model import DEFAULT_VENDOR, METHOD_NAMED
from metricdb.recipes.catalog import Catalog, Counter
from metricdb.recipes.history import COUNTER_LIST
from metricdb.recipes.resolve import Evidence
from metricdb.support.outputs import write_text

UNKNOWN = "?"
_NOT_REPLAYED = "-"

CHIPS = "catalog/chips.tsv"
SUFFIXES = "catalog/suffixes.tsv"
PASSES = "catalog/passes.tsv"
DERIVED = "catalog/derived.tsv"
SAMPLED = "catalog/sampled.tsv"
RELEASES = "catalog/releases.tsv"
CHANGES = "catalog/changes.tsv"
PRODUCTS = "catalog/products.tsv"
METRICS = "legacy/metrics.tsv"
EVENTS = "legacy/events.tsv"
API_CALLS = "legacy/api_calls.tsv"
TOOLS = "legacy/tools.tsv"
EVIDENCE = "evidence.tsv"


class Origin(NamedTuple):
    chip: str
    catalog: str
    ncu: str | None = None
    scheduler: str | None = None


class Derived(NamedTuple):
    """A name that the vendor's profiler works out from the `raw` counters.

    `expression` is the name itself where a result's totals are not enough to work it out again.
    """

    name: str
    chips: list[str]
    expression: str
    raw: list[str]


class Changes(NamedTuple):
    """The base metrics, each with its type and unit, that the same releases leave out of one list on the same chips."""

    which_list: str
    absent_from: str
    chips: str
    counters: list[list[str]]


class LegacyName(NamedTuple):
    name: str
    kind: str
    volta: bool
    ids: list[int]
    labels: list[str]


@dataclass(frozen=True)
class Harvested:
    origins: dict[str, Origin]
    catalogs: dict[str, Catalog]
    passes: dict[str, dict[str, int | None]]  # by chip, then by pass_key
    legacy: dict[str, dict[str, LegacyName]]  # by vocabulary
    evidence: dict[str, list[Evidence]]  # by `vocabulary:name`
    api_calls: list[list[str]]  # the API, the call's id and its name
    products: list[Product]
    sampled: list[list[str]]  # a base metric that can be sampled, its type, and its chips
    releases: dict[str, list[str]]  # the chips that each release of ncu knows, the oldest release first
    changes: list[Changes]
    derived: list[Derived]

    @cached_property
    def base_names(self) -> set[str]:
        """Of any chip, under any release of ncu."""
        return {base for catalog in self.catalogs.values() for base in catalog.counters} | self.retired.keys()

    @cached_property
    def retired(self) -> dict[str, list[str]]:
        """The type and unit of each base metric that only older releases list."""
        current = {base for catalog in self.catalogs.values() for base in catalog.counters}
        changed = (counter for group in self.changes if group.which_list == COUNTER_LIST for counter in group.counters)
        return {name: described for name, *described in changed if name not in current}

    def catalog_of(self, chip: str) -> Catalog:
        return self.catalogs[self.origins[chip].catalog]


def read_table(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]] if path.exists() else []


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = sorted("\t".join(map(str, row)) for row in rows)
    write_text(path, "".join(f"{line}\n" for line in ["\t".join(header), *lines]))


def catalog_path(data: Path, name: str) -> Path:
    return data / "catalog" / "counters" / f"{name}.tsv"


def write_catalog(path: Path, counters: Iterable[Counter]) -> None:
    rows = (
        (c.name, c.type, c.unit, c.passes or (UNKNOWN if c.method else _NOT_REPLAYED), c.method or _NOT_REPLAYED)
        for c in counters
    )
    write_table(path, Counter._fields, rows)


def _count(text: str) -> int | None:
    return int(text) if text.isdigit() else None


def load(data: Path) -> Harvested:
    """`data` is one vendor's folder."""
    origins = {row[0]: Origin(*row) for row in read_table(data / CHIPS)}
    suffixes: dict[str, set[str]] = defaultdict(set)
    for kind, suffix in read_table(data / SUFFIXES):
        suffixes[kind].add(suffix)
    catalogs = {}
    for name in sorted({origin.catalog for origin in origins.values()}):
        counters = {
            base: Counter(base, kind, unit, _count(passes), METHOD_NAMED.get(method))
            for base, kind, unit, passes, method in read_table(catalog_path(data, name))
        }
        catalogs[name] = Catalog(counters, dict(suffixes), name=name)
    passes: dict[str, dict[str, int | None]] = {chip: {} for chip in origins}
    for key, count, chips in read_table(data / PASSES):
        for chip in chips.split():
            passes[chip][key] = _count(count)
    home = data.parent / DEFAULT_VENDOR  # of nvprof, whose names are asked of every vendor's chips
    legacy = {
        vocabulary: {
            name: LegacyName(name, kind, volta == "yes", [int(i) for i in ids.split()], labels)
            for name, kind, volta, ids, *labels in read_table(home / file)
        }
        for vocabulary, file in (("nvprof", METRICS), ("event", EVENTS))
    }
    products = [Product(*row) for row in read_table(data / PRODUCTS)]
    return Harvested(
        origins,
        catalogs,
        passes,
        legacy,
        _evidence(data),
        read_table(data / API_CALLS),
        products,
        read_table(data / SAMPLED),
        {name: chips.split() for name, _, chips in read_table(data / RELEASES)},
        _changes(data),
        [Derived(name, chips.split(), text, raw.split()) for name, chips, text, raw in read_table(data / DERIVED)],
    )


def _changes(data: Path) -> list[Changes]:
    groups = defaultdict(list)
    for which, name, kind, unit, absent_from, chips in read_table(data / CHANGES):
        groups[which, absent_from, chips].append([name, kind, unit])
    return [Changes(*shared, counters) for shared, counters in groups.items()]


def _evidence(data: Path) -> dict[str, list[Evidence]]:
    found = defaultdict(list)
    for name, kind, chips, guarded, formula in read_table(data / EVIDENCE):
        found[name].append(Evidence(formula, kind, chips.split(), guarded == "yes"))
    return {name: sorted(rows, key=lambda row: list(model.EVIDENCE).index(row.kind)) for name, rows in found.items()}
