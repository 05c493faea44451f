"""Two results side by side."""

from __future__ import annotations

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from metricdb.errors import MetricDBError
from metricdb.model import APPROXIMATE, EXACT
from metricdb.results.conversion import convert
from metricdb.results.kernel_names import MATCHERS, spelling
from metricdb.results.readers.base import NCU, UNKNOWN_DEVICE
from metricdb.results.records import KernelResult, Result, Value
from metricdb.support.inputs import PathLike
from metricdb.translation import devices, names
from metricdb.translation.view import View, current

# Metrics whose unit changed with Volta, or between the generations before it.
_UNITS_CHANGED = re.compile(
    r"(g(ld|st)|local_(load|store)|atomic|tex_cache)_(transactions(_per_request)?|throughput)|(global|local)_\w+_requests"
)
_KEPLER_UNITS_CHANGED = re.compile(r"shared_(load|store)_\w+|shared_efficiency")
_EVERYTHING = "all,event:all,vse:all"


@dataclass(frozen=True)
class Change:
    """`change` is in percent of `old`, None if that is 0. `rounding` is what the printed digits leave open."""

    metric: str
    unit: str
    old: float
    new: float
    change: float | None
    rounding: float
    fidelity: str
    comparable: bool
    within: bool | None
    warning: str | None
    note: str | None


@dataclass(frozen=True)
class KernelComparison:
    old_kernel: str
    new_kernel: str
    metrics: list[Change]
    missing: dict[str, str]


@dataclass(frozen=True)
class Comparison:
    """`failures` says why the gate fails; without a tolerance, only that nothing could be compared."""

    kernels: list[KernelComparison]
    only_old: list[str]
    only_new: list[str]
    warnings: list[str]
    tolerance: float | None
    failures: list[str]

    @property
    def passed(self) -> bool:
        return not self.failures


