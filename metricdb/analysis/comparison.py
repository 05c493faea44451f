"""Two results side by side."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from metricdb.analysis import pairing
from metricdb.analysis.gate import Gate, Limit
from metricdb.analysis.records import Change, Comparison, KernelComparison
from metricdb.errors import MetricDBError
from metricdb.model import APPROXIMATE, EXACT
from metricdb.results.conversion import convert
from metricdb.results.readers.base import NCU, UNKNOWN_DEVICE
from metricdb.results.records import KERNEL_TIME, NOT_IN_FILE, KernelResult, Value
from metricdb.results.result import Result
from metricdb.support.inputs import Readable, is_stdin, name_of, reopenable
from metricdb.translation import devices, names, vocabularies
from metricdb.translation.view import View, current

_NAMES_IN_A_WARNING = 8
_TIMED_BY_NCU = (
    "one side's times come from ncu, which replays each kernel alone and flushes the caches first,"
    " so they are often longer than those of nvprof or nsys"
)


def compare(
    old: Readable,
    new: Readable,
    *,
    arch: str | None = None,
    metrics: Iterable[str] | str | None = None,
    tolerance: float | None = None,
    tolerances: Mapping[str, str | float] | None = None,
    strict: bool = False,
    match: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Comparison:
    """Compare the average of each metric of each kernel in two results.

    old: the baseline: anything that `convert` reads, as a path, a file object or `-`.
    new: the result to hold against it.
    arch: the GPU, where a file does not name it.
    metrics: only these names.
    tolerance: fail if a value changes by more than this many percent.
    tolerances: the same for single metrics. `"+5"` limits only a rise, `"-5"` only a fall, and `5` both.
    strict: fail if the new result lacks a metric of the baseline.
    match: kernels to pair, from a part of the old name to a part of the new one.
    decimal: `.` or `,`, where a file's numbers do not show which is the decimal mark.
    """
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise MetricDBError("--tolerance takes a percentage of 0 or more")
    view = current()
    wanted = None if metrics is None else names.split(metrics)
    own = {vocabularies.qualified(view, names.require(view, name)): str(x) for name, x in (tolerances or {}).items()}
    general = None if tolerance is None else Limit(tolerance, tolerance)
    gate = Gate(general, {name: Limit.parse(text) for name, text in own.items()}, strict, narrowed=wanted is not None)
    before, after = _read_both(view, old, new, _Request(arch, wanted, list(own), decimal))
    paired = pairing.pair(before.kernels, after.kernels, match or {})
    comparer = _Comparer(view, gate, before, after)
    kernels = [comparer.kernels(*pair) for pair in paired.pairs]
    warnings = [
        *(f"{name_of(file)}: {text}" for file, side in ((old, before), (new, after)) for text in side.warnings),
        *paired.warnings,
        *comparer.warnings(),
    ]
    failures = gate.failures(kernels, paired.only_old, [before.truncated, after.truncated].count(True))
    return Comparison(
        kernels, paired.only_old, paired.only_new, list(dict.fromkeys(warnings)), tolerance, failures, own
    )


class _Request(NamedTuple):
    arch: str | None
    wanted: list[str] | None
    gated: list[str]
    decimal: str | None

    def read(self, file: Readable, metrics: list[str] | None) -> Result:
        return convert(file, arch=self.arch, metrics=metrics, decimal=self.decimal)


def _read_both(view: View, old: Readable, new: Readable, request: _Request) -> tuple[Result, Result]:
    if is_stdin(old) and is_stdin(new):
        raise MetricDBError("only one of the two results can come from standard input")
    if request.wanted is not None:
        wanted = [*request.wanted, *request.gated]
        return request.read(old, wanted), request.read(new, wanted)
    with reopenable(old) as open_old, reopenable(new) as open_new:
        before, after = request.read(open_old(), None), request.read(open_new(), None)
        if wider := _widened(view, before, after, request.gated):
            before = request.read(open_old(), wider)
        if wider := _widened(view, after, before, request.gated):
            after = request.read(open_new(), wider)
    return before, after


def _widened(view: View, side: Result, other: Result, gated: list[str]) -> list[str] | None:
    """ncu's counters serve any vocabulary. If the other side has names that they were not asked for: what to ask."""
    if side.tool != NCU:
        wants_time = (other.timings_only or KERNEL_TIME in gated) and KERNEL_TIME not in _held(side)
        return [*(name for name in _held(side) if vocabularies.find(view, name)), KERNEL_TIME] if wants_time else None
    asked = {name for kernel in side.kernels[:1] for name in (*kernel.metrics, *kernel.missing)}
    further = {name for name in (*_held(other), *gated) if name not in asked and vocabularies.find(view, name)}
    return [*_held(side), *sorted(further), *(name for name in _held(other) if name in asked)] if further else None


