"""The best way to get each wanted counter from those that a report holds."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from metricdb import expression
from metricdb.expression import Node
from metricdb.model import base_name
from metricdb.resolve import Rename, other_spellings
from metricdb.results import spellings

# A rule costs 1. A value that was rounded to two decimals is worse than a few exact steps; a caveat is the last resort.
COARSE_COST, _CAVEAT_COST = 8, 1000


class Derived(NamedTuple):
    tree: Node
    caveats: frozenset[str] = frozenset()


class _Step(NamedTuple):
    gives: str
    tree: Node
    needs: tuple[str, ...]
    caveat: str | None


def _with_quotients(node: Node) -> Node:
    """A quotient of two counters becomes a name, since a report may hold it as one ratio."""
    if not isinstance(node, tuple):
        return node
    if node[0] == "/" and all(isinstance(operand, str) for operand in node[1]):
        return expression.render(node)
    return node[0], tuple(map(_with_quotients, node[1]))


class Deriver:
    """Holds the rules that lead to the wanted expressions; `solve` runs them forward from what is held."""

    def __init__(self, renames: Sequence[Rename], known_bases: Container[str]) -> None:
        self.renames, self.known_bases = renames, known_bases
        self.seen: set[str] = set()
        self.steps_using: dict[str, list[_Step]] = defaultdict(list)

    def want(self, trees: Iterable[Node]) -> None:
        pending = [name for tree in trees for name in expression.counters(_with_quotients(tree))]
        while pending:
            name = pending.pop()
            if name in self.seen:
                continue
            self.seen.add(name)
            renamed = [] if " " in name else [(tree, None) for tree, _ in other_spellings(name, self.renames)]
            for tree, caveat in (*spellings.alternatives(name), *renamed):
                needs = expression.counters(tree)
                if all(
                    base_name(need) in self.known_bases or need.endswith(("__instances", "_count")) for need in needs
                ):
                    for need in needs:
                        self.steps_using[need].append(_Step(name, tree, needs, caveat))
                    pending += needs

    def solve(self, held: Mapping[str, int]) -> Solution:
        """Dijkstra's search, over rules that need several inputs. `held` gives each counter's cost."""
        found: dict[str, Derived] = {}
        costs: dict[str, int] = {}
        order = count()
        queue = [(cost, next(order), name, Derived(name)) for name, cost in held.items()]
        heapq.heapify(queue)
        while queue:
            cost, _, name, derived = heapq.heappop(queue)
            if name in found:
                continue
            found[name], costs[name] = derived, cost
            for step in self.steps_using.get(name, ()):
                if step.gives not in found and all(need in found for need in step.needs):
                    total = 1 + sum(costs[need] for need in step.needs) + (_CAVEAT_COST if step.caveat else 0)
                    heapq.heappush(queue, (total, next(order), step.gives, _combine(step.tree, found, step.caveat)))
        return Solution(found, held)


def _combine(tree: Node, found: Mapping[str, Derived], caveat: str | None = None) -> Derived:
    caveats = frozenset(filter(None, [caveat])).union(*(found[name].caveats for name in expression.counters(tree)))
    return Derived(expression.substitute(tree, lambda name: found[name].tree), caveats)


class Solution(NamedTuple):
    found: Mapping[str, Derived]
    held: Container[str]

    def derive(self, tree: Node) -> Derived | None:
        """The expression over held counters only."""
        names = expression.counters(tree)
        if len(names) > 1 and all(map(spellings.STALL_SUM.fullmatch, names)) and not all(n in self.held for n in names):
            for family in spellings.STALL_FAMILIES:
                ratios = expression.substitute(tree, lambda name, form=family: spellings.STALL_SUM.sub(form, name))  # type: ignore[misc]
                if all(name in self.held for name in expression.counters(ratios)):
                    return Derived(ratios)
        tree = _with_quotients(tree)
        return _combine(tree, self.found) if all(name in self.found for name in expression.counters(tree)) else None

    def lacking(self, tree: Node) -> list[str]:
        return [name for name in expression.counters(tree) if name not in self.found]