def compare(
    old: PathLike,
    new: PathLike,
    *,
    arch: str | None = None,
    metrics: Iterable[str] | str | None = None,
    tolerance: float | None = None,
    match: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Comparison:
    """Compare the kernels' averages. `tolerance` is in percent; `match` pairs kernels by parts of their names."""
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise MetricDBError("--tolerance takes a percentage of 0 or more")
    if os.fspath(old) == os.fspath(new) == "-":
        raise MetricDBError("only one of the two results can come from standard input")
    view = current()
    wanted = None if metrics is None else names.split(metrics)
    before, after = _read_both(view, old, new, arch, wanted, decimal)
    olds, news = _by_name(before), _by_name(after)
    pairs = _pair_names(list(olds), list(news), match or {})
    warnings = [f"{os.fspath(path)}: {text}" for path, side in ((old, before), (new, after)) for text in side.warnings]
    kernels, uses_ncu = [], NCU in (before.tool, after.tool)
    for old_name, new_name in pairs.items():
        for a, b in _pair_records(olds[old_name], news[new_name], warnings):
            generations = {_generation(view, a), _generation(view, b)}
            if UNKNOWN_DEVICE not in (a.device, b.device) and len(generations) > 1:
                warnings.append(
                    f"the GPUs differ ({a.device}, {b.device}): rates, hit rates and instruction counts will too"
                )
            kernels.append(_compare_kernel(a, b, generations, uses_ncu, tolerance, wanted is not None))
    matched = set(pairs.values())
    only_old, only_new = [n for n in olds if n not in pairs], [n for n in news if n not in matched]

    changes = [change for kernel in kernels for change in kernel.metrics]
    failures = [] if changes else ["the results have no metric of any kernel in common"]
    if tolerance is not None:
        checks = {
            "values differ by more than the tolerance": sum(change.within is False for change in changes),
            "kernels of the old result are not in the new one": len(only_old),
            "requested values are missing": sum(len(kernel.missing) for kernel in kernels) if wanted else 0,
            "results are truncated": before.truncated + after.truncated,
        }
        failures += [f"{text}: {count}" for text, count in checks.items() if count]
        if changes and not any(change.comparable for change in changes):
            failures.append("no pair of values is comparable")
    return Comparison(kernels, only_old, only_new, list(dict.fromkeys(warnings)), tolerance, failures)


def _read_both(
    view: View, old: PathLike, new: PathLike, arch: str | None, wanted: list[str] | None, decimal: str | None
) -> tuple[Result, Result]:
    """ncu's counters serve any vocabulary, so they are asked for the names that the other side has."""
    paths = (old, new)
    # Standard input can be read only once, so it is asked for everything at first.
    firsts = [wanted or (None if os.path.isfile(path) else _EVERYTHING) for path in paths]
    sides = [
        convert(path, arch=arch, metrics=first, decimal=decimal) for path, first in zip(paths, firsts, strict=True)
    ]
    for i, path in enumerate(paths):
        if firsts[i] is not None or sides[i].tool != NCU:
            continue
        held = {name for kernel in sides[1 - i].kernels for name in kernel.metrics}
        others = {name for name in held if names.find(view, name)}
        asked = {name for kernel in sides[i].kernels[:1] for name in (*kernel.metrics, *kernel.missing)}
        if others - asked:
            sides[i] = convert(path, arch=arch, metrics=sorted(others), decimal=decimal)
    return sides[0], sides[1]


def _by_name(result: Result) -> dict[str, list[KernelResult]]:
    found: dict[str, list[KernelResult]] = {}
    for kernel in result.kernels:
        found.setdefault(kernel.kernel, []).append(kernel)
    return found


def _pair_names(olds: list[str], news: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """Names pair only where each is the other's one candidate."""
    pairs = {_pick(olds, old, "old"): _pick(news, new, "new") for old, new in given.items()}
    pairs |= {name: name for name in set(olds) & set(news) - {*pairs, *pairs.values()}}
    for group_of, same in MATCHERS:
        free, taken = defaultdict(list), set(pairs.values())
        for name in (name for name in news if name not in taken):
            free[group_of(spelling(name))].append(name)
        options = {
            a: [b for b in free[group_of(spelling(a))] if same(spelling(a), spelling(b))]
            for a in olds
            if a not in pairs
        }
        claims = Counter(name for found in options.values() for name in found)
        pairs |= {name: found[0] for name, found in options.items() if len(found) == 1 and claims[found[0]] == 1}
    return {name: pairs[name] for name in olds if name in pairs}


def _pick(kernels: Sequence[str], part: str, side: str) -> str:
    found = [part] if part in kernels else [name for name in kernels if part in name]
    if len(found) != 1:
        raise MetricDBError(
            f"--match: {len(found)} kernels of the {side} result have {part!r} in their name; it must be one"
        )
    return found[0]


def _pair_records(
    olds: list[KernelResult], news: list[KernelResult], warnings: list[str]
) -> Iterator[tuple[KernelResult, KernelResult]]:
    """Records of one name pair in order if both sides repeat alike; otherwise each side is pooled."""
    repeats = [sum(len(k.metrics) for k in side) > len({n for k in side for n in k.metrics}) for side in (olds, news)]
    if len(olds) == len(news) and all(repeats):
        yield from zip(olds, news, strict=True)
        return
    if any(repeats):
        warnings.append(
            f"{olds[0].kernel[:60]} has {len(olds)} old and {len(news)} new records, so each side's are averaged"
        )
    yield _pool(olds), _pool(news)


def _pool(records: list[KernelResult]) -> KernelResult:
    values: dict[str, list[Value]] = {}
    for record in records:
        for name, value in record.metrics.items():
            values.setdefault(name, []).append(value)

    def mean(parts: list[Value]) -> Value:
        average = sum(v.avg * v.invocations for v in parts) / sum(v.invocations for v in parts)
        return parts[0] if len(parts) == 1 else replace(parts[0], avg=average, error=max(v.error for v in parts))

    missing = {name: why for record in records for name, why in record.missing.items() if name not in values}
    return replace(records[0], metrics={name: mean(parts) for name, parts in values.items()}, missing=missing)


def _generation(view: View, kernel: KernelResult) -> str | None:
    if kernel.chip:
        return view.chips[kernel.chip].arch
    chip = view.chips.get(devices.identify(view, kernel.device, None))
    return devices.retired_family(view, kernel.device) or (chip.arch if chip else None)


def _obstacle(name: str, generations: set[str | None], uses_ncu: bool, old: Value, new: Value) -> str | None:
    """Why two values of a metric do not measure the same thing."""
    early = sorted(g for g in generations if g and g.isalpha())
    changed = _UNITS_CHANGED.fullmatch(name) or (
        {"kepler", "fermi"} & generations and _KEPLER_UNITS_CHANGED.fullmatch(name)
    )
    if early and changed and (len(generations - {None}) > 1 or uses_ncu):
        return f"the units differ: on {early[0].title()} transactions and requests had other sizes"
    if name == "branch_efficiency" and sorted([old.avg, new.avg]) == [0, 100] and uses_ncu:
        return "ncu reads 0 for a kernel without branches"
    return None


def _compare_kernel(
    a: KernelResult,
    b: KernelResult,
    generations: set[str | None],
    uses_ncu: bool,
    tolerance: float | None,
    narrowed: bool,
) -> KernelComparison:
    changes = []
    for name in (name for name in a.metrics if name in b.metrics):
        old, new = a.metrics[name], b.metrics[name]
        obstacle = _obstacle(name, generations, uses_ncu, old, new)
        rounding = old.error + new.error
        within = None
        if tolerance is not None and not obstacle:
            within = abs(new.avg - old.avg) <= rounding + abs(old.avg) * (tolerance / 100 + 1e-12)
        percent = 100 * (new.avg - old.avg) / abs(old.avg) if old.avg else None if new.avg else 0.0
        rough = next((value for value in (new, old) if value.fidelity != EXACT), None)
        fidelity, note = (APPROXIMATE, rough.note) if rough else (EXACT, new.note or old.note)
        changes.append(
            Change(name, old.unit, old.avg, new.avg, percent, rounding, fidelity, not obstacle, within, obstacle, note)
        )
    missing = {name: f"new: {b.missing.get(name, 'not in the file')}" for name in a.metrics if name not in b.metrics}
    if narrowed:
        missing |= {name: f"old: {why}" for name, why in a.missing.items()}
    return KernelComparison(a.kernel, b.kernel, changes, missing)
