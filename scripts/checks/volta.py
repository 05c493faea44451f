"""A made-up but consistent state of a Volta GPU, seen both as nvprof's events and as ncu's counters.

The state is physical: how often each thing happened in each SM sub-partition. Events and counters are each
worked out from it by their documented meaning, without a look at metricdb's mappings. An event and the counter of the
same meaning come from one variable, so agreement proves a formula's arithmetic, not that the hardware counts alike.
"""

from __future__ import annotations

import random
from functools import cached_property

SMS, PARTS, WARP_SLOTS, WARP = 6, 4, 64, 32


class State:
    def __init__(self, seed: int) -> None:
        draw = random.Random(seed)
        self.nanoseconds, self.elapsed = draw.randint(2_000, 10**7), draw.randint(10_000, 10**6)
        idle_gpu = seed % 10 == 0

        def some(most: float) -> int:
            return 0 if draw.random() < 0.15 else draw.randint(0, int(most))

        self.sm_active = [0 if idle_gpu or draw.random() < 0.3 else draw.randint(1, self.elapsed) for _ in range(SMS)]
        # One sub-partition is busy for as long as its SM; the others may idle.
        active = [sm if part == 0 else some(sm) for sm in self.sm_active for part in range(PARTS)]
        issued = [some(cycles) for cycles in active]
        executed = [draw.randint(count // 2, count) for count in issued]
        threads = [draw.randint(count, count * WARP) for count in executed]
        self.part = {
            "cycles_active": active,
            "inst_issued": issued,
            "issue_active": issued,
            "inst_executed": executed,
            "thread_inst_executed": threads,
            "thread_inst_executed_pred_on": [draw.randint(0, count) for count in threads],
            "warps_active": [draw.randint(cycles, cycles * WARP_SLOTS // PARTS) for cycles in active],
            "warps_launched": [draw.randint(1, 500) if cycles else 0 for cycles in active],
        }
        self.total = {name: sum(counts) for name, counts in self.part.items()}
        for kind in ("global_alu", "global_cas", "global_red", "shared_alu", "shared_cas"):
            self.total[kind] = some(self.total["inst_executed"] / 5)
        for kind in ("shared_ld", "shared_st", "shared_other"):
            self.total[kind] = some(sum(self.sm_active) / 3)
        # L2 traffic in each of the two slices that nvprof tells apart.
        self.slices: list[dict[str, int]] = [{} for _ in range(2)]
        quiet = {"tex_read": draw.random() < 0.2, "tex_write": draw.random() < 0.2}
        for one in self.slices:
            for kind in ("tex_read", "tex_write", "other_read", "other_write"):
                one[kind] = 0 if idle_gpu or quiet.get(kind) else some(10**6)
                one[f"{kind}_hit"] = some(one[kind])
            one |= {"atom": some(10**4), "red": some(10**4), "sysmem_write": some(one["tex_write"])}
            for op in ("read", "write"):
                one[f"{op}_miss"] = sum(one[f"{who}_{op}"] - one[f"{who}_{op}_hit"] for who in ("tex", "other"))
        self.l2 = {kind: sum(one[kind] for one in self.slices) for kind in self.slices[0]}
        self.pcie = {"read": some(10**4), "write": some(10**4)}

    def events(self) -> dict[str, int]:
        total = self.total
        events = {
            "active_cycles": sum(self.sm_active),
            "elapsed_cycles_sm": self.elapsed * SMS,
            "active_warps": total["warps_active"],
            "warps_launched": total["warps_launched"],
            "inst_executed": total["inst_executed"],
            "inst_issued1": total["inst_issued"],
            "thread_inst_executed": total["thread_inst_executed"],
            "not_predicated_off_thread_inst_executed": total["thread_inst_executed_pred_on"],
            "atom_count": total["global_alu"],
            "global_atom_cas": total["global_cas"],
            "gred_count": total["global_red"],
            "shared_atom": total["shared_alu"],
            "shared_atom_cas": total["shared_cas"],
            "shared_ld_transactions": total["shared_ld"],
            "shared_st_transactions": total["shared_st"],
            "pcie_rx_active_pulse": self.pcie["read"],  # assumed
            "pcie_tx_active_pulse": self.pcie["write"],  # assumed
        }
        for number, one in enumerate(self.slices):
            prefix = f"l2_subp{number}_"
            events[f"{prefix}write_sysmem_sector_queries"] = one["sysmem_write"]
            for op in ("read", "write"):
                events[f"{prefix}{op}_tex_sector_queries"] = one[f"tex_{op}"]
                events[f"{prefix}{op}_tex_hit_sectors"] = one[f"tex_{op}_hit"]
                events[f"{prefix}{op}_sector_misses"] = one[f"{op}_miss"]
                atomics = one["atom"] + one["red"]  # assumed to count on both sides
                events[f"{prefix}total_{op}_sector_queries"] = one[f"tex_{op}"] + one[f"other_{op}"] + atomics
        return events

    @cached_property
    def _sums(self) -> dict[str, int]:
        total, l2 = self.total, self.l2
        sums = {f"{unit}__{name}": total[name] for unit in ("sm", "smsp") for name in self.part}
        sums |= {
            "sm__cycles_active": sum(self.sm_active),
            "sm__cycles_elapsed": self.elapsed * SMS,
            "smsp__inst_executed_op_generic_atom": total["global_alu"] + total["global_cas"],
            "smsp__sass_inst_executed_op_global_atom": total["global_alu"] + total["global_cas"],
            "smsp__inst_executed_op_generic_atom_dot_alu": total["global_alu"],
            "smsp__inst_executed_op_generic_atom_dot_cas": total["global_cas"],
            "smsp__inst_executed_op_global_red": total["global_red"],
            "smsp__inst_executed_op_shared_atom": total["shared_alu"] + total["shared_cas"],
            "smsp__inst_executed_op_shared_atom_dot_alu": total["shared_alu"],
            "smsp__inst_executed_op_shared_atom_dot_cas": total["shared_cas"],
            "l1tex__data_pipe_lsu_wavefronts_mem_shared": total["shared_ld"]
            + total["shared_st"]
            + total["shared_other"],
            "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld": total["shared_ld"],
            "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st": total["shared_st"],
            "lts__t_sectors_op_atom": l2["atom"],
            "lts__t_sectors_op_red": l2["red"],
            "lts__t_sectors_aperture_sysmem_op_write": l2["sysmem_write"],
        }
        for op in ("read", "write"):
            sums[f"lts__t_sectors_op_{op}"] = l2[f"tex_{op}"] + l2[f"other_{op}"]
            sums[f"lts__t_sectors_op_{op}_lookup_miss"] = l2[f"{op}_miss"]
            sums[f"lts__t_sectors_op_{op}_lookup_hit"] = l2[f"tex_{op}_hit"] + l2[f"other_{op}_hit"]
            sums[f"lts__t_sectors_srcunit_tex_op_{op}"] = l2[f"tex_{op}"]
            sums[f"lts__t_sectors_srcunit_tex_op_{op}_lookup_hit"] = l2[f"tex_{op}_hit"]
            sums[f"lts__t_sectors_srcunit_tex_op_{op}_lookup_miss"] = l2[f"tex_{op}"] - l2[f"tex_{op}_hit"]
            sums[f"dram__sectors_{op}"] = l2[f"{op}_miss"]  # assumed
            sums[f"dram__bytes_{op}"] = 32 * l2[f"{op}_miss"]
            sums[f"pcie__{op}_bytes"] = 512 * self.pcie[op]
        return sums

    def counter(self, name: str) -> float:
        """An ncu counter, by the rules of its suffixes. Raises KeyError for one that is not modelled."""
        sums = self._sums
        base, _, suffix = name.partition(".")
        read, write = (f"lts__t_sectors_op_{op}" for op in ("read", "write"))
        of_totals = {  # numerator, denominator and the highest rate
            "smsp__average_inst_executed_per_warp": ("inst_executed", "warps_launched", 1),
            "smsp__thread_inst_executed_per_inst_executed": ("thread_inst_executed", "inst_executed", WARP),
            "smsp__thread_inst_executed_pred_on_per_inst_executed": (
                "thread_inst_executed_pred_on",
                "inst_executed",
                WARP,
            ),
        }
        ratios = {
            key: (self.total[top], self.total[bottom], most) for key, (top, bottom, most) in of_totals.items()
        } | {
            "lts__t_sector_op_read_hit_rate": (sums[f"{read}_lookup_hit"], sums[read], 1),
            "lts__t_sector_op_write_hit_rate": (sums[f"{write}_lookup_hit"], sums[write], 1),
            "lts__t_sector_hit_rate": (
                sums[f"{read}_lookup_hit"] + sums[f"{write}_lookup_hit"],
                sums[read] + sums[write],
                1,
            ),
        }
        if base in ratios:
            top, bottom, most = ratios[base]
            return _over(top, bottom) * (1 if suffix == "ratio" else 100 / most)
        unit, _, what = base.partition("__")
        instances = SMS * PARTS if unit == "smsp" else SMS
        active = sums["smsp__cycles_active" if unit == "smsp" else "sm__cycles_active"]
        peak = {"warps_active": WARP_SLOTS, "inst_issued": PARTS}.get(what, 1) if unit == "sm" else 1
        return {
            "sum": sums[base],
            "sum.per_second": sums[base] / self.nanoseconds * 1e9,
            "avg.per_cycle_active": _over(sums[base], active),
            "avg.pct_of_peak_sustained_active": 100 * _over(sums[base], active * peak),
            "avg.pct_of_peak_sustained_elapsed": 100 * sums[base] / (self.elapsed * instances * peak),
        }[suffix]


def _over(top: float, bottom: float) -> float:
    return top / bottom if bottom else 0
