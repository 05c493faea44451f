"""AMD's recipes on real counters: against what each program is known to do, AMD's own tool, and the published peaks.

The files are read here with the csv module alone, so that no check rests on the readers.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from checks.base import SHARED, Check, Formulas, Range, evaluate, near
from metricdb.curation.corpus import Corpus

FOLDER = SHARED / "amd"
VENDOR = "amd"
Truths = Mapping[str, Range]


class Dispatch(NamedTuple):
    workload: str
    number: int
    chip: str
    product: str


class Printed(NamedTuple):
    """One of our names is `factor` times a row of rocprof-compute's tables."""

    name: str
    row: str
    factor: float = 1.0


MI100 = Dispatch("vcopy-mi100", 0, "gfx908", "MI100")
MI200 = Dispatch("vcopy-mi200", 0, "gfx90a", "MI210")
MI300X = Dispatch("vcopy-mi300x-long", 1, "gfx942", "MI300X")
MI350 = Dispatch("vcopy-mi350", 0, "gfx950", "MI350X")
FLOAT, DOUBLE, HALF2 = (Dispatch("mixbench-mi200", number, "gfx90a", "MI210") for number in (117, 119, 120))
SCALING, GEMM = (Dispatch("gemm4096-bf16-mi325x", number, "gfx942", "MI325X") for number in (1, 67))

# Dense, for each second, from AMD's data sheets. An MI210's figures are those of one die of an MI250.
_PUBLISHED = {
    "MI100": {
        "fp64_flops": 11.5e12,
        "fp32_flops": 23.1e12,
        "dram_bandwidth": 1.2288e12,
        "tensor_flops_fp16": 184.6e12,
        "tensor_flops_bf16": 92.3e12,
    },
    "MI210": {
        "fp64_flops": 22.6e12,
        "tensor_flops_fp64": 45.3e12,
        "dram_bandwidth": 1.6384e12,
        **dict.fromkeys(("tensor_flops_fp16", "tensor_flops_bf16", "tensor_ops_int8"), 181e12),
    },
    "MI300X": {
        "fp64_flops": 81.7e12,
        "fp32_flops": 163.4e12,
        "dram_bandwidth": 5.325e12,
        "tensor_flops_fp64": 163.4e12,
        "tensor_flops_tf32": 653.7e12,
        **dict.fromkeys(("tensor_flops_fp16", "tensor_flops_bf16"), 1307.4e12),
        **dict.fromkeys(("tensor_flops_fp8", "tensor_ops_int8"), 2614.9e12),
    },
    "MI355X": {
        "tensor_flops_fp64": 78.6e12,
        "tensor_flops_fp4": 10.1e15,
        **dict.fromkeys(("tensor_flops_fp16", "tensor_flops_bf16"), 2.5e15),
        **dict.fromkeys(("tensor_flops_fp8", "tensor_ops_int8"), 5e15),
    },
}
PRINTED = [
    Printed("dram_read_throughput", "L2-Fabric Read BW", 1e9),
    Printed("dram_write_throughput", "L2-Fabric Write BW", 1e9),
    Printed("l2_tex_hit_rate", "L2 Cache Hit Rate"),
    Printed("drgpu:l2_hit_rate", "L2 Cache Hit Rate"),
    Printed("label:L2 Hit Rate", "L2 Cache Hit Rate"),
    Printed("global_hit_rate", "vL1D Cache Hit Rate"),
    Printed("label:L1/TEX Hit Rate", "vL1D Cache Hit Rate"),
    Printed("ipc", "IPC"),
    Printed("inst_integer", "IOPs (Total)"),
    Printed("warp_execution_efficiency", "VALU Active Threads", 100 / 64),
    Printed("portable:tensor_active", "MFMA Utilization"),
    Printed("portable:tensor_flops_bf16", "BF16 OPs"),
    Printed("portable:fp64_flops", "F64 OPs"),
]


