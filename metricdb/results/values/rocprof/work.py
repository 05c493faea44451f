"""Totals of FLOPs from a file that lacks the counters of some kinds of work."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from metricdb.recipes import expression
from metricdb.recipes.expression import Node
from metricdb.translation.names import require
from metricdb.translation.view import View

MATRIX = "matrix"


class Shortfall(NamedTuple):
    """`vector` has the counters of the kinds of vector work that a file cannot give, by kind, and `matrix` the others.

    `excess` is above 0 for a launch whose matrix cores were busy for longer than its counted work explains. It is None
    if the file does not say how busy they were.
    """

    vector: dict[str, tuple[str, ...]]
    matrix: list[str]
    excess: Node | None

    @property
    def counters(self) -> list[str]:
        return [*(counter for counters in self.vector.values() for counter in counters), *self.matrix]


def shortfall(view: View, chip: str, held: Container[str]) -> Shortfall | None:
    """None if it has every kind, or none."""
    rule, catalog = view.bundled.work, view.bundled.catalog(chip)

    def counters_of(name: str) -> tuple[str, ...]:
        return view.translation(require(view, name), view.chips[chip]).counters

    kinds, precisions = {name: counters_of(name) for name in rule.vector}, counters_of(rule.matrix)
    vector = {name: counters for name, counters in kinds.items() if not all(one in held for one in counters)}
    matrix = [counter for counter in precisions if counter not in held]
    if not (vector or matrix) or (vector == kinds and len(matrix) == len(precisions)):
        return None
    if not matrix or rule.busy not in held:
        return Shortfall(vector, matrix, None)
    rates = {counter: catalog.constants.get(constant) for counter, constant in rule.rates.items() if counter in held}
    explained: list[Node] = [("*", (rule.busy_per_step / rate, counter)) for counter, rate in rates.items() if rate]
    least = ("*", (1 - rule.tolerance, rule.busy))
    return Shortfall(vector, matrix, ("-", (least, expression.total([0.0, *explained]))))
