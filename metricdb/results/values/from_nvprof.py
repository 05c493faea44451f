"""Portable names from the metrics in one of nvprof's results."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from metricdb.model import APPROXIMATE, EXACT
from metricdb.recipes import expression
from metricdb.recipes.collection import FromNvprof
from metricdb.recipes.expression import Node
from metricdb.results.records import KernelResult, Value
from metricdb.results.values.tally import is_notable
from metricdb.translation import devices, names
from metricdb.translation.view import View


def inputs_for(view: View, wanted: Collection[str]) -> set[str]:
    """The metrics that must be read as well, if any of these names is worked out from them."""
    rules = view.bundled.from_nvprof
    if rules.keys().isdisjoint(wanted):
        return set()
    return {name for rule in rules.values() for text in rule.formulas for name in _names(text)}


def completed(view: View, kernel: KernelResult, wanted: Collection[str]) -> KernelResult:
    """With just the wanted names, those that its metrics give included."""
    family, comparability = devices.retired_family(view, kernel.device), view.bundled.comparability
    known = {name: value for name, value in kernel.metrics.items() if not comparability.why_other_units(name, family)}
    missing = dict(kernel.missing)
    for name, rule in view.bundled.from_nvprof.items():
        if value := _value(rule, known, names.require(view, name).unit):
            known[name] = value
            missing.pop(name, None)
        elif name in missing:
            missing[name] = _why_not(view.bundled.from_nvprof, name, known, kernel.metrics)
    values = kernel.metrics | known
    return replace(kernel, metrics={name: values[name] for name in wanted if name in values}, missing=missing)


def _names(formula: str) -> tuple[str, ...]:
    return expression.counters(expression.parse(formula))


def _lacking(rules: Mapping[str, FromNvprof], name: str, known: Collection[str]) -> list[str]:
    if name not in rules:
        return [name]
    needs = _names(rules[name].formulas[0])
    return [metric for need in needs if need not in known for metric in _lacking(rules, need, known)]


def _why_not(rules: Mapping[str, FromNvprof], name: str, known: Collection[str], held: Collection[str]) -> str:
    lacking = list(dict.fromkeys(_lacking(rules, name, known)))
    if unfit := [metric for metric in lacking if metric in held]:
        return f"unavailable: this GPU counted {unfit[0]} in other units"
    return f"not collected: add {','.join(lacking)}"


def _without_absent(node: Node, known: Collection[str]) -> Node:
    if not isinstance(node, tuple):
        return node
    if node[0] == "optional":
        return node[1][0] if node[1][0] in known else 0.0
    return node[0], tuple(_without_absent(operand, known) for operand in node[1])


def _value(rule: FromNvprof, known: Mapping[str, Value], unit: str) -> Value | None:
    for formula in rule.formulas:
        tree = _without_absent(expression.parse(formula), known)
        used = expression.counters(tree)
        if used and all(name in known for name in used):
            left_out = [name for name in _names(formula) if name not in used]
            notes = [rule.note, left_out and f"It leaves out {', '.join(left_out)}, which the file does not give."]
            return _evaluated(tree, {name: known[name] for name in used}, unit, [note for note in notes if note])
    return None


def _evaluated(tree: Node, inputs: Mapping[str, Value], unit: str, notes: list[str]) -> Value:
    mean = expression.evaluate(tree, {name: value.avg for name, value in inputs.items()})
    low, high = expression.interval(tree, {name: (v.avg - v.error, v.avg + v.error) for name, v in inputs.items()})
    error = (high - low) / 2
    notes += [value.note for value in inputs.values() if value.note and value.fidelity != EXACT]
    # The extremes of the inputs are the formula's only while at most one of them varies.
    ends: list[float | None] = [None, None]
    lows = {name: value.min for name, value in inputs.items() if value.min is not None}
    highs = {name: value.max for name, value in inputs.items() if value.max is not None}
    if lows.keys() == highs.keys() == inputs.keys() and sum(lows[name] != highs[name] for name in inputs) < 2:
        ends = [*sorted(expression.evaluate(tree, end) for end in (lows, highs))]
    return Value(
        min=ends[0],
        max=ends[1],
        avg=mean,
        unit=unit,
        fidelity=APPROXIMATE if notes else EXACT,
        rounded=is_notable(error, mean),
        error=error,
        invocations=min(value.invocations for value in inputs.values()),
        note=" ".join(dict.fromkeys(notes)) or None,
    )
