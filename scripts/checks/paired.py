"""Two public tables that measure the same kernels on a V100, one with nvprof and one with ncu.

The builds differ, and so do three of the inputs, by a known factor.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from checks.base import SHARED, VOLTA, Check, Formulas, Range, close, near
from checks.launches import Launch
from metricdb.curation.corpus import Corpus

NVPROF_TABLE, NCU_TABLE = "v100_nvprof_hkbu_rodinia_samples.csv", "gv100_ncu_accelwattch_hw_perf.csv"
CLOCK = "1380"  # nvprof's table has each kernel at five clocks
# The counter behind each column of ncu's table, whose script renamed them.
COLUMNS = {
    "L1_RH": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
    "L1_RM": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_miss.sum",
    "L1_WH": "l1tex__t_sectors_pipe_lsu_mem_global_op_st_lookup_hit.sum",
    "L1_WM": "l1tex__t_sectors_pipe_lsu_mem_global_op_st_lookup_miss.sum",
    "L2_RH": "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
    "L2_RM": "lts__t_sectors_srcunit_tex_op_read_lookup_miss.sum",
    "L2_WH": "lts__t_sectors_srcunit_tex_op_write_lookup_hit.sum",
    "L2_WM": "lts__t_sectors_srcunit_tex_op_write_lookup_miss.sum",
    "DRAM_Rd": "dram__sectors_read.sum",
    "DRAM_Wr": "dram__sectors_write.sum",
}
SHARED_ACCESSES = "SHRD_ACC"  # shared loads and stores together
SHARED_COUNTERS = [f"smsp__sass_inst_executed_op_shared_{op}.sum" for op in ("ld", "st")]


class Kernel(NamedTuple):
    """nvprof's input was `scale` times ncu's. With a small input, L2 sees other traffic unless the kernel `streams`."""

    name: str
    scale: int
    streams: bool


KERNELS = [
    Kernel("mergeSortSharedKernel", 1, streams=True),
    Kernel("fwtBatch2Kernel", 32, streams=True),
    Kernel("bpnn_layerforward_CUDA", 8, streams=False),
    Kernel("bpnn_adjust_weights_cuda", 8, streams=False),
]


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((SHARED / "samples/paired" / name).read_text("utf-8").splitlines()))


def _ncu_launch(kernel: Kernel, row: dict[str, str]) -> Launch:
    """These kernels use no local memory, textures or atomics."""
    counters = {counter: kernel.scale * float(row[column]) for column, counter in COLUMNS.items()}
    counters["l1tex__t_sectors.sum"] = sum(value for name, value in counters.items() if name.startswith("l1tex"))
    counters |= {f"lts__t_sectors_srcunit_tex_op_{op}.sum": 0 for op in ("atom", "red")}
    return Launch(kernel.name, VOLTA, counters, rough=True)


def _answers(kernel: Kernel, nvprof: dict[str, str]) -> Iterator[tuple[str, Range]]:
    """nvprof's table has hit rates as fractions."""
    yield "gld_transactions", near(float(nvprof["gld_transactions"]), 0.003)
    yield "gst_transactions", near(float(nvprof["gst_transactions"]), 0.003)
    yield "dram_read_transactions", near(float(nvprof["dram_read_transactions"]), 0.006)
    yield "dram_read_bytes", near(32 * float(nvprof["dram_read_transactions"]), 0.006)
    # The notes of these two say that they are up to so much lower.
    written, cached = float(nvprof["dram_write_transactions"]), 100 * float(nvprof["tex_cache_hit_rate"])
    yield "dram_write_transactions", Range(0.4 * written, 0.92 * written)
    yield "tex_cache_hit_rate", Range(cached - 8.1, cached + 0.1)
    hits = 100 * float(nvprof["global_hit_rate"])
    yield "global_hit_rate", Range(hits - 3, hits + 3)
    if kernel.streams:
        yield "l2_tex_read_transactions", near(float(nvprof["l2_tex_read_transactions"]), 0.003)


def _shared_accesses_agree(accesses: float, nvprof: dict[str, str], formulas: Formulas) -> bool:
    """ncu's table has only their sum, so it is split as nvprof's figures are."""
    counts = [
        float(nvprof[f"shared_{op}_transactions"]) / float(nvprof[f"shared_{op}_transactions_per_request"])
        for op in ("load", "store")
    ]
    split = {name: accesses * count / sum(counts) for name, count in zip(SHARED_COUNTERS, counts, strict=True)}
    launch = Launch("shared", VOLTA, split)
    ours = sum(launch.value(formulas, f"inst_executed_shared_{op}s") for op in ("load", "store"))
    return close(ours, sum(counts), 0.003)


def checks(corpus: Corpus) -> Iterator[Check]:
    for kernel in KERNELS:
        (nvprof,) = [row for row in _table(NVPROF_TABLE) if (row["kernel"], row["coreF"]) == (kernel.name, CLOCK)]
        (ncu,) = [row for row in _table(NCU_TABLE) if kernel.name in row["Kernel"]]
        launch = _ncu_launch(kernel, ncu)
        yield from (launch.expects("paired", name, span, "as under nvprof") for name, span in _answers(kernel, nvprof))
        if accesses := kernel.scale * float(ncu[SHARED_ACCESSES]):
            names = ("inst_executed_shared_loads", "inst_executed_shared_stores")
            yield Check("paired", VOLTA, names, kernel.name, partial(_shared_accesses_agree, accesses, nvprof))
