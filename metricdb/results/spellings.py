"""Rules that give a counter from its other spellings, so that a report can serve for counters it does not hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from metricdb import expression
from metricdb.expression import Node


class Rule(NamedTuple):
    """`pattern` matches a counter, or a quotient of two; `{1}` in `formula` is its first group."""

    pattern: str
    formula: str
    caveat: str | None = None


_TOTAL = r"(\.sum(?:\.per_second|\.per_cycle_elapsed|\.peak_sustained(?:_elapsed)?)?)"
_ADDITIVE = r"((?:inst_|sass_|thread_inst|warps_launched|threads_launched|warps_active|issue_active)\w*)"
_SECTORS = r"(dram__|l1tex__t_|l1tex__m_\w+_|lts__t_)"
_PCT = "pct_of_peak_sustained"
_SECONDS = "(gpu__time_duration.sum / 1e9)"
_GENERIC = "Taken from a counter that treats generic addresses and predicated-off instructions differently."

# `X__instances` is the number of X units; it is no ncu name.
RULES = [
    # An SM's total is the sum over its sub-partitions.
    Rule(rf"sm__{_ADDITIVE}{_TOTAL}", "smsp__{1}{2}"),
    Rule(rf"smsp__{_ADDITIVE}{_TOTAL}", "sm__{1}{2}"),
    Rule(r"smsp__issue_active\.(.+)", "smsp__inst_issued.{1}"),
    Rule(r"smsp__inst_issued\.(.+)", "smsp__issue_active.{1}"),
    # Rates and totals.
    Rule(r"(\w+)\.sum\.per_second", f"{{1}}.sum / {_SECONDS}"),
    Rule(r"(\w+)\.(sum|avg)", f"{{1}}.{{2}}.per_second * {_SECONDS}"),
    Rule(r"([a-z0-9]+)__(\w+)\.(sum|avg)", "{1}__{2}.{3}.per_cycle_elapsed * {1}__cycles_elapsed.avg"),
    Rule(r"([a-z0-9]+)__(\w+)\.(sum|avg)", "{1}__{2}.{3}.per_cycle_active * {1}__cycles_active.avg"),
    Rule(r"(sm|smsp)__(\w+)\.avg\.per_cycle_active", "{1}__{2}.avg / {1}__cycles_active.avg"),
    Rule(r"([a-z0-9]+)__(\w+)\.sum\.peak_sustained_elapsed", "{1}__{2}.sum.peak_sustained * {1}__cycles_elapsed.avg"),
    Rule(r"sm__(\w+)\.sum / sm__cycles_active\.sum", "sm__{1}.avg.per_cycle_active"),
    # Sums and averages.
    Rule(r"(sm|smsp|l1tex)__(\w+)\.sum", "{1}__{2}.avg * {1}__instances"),
    Rule(r"(sm|smsp|l1tex)__(\w+)\.avg", "{1}__{2}.sum / {1}__instances"),
    Rule(r"sm__instances", "device__attribute_multiprocessor_count"),
    Rule(r"sm__instances", "launch__sm_count"),
    Rule(r"sm__instances", "smsp__instances / 4"),
    Rule(r"smsp__instances", "4 * sm__instances"),
    Rule(r"smsp__instances", "ceil(smsp__inst_executed.sum / smsp__inst_executed.avg - 0.5)"),
    Rule(r"l1tex__instances", "sm__instances"),
    # Cycles. These three units share a clock.
    Rule(r"(?:smsp|l1tex)__cycles_elapsed\.avg", "sm__cycles_elapsed.avg"),
    Rule(r"sm__cycles_elapsed\.avg", "smsp__cycles_elapsed.avg"),
    Rule(r"sm__cycles_elapsed\.avg", "gpc__cycles_elapsed.max", "The slowest GPC's cycles stand in for the SMs'."),
    Rule(r"smsp__cycles_active\.avg", f"100 * smsp__inst_issued.avg / smsp__issue_active.avg.{_PCT}_active"),
    # Percentages of peak.
    Rule(rf"(\w+)\.avg\.({_PCT}_\w+)", "{1}.sum.{2}"),
    Rule(
        rf"sm__(\w+)\.avg\.{_PCT}_active",
        f"sm__{{1}}.avg.{_PCT}_elapsed * sm__cycles_elapsed.avg / sm__cycles_active.avg",
    ),
    Rule(rf"sm__cycles_active\.avg\.{_PCT}_elapsed", "100 * sm__cycles_active.avg / sm__cycles_elapsed.avg"),
    Rule(rf"sm__inst_issued\.avg\.{_PCT}_active", "25 * sm__inst_issued.avg.per_cycle_active"),
    Rule(
        rf"sm__warps_active\.avg\.{_PCT}_active",
        "100 * sm__warps_active.avg.per_cycle_active / device__attribute_max_warps_per_multiprocessor",
    ),
    Rule(r"dram__throughput\.(.+)", "gpu__dram_throughput.{1}"),
    # Bytes and sectors, and wholes and parts.
    Rule(rf"{_SECTORS}bytes(\w*)(\.sum(?:\.per_second)?)", "32 * {1}sectors{2}{3}"),
    Rule(rf"{_SECTORS}sectors(\w*)(\.sum(?:\.per_second)?)", "{1}bytes{2}{3} / 32"),
    Rule(r"(\w+_sectors\w*)\.sum", "{1}_lookup_hit.sum + {1}_lookup_miss.sum"),
    Rule(r"(\w+)_lookup_hit\.sum", "{1}.sum - {1}_lookup_miss.sum"),
    Rule(r"(\w+)_lookup_miss\.sum", "{1}.sum - {1}_lookup_hit.sum"),
    Rule(r"(\w+_atom)\.sum", "{1}_dot_alu.sum + {1}_dot_cas.sum"),
    # Ratios.
    Rule(r"l1tex__t_sectors_(\w+)\.sum / l1tex__t_requests_\1\.sum", "l1tex__average_t_sectors_per_request_{1}.ratio"),
    Rule(
        r"smsp__warps_issue_stalled_(\w+)\.sum",
        "smsp__average_warps_issue_stalled_{1}_per_issue_active.ratio * smsp__issue_active.sum",
    ),
    Rule(
        r"smsp__warps_issue_stalled_(\w+)\.sum",
        "smsp__warp_issue_stalled_{1}_per_warp_active.pct * smsp__warps_active.sum / 100",
    ),
    Rule(r"smsp__(\w*thread_inst_executed\w*_per_inst_executed)\.pct", "100 * smsp__{1}.ratio / 32"),
    Rule(r"smsp__(thread_inst_executed\w*)_per_inst_executed\.ratio", "smsp__{1}.sum / smsp__inst_executed.sum"),
    Rule(
        r"smsp__(thread_inst_executed(?:_pred_on)?)\.sum", "smsp__{1}_per_inst_executed.ratio * smsp__inst_executed.sum"
    ),
    Rule(r"smsp__average_inst_executed_per_warp\.ratio", "smsp__inst_executed.sum / smsp__warps_launched.sum"),
    Rule(r"smsp__warps_launched\.sum", "launch__grid_size * ceil(launch__block_size / 32)"),
    # Near neighbours, which make the result approximate.
    Rule(r"smsp__(inst_executed_op_(?:global|local|shared)_(?:ld|st))\.sum", "smsp__sass_{1}.sum", _GENERIC),
    Rule(r"smsp__sass_(inst_executed_op_shared_(?:ld|st))\.sum", "smsp__{1}.sum", _GENERIC),
    Rule(
        r"sm__inst_executed_pipe_fp64\.(avg\.pct\w+)",
        "sm__pipe_fp64_cycles_active.{1}",
        "Taken from the pipe's busy cycles.",
    ),
    Rule(
        r"smsp__(\w+)\.sum / sm__cycles_active\.sum",
        "4 * smsp__{1}.avg.per_cycle_active",
        "Four times the figure per scheduler, which is too high where schedulers idle.",
    ),
]
_COMPILED = [(re.compile(rule.pattern), rule) for rule in RULES]

# A share of the stalls needs no scale, so any one family of stall ratios can replace the sums throughout.
STALL_SUM = re.compile(r"smsp__warps_issue_stalled_(\w+)\.sum")
STALL_FAMILIES = (
    r"smsp__average_warps_issue_stalled_\1_per_issue_active.ratio",
    r"smsp__warp_issue_stalled_\1_per_warp_active.pct",
)


def alternatives(name: str) -> Iterator[tuple[Node, str | None]]:
    if " / " in name:
        yield expression.parse(name), None
    for pattern, rule in _COMPILED:
        if found := pattern.fullmatch(name):
            yield expression.parse(rule.formula.format(None, *found.groups())), rule.caveat
