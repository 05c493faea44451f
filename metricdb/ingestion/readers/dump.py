"""What the readers return."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from metricdb.errors import MetricDBError
from metricdb.recipes.catalog import Counter

MAX_NAMES = 100_000  # the largest catalogue has about 5,100
NAME = r"[A-Za-z][A-Za-z0-9]{0,20}__\w{1,200}"
SUFFIX = r"[\w.]{1,100}"
# A spreadsheet's separators and quotes count as blanks.
SEPARATORS = str.maketrans(',;\t"', "    ")


@dataclass
class Dump:
    """One chip's catalogue. `gap` says why it is not known to be complete."""

    tool: str
    chip: str | None = None
    product: str | None = None
    counters: dict[str, Counter] = field(default_factory=dict)
    suffixes: dict[str, set[str]] = field(default_factory=dict)
    passes: dict[str, int | None] = field(default_factory=dict)
    gap: str | None = None

    def add(self, counter: Counter) -> None:
        self.counters.setdefault(counter.name, counter)
        if len(self.counters) > MAX_NAMES:
            raise MetricDBError(f"more than the limit of {MAX_NAMES} metrics for one chip")


@dataclass
class NameList:
    """The names that nvprof offers on one device."""

    vocabulary: str
    device: str | None = None
    names: list[str] = field(default_factory=list)


def type_of(suffixes: set[str]) -> str | None:
    """The metric type that these suffixes give away, if they do."""
    if suffixes & {"pct", "ratio", "max_rate"}:
        return "Ratio"
    return "Counter" if any("pct_of_peak" not in suffix for suffix in suffixes - {""}) else None


def fold_case(name: str) -> str:
    """Undo a change of case to the whole name; real names are lower case but for sizes such as `32B`."""
    return re.sub(r"(?<=size_\d\d)b$|(?<=size_\d\d\d)b$", "B", name.lower()) if name[:2] != name[:2].lower() else name