def _held(result: Result) -> list[str]:
    return list(dict.fromkeys(name for kernel in result.kernels for name in kernel.metrics))


class _Comparer:
    def __init__(self, view: View, gate: Gate, before: Result, after: Result) -> None:
        self.view, self.gate = view, gate
        self.old_is_ncu, self.new_is_ncu = before.tool == NCU, after.tool == NCU
        self._warnings: dict[str, None] = {}
        self._lost: dict[str, None] = {}

    def kernels(self, old: KernelResult, new: KernelResult) -> KernelComparison:
        generations = {self._generation(old), self._generation(new)}
        if UNKNOWN_DEVICE not in (old.device, new.device) and len(generations) > 1:
            text = f"the GPUs differ ({old.device}, {new.device}): rates, hit rates and instruction counts will too"
            self._warnings[text] = None
        shared = [name for name in old.metrics if name in new.metrics]
        changes = [self._change(name, old.metrics[name], new.metrics[name], generations) for name in shared]
        if KERNEL_TIME in shared and self.old_is_ncu != self.new_is_ncu:
            self._warnings[_TIMED_BY_NCU] = None
        lost = [name for name in old.metrics if name not in new.metrics]
        self._lost |= dict.fromkeys(lost)
        missing = {name: f"new: {new.missing.get(name, NOT_IN_FILE)}" for name in lost}
        if self.gate.narrowed:
            missing |= {name: f"old: {why}" for name, why in old.missing.items()}
        return KernelComparison(old.kernel, new.kernel, changes, missing)

    def warnings(self) -> list[str]:
        if not self._lost:
            return list(self._warnings)
        lost = list(self._lost)
        more = f" and {len(lost) - _NAMES_IN_A_WARNING} more" if len(lost) > _NAMES_IN_A_WARNING else ""
        return [*self._warnings, f"the new result lacks the baseline's {', '.join(lost[:_NAMES_IN_A_WARNING])}{more}"]

    def _generation(self, kernel: KernelResult) -> str | None:
        """The architecture, or the family if that is retired."""
        if kernel.chip in self.view.chips:
            return self.view.chips[kernel.chip].arch
        return devices.generation(self.view, kernel.device)

    def _obstacle(self, name: str, old: Value, new: Value, generations: set[str | None]) -> str | None:
        """Why two values of a metric do not measure the same thing."""
        rules, known = self.view.bundled.comparability, sorted(filter(None, generations))
        if len(known) > 1 or self.old_is_ncu or self.new_is_ncu:
            for generation in known:
                if why := rules.why_other_units(name, generation):
                    return f"the units differ: {why}"
        if self.new_is_ncu and (why := rules.why_the_same(name, nvprof=old.avg, ncu=new.avg)):
            return why
        return rules.why_the_same(name, nvprof=new.avg, ncu=old.avg) if self.old_is_ncu else None

    def _change(self, name: str, old: Value, new: Value, generations: set[str | None]) -> Change:
        obstacle, limit = self._obstacle(name, old, new, generations), self.gate.limit_of(name)
        rough = next((value for value in (new, old) if value.fidelity != EXACT), None)
        return Change(
            metric=name,
            unit=old.unit,
            old=old.avg,
            new=new.avg,
            change=_percent(old.avg, new.avg),
            rounding=old.error + new.error,
            fidelity=APPROXIMATE if rough else EXACT,
            comparable=not obstacle,
            within=limit.allows(old, new) if limit and not obstacle else None,
            warning=obstacle,
            note=rough.note if rough else new.note or old.note,
        )


def _percent(old: float, new: float) -> float | None:
    if old:
        return 100 * (new - old) / abs(old)
    return None if new else 0.0
