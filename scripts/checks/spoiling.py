"""Wrong formulas that a careless author could have written, and which checks notice them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from checks.base import Check, Formulas, Swap
from metricdb.curation.corpus import Corpus
from metricdb.recipes import expression
from metricdb.recipes.catalog import Catalog
from metricdb.recipes.expression import Node

SIBLING, DOUBLED, MISSES = "a sibling counter", "a doubled weight", "misses for hits"
_STALLS = (
    "long_scoreboard tex_throttle short_scoreboard barrier not_selected math_pipe_throttle drain imc_miss sleeping"
    " dispatch_stall no_instruction wait long_scoreboard"
)
# A counter's sibling is the first that one of these replacements makes of its name, in either direction.
_SIBLINGS = [
    *((f"stalled_{one}", f"stalled_{other}") for one, other in pairwise(_STALLS.split())),
    ("_op_ld", "_op_st"), ("_read", "_write"), ("_atom", "_red"), ("nvlrx", "nvltx"),
    ("_ffma", "_dfma"), ("_fadd", "_fmul"), ("_dadd", "_dmul"), ("_hfma", "_ffma"), ("_hadd", "_hmul"),
    ("_fp32", "_fp64"), ("_fp16", "_fp32"), ("_fp64", "_xu"), ("_integer", "_conversion"), ("_memory", "_control"),
    ("_inter_thread_communication", "_misc"), ("_cbu", "_alu"), ("_adu", "_lsu"), ("op_branch", "op_texture"),
    ("pipe_tex_mem_texture", "pipe_tex_mem_surface"), ("_pred_on_per", "_per"),
    ("inst_executed_per_warp", "threads_launched_per_warp"), ("inst_executed", "inst_issued"),
    ("warps_eligible", "warps_active"), ("warps_launched", "threads_launched"),
    ("sustained_active", "sustained_elapsed"), ("cycles_active", "cycles_elapsed"),
]  # fmt: skip


class Spoiled(NamedTuple):
    how: str
    swap: Swap


def _shared_letters(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))


def sibling(counter: str, catalog: Catalog) -> str:
    """Where no replacement gives a counter, the one whose name starts most like this one's."""
    replacements = [*_SIBLINGS, *((new, old) for old, new in _SIBLINGS)]
    base, dot, suffix = counter.partition(".")
    alike = sorted(catalog.counters, key=lambda other: -_shared_letters(base, other))
    candidates = [*(counter.replace(old, new) for old, new in replacements), *(name + dot + suffix for name in alike)]
    return next(other for other in candidates if other != counter and catalog.has(other))


def _replace_leaf(tree: Node, index: int, new: Node) -> Node:
    """With the counter at this place in reading order replaced."""
    places = iter(range(len(_leaves(tree))))
    return expression.substitute(tree, lambda name: new if next(places) == index else name)


def _leaves(tree: Node) -> list[str]:
    return [leaf for leaf in expression.walk(tree) if isinstance(leaf, str)]


def spoil(formulas: Formulas, name: str) -> Iterator[Spoiled]:
    """A sibling for the first counter and for the last, the first with twice its weight, and misses for hits."""
    text, tree = formulas.text(name), formulas[name]
    assert text
    catalog, leaves = formulas.corpus.harvested.catalog_of(formulas.chip), _leaves(tree)
    for index in sorted({0, len(leaves) - 1}):
        yield Spoiled(SIBLING, Swap(name, text, _replace_leaf(tree, index, sibling(leaves[index], catalog))))
    yield Spoiled(DOUBLED, Swap(name, text, _replace_leaf(tree, 0, ("*", (2.0, leaves[0])))))
    if "_lookup_hit" in text:
        yield Spoiled(MISSES, Swap(name, text, expression.parse(text.replace("_lookup_hit", "_lookup_miss"))))


class Judges:
    """The checks, by the name and the expression that each of them runs."""

    def __init__(self, corpus: Corpus, checks: Iterable[Check]) -> None:
        self.corpus = corpus
        self.of: dict[tuple[str, str], list[Check]] = defaultdict(list)
        for check in checks:
            for name in check.names:
                self.of[name, Formulas(corpus, check.chip).text(name) or ""].append(check)

    def catching(self, swap: Swap) -> set[str]:
        """The kinds of check that give a wrong value. One that merely lacks the new counter catches nothing."""
        kinds: set[str] = set()
        for check in self.of.get((swap.name, swap.old), ()):
            if check.kind not in kinds and check.verdict(self.corpus, swap) is False:
                kinds.add(check.kind)
        return kinds
