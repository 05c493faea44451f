"""The answer to a lookup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from metricdb import model
from metricdb.errors import MetricDBError


@dataclass(frozen=True)
class Translation:
    """One legacy name on one chip. `source` is its vocabulary; `catalog` names the ingested dump it rests on."""

    name: str
    source: str
    fidelity: model.Fidelity
    unit: str
    expression: str | None
    counters: tuple[str, ...]
    passes: int | None
    method: model.Method | None
    note: str | None
    summary: str
    evidence: tuple[str, ...]
    arch: str
    chip: str
    differs: tuple[str, ...] = ()
    catalog: str | None = None

    def evaluate(self, values: Mapping[str, float]) -> float:
        """The metric's value. `values` has a number for each of `counters`, in ncu's base units."""
        from metricdb.recipes import expression

        if self.expression is None:
            raise MetricDBError(f"{self.name} is unavailable on {self.chip}: {self.note}")
        return expression.evaluate(expression.parse(self.expression), values)
