"""How far an expression can be off, when its inputs were rounded. It works on many launches at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from metricdb.recipes.expression import OPERATIONS, Node


class Bounds(NamedTuple):
    """For each launch: a value, and the lowest and highest that it can truly be. An exact one is all three."""

    values: Sequence[float]
    lows: Sequence[float]
    highs: Sequence[float]

    @classmethod
    def around(cls, values: Sequence[float], errors: Sequence[float] = ()) -> Bounds:
        """No counter is below 0, so rounding to 0 hides only what is above it."""
        if not any(errors):
            return cls(values, values, values)
        lows = [max(value - error, min(value, 0.0)) for value, error in zip(values, errors, strict=True)]
        return cls(values, lows, [value + error for value, error in zip(values, errors, strict=True)])

    @property
    def is_exact(self) -> bool:
        return self.lows is self.highs

    def errors(self) -> Sequence[float]:
        """None at all, if it is exact."""
        return () if self.is_exact else [max(high - value, value - low) for value, low, high in zip(*self, strict=True)]


class Evaluator:
    """Expressions over the same launches. A part that several share is worked out once."""

    def __init__(self, inputs: Mapping[str, Bounds], size: int) -> None:
        self.known: dict[Node, Bounds] = dict(inputs.items())
        self.size = size

    def __call__(self, node: Node) -> Bounds:
        if node not in self.known:
            self.known[node] = self._evaluate(node)
        return self.known[node]

    def _evaluate(self, node: Node) -> Bounds:
        if not isinstance(node, tuple):
            return Bounds.around([float(node)] * self.size)
        operation, operands = OPERATIONS[node[0]], list(map(self, node[1]))
        values = list(map(operation, *(operand.values for operand in operands)))
        if all(operand.is_exact for operand in operands):
            return Bounds.around(values)
        if node[0] in ("-", "*", "/"):
            ends = [(o.values,) if o.is_exact else (o.lows, o.highs) for o in operands]
            corners = [list(map(operation, *corner)) for corner in product(*ends)]
            return Bounds(values, list(map(min, *corners)), list(map(max, *corners)))
        # Every other operation rises with each of its operands.
        lows, highs = [operand.lows for operand in operands], [operand.highs for operand in operands]
        return Bounds(values, list(map(operation, *lows)), list(map(operation, *highs)))
