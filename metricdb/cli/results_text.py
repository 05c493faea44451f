"""Results and comparisons as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from metricdb.cli.output import count, wrap
from metricdb.model import APPROXIMATE
from metricdb.results import gaps
from metricdb.results.layouts import figures
from metricdb.results.value import is_notable
from metricdb.support import tables

if TYPE_CHECKING:
    from metricdb.analysis.records import Comparison
    from metricdb.results.records import KernelResult
    from metricdb.results.result import Result

_LEGEND = {
    "~": "approximate: --format json or `metricdb translate` says how",
    "r": "worked out from rounded figures",
    "p": "covers only some of the launches",
    "!": "not comparable",
    "FAIL": "beyond the tolerance",
}


def _number(value: float | None) -> str:
    if value is None:
        return "?"
    return str(value) if isinstance(value, int) and abs(value) < 1e11 else f"{value:.6g}"


def _legend(marks: set[str]) -> str:
    return "".join(f"{mark}  {meaning}\n" for mark, meaning in _LEGEND.items() if mark in marks)


def _kernel(kernel: KernelResult, several_runs: bool, used: set[str]) -> str:
    which = f"launch {kernel.launch}" if kernel.launch else count(kernel.invocations, "invocation")
    rank = f"rank {kernel.rank}" if kernel.rank else ""
    facts = [kernel.device, kernel.chip, rank, f"run {kernel.run}" if several_runs else "", which]
    totals = ["total"] if any(value.total is not None for value in kernel.metrics.values()) else []
    columns = ["min", "max", "avg", *totals] if kernel.invocations > 1 else ["avg"]
    rows = [["Metric", *(name.title() if len(columns) > 1 else "Value" for name in columns), "Unit", ""]]
    for name, value in kernel.metrics.items():
        flags = {"~": value.fidelity == APPROXIMATE, "r": value.rounded, "p": value.invocations < kernel.invocations}
        marks = [mark for mark, applies in flags.items() if applies]
        used.update(marks)
        rows.append(
            [
                name,
                *(
                    "" if column == "total" and value.total is None else _number(getattr(value, column))
                    for column in columns
                ),
                value.unit,
                "".join(marks),
            ]
        )
    table = tables.to_text(rows, right=range(1, len(columns) + 1), indent="  ") if kernel.metrics else ""
    return f"{kernel.kernel}\n  {', '.join(filter(None, facts))}\n{table}"


def missing(found: Result, explained: bool) -> str:
    """Each reason where names were asked for; otherwise the names, and the counters that would give them."""
    distinct = {id(kernel.missing): kernel.missing for kernel in found.kernels}
    reasons = {name: why for shared in distinct.values() for name, why in shared.items()}
    if explained:
        lines = (
            wrap(why.replace(",", ", ") if "add " in why else why, f"  {name}: ", "    ")
            for name, why in reasons.items()
        )
        return "Missing:\n" + "".join(lines) if reasons else ""
    kinds = {
        gaps.NotCollected: "Not collected",
        gaps.Uncounted: "Would leave out work that the file does not count",
        gaps.Unavailable: "Unavailable on this chip",
        gaps.NeedsChip: "Depend on the chip; give --arch",
        gaps.Undefined: "Have no one value",
    }
    groups: dict[str, list[str]] = {}
    for name, why in reasons.items():
        groups.setdefault(kinds.get(type(gaps.saved(why)), "Their counters have no value"), []).append(name)
    lists = {f"{title} ({len(names)})": names for title, names in groups.items()} | {
        "Counters to add": found.to_collect
    }
    return "".join(f"{title}:\n" + wrap(" ".join(items), "  ") for title, items in lists.items() if items)


def result(found: Result, explained: bool) -> Iterator[str]:
    used: set[str] = set()
    several = len({kernel.run for kernel in found.kernels}) > 1
    for number, kernel in enumerate(found.kernels):
        yield ("\n" if number else "") + _kernel(kernel, several, used)
    blocks = [block for block in (_legend(used), _timings(found), missing(found, explained)) if block]
    if blocks:
        yield ("\n" if found.kernels else "") + "\n".join(blocks)


def _timings(found: Result) -> str:
    several = len({timing.run for timing in found.timings}) > 1
    rows = [["Run" if several else "", "Type", "Calls", "Total", "Avg", "Min", "Max", "Size", "Name"]]
    for timing in found.timings:
        times = (figures.time(time * 1e9).auto() for time in (timing.total, timing.avg, timing.min, timing.max))
        size = "" if timing.bytes is None else tables.with_prefix(timing.bytes, "B")
        rows.append([str(timing.run) if several else "", timing.type, str(timing.calls), *times, size, timing.name])
    if all(timing.bytes is None for timing in found.timings):
        rows = [[*row[:-2], row[-1]] for row in rows]
    return "Timings:\n" + tables.to_text(rows, right=range(2, len(rows[0]) - 1)) if found.timings else ""


def comparison(found: Comparison) -> str:
    blocks: list[str] = []
    used: set[str] = set()
    records = Counter(kernel.old_kernel for kernel in found.kernels)
    for kernel in found.kernels:
        rows = [["Metric", "Old", "New", "Change", "Fidelity", ""]]
        for change in kernel.metrics:
            rounded = is_notable(change.rounding, change.old, change.unit)
            marks = [
                mark
                for mark, on in (("r", rounded), ("!", not change.comparable), ("FAIL", change.within is False))
                if on
            ]
            used.update(marks)
            percent = "from 0" if change.change is None else f"{change.change:+.1f}%"
            rows.append(
                [change.metric, _number(change.old), _number(change.new), percent, change.fidelity, " ".join(marks)]
            )
        warnings: dict[str, list[str]] = {}
        for change in kernel.metrics:
            if change.warning:
                warnings.setdefault(change.warning, []).append(change.metric)
        text = "\n= ".join(dict.fromkeys([kernel.old_kernel, kernel.new_kernel])) + "\n"
        if records[kernel.old_kernel] > 1:
            text += f"  {kernel.old_device}{f', rank {kernel.rank}' if kernel.rank else ''}\n"
        text += tables.to_text(rows, right=(1, 2, 3), indent="  ") if kernel.metrics else ""
        text += "".join(wrap(f"{', '.join(names)}: {why}", "  Warning: ", "    ") for why, names in warnings.items())
        blocks.append(text + (wrap(" ".join(kernel.missing), "  On one side only: ", "    ") if kernel.missing else ""))
    for side, names in (("old", found.only_old), ("new", found.only_new)):
        blocks += (
            [f"Only in the {side} result (pair kernels with --match):\n" + "".join(f"  {n}\n" for n in names)]
            if names
            else []
        )
    return "\n".join(filter(None, [*blocks, _legend(used)]))
