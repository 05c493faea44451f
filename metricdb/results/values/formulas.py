"""For a report's set of counters: the formula of each name, or why there is none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError, UnknownArchError
from metricdb.model import APPROXIMATE, EXACT, Chip, base_name, capability, is_replayed
from metricdb.recipes import expression
from metricdb.recipes.derivation import COARSE_COST, Derived, Deriver, Solution
from metricdb.recipes.expression import Node
from metricdb.results.readers.base import Kernel
from metricdb.results.values.tally import Kind
from metricdb.translation import architectures, devices, vocabularies
from metricdb.translation.names import require
from metricdb.translation.records import Translation
from metricdb.translation.view import View


class Formula(NamedTuple):
    """`weight` weighs each launch in the average. `if_zero` is a remark for a value of 0."""

    name: str
    kind: Kind
    tree: Node
    inputs: tuple[str, ...]
    weight: Node | None = None
    if_zero: str | None = None


class _Gap(NamedTuple):
    reason: str
    to_collect: Sequence[str] = ()


class Sheet(NamedTuple):
    chip: str | None
    formulas: list[Formula]
    missing: dict[str, str]
    inputs: tuple[str, ...]


class Formulas:
    """Unless the names were `narrowed`, a file that gives none of the `wanted` ones is tried on all others."""

    def __init__(
        self, view: View, wanted: dict[str, Mapping], narrowed: bool, arch: str | None, warn: Callable[[str], None]
    ) -> None:
        self.view, self.wanted, self.narrowed, self.warn = view, wanted, narrowed, warn
        self.given = architectures.select(view, arch)[0] if arch else None
        self.deriver = Deriver(view.bundled.identities, view.bundled.rules.renames, view.bundled.metric_types)
        self.to_collect: dict[str, None] = {}
        self._sheet = lru_cache(maxsize=512)(self._make_sheet)
        self._chip = lru_cache(maxsize=64)(self._find_chip)
        self._translations = lru_cache(maxsize=64)(self._translate)

    def sheet(
        self, kernel: Kernel, held: frozenset[str], coarse: frozenset[str], unreadable: frozenset[tuple[str, str]]
    ) -> Sheet:
        return self._sheet(self._chip(kernel.device, kernel.cc), held, coarse, unreadable)

    def _find_chip(self, device: str, cc: str | None) -> Chip | None:
        sm = capability(cc or "")
        if sm and sm < 70:
            raise MetricDBError(
                f"this is an early ncu's result for a GPU from before Volta ({device}), whose counters have"
                " other names and meanings; profile that GPU with nvprof"
            )
        if self.given:
            if sm and self.given.sm not in (sm, None):
                self.warn(f"--arch says {self.given.arch}, but the file says sm_{sm}")
            return self.given
        try:
            return architectures.select(self.view, devices.identify(self.view, device, cc))[0]
        except UnknownArchError:
            if sm:
                self.warn(
                    f"sm_{sm} is unknown, so only recipes that agree on every chip are used; see `metricdb ingest`"
                )
            return None

    def _candidates(self, held: frozenset[str]) -> tuple[Chip, ...]:
        """With no chip named: one chip for each catalogue that has all the file's counters."""
        bundled = self.view.bundled
        chips = {bundled.origins[name].catalog: chip for name, chip in reversed(bundled.chips.items())}.values()
        bases = {base for base in map(base_name, filter(is_replayed, held)) if base in bundled.metric_types}
        return tuple([chip for chip in chips if bases <= bundled.catalog(chip.name).counters.keys()] or chips)

    @cached_property
    def others(self) -> dict[str, Mapping]:
        mappings = (m for m in self.view.bundled.mappings if m.in_all and m not in self.wanted.values())
        return {vocabularies.qualified(self.view, mapping): mapping for mapping in mappings}

    def _translate(self, chips: tuple[Chip, ...], others: bool = False) -> dict[str, list[Translation]]:
        mappings = self.others if others else self.wanted
        rows = {name: [self.view.translation(mapping, chip) for chip in chips] for name, mapping in mappings.items()}
        texts = {text for found in rows.values() for row in found for text in (row.expression, *row.also_collect)}
        self.deriver.want(map(expression.parse, sorted(filter(None, texts))))
        return rows

    def _make_sheet(
        self, chip: Chip | None, held: frozenset[str], coarse: frozenset[str], unreadable: frozenset[tuple[str, str]]
    ) -> Sheet:
        chips = (chip,) if chip else self._candidates(held)
        costs, blanks = {counter: COARSE_COST if counter in coarse else 0 for counter in sorted(held)}, dict(unreadable)
        outcomes = self._outcomes(self._translations(chips), costs, blanks)
        formulas = [outcome for outcome in outcomes.values() if isinstance(outcome, Formula)]
        gaps = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, _Gap)}
        self.to_collect |= dict.fromkeys(counter for gap in gaps.values() for counter in gap.to_collect)
        missing = {name: gap.reason for name, gap in gaps.items()}
        # Where the wanted names' counters are there but blank, that is the news, and other names would hide it.
        if not formulas and not self.narrowed and not blanks.keys() & self.to_collect.keys():
            others = self._outcomes(self._translations(chips, others=True), costs, blanks)
            formulas = [outcome for outcome in others.values() if isinstance(outcome, Formula)]
            if formulas:
                self.warn("the file has the counters of no nvprof metric, so these are the other names that it gives")
        trees = (tree for formula in formulas for tree in (formula.tree, formula.weight) if tree is not None)
        inputs = tuple(dict.fromkeys(counter for tree in trees for counter in expression.counters(tree)))
        return Sheet(chip.name if chip else None, formulas, missing, inputs)

    def _outcomes(
        self, rows: dict[str, list[Translation]], costs: dict[str, int], unreadable: dict[str, str]
    ) -> dict[str, Formula | _Gap]:
        solution = self.deriver.solve(costs)
        return {name: self._formula(name, found, solution, unreadable) for name, found in rows.items()}

    def _formula(
        self, name: str, rows: Sequence[Translation], solution: Solution, unreadable: dict[str, str]
    ) -> Formula | _Gap:
        usable = [row for row in rows if row.expression]
        if not usable:
            return _Gap(f"unavailable: {rows[0].note}")
        trees = [expression.parse(text) for text in dict.fromkeys(row.expression or "" for row in usable)]
        options = {solution.derive(tree) for tree in trees}
        if options == {None} and name in self.view.bundled.collection.totals.names:
            options = {self._of_some_parts(row, solution) for row in usable}
        if len(options) > 1:
            return _Gap("its formula depends on the chip, which the file does not name: give --arch")
        if (derived := options.pop()) is None:
            lacking = min(map(solution.lacking, trees), key=len)
            lacking += [counter for counter in usable[0].also_collect if solution.lacking(counter)]
            said = "".join(f"{counter} is {unreadable[counter]}; " for counter in lacking if counter in unreadable)
            return _Gap(f"{said or 'not collected: '}add {','.join(lacking)}", lacking)
        worst = max(usable, key=lambda row: (row.fidelity != EXACT, len(row.note or "")))
        hedge = "The file does not name its chip; on some: " if len({row.fidelity for row in usable}) > 1 else ""
        note = " ".join(filter(None, [*sorted(derived.caveats), worst.note and hedge + worst.note]))
        kind = Kind(worst.unit, APPROXIMATE if derived.caveats else worst.fidelity, note or None)
        return self._completed(name, kind, derived.tree, solution)

    def _of_some_parts(self, row: Translation, solution: Solution) -> Derived | None:
        """A total over the precisions that the file has counters for."""
        chip, names = self.view.chips[row.chip], self.view.bundled.collection.totals.parts
        parts = [part for name in names if (part := self.view.translation(require(self.view, name), chip)).expression]
        absent = [part for part in parts if solution.lacking(expression.parse(part.expression or ""))]
        zeros = {counter for part in absent for counter in part.counters}
        tree = expression.substitute(
            expression.parse(row.expression or ""), lambda name: 0.0 if name in zeros else name
        )
        if len(absent) == len(parts) or (derived := solution.derive(tree)) is None:
            return None
        note = f"It leaves out {', '.join(part.name for part in absent)}, which the file has no counters for."
        return Derived(derived.tree, derived.caveats | {note})

    def _completed(self, name: str, kind: Kind, tree: Node, solution: Solution) -> Formula:
        """With what the counters that are collected beside the expression's own can add."""
        collection, if_zero = self.view.bundled.collection, None
        if rule := collection.when_zero.get(name):
            if counter := solution.derive(rule.counter):
                tree = rule.refine(tree, counter.tree)
            else:
                if_zero = rule.remark
        weight = solution.derive(self.view.bundled.combining.duration) if kind.unit == "byte/s" else None
        return Formula(name, kind, tree, expression.counters(tree), weight.tree if weight else None, if_zero)
