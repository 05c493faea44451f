"""What a reader wants of a comparison first: the time, the limit, and the few values that moved most."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from metricdb.analysis.changes import Comparer
from metricdb.analysis.findings import all_waste, findings, unchecked
from metricdb.analysis.records import Change, KernelComparison
from metricdb.analysis.rooflines import Examined, examined
from metricdb.results.records import KernelResult, find
from metricdb.results.value import KERNEL_TIME

_MOST, _NOTABLE = 8, 0.05
# What a share must move by to count as much as an amount that appears or vanishes.
_FULL_SWING = {"percent": 50.0, "fraction": 0.5, "level": 5.0}


def added_to(kernel: KernelComparison, comparer: Comparer, old: KernelResult, new: KernelResult) -> KernelComparison:
    generations, listed = comparer.generations(old, new), {change.metric: change for change in kernel.metrics}

    def change_of(name: str) -> Change | None:
        before, after = find(old, name), find(new, name)
        if name in listed or not before or not after:
            return listed.get(name)
        return replace(comparer.change(name, before, after, generations), within=None)

    before, after = (examined(comparer.view, record, {}) for record in (old, new))
    found_before, found_after = (findings(side.facts, side.verdict.limit) for side in (before, after))
    # A count of waste can change a hundredfold and still be nothing, so only those of a finding are telling.
    of_findings = [name for finding in (*found_before, *found_after) for name in finding.values]
    telling = dict.fromkeys([*of_findings, *comparer.view.bundled.criteria.headline])
    changes = [change for name in telling if name != KERNEL_TIME and (change := change_of(name))]
    moved = sorted((change for change in changes if change.comparable and size(change) >= _NOTABLE), key=size)
    shown = moved[::-1][:_MOST]
    if comparer.is_across_vendors:  # that the work is the same is news too
        names = (name for name in comparer.view.bundled.criteria.across_vendors if name != KERNEL_TIME)
        shown = [change for change in map(change_of, names) if change and (change.old or change.new)]
    old_kinds, new_kinds = ([finding.kind for finding in found] for found in (found_before, found_after))
    return replace(
        kernel,
        time=change_of(KERNEL_TIME),
        old_limit=before.verdict.limit,
        new_limit=after.verdict.limit,
        old_findings=old_kinds,
        new_findings=new_kinds,
        moved=shown,
        unmatched_findings=dict(
            [*_unmatched(old_kinds, new_kinds, after, "new"), *_unmatched(new_kinds, old_kinds, before, "old")]
        ),
    )


def _unmatched(ours: list[str], theirs: list[str], other: Examined, side: str) -> Iterator[tuple[str, str]]:
    """Those of our kinds that the other side lacks only because it cannot tell, or because they cost it nothing."""
    unknown = {kind for check in unchecked(other.facts) for kind in check.kinds}
    for kind in ours:
        if kind in unknown and kind not in theirs:
            yield kind, f"the {side} result lacks the counters to check that"
        elif kind not in theirs and kind in all_waste(other.facts, other.verdict.limit):
            yield kind, f"the {side} result has that too, but in a nearly idle unit"


def size(change: Change) -> float:
    """How far it moved beyond rounding, from 0 to about 1. A share that goes from 0.1% to 1% has hardly moved."""
    moved = max(0.0, abs(change.new - change.old) - change.rounding)
    return moved and moved / _FULL_SWING.get(change.unit, max(abs(change.old), abs(change.new)))
