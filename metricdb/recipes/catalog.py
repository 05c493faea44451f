"""One ncu's view of one chip: which counters exist, and with which suffixes."""

from __future__ import annotations

from collections.abc import Container, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from metricdb.model import Method, is_scheduled

# The suffix under which a base metric's own pass count is taken.
PLAIN_SUFFIX = {"Counter": "sum", "Ratio": "ratio", "Throughput": "avg.pct_of_peak_sustained_elapsed"}


class Counter(NamedTuple):
    """A base metric. None means that the catalogue does not say."""

    name: str
    type: str | None = None
    unit: str | None = None
    passes: int | None = None
    method: Method | None = None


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
        return self.suffixes.get(self.counters[base].type or "") or set().union(*self.suffixes.values())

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
