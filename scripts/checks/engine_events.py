"""Metrics that read the same events in nvprof's engine must read the same counters here, and the other way round.

The engine names few of its events, but it does say which ones each metric reads.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from checks.base import VOLTA, Check, Formulas
from checks.engine import Metric, metrics
from checks.quantities import quantities
from metricdb.curation.corpus import Corpus

# Where the events of the first metric are among those of the second, or its counters are, but not both; and why.
EXCEPTIONS = {
    ("dram_*", "dram_utilization"): "nvprof divides bytes by a rated bandwidth, and ncu has a figure of its own",
    ("l2_*", "l2_utilization"): "ncu has one counter for all of L2's sectors",
    ("l2_atomic_*", "l2_[rw]*_t*"): "ncu counts atomics apart from reads and writes, and nvprof's totals include them",
    ("shared_*_t*", "shared_efficiency"): "ncu's ratio has its own count of wavefronts",
    (
        "global_*_requests",
        "atomic_transactions",
    ): "a set access is a request or a conflict, and ncu counts them together",
    ("nvlink_user_*", "nvlink_overhead_*"): "nvprof takes the payload from the total, and ncu counts the difference",
    (
        "i*ssue*",
        "eligible_warps_per_cycle",
    ): "nvprof adds the warps that issued and those that could have; ncu has the sum",
    (
        "l2_atomic_*",
        "tex_cache_hit_rate",
    ): "only the unified cache sends atomics, and full reports count them by sender",
    ("*", "local_memory_overhead"): "most of its events are read by no other metric, so what they count is unknown",
}


def exception_for(part: str, whole: str) -> tuple[str, str] | None:
    return next((pair for pair in EXCEPTIONS if fnmatchcase(part, pair[0]) and fnmatchcase(whole, pair[1])), None)


def _within(part: Metric, whole: Metric, formulas: Formulas) -> bool:
    return quantities(formulas[part.name]) <= quantities(formulas[whole.name])


def _agree(part: Metric, whole: Metric, formulas: Formulas) -> bool:
    return _within(part, whole, formulas) == (set(part.events) <= set(whole.events))


def pairs(corpus: Corpus) -> Iterator[tuple[Metric, Metric]]:
    """Each metric that is a plain sum of events, with each other metric."""
    mapped = [metric for metric in metrics().values() if Formulas(corpus, VOLTA).text(metric.name)]
    return ((part, whole) for part in mapped if part.is_sum for whole in mapped if whole is not part)


def disagreements(corpus: Corpus) -> list[tuple[str, str]]:
    return [(a.name, b.name) for a, b in pairs(corpus) if not _agree(a, b, Formulas(corpus, VOLTA))]


def _all_agree(related: list[tuple[Metric, Metric]], formulas: Formulas) -> bool:
    return all(_agree(part, whole, formulas) for part, whole in related)


def checks(corpus: Corpus) -> Iterator[Check]:
    by_name: dict[str, list[tuple[Metric, Metric]]] = {}
    for part, whole in pairs(corpus):
        if not exception_for(part.name, whole.name):
            by_name.setdefault(part.name, []).append((part, whole))
            by_name.setdefault(whole.name, []).append((part, whole))
    for name, related in by_name.items():
        holds = partial(_all_agree, related)
        yield Check("engine-events", VOLTA, (name,), "shares counters as it shares events", holds, by_value=False)
