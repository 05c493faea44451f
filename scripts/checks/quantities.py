"""What a formula counts, whatever its suffixes, its scale, and the unit that reports it."""

from __future__ import annotations

import re
from functools import cache

from metricdb.recipes import expression
from metricdb.recipes.expression import Node

# Names for one quantity. Several results are what a ratio or a total is made of.
_SAME = [
    (r"smsp__(.*)", [r"sm__\1"]),
    (r"sm__warp_issue_stalled_(.*)_per_warp_active", [r"sm__warps_issue_stalled_\1"]),
    (r"sm__issue_active", ["sm__inst_issued"]),
    (r"sm__average_inst_executed_per_warp", ["sm__inst_executed", "sm__warps_launched"]),
    (r"sm__(thread_inst_executed.*)_per_inst_executed", [r"sm__\1", "sm__inst_executed"]),
    (r"sm__sass_average_data_bytes_per_sector_(.*)", [r"sm__sass_data_bytes_\1", r"l1tex__t_sectors_pipe_lsu_\1"]),
    (r"l1tex__average_t_sectors_per_request_(.*)", [r"l1tex__t_sectors_\1", r"l1tex__t_requests_\1"]),
    (r"lts__t_bytes_equiv_l1sectormiss_(.*)", [r"l1tex__t_sectors_\1_lookup_miss"]),
    (r"(dram__|l1tex__t_|lts__t_)bytes(.*)", [r"\1sectors\2"]),
    (r"(l1tex__t_sectors_pipe_.*_op_(?:ld|st))", [r"\1_lookup_hit", r"\1_lookup_miss"]),
]


@cache
def quantities(tree: Node) -> frozenset[str]:
    names = {counter.partition(".")[0] for counter in expression.counters(tree)}
    for pattern, parts in _SAME:
        for name in list(names):
            if found := re.fullmatch(pattern, name):
                names = names - {name} | set(map(found.expand, parts))
    return frozenset(names)


def numerator(tree: Node) -> Node:
    return tree[1][0] if isinstance(tree, tuple) and tree[0] == "/" else tree
