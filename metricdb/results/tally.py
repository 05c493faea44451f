"""Running minima, maxima and means for each kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from metricdb.results.readers.base import Kernel, Row
from metricdb.results.records import KernelResult, Value

# Below this, rounding is not worth a reader's notice.
_NOTABLE_SHARE, _NOTABLE_SIZE = 1e-5, 1e-6


class Kind(NamedTuple):
    unit: str
    fidelity: str = "exact"
    note: str | None = None


@dataclass(slots=True)
class _Stats:
    kind: Kind
    low: float | None
    high: float | None
    total: float
    count: int
    error: float


@dataclass(eq=False)
class Tally:
    kernel: Kernel
    where: tuple[str | None, str | None, str | None] = (None, None, None)
    chip: str | None = None
    invocations: int = 0
    stats: dict[str, _Stats] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def count(self, rows: Sequence[Row]) -> None:
        launches = [row.spread[0] if row.spread else 1 for row in rows]
        # nvprof prints the same launches twice, for events and for metrics.
        self.invocations = max(self.invocations, *launches) if self.kernel.serial else self.invocations + sum(launches)

    def add(
        self, name: str, kind: Kind, low: float | None, high: float | None, total: float, count: int, error: float
    ) -> None:
        stats = self.stats.get(name)
        if stats is None:
            self.stats[name] = _Stats(kind, low, high, total, count, error)
            return
        stats.kind = kind if kind.fidelity != "exact" else stats.kind
        stats.low = None if low is None or stats.low is None else min(low, stats.low)
        stats.high = None if high is None or stats.high is None else max(high, stats.high)
        stats.error = (stats.error * stats.count + error * count) / (stats.count + count)
        stats.total, stats.count = stats.total + total, stats.count + count

    def miss(self, reasons: Mapping[str, str]) -> None:
        self.reasons.update(reasons)

    def result(self, order: Sequence[str] | None) -> KernelResult:
        names = [name for name in order if name in self.stats] if order else self.stats
        metrics = {name: self._value(name) for name in names}
        missing = {name: why for name, why in self.reasons.items() if name not in metrics}
        if order:
            missing = {name: missing.get(name, "not in the file") for name in order if name not in metrics}
        kernel = self.kernel
        return KernelResult(
            kernel.device, kernel.name, self.invocations, metrics, missing, self.chip, kernel.run, *self.where
        )

    def _value(self, name: str) -> Value:
        stats = self.stats[name]
        mean = stats.low if stats.low is not None and stats.low == stats.high else stats.total / stats.count
        note = stats.kind.note
        if stats.count < self.invocations:
            why = self.reasons.get(name, "not in the file")
            note = f"Covers {stats.count} of {self.invocations} launches; for the rest, {why}. {note or ''}".strip()
        rounded = stats.error > max(_NOTABLE_SIZE, _NOTABLE_SHARE * abs(mean))
        low, high = (None if end is None else _tidy(end) for end in (stats.low, stats.high))
        return Value(
            low, high, _tidy(mean), stats.kind.unit, stats.kind.fidelity, rounded, stats.error, stats.count, note
        )


Batch = dict[Tally, list[Row]]


def _tidy(number: float) -> float:
    """A whole number, where only the arithmetic of floats kept it from being one."""
    return round(number) if abs(number) < 2**53 and abs(number - round(number)) <= 1e-14 * abs(number) else number
