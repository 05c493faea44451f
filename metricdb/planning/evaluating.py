"""Names' values from counters that the caller has collected."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping

from metricdb.errors import MetricDBError, MissingValueError
from metricdb.recipes import expression
from metricdb.recipes.combining import Rule
from metricdb.translation import vocabularies
from metricdb.translation.records import Translation
from metricdb.translation.view import View, current

_COUNTERS_NAMED = 5


def evaluate(rows: Iterable[Translation], counters: Mapping[str, float], partial: bool) -> dict[str, float]:
    view = current()
    values = {}
    for row in rows:
        given = {name: _number(name, counters.get(name)) for name in row.to_collect}
        known = {name: value for name, value in given.items() if math.isfinite(value)}
        absent = [counter for counter in row.counters if counter not in known]
        if absent and not partial:
            raise MissingValueError(
                f"{row.name} needs a value for {', '.join(absent[:_COUNTERS_NAMED])};"
                " with partial=True such names are left out"
            )
        if row.expression and not absent:
            mapping = vocabularies.find(view, f"{row.source}:{row.name}")
            name = vocabularies.qualified(view, mapping) if mapping else row.name
            values[name] = _value(view, name, row, known)
    return values


def _number(counter: str, value: float | None) -> float:
    """Collectors give NumPy's and PyTorch's integers, whose sums and differences would wrap around."""
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise MetricDBError(f"{counter} must be one number, and is {reprlib.repr(value)}") from None


def _value(view: View, name: str, row: Translation, counters: Mapping[str, float]) -> float:
    """As `convert` has it for one launch."""
    tree = expression.parse(row.expression or "")
    when_zero = view.bundled.collection.when_zero.get(name)
    if when_zero and when_zero.counter in counters:
        tree = when_zero.refine(tree, when_zero.counter)
    is_a_quotient = view.bundled.combining.rule_of(row.source, row.name, row.unit) == Rule.QUOTIENT
    if is_a_quotient and isinstance(tree, tuple) and tree[0] == "/" and not expression.evaluate(tree[1][1], counters):
        return math.nan
    return float(expression.evaluate(tree, counters))
