"""A section and a rule for ncu, which then prints the names' values itself."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from metricdb.errors import MetricDBError
from metricdb.model import COUNTERS
from metricdb.planning.records import counters_of
from metricdb.publish.dataset import Names
from metricdb.publish.pages import environment_for
from metricdb.recipes import expression
from metricdb.recipes.collection import WhenZero
from metricdb.recipes.expression import Node
from metricdb.support.inputs import PathLike
from metricdb.support.outputs import write_text
from metricdb.translation import architectures, names, vocabularies
from metricdb.translation.records import Translation
from metricdb.translation.view import View
from metricdb.version import __version__

IDENTIFIER = "NvprofMetrics"


def write(view: View, out: PathLike, arch: Names, metrics: Names) -> None:
    if view.bundled.owners[COUNTERS] != view.vendor:
        raise MetricDBError(f"a section is for ncu, which does not profile {view.bundled.vendor.title}'s GPUs")
    gpus = names.split(arch or ())
    if len(gpus) > 1:
        raise MetricDBError("a section is for one GPU, since the counters differ; write a folder for each")
    chip = architectures.select(view, gpus[0] if gpus else None)[0]
    every = {vocabularies.qualified(view, m): view.translation(m, chip) for m in names.expand(view, metrics or "all")}
    rows = {name: row for name, row in every.items() if row.expression}
    if not rows:
        raise MetricDBError(f"none of these names is available on {chip.name}")
    when_zero = view.bundled.collection.when_zero
    shared = {
        "identifier": IDENTIFIER,
        "version": __version__,
        "chip": chip,
        "counters": counters_of(rows.values()),
        "metrics": [
            repr((name, row.unit, row.fidelity, _formulas(name, row, when_zero))) for name, row in rows.items()
        ],
        "unavailable": repr([name for name in every if name not in rows] if metrics else []),
    }
    for template, ending in (("section.j2", ".section"), ("rule.py.j2", ".py")):
        write_text(Path(out, IDENTIFIER + ending), environment_for(html=False).get_template(template).render(shared))


def _formulas(name: str, row: Translation, when_zero: Mapping[str, WhenZero]) -> list[Node]:
    """The best first. The rule takes the first whose counters a result has."""
    tree = expression.parse(row.expression or "")
    rule = when_zero.get(name)
    return [rule.refine(tree, rule.counter), tree] if rule else [tree]
