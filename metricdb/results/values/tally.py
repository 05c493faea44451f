"""Running minima, maxima and means for each kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from metricdb.model import APPROXIMATE, EXACT, Fidelity
from metricdb.results.readers.base import Kernel, Place, Row
from metricdb.results.records import NOT_IN_FILE, Value

# Below this, rounding is not worth a reader's notice.
_NOTABLE_SHARE, _NOTABLE_SIZE = 1e-5, 1e-6
RATE = "byte/s"
UNWEIGHTED = (
    "The average is the plain mean, not weighted by time as nvprof's is, since the file lacks each launch's duration."
)


class Kind(NamedTuple):
    unit: str
    fidelity: Fidelity = EXACT
    note: str | None = None


@dataclass(slots=True)
class Stats:
    """Over some launches. `timed` is the sum of value times duration, with the sum of the durations."""

    kind: Kind
    low: float | None
    high: float | None
    total: float
    count: int
    error: float
    timed: tuple[float, float] | None = None


@dataclass(eq=False, slots=True)
class Tally:
    kernel: Kernel
    place: Place = field(default_factory=Place)
    chip: str | None = None
    invocations: int = 0
    stats: dict[str, Stats] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)  # shared with other kernels, so never changed in place

    def count(self, rows: Sequence[Row]) -> None:
        if not rows[0].spread and not self.kernel.serial:
            self.invocations += len(rows)
            return
        launches = [row.spread.invocations if row.spread else 1 for row in rows]
        # nvprof prints the same launches twice, for events and for metrics.
        self.invocations = max(self.invocations, *launches) if self.kernel.serial else self.invocations + sum(launches)

    def add(self, name: str, more: Stats) -> None:
        stats = self.stats.setdefault(name, more)
        if stats is more:
            return
        stats.kind = more.kind if more.kind.fidelity != EXACT else stats.kind
        stats.low = None if more.low is None or stats.low is None else min(more.low, stats.low)
        stats.high = None if more.high is None or stats.high is None else max(more.high, stats.high)
        stats.error = (stats.error * stats.count + more.error * more.count) / (stats.count + more.count)
        stats.total, stats.count = stats.total + more.total, stats.count + more.count
        stats.timed = stats.timed and more.timed and (stats.timed[0] + more.timed[0], stats.timed[1] + more.timed[1])

    def miss(self, reasons: Mapping[str, str]) -> None:
        if reasons is not self.reasons:
            self.reasons = {**self.reasons, **reasons} if self.reasons else reasons

    def values(self, names: Iterable[str]) -> dict[str, Value]:
        return {name: self._value(name) for name in names}

    def _value(self, name: str) -> Value:
        stats = self.stats[name]
        mean = stats.total / stats.count
        fidelity, note = stats.kind.fidelity, stats.kind.note
        if stats.low is not None and stats.low == stats.high:
            mean = stats.low
        elif stats.kind.unit == RATE and stats.timed and stats.timed[1] > 0:
            mean = stats.timed[0] / stats.timed[1]  # all the bytes over all the time, as nvprof has it
        elif stats.kind.unit == RATE and stats.count > 1:
            fidelity, note = APPROXIMATE, f"{UNWEIGHTED} {note or ''}".strip()
        if stats.count < self.invocations:
            why = self.reasons.get(name, NOT_IN_FILE)
            note = f"Covers {stats.count} of {self.invocations} launches; for the rest, {why}. {note or ''}".strip()
        rounded = is_notable(stats.error, mean, stats.kind.unit)
        low, high = (None if end is None else tidy(end) for end in (stats.low, stats.high))
        return Value(low, high, tidy(mean), stats.kind.unit, fidelity, rounded, stats.error, stats.count, note)


Batch = dict[Tally, list[Row]]


def is_notable(error: float, value: float, unit: str | None = None) -> bool:
    """A kernel's time in seconds is tiny, so there only the share counts."""
    return error > max(0 if unit == "s" else _NOTABLE_SIZE, _NOTABLE_SHARE * abs(value))


def tidy(number: float) -> float:
    """Without the noise that the arithmetic of floats leaves in the last digit."""
    if abs(number) < 2**53 and abs(number - round(number)) <= 1e-14 * abs(number):
        return round(number)
    return float(f"{number:.15g}")
