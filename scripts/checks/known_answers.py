"""Answers worked out from what the kernels in real reports do."""

from __future__ import annotations

from collections.abc import Iterator

from checks.base import Check, Range, near
from checks.launches import launches
from metricdb.curation.corpus import Corpus

Answers = dict[str, float | Range]
WARP, SECTOR = 32, 32
DOUBLES = 3 * 2**20
CELLS = 8192**2
PIXELS = 1024**2


def streamed(loaded: int, stored: int, per_thread: int) -> Answers:
    """So many bytes are each read once and written once, by whole warps at consecutive addresses."""
    request = WARP * per_thread
    return {
        "global_load_requests": loaded / request,
        "inst_executed_global_loads": loaded / request,
        "global_store_requests": stored / request,
        "inst_executed_global_stores": stored / request,
        "gld_transactions": loaded / SECTOR,
        "gst_transactions": stored / SECTOR,
        "gld_transactions_per_request": request / SECTOR,
        "gst_transactions_per_request": request / SECTOR,
        "l2_global_load_bytes": loaded,
        "l2_local_global_store_bytes": stored,
        "l2_tex_read_transactions": near(loaded / SECTOR, 0.01),
        "l2_tex_write_transactions": near(stored / SECTOR, 0.01),
    }


def from_dram(size: int) -> Answers:
    return {"dram_read_bytes": near(size, 0.01), "dram_read_transactions": near(size / SECTOR, 0.01)}


def transpose(ways: int) -> Answers:
    """Each float is loaded, put in shared memory, read back by column with this many conflicts, and stored."""
    warps = CELLS / WARP
    return (
        streamed(4 * CELLS, 4 * CELLS, 4)
        | from_dram(4 * CELLS)
        | {
            "inst_executed_shared_loads": warps,
            "inst_executed_shared_stores": warps,
            "shared_load_transactions": near(ways * warps, 0.02),
            "shared_load_transactions_per_request": near(ways, 0.02),
            "shared_store_transactions": near(warps, 0.02),
            "shared_store_transactions_per_request": near(1, 0.02),
            "warp_execution_efficiency": 100,
            # Nothing is read twice, and L2 takes whole written sectors without a look at DRAM.
            "l2_tex_read_hit_rate": Range(0, 1),
            "l2_tex_write_hit_rate": near(100, 0.01),
            "l2_tex_hit_rate": near(50, 0.02),
            "sm_efficiency": Range(98, 103),
        }
    )


WHOLE_SECTORS: Answers = {"gld_efficiency": 100, "gst_efficiency": 100}
ANSWERS: dict[str, Answers] = {
    "addConstDouble:0": streamed(8 * DOUBLES, 8 * DOUBLES, 8)
    | {"flop_count_dp": DOUBLES, "flop_count_dp_add": DOUBLES},
    # Each of a thread's three loads strides by 24 bytes, so each touches all 24 of the warp's sectors.
    "addConstDouble3:0": from_dram(8 * DOUBLES)
    | {
        "global_load_requests": DOUBLES / WARP,
        "gld_transactions": DOUBLES / WARP * 24,
        "gst_transactions": DOUBLES / WARP * 24,
        "gld_transactions_per_request": 24,
        "flop_count_dp": DOUBLES,
        "global_hit_rate": Range(55, 85),  # two of three loads hit, and a store may find what was loaded
    },
    "transposeCoalesced:0": transpose(32) | {"event:shared_ld_bank_conflict": near(31 * CELLS / WARP, 0.01)},
    "transposeNoBankConflicts:0": transpose(1),
    # Nine neighbours for each pixel; the image is read from DRAM once.
    "sobelFloat:0": {"global_load_requests": 9 * PIXELS / WARP} | from_dram(4 * PIXELS),
    "sobelDouble:0": {"global_load_requests": 9 * PIXELS / WARP} | from_dram(4 * PIXELS),
    # A million additions of floats. Nearly all that the warps do is wait for memory.
    "t4_vector_add_1e6:0": streamed(8 * 10**6, 4 * 10**6, 4)
    | WHOLE_SECTORS
    | {"flop_count_sp": 10**6, "flop_count_sp_add": 10**6, "stall_memory_dependency": Range(70, 100)},
    # C = alpha * A * B + beta * C, for matrices of 1024 by 1024.
    "gtx1660_gemm_1024:0": {
        "flop_count_sp": 2 * 1024**3 + 3 * 1024**2,
        "gst_transactions": 4 * 1024**2 / SECTOR,
        "gld_efficiency": near(100 * 26.404 / 32, 1e-4),
        "cf_executed": 2_392_064,
    },
    "rtx3080_gemm_async:0": {"flop_count_sp": near(2 * 1024**3, 1e-3)},
    # 1,572,864 of these sectors are cp.async.
    "rtx3080_gemm_async:1": {"gld_transactions": 1_695_232},
    "a100_silu_8192:0": streamed(4 * CELLS, 4 * CELLS, 4) | WHOLE_SECTORS | from_dram(4 * CELLS),
    "h100_silu_8192:1": streamed(4 * CELLS, 4 * CELLS, 16) | WHOLE_SECTORS | from_dram(4 * CELLS),
    # A sum of 2^24 integers in blocks of 128, each of which stores one. Many of its instructions are predicated off.
    "rtx4090_reduce_shared:1": {
        "inst_executed_shared_loads": 2_228_224,
        "inst_executed_shared_stores": 1_572_864,
        "shared_load_transactions": near(2_228_224, 0.03),
        "shared_store_transactions": near(1_572_864, 0.03),
        "shared_load_transactions_per_request": near(1, 0.03),
        "inst_executed_global_loads": 2**24 / WARP,
        "inst_executed_global_stores": 2**24 / 128,
        "gld_transactions": 4 * 2**24 / SECTOR,
        "gld_efficiency": 100,
        "gst_efficiency": 100 * 4 / SECTOR,
    },
}
# A throughput is the bytes of its transactions over the launch's time.
THROUGHPUTS = {
    **{f"{what}_transactions": SECTOR for what in ("gld", "gst", "dram_read")},
    **{f"l2_tex_{op}_transactions": SECTOR for op in ("read", "write")},
    **{f"shared_{op}_transactions": 128 for op in ("load", "store")},
}


def checks(corpus: Corpus) -> Iterator[Check]:
    for launch_name, answers in ANSWERS.items():
        launch = launches()[launch_name]
        seconds = launch.counters["gpu__time_duration.sum"] / 1e9
        for name, answer in answers.items():
            expected = answer if isinstance(answer, Range) else near(answer)
            yield launch.expects("report", name, expected, "from its source")
            if name in THROUGHPUTS:
                rate = Range(*(end * THROUGHPUTS[name] / seconds for end in expected))
                yield launch.expects("report", name.replace("transactions", "throughput"), rate, "from its source")
