"""What `convert` needs besides an expression's own counters to get nvprof's number."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from metricdb.recipes import expression
from metricdb.recipes.expression import Node


class WhenZero(NamedTuple):
    """Where `counter` is 0 the metric is `value`, its highest. Without that counter, a 0 gets `remark`."""

    counter: str
    value: float
    remark: str

    def refine(self, formula: Node, counter: Node) -> Node:
        """The formula with this rule built in. `counter` is how the counter is got from a file."""
        rule = expression.parse(f"max(formula, {self.value} * (1 - min(1, ceil(counter))))")
        return expression.substitute(rule, {"formula": formula, "counter": counter}.__getitem__)


class Pipe(NamedTuple):
    """Where a kind of work runs. data/nvidia/collection.toml explains the fields."""

    busy: Sequence[str]
    most: Mapping[str, float]

    def most_on(self, sm: int | None) -> float:
        reached = [first for first in self.most if sm and int(first) <= sm]
        return float(self.most[max(reached, key=int)] if reached else max(self.most.values()))


class Totals(NamedTuple):
    """Each of the `names` adds up the `parts`, and may do without those that cannot add more than the `tolerance`."""

    names: Sequence[str]
    parts: Mapping[str, Pipe]
    tolerance: float
    cycles: str


class ShiftingLabel(NamedTuple):
    """A label whose counter depends on ncu's version. data/nvidia/collection.toml explains the fields."""

    note: str
    counter: str | None
    witness: str | None
    factor: float


class FromNvprof(NamedTuple):
    """How nvprof's metrics give a portable name. data/nvidia/from_nvprof.toml explains the fields."""

    formulas: Sequence[str]
    note: str | None


class Collection(NamedTuple):
    """`when_zero` is by metric."""

    when_zero: Mapping[str, WhenZero]
    totals: Totals
    shifting_labels: Mapping[str, ShiftingLabel]
    optional_in_groups: Sequence[str]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Collection:
        when_zero = {name: WhenZero(**rule) for name, rule in data["when_zero"].items()}
        parts = {name: Pipe(**pipe) for name, pipe in data["totals"]["parts"].items()}
        labels = {text: ShiftingLabel(**label) for text, label in data["shifting_labels"].items()}
        return cls(when_zero, Totals(**data["totals"] | {"parts": parts}), labels, data["optional_in_groups"])
