"""The counters behind the labels on ncu's details page."""

from __future__ import annotations

import re
from functools import lru_cache

# "Issue Slots Busy" is left out on purpose: it is per active cycle in older versions and per elapsed cycle in 2026.1.
_LABELS = {
    "achieved active warps per sm": "sm__warps_active.avg.per_cycle_active",
    "achieved occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "average sm active cycles": "sm__cycles_active.avg",
    "average smsp active cycles": "smsp__cycles_active.avg",
    "avg. active threads per warp": "smsp__thread_inst_executed_per_inst_executed.ratio",
    "avg. executed instructions per scheduler": "smsp__inst_executed.avg",
    "avg. issued instructions per scheduler": "smsp__inst_issued.avg",
    "avg. not predicated off threads per warp": "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
    "block limit registers": "launch__occupancy_limit_registers",
    "block limit shared mem": "launch__occupancy_limit_shared_mem",
    "block limit sm": "launch__occupancy_limit_blocks",
    "block limit warps": "launch__occupancy_limit_warps",
    "block size": "launch__block_size",
    "branch efficiency": "smsp__sass_average_branch_targets_threads_uniform.pct",
    "compute (sm) throughput": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "dram throughput": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "duration": "gpu__time_duration.sum",
    "dynamic shared memory per block": "launch__shared_mem_per_block_dynamic",
    "elapsed cycles": "gpc__cycles_elapsed.max",
    "eligible warps per scheduler": "smsp__warps_eligible.avg.per_cycle_active",
    "executed instructions": "smsp__inst_executed.sum",
    "executed ipc active": "sm__inst_executed.avg.per_cycle_active",
    "grid size": "launch__grid_size",
    "issued instructions": "smsp__inst_issued.sum",
    "issued ipc active": "sm__inst_issued.avg.per_cycle_active",
    "l1 hit rate": "l1tex__t_sector_hit_rate.pct",
    "l1/tex cache throughput": "l1tex__throughput.avg.pct_of_peak_sustained_active",
    "l1/tex hit rate": "l1tex__t_sector_hit_rate.pct",
    "l2 cache throughput": "lts__throughput.avg.pct_of_peak_sustained_elapsed",
    "l2 hit rate": "lts__t_sector_hit_rate.pct",
    "one or more eligible": "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "registers per thread": "launch__registers_per_thread",
    "sm active cycles": "sm__cycles_active.avg",
    "sol dram": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "sol fb": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "static shared memory per block": "launch__shared_mem_per_block_static",
    "theoretical active warps per sm": "sm__maximum_warps_avg_per_active_cycle",
    "theoretical occupancy": "sm__maximum_warps_per_active_cycle_pct",
    "total sm elapsed cycles": "sm__cycles_elapsed.sum",
    "# sms": "launch__sm_count",
}


@lru_cache(maxsize=65536)
def counter_for(name: str) -> str | None:
    """The counter in a Metric Name cell: a name, a label, or `label (name)`."""
    text = " ".join(name.lower().split())
    found = re.search(r"(?:^|[(\[ ])([a-z0-9]+__[\w.]+)[)\]]?$", text)
    return found[1] if found else _LABELS.get(text)