@cache
def _rows(workload: str) -> list[dict[str, str]]:
    with (FOLDER / "results/compute" / workload / "pmc_perf.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def _counters(dispatch: Dispatch) -> dict[str, float]:
    rows = [row for row in _rows(dispatch.workload) if int(row.get("Dispatch_ID") or row["Index"]) == dispatch.number]
    first = rows[0]
    cells = {row["Counter_Name"]: row["Counter_Value"] for row in rows} if "Counter_Name" in first else first
    values = {name: float(cell) for name, cell in cells.items() if re.fullmatch(r"[\d.]+", cell)}
    values |= {f"{name}_sum": value for name, value in values.items() if f"{name}_sum" not in values}
    start, end, threads, block = (
        float(first.get(new) or first[old])
        for new, old in (
            ("Start_Timestamp", "BeginNs"),
            ("End_Timestamp", "EndNs"),
            ("Grid_Size", "grd"),
            ("Workgroup_Size", "wgr"),
        )
    )
    if dispatch == GEMM:  # its source has no FP8, which the workload did not count
        values["SQ_INSTS_VALU_MFMA_MOPS_F8"] = 0
    sizes = {"launch__thread_count": threads, "launch__block_size": block, "launch__grid_size": threads / block}
    return values | sizes | {"launch__duration": end - start}


def printed_for(file: str) -> dict[str, float]:
    """What rocprof-compute printed, by the row's name. Of two rows with one name, the first counts."""
    with (FOLDER / "oracle" / f"{file}.csv").open(newline="") as table:
        return {row["metric"]: float(row["avg"]) for row in reversed(list(csv.DictReader(table))) if row["avg"]}


def _traffic(seconds: float, read: float, written: float) -> Truths:
    """A kernel also reads its code and arguments, which adds up to 0.3%."""
    amounts = {"read": Range(read, 1.003 * read), "write": near(written)}
    whole = Range(read + written, 1.003 * read + written)
    truths = {"portable:dram_bytes": whole, "portable:dram_bandwidth": _over(whole, seconds)}
    truths["label:Memory Throughput (Memory Workload Analysis)"] = _over(whole, seconds)
    for way, amount in amounts.items():
        truths[f"dram_{way}_bytes"] = amount
        truths[f"dram_{way}_transactions"] = _over(amount, 32)
        truths[f"dram_{way}_throughput"] = _over(amount, seconds)
        truths[f"l2_tex_{way}_transactions"] = _over(amount, 32)
        truths[f"l2_tex_{way}_throughput"] = _over(amount, seconds)
    return truths | {"portable:l2_bytes": whole, "portable:l2_bandwidth": _over(whole, seconds)}


def _over(amount: Range, divisor: float) -> Range:
    return Range(amount.low / divisor * (1 - 1e-9), amount.high / divisor * (1 + 1e-9))


def _copy(seconds: float) -> Truths:
    """Each of 2^20 threads, in workgroups of 256, loads one double and stores it."""
    threads = 2**20
    exact = {
        **dict.fromkeys(("unique_warps_launched", "inst_executed_global_loads", "inst_executed_global_stores"), 16384),
        "label:Threads": threads,
        "label:Block Size": 256,
        "label:Grid Size": 4096,
        "portable:kernel_time": seconds,
        "label:Duration": seconds * 1e9,
        "warp_execution_efficiency": 100,
    }
    return {**_traffic(seconds, 8 * threads, 8 * threads), **{name: near(value) for name, value in exact.items()}}


def _mixbench(seconds: float, flops: float, read: float, kind: str, precision: str) -> Truths:
    """Its sums are never stored."""
    intensity = near(flops / read, 0.001)
    return {
        **_traffic(seconds, read, 0),
        **dict.fromkeys((f"portable:{kind}_flops", "portable:total_flops"), near(flops)),
        **({f"flop_count_{precision}": near(flops)} if precision else {}),
        **dict.fromkeys(("portable:arithmetic_intensity", "portable:l2_intensity"), intensity),
        "portable:flop_rate": near(flops / seconds),
    }


def _gemm(seconds: float) -> Truths:
    """4096 cubed in BF16, on an MI325X. A few vector FLOPs come on top."""
    flops, peak = 2 * 4096**3, 1307.4e12
    return {
        **dict.fromkeys(("portable:tensor_flops", "portable:tensor_flops_bf16"), near(flops)),
        "portable:total_flops": near(flops, 1e-5),
        "portable:flop_rate": near(flops / seconds, 1e-5),
        "portable:tensor_time_at_peak": near(flops / peak, 0.001),
    }


def _truths() -> Iterator[tuple[Dispatch, Truths]]:
    def seconds(dispatch: Dispatch) -> float:
        return _counters(dispatch)["launch__duration"] / 1e9

    for dispatch in (MI100, MI200, MI300X, MI350):
        yield dispatch, _copy(seconds(dispatch))
    flops, elements, time = 65 * 2**25, 2**25, seconds(DOUBLE)
    yield DOUBLE, _mixbench(time, flops, 8 * elements, "fp64", "dp")
    shares = {"flop_dp_efficiency": flops / time / 22.6e12, "portable:dram_of_peak": 8 * elements / time / 1.6384e12}
    yield DOUBLE, {name: near(100 * share, 0.003) for name, share in shares.items()}
    yield HALF2, _mixbench(seconds(HALF2), 2 * flops, 4 * elements, "fp16", "")
    # The compiler packs some of the floats' instructions, and those count once.
    yield FLOAT, dict.fromkeys(("portable:fp32_flops", "flop_count_sp"), Range(0.75 * flops, flops))
    yield FLOAT, {"portable:l1_bytes": near(4 * elements), "portable:l1_bandwidth": near(4 * elements / seconds(FLOAT))}
    yield SCALING, _traffic(seconds(SCALING), 2**25, 2**25)
    yield SCALING, {"portable:dram_of_peak": near(100 * 2**26 / seconds(SCALING) / 6e12, 0.003)}
    yield GEMM, _gemm(seconds(GEMM))
    for dispatch in (MI100, MI200, MI300X, MI350._replace(product="MI355X")):
        published = _PUBLISHED[dispatch.product].items()
        yield dispatch, {f"portable:peak_{name}": near(value, 0.01) for name, value in published}


def _printed() -> Iterator[tuple[Dispatch, Truths]]:
    """It prints four decimals. A 0 would show nothing."""
    for dispatch in (MI200, FLOAT, DOUBLE, SCALING, GEMM):
        rows = printed_for(f"{dispatch.workload}-dispatch{dispatch.number}")
        figures = {name: (rows[row], factor) for name, row, factor in PRINTED if rows.get(row)}
        if dispatch in (FLOAT, DOUBLE, GEMM):  # on the short ones, ours leaves the profiler's overhead out
            figures["portable:compute_of_peak"] = max(rows["VALU Utilization"], rows["MFMA Utilization"]), 1
        if dispatch != GEMM:  # it adds transcendentals
            figures |= {"portable:fp32_flops": (rows["F32 OPs"], 1)} if rows["F32 OPs"] else {}
        yield dispatch, {name: Range((x - 1e-4) * factor, (x + 1e-4) * factor) for name, (x, factor) in figures.items()}


def _holds(name: str, values: Mapping[str, float], truth: Range, formulas: Formulas) -> bool:
    return truth.holds(evaluate(formulas[name], values))


def checks(corpus: Corpus) -> Iterator[Check]:
    """One that lacks a counter of its formula is left out, as are gfx950's reads for want of their sizes."""
    for kind, found in (("report", _truths()), ("definition", _printed())):
        for dispatch, truths in found:
            values = _counters(dispatch) | corpus.curated.chips.figures[dispatch.product]
            for name, truth in truths.items():
                what = f"{dispatch.workload}, dispatch {dispatch.number}: {truth}"
                check = Check(kind, dispatch.chip, (name,), what, partial(_holds, name, values, truth))
                if check.verdict(corpus) is not None:
                    yield check
