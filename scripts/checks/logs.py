"""Relations between metrics that hold in real nvprof logs of V100s must hold for our formulas on real reports."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import metricdb
from checks.base import SHARED, Check, Formulas, NoValueError, close
from checks.launches import Launch, launches
from metricdb.curation.corpus import Corpus
from metricdb.recipes import expression

LOGS = (
    "profiles/volta_logs/v100_summit_all_metrics.txt",
    "samples/nvprof_out/v100_summit_fragment_no_header.txt",
    "samples/binary/v100_analysis.nvprof",
    "seeds/003_*",
)
# Their L1 can send the stores of several requests to L2 as one sector.
MERGES_STORES = ("ga102", "ad102", "gh100", "gb202")
WARP_SLOTS = "warp_slots"  # of an SM
_STALLS = "exec_dependency inst_fetch memory_dependency memory_throttle not_selected other pipe_busy sync texture"


class Relation(NamedTuple):
    """Two expressions over nvprof's metrics, and the share by which they may differ."""

    left: str
    right: str
    share: float = 1e-3
    not_on: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        both = expression.counters(expression.parse(f"{self.left} + {self.right}"))
        return tuple(name for name in both if name != WARP_SLOTS)

    def sides(self, values: dict[str, float]) -> tuple[float, float]:
        left, right = (expression.evaluate(expression.parse(side), values) for side in (self.left, self.right))
        return left, right


def _same_time(what: str, size: int) -> Relation:
    """Every throughput is over the same time."""
    return Relation(
        f"{what}_throughput / ({size} * {what}_transactions)",
        "l2_tex_read_throughput / (32 * l2_tex_read_transactions)",
        0.02,
    )


RELATIONS = [
    Relation("issue_slot_utilization", "25 * issued_ipc"),
    Relation("issue_slots", "inst_issued"),
    Relation(" + ".join(f"stall_{name}" for name in f"{_STALLS} constant_memory_dependency sleeping".split()), "100"),
    Relation(
        "stall_not_selected",
        f"100 * (eligible_warps_per_cycle - issued_ipc) / ({WARP_SLOTS} * achieved_occupancy - issued_ipc)",
        0.2,  # a small difference of figures from several passes
    ),
    Relation("inst_executed_global_loads", "global_load_requests"),
    Relation("dram_read_bytes", "32 * dram_read_transactions"),
    Relation("dram_write_bytes", "32 * dram_write_transactions"),
    Relation("l2_tex_write_transactions", "gst_transactions + local_store_transactions", 0.02, MERGES_STORES),
    *(
        _same_time(what, 32)
        for what in ("gld", "gst", "dram_read", "dram_write", "l2_read", "l2_write", "l2_tex_write")
    ),
    *(_same_time(what, 128) for what in ("shared_load", "shared_store")),
]


@cache
def records() -> list[dict[str, float]]:
    """Each kernel of each log. A metric that an older nvprof lacked is 0."""
    kernels = (kernel for log in LOGS for path in SHARED.glob(log) for kernel in metricdb.convert(path).kernels)
    usual = {WARP_SLOTS: 64.0, "stall_sleeping": 0.0}
    return [usual | {name: value.avg for name, value in kernel.metrics.items()} for kernel in kernels]


def sides_in_logs(relation: Relation) -> list[tuple[float, float]]:
    found = (relation.sides(record) for record in records() if all(name in record for name in relation.names))
    return [sides for sides in found if all(sides)]


def _sides_in_report(relation: Relation, launch: Launch, formulas: Formulas) -> tuple[float, float]:
    values = {name: launch.value(formulas, name) for name in relation.names}
    return relation.sides(values | {WARP_SLOTS: launch.counters["device__attribute_max_warps_per_multiprocessor"]})


def _holds(relation: Relation, launch: Launch, formulas: Formulas) -> bool:
    return close(*_sides_in_report(relation, launch, formulas), relation.share)


def checks(corpus: Corpus) -> Iterator[Check]:
    for relation in RELATIONS:
        for launch in launches().values():
            try:
                sides = _sides_in_report(relation, launch, Formulas(corpus, launch.chip))
                names = tuple(name for name in relation.names if launch.value(Formulas(corpus, launch.chip), name))
            except NoValueError:
                continue
            if all(sides) and launch.chip not in relation.not_on:
                what = f"{launch.name}: {relation.left} = {relation.right}"
                yield Check("logs", launch.chip, names, what, partial(_holds, relation, launch))
