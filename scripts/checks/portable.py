"""The portable names against what is known of real kernels and of the GPUs that ran them."""

from __future__ import annotations

from collections.abc import Iterator

from checks.base import Check, Range, near
from checks.known_answers import CELLS, DOUBLES
from checks.launches import Launch, launches
from checks.opcodes import FLOPS, FP32_LANES, FP64_LANES, SPECIAL, SPECIAL_LANES, VARYING, WARP, weighted
from metricdb.curation.corpus import Corpus

GEMM = 2 * 4096**3
# Dense operations for each SM and cycle, which give these chips' advertised peaks.
TENSOR_RATES = {
    "tu104": {"flops_fp16": 1024, "ops_int8": 2048},
    "ga100": {"flops_fp16": 2048, "flops_bf16": 2048, "flops_tf32": 1024, "flops_fp64": 128, "ops_int8": 4096},
    "gh100": {"flops_fp16": 4096, "flops_bf16": 4096, "flops_tf32": 2048, "flops_fp64": 256, "flops_fp8": 8192},
}
FP16_LANES = {"tu104": 128, "ga100": 256, "gh100": 256}
ANSWERS: dict[str, dict[str, Range]] = {
    "t4_wmma_gemm_4096:2": {"tensor_flops": near(GEMM), "tensor_flops_fp16": near(GEMM)},
    # What is written last may still be in L2 when the kernel ends.
    "a100_silu_8192:0": {"dram_bytes": Range(7 * CELLS, 8.1 * CELLS), "l1_bytes": near(8 * CELLS)},
    "h100_silu_8192:1": {"dram_bytes": Range(7 * CELLS, 8.1 * CELLS), "l1_bytes": near(8 * CELLS)},
    "t4_vector_add_1e6:0": {"l2_bytes": near(12e6, 0.01), "l1_bytes": near(12e6), "fp32_flops": near(1e6)},
    "addConstDouble:0": {"l2_bytes": near(16 * DOUBLES, 0.02), "fp64_flops": near(DOUBLES)},
    "transposeCoalesced:0": {"dram_bytes": near(8 * CELLS, 0.02), "l2_bytes": near(8 * CELLS, 0.02)},
}


def _of_the_gpu(launch: Launch) -> Iterator[tuple[str, Range]]:
    """From the device's attributes, and from the clocks of other units than the formulas read."""
    counters = launch.counters
    seconds = counters["gpu__time_duration.sum"] / 1e9
    cycles = counters.get("gpc__cycles_elapsed.avg", counters["gpc__cycles_elapsed.max"])
    if seconds < 1e-4:
        return  # the units' clocks start and stop too far apart
    sm_cycles = counters["device__attribute_multiprocessor_count"] * cycles
    if clock := counters.get("gpc__cycles_elapsed.avg.per_second"):
        yield from (("kernel_time", near(cycles / clock, 0.02)), ("core_clock", near(clock, 0.02)))
    yield "core_cycles", near(cycles, 0.02)
    for bits, lanes in ((16, FP16_LANES), (32, FP32_LANES), (64, FP64_LANES)):
        if launch.chip in lanes:
            yield f"peak_fp{bits}_flops", near(2 * lanes[launch.chip] * sm_cycles / seconds, 0.02)
    for kind, rate in TENSOR_RATES.get(launch.chip, {}).items():
        yield f"peak_tensor_{kind}", near(rate * sm_cycles / seconds, 0.02)
    # Data moves twice in a clock cycle. A GPU may run its memory a little below the nominal clock.
    nominal = 2e3 * counters["device__attribute_memory_clock_rate"] * counters["device__attribute_fb_bus_width"] / 8
    yield "peak_dram_bandwidth", Range(0.9 * nominal, 1.01 * nominal)
    if launch.name == "t4_wmma_gemm_4096:2":
        share = GEMM / (TENSOR_RATES["tu104"]["flops_fp16"] * sm_cycles)
        yield from (("tensor_active", near(100 * share, 0.03)), ("tensor_time_at_peak", near(share * seconds, 0.01)))
    # A conversion to or from a double runs in the FP64 pipe.
    if launch.warps and launch.name != VARYING and "DFMA" not in launch.warps:
        special = weighted(launch.warps, dict.fromkeys(SPECIAL, WARP))
        yield "special_function_active", near(100 * special / SPECIAL_LANES / sm_cycles, 0.03)


def _answers(launch: Launch) -> Iterator[tuple[str, Range]]:
    yield from _of_the_gpu(launch) if "gpc__cycles_elapsed.max" in launch.counters else ()
    if launch.warps and launch.name != VARYING:
        yield "fp32_flops", near(weighted(launch.threads, FLOPS["flop_count_sp"]))
        yield "fp64_flops", near(weighted(launch.threads, FLOPS["flop_count_dp"]))
    seconds = launch.counters["gpu__time_duration.sum"] / 1e9
    for name, answer in ANSWERS.get(launch.name, {}).items():
        yield name, answer
        if name.endswith("_bytes"):
            yield name.replace("bytes", "bandwidth"), Range(answer.low / seconds, answer.high / seconds)


def checks(corpus: Corpus) -> Iterator[Check]:
    """Only where the report holds the formula's counters. An answer of 0 proves nothing, so none is asked for."""
    for launch in launches().values():
        for name, expected in _answers(launch):
            check = launch.expects("report", f"portable:{name}", expected, "from the kernel and its GPU")
            if expected.high and check.verdict(corpus) is not None:
                yield check
