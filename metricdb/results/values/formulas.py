"""For a file's set of counters: the formula of each name, or why there is none."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from metricdb.database import records
from metricdb.errors import MetricDBError, UnknownArchError
from metricdb.model import APPROXIMATE, EXACT, Chip, base_name, capability, is_replayed
from metricdb.recipes import expression
from metricdb.recipes.combining import BY_TIME, Rule
from metricdb.recipes.derivation import COARSE_COST, Derived, Deriver, Solution
from metricdb.recipes.expression import Node
from metricdb.results import gaps
from metricdb.results.gaps import Gap
from metricdb.results.launches import Device
from metricdb.results.request import Request
from metricdb.results.sums import Kind
from metricdb.results.values.sheet import Formula, Sheet, Sides, inputs_of
from metricdb.translation import architectures, devices, vocabularies
from metricdb.translation.names import require
from metricdb.translation.records import Translation
from metricdb.translation.view import View

Translations = dict[str, list[Translation]]  # each name's, on every chip that the file may be of


class _Lack(NamedTuple):
    gap: Gap
    to_collect: Sequence[str] = ()


class _Outcomes(NamedTuple):
    formulas: list[Formula]
    lacks: dict[str, _Lack]


class Formulas:
    """Unless the request was narrowed, a file that gives none of the wanted names is tried on all others."""

    def __init__(self, view: View, request: Request, warn: Callable[[str], None]) -> None:
        self.view, self.request, self.warn = view, request, warn
        self.given = architectures.select(view, request.arch)[0] if request.arch else None
        self.deriver = Deriver(view.bundled.identities, view.bundled.rules.renames, view.bundled.metric_types)
        self.seconds = expression.parse(f"{view.bundled.combining.duration} / 1e9")
        self.deriver.want([self.seconds])
        self.to_collect: dict[str, None] = {}
        self._sheet = lru_cache(maxsize=512)(self._make_sheet)
        self._chip = lru_cache(maxsize=64)(self._find_chip)
        self._translations = lru_cache(maxsize=64)(self._translate)

    def sheet(
        self, device: Device, held: frozenset[str], coarse: frozenset[str], blanks: frozenset[tuple[str, str]]
    ) -> Sheet:
        """`coarse` counters were rounded. `blanks` are those without a value, each with what stands in its place."""
        return self._sheet(self._chip(device), held, coarse, blanks)

    def _find_chip(self, device: Device) -> Chip | None:
        sm = capability(device.cc or "")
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
            return architectures.select(self.view, devices.identify(self.view, str(device), device.cc))[0]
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
    def _mappings(self) -> dict[str, records.Mapping]:
        """Every name that a sheet may have."""
        others = {vocabularies.qualified(self.view, m): m for m in self.view.bundled.mappings if m.in_all}
        return {**self.request.wanted, **others, **self.request.kept}

    @cached_property
    def _others(self) -> tuple[str, ...]:
        return tuple(name for name, m in self._mappings.items() if m.in_all and name not in self.request.wanted)

    def _mapping(self, name: str) -> records.Mapping:
        return self.request.wanted.get(name) or self.request.kept.get(name) or self._mappings[name]

    def _translate(self, chips: tuple[Chip, ...], names: tuple[str, ...]) -> Translations:
        rows = {name: [self.view.translation(self._mapping(name), chip) for chip in chips] for name in names}
        texts = {text for found in rows.values() for row in found for text in (row.expression, *row.also_collect)}
        self.deriver.want(map(expression.parse, sorted(filter(None, texts))))
        return rows

    def _make_sheet(
        self, chip: Chip | None, held: frozenset[str], coarse: frozenset[str], blanks: frozenset[tuple[str, str]]
    ) -> Sheet:
        chips = (chip,) if chip else self._candidates(held)
        costs, blank = {counter: COARSE_COST if counter in coarse else 0 for counter in sorted(held)}, dict(blanks)

        def outcomes(names: tuple[str, ...]) -> _Outcomes:
            return self._outcomes(self._translations(chips, names), costs, blank) if names else _Outcomes([], {})

        listed, lacks = outcomes(tuple(self.request.wanted))
        self.to_collect |= dict.fromkeys(counter for lack in lacks.values() for counter in lack.to_collect)
        # Where the wanted names' counters are there but blank, that is the news, and other names would hide it.
        needs_others = not listed and not self.request.narrowed and not blank.keys() & self.to_collect.keys()
        if needs_others and (listed := outcomes(self._others).formulas):
            self.warn("the file has the counters of no nvprof metric, so these are the other names that it gives")
        settled = {*self.request.wanted, *(formula.name for formula in listed)}
        unlisted = tuple(name for name in self.request.kept if name not in settled)
        kept = outcomes(unlisted)
        formulas = [*listed, *kept.formulas]
        return Sheet(
            chip=chip.name if chip else None,
            formulas=formulas,
            gaps={name: lack.gap for name, lack in (lacks | kept.lacks).items()},
            unlisted=frozenset(unlisted),
            inputs=inputs_of(tree for formula in formulas for tree in (formula.tree, *(formula.sides or ()))),
            listed_inputs=inputs_of(formula.tree for formula in listed),
        )

    def _outcomes(self, rows: Translations, costs: Mapping[str, int], blanks: Mapping[str, str]) -> _Outcomes:
        solution, outcomes = self.deriver.solve(costs), _Outcomes([], {})
        for name, found in rows.items():
            outcome = self._formula(name, found, solution, blanks)
            if isinstance(outcome, Formula):
                outcomes.formulas.append(outcome)
            else:
                outcomes.lacks[name] = outcome
        return outcomes

    def _formula(
        self, name: str, rows: Sequence[Translation], solution: Solution, blanks: Mapping[str, str]
    ) -> Formula | _Lack:
        usable = [row for row in rows if row.expression]
        if not usable:
            return _Lack(gaps.unavailable(rows[0].note))
        trees = [expression.parse(text) for text in dict.fromkeys(row.expression or "" for row in usable)]
        options = {solution.derive(tree) for tree in trees}
        if options == {None} and name in self.view.bundled.collection.totals.names:
            options = {self._of_some_parts(row, solution) for row in usable}
        if len(options) > 1:
            return _Lack(gaps.NEEDS_CHIP)
        if (derived := options.pop()) is None:
            lacking = min(map(solution.lacking, trees), key=len)
            lacking += [counter for counter in usable[0].also_collect if solution.lacking(counter)]
            return _Lack(_why_lacking(lacking, blanks), lacking)
        kind = self._kind(name, usable, derived)
        tree, if_zero = self._refined(name, derived.tree, solution)
        return Formula(name, kind, tree, self._sides(name, kind.rule, tree, trees[0], solution), if_zero)

    def _kind(self, name: str, rows: Sequence[Translation], derived: Derived) -> Kind:
        worst, mapping = max(rows, key=lambda row: (row.fidelity != EXACT, len(row.note or ""))), self._mapping(name)
        hedge = "The file does not name its chip; on some: " if len({row.fidelity for row in rows}) > 1 else ""
        note = " ".join(filter(None, [*sorted(derived.caveats), worst.note and hedge + worst.note]))
        rule = self.view.bundled.combining.rule_of(mapping.vocabulary, mapping.name, mapping.unit)
        return Kind(worst.unit, rule, APPROXIMATE if derived.caveats else worst.fidelity, note or None)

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

    def _refined(self, name: str, tree: Node, solution: Solution) -> tuple[Node, str | None]:
        """With what a counter that is collected beside the expression's own can add; or the remark for a 0."""
        rule = self.view.bundled.collection.when_zero.get(name)
        if rule and (counter := solution.derive(rule.counter)):
            return rule.refine(tree, counter.tree), None
        return tree, rule.remark if rule else None

    def _sides(self, name: str, rule: Rule, tree: Node, recipe: Node, solution: Solution) -> Sides | None:
        """None where the file lacks the weight, or nobody will ask for it."""
        if rule == Rule.QUOTIENT:
            divisor = solution.derive(recipe[1][1]) if isinstance(recipe, tuple) and recipe[0] == "/" else None
            return Sides.weighing(tree, divisor.tree) if divisor else None
        may_be_asked = name in self.request.kept or self.request.per.joins_kernels
        if rule == Rule.FIGURE or not (rule in BY_TIME or may_be_asked):
            return None
        if not (time := solution.derive(self.seconds)):
            return None
        return Sides(tree, time.tree) if rule == Rule.AMOUNT else Sides.weighing(tree, time.tree)


def _why_lacking(counters: Sequence[str], blanks: Mapping[str, str]) -> Gap:
    said = "".join(f"{counter} is {blanks[counter]}; " for counter in counters if counter in blanks)
    return gaps.Blank(f"{said}add {','.join(counters)}") if said else gaps.not_collected(counters)
