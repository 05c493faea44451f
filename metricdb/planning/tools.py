"""Counters as each tool takes them."""

from __future__ import annotations

from collections.abc import Sequence

from metricdb.errors import MetricDBError

# Whole numbers keep every digit in base units, and nvprof left the clocks free.
NCU_DEFAULTS = {"--print-units": "base", "--clock-control": "none"}
_PAPI_STATS = ("sum", "avg", "min", "max", "pct", "ratio", "max_rate")


def ncu_line(counters: Sequence[str], tail: Sequence[str] = ()) -> list[str]:
    """`tail` is the user's own ncu options, then the program. ncu rejects repeats, so theirs replace ours."""
    own, rest = set(), list(tail)
    while rest and rest[0].startswith("-"):
        option = rest.pop(0)
        own.add(option.partition("=")[0])
        if "=" not in option and len(rest) > 1 and not rest[0].startswith(("-", "./", "/")):
            rest.pop(0)
    if "--metrics" in own:
        raise MetricDBError("ncu takes --metrics only once, and metricdb writes it; leave it out after `--`")
    defaults = [word for option, value in NCU_DEFAULTS.items() if option not in own for word in (option, value)]
    return ["ncu", *defaults, "--metrics", ",".join(counters), *tail]


def papi_name(counter: str) -> str:
    """From 7.2, PAPI moves the first suffix: `a__b.sum.per_second` is `cuda:::a__b.per_second:stat=sum:device=0`."""
    base, *suffixes = counter.split(".")
    stat = f":stat={suffixes.pop(0)}" if suffixes and suffixes[0] in _PAPI_STATS else ""
    return f"cuda:::{'.'.join([base, *suffixes])}{stat}:device=0"
