"""The launches in real reports, and the value of a formula on one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import install_tools

from checks.base import SHARED, Check, Formulas, NoValueError, Range
from metricdb.curation.corpus import Corpus
from metricdb.nvidia import report
from metricdb.recipes import expression
from metricdb.recipes.derivation import Deriver
from metricdb.recipes.expression import Node

WARP_OPCODES, THREAD_OPCODES = "sass__inst_executed_per_opcode", "sass__thread_inst_executed_true_per_opcode"
SAMPLES_CHIP = "ga102"
CHIPS = {"rtx4090": "ad102", "gtx1660": "tu116", "t4": "tu104", "rtx3080": "ga102", "a100": "ga100", "h100": "gh100"}


@dataclass(eq=False)
class Launch:
    """`warps` and `threads` are the instructions by opcode; `threads` leaves out those that are predicated off."""

    name: str
    chip: str
    counters: Mapping[str, float]
    warps: Mapping[str, float] = field(default_factory=dict)
    threads: Mapping[str, float] = field(default_factory=dict)
    # Whether a counter may be got through an identity that holds only roughly.
    rough: bool = False
    _values: dict[Node, float | None] = field(default_factory=dict)

    def value(self, formulas: Formulas, name: str) -> float:
        tree = formulas[name]
        if tree not in self._values:
            self._values[tree] = self._evaluate(formulas.corpus, tree)
        value = self._values[tree]
        if value is None:
            raise NoValueError(name)
        return value

    def _evaluate(self, corpus: Corpus, tree: Node) -> float | None:
        deriver = _deriver(corpus, tree)
        held = [name for name in self.counters if name in deriver.seen or "_stalled_" in name]
        derived = deriver.solve(dict.fromkeys(held, 0)).derive(tree)
        if derived is None or (derived.caveats and not self.rough):
            return None
        return expression.evaluate(derived.tree, self.counters)

    def expects(self, kind: str, name: str, expected: Range, why: str) -> Check:
        return Check(kind, self.chip, (name,), f"{self.name}: {why}: {expected}", partial(self._gives, name, expected))

    def _gives(self, name: str, expected: Range, formulas: Formulas) -> bool:
        return expected.holds(self.value(formulas, name))


_derivers: dict[Node, Deriver] = {}


def _deriver(corpus: Corpus, tree: Node) -> Deriver:
    if tree not in _derivers:
        _derivers[tree] = Deriver(corpus.curated.identities, corpus.curated.rules.renames, corpus.harvested.base_names)
        _derivers[tree].want([tree])
    return _derivers[tree]


def _read(path: Path, chip: str) -> Iterator[Launch]:
    for number, launch in enumerate(report.launches(str(path), (WARP_OPCODES, THREAD_OPCODES))):
        counters = {
            name: float(value)
            for name, value in launch.values.items()
            if isinstance(value, int | float) and math.isfinite(value)
        }
        opcodes = launch.instances.get(WARP_OPCODES, {}), launch.instances.get(THREAD_OPCODES, {})
        yield Launch(f"{path.stem}:{number}", chip, counters, *opcodes)


@cache
def launches() -> dict[str, Launch]:
    """By the report's name and the launch's number, as in `sobelFloat:0`."""
    samples = install_tools.prefix("ncu").glob("nsight-compute-*/extras/samples/*/*.ncu-rep")
    paths = dict.fromkeys(sorted(samples), SAMPLES_CHIP)
    for path in sorted((SHARED / "profiles/reports").glob("*.ncu-rep")):
        if chip := CHIPS.get(path.name.partition("_")[0]):
            paths[path] = chip
    return {launch.name: launch for path, chip in paths.items() for launch in _read(path, chip)}
