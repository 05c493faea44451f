"""Counters as tools other than a profiler's command line take them."""

from __future__ import annotations

from collections.abc import Sequence

_PAPI_STATS = ("sum", "avg", "min", "max", "pct", "ratio", "max_rate")


def papi_name(counter: str) -> str:
    """From 7.2, PAPI moves the first suffix: `a__b.sum.per_second` is `cuda:::a__b.per_second:stat=sum:device=0`."""
    base, *suffixes = counter.split(".")
    stat = f":stat={suffixes.pop(0)}" if suffixes and suffixes[0] in _PAPI_STATS else ""
    return f"cuda:::{'.'.join([base, *suffixes])}{stat}:device=0"


def pmc_line(counters: Sequence[str]) -> str:
    """One pass in an input file of rocprofv3, or of the older rocprof."""
    return f"pmc: {' '.join(counters)}"
