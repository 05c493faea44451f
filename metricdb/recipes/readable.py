"""An expression as a person can read it."""

from __future__ import annotations

import os
from typing import NamedTuple

from metricdb.recipes import expression
from metricdb.recipes.expression import Node

_LONG_SUM = 8  # terms
TOTAL = "total"


class Readable(NamedTuple):
    """If `total` is set, `formula` has that word in place of a long sum of like counters, which `total` describes."""

    formula: str
    total: str | None = None


def readable(text: str) -> Readable:
    tree = expression.parse(text)
    longest = max(expression.walk(tree), key=lambda node: len(_terms(node)))
    terms = _terms(longest)
    counters = [term for term in terms if isinstance(term, str)]
    start = os.path.commonprefix(counters).rpartition("_")[0]
    endings = {name.partition(".")[2] for name in counters}
    if longest == tree or len(counters) < max(_LONG_SUM, len(terms)) or "__" not in start or len(endings) > 1:
        return Readable(text)
    kinds = ", ".join(name.partition(".")[0].removeprefix(f"{start}_") for name in counters)
    return Readable(
        expression.render(_without(tree, longest)), f"the sum of {start}_X.{endings.pop()}, for X in {kinds}"
    )


def _terms(node: Node) -> list[Node]:
    if isinstance(node, tuple) and node[0] == "+":
        return [term for operand in node[1] for term in _terms(operand)]
    return [node]


def _without(node: Node, part: Node) -> Node:
    if node == part:
        return TOTAL
    return (node[0], tuple(_without(operand, part) for operand in node[1])) if isinstance(node, tuple) else node
