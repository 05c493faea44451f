"""One profiler's view of one chip: which counters exist, and with which suffixes."""

from __future__ import annotations

from collections.abc import Container, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from metricdb.model import Method, is_scheduled, method_of
from metricdb.recipes.history import History, Release

# The suffix under which a base metric's own pass count is taken.
PLAIN_SUFFIX = {"Counter": "sum", "Ratio": "ratio", "Throughput": "avg.pct_of_peak_sustained_elapsed"}


class Counter(NamedTuple):
    """A base metric. None means that the catalogue does not say."""

    name: str
    type: str | None = None
    unit: str | None = None
    passes: int | None = None
    method: Method | None = None


class Older(NamedTuple):
    """What the catalogue of an older release of ncu was made from."""

    release: Release
    newest: Catalog
    history: History


@dataclass(frozen=True)
class Catalog:
    counters: Mapping[str, Counter]
    suffixes: Mapping[str, Set[str]]
    complete: bool = True
    # Passes of whole counter sets, by `pass_key`.
    passes: Mapping[str, int | None] = field(default_factory=dict)
    # The label of the ingested dump that this came from; None for a bundled catalogue.
    dump: str | None = None
    # For a partial dump of a known chip: the base metrics that the bundled catalogue has. It lacks all others.
    possible: Container[str] | None = None
    older: Older | None = None
    # A bundled catalogue is named after the first chip that has it.
    name: str | None = None
    # Numbers that recipes call by name, since they differ between chips: a request's bytes, a rate for each clock.
    constants: Mapping[str, float] = field(default_factory=dict)

    @property
    def newest(self) -> Catalog:
        """What the chip has, whichever ncu lists it."""
        return self.older.newest if self.older else self

    def as_of(self, release: Release, history: History) -> Catalog:
        """A chip's newest catalogue, as another release of ncu lists it."""
        if release == history.releases[-1]:
            return self
        counters = dict(self.counters)
        for base, change in history.changes.items():
            if history.lacks(release, base):
                counters.pop(base, None)
            elif base not in counters:
                counters[base] = Counter(base, change.type, change.unit, None, method_of([base]))
        return replace(self, counters=counters, older=Older(release, self, history))

    def has_base(self, base: str) -> bool | None:
        """None when a partial catalogue does not list the name: it may exist all the same."""
        if base in self.counters:
            return True
        is_ruled_out = self.complete or (self.possible is not None and base not in self.possible)
        return False if is_ruled_out else None

    def has(self, counter: str) -> bool | None:
        base, _, suffix = counter.partition(".")
        return self.has_base(base) and suffix in self.suffixes_of(base)

    def suffixes_of(self, base: str) -> Set[str]:
        if not is_scheduled(base):
            return {""}
        return self.suffixes.get(self.counters[base].type or "") or set().union(*self.suffixes.values()) or {""}

    def plain_name(self, base: str) -> str:
        return plain_name(base, self.counters[base].type)


def plain_name(base: str, kind: str | None) -> str:
    """A base metric with the usual suffix of its type."""
    return f"{base}.{PLAIN_SUFFIX.get(kind or '', 'sum')}" if is_scheduled(base) else base


def unit_of(name: str, known: Counter) -> str:
    """The unit of a counter's value in ncu's base units, which its suffix decides."""
    suffix = name.partition(".")[2]
    unit = {"%": "percent", "nsecond": "ns"}.get(known.unit or "", known.unit)
    if "pct" in suffix:
        return "percent"
    if suffix.endswith("per_second"):
        return f"{unit or 'count'}/second"
    if "per_cycle" in suffix or suffix.endswith("peak_sustained"):
        return f"{unit or 'count'}/cycle"
    return unit or ("ratio" if known.type == "Ratio" else "count")
