#!/usr/bin/env python3
"""Build kernels.cu, profile it with metricdb's own ncu line, and compare with the answers worked out from its source.

Needs nvcc, ncu and a GPU. With --save the counters go to tests/fixtures/gpu, where the tests replay them.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import metricdb
from metricdb.nvidia import ncu

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "tests" / "fixtures" / "gpu"
THREADS, STEPS, SLOTS = 256 * 1024, 64, 16
WARPS, OPERATIONS = THREADS // 32, THREADS * STEPS

Range = tuple[float, float]


def about(value: float, share: float = 0.05) -> Range:
    return value * (1 - share), value * (1 + share)


def loads(sectors: int) -> dict[str, float | Range]:
    """A warp asks for 128 bytes, which lie in this many 32-byte sectors."""
    return {
        "gld_transactions": sectors * WARPS,
        "gld_transactions_per_request": sectors,
        "gld_efficiency": 100 * 4 / sectors,
        "global_load_requests": WARPS,
        "inst_executed_global_loads": WARPS,
    }


def arithmetic(precision: str, bits: int) -> dict[str, float | Range]:
    counts = {f"flop_count_{precision}_{kind}": OPERATIONS for kind in ("add", "mul", "fma")}
    return {**counts, f"flop_count_{precision}": 4 * OPERATIONS, f"inst_fp_{bits}": 3 * OPERATIONS}


STORES: dict[str, float | Range] = {
    "gst_transactions": 4 * WARPS,
    "gst_efficiency": 100,
    "global_store_requests": WARPS,
}
ANSWERS: dict[str, dict[str, float | Range]] = {
    "coalesced": loads(4)
    | STORES
    | {
        "warp_execution_efficiency": 100,
        "branch_efficiency": 100,  # it has no branch
        "cf_executed": WARPS,  # the exit
        "warps_launched": WARPS,
        "dram_read_bytes": about(4 * THREADS),
        "l2_global_load_bytes": 4 * THREADS,
        "l2_local_global_store_bytes": 4 * THREADS,
    },
    "strided": loads(32),
    "misaligned": loads(5),
    **{
        f"banks_{ways}": {
            "shared_load_transactions": about(ways * WARPS),
            "shared_load_transactions_per_request": about(ways),
            "inst_executed_shared_loads": WARPS,
            "inst_executed_shared_stores": WARPS,
        }
        for ways in (1, 2, 8, 32)
    },
    # One divergent branch for each warp, among about a thousand uniform ones.
    "divergent": {"warp_execution_efficiency": (50, 52), "branch_efficiency": (99.5, 99.95), "divergent_branch": WARPS},
    # Its one conditional branch has two targets, and one side ends in a uniform jump.
    "if_else": {"branch_efficiency": (33, 67), "divergent_branch": WARPS},
    "predicated_off": STORES
    | {
        "inst_executed_shared_loads": WARPS,
        "event:shared_load": 2 * WARPS,
        "inst_executed_global_stores": WARPS,
        "event:global_store": 2 * WARPS,
    },
    # The note of inst_integer says that bit operations are not among them.
    "bits": {"inst_executed_op_bit": OPERATIONS, "inst_integer": (0, 10 * THREADS)},
    # nvprof counts a half-precision FMA twice. The notes say that a packed one counts no more than a single one.
    "fp16": arithmetic("hp", 16) | {"flop_count_hp_fma": 2 * OPERATIONS},
    "fp16_packed": {"flop_count_hp_fma": 2 * OPERATIONS},
    "fp32": arithmetic("sp", 32),
    "fp64": arithmetic("dp", 64),
    "atomics": {
        "global_atomic_requests": WARPS,
        "global_reduction_requests": WARPS,
        "atomic_transactions_per_request": 1,
        "inst_executed_global_atomics": WARPS,
        "inst_executed_global_reductions": WARPS,
        "inst_executed_shared_atomics": WARPS,
    },
    "local": {
        "local_load_transactions": 4 * WARPS,
        "local_store_transactions": 4 * SLOTS * WARPS,
        "local_load_requests": WARPS,
    },
    # The notes say that the load counters include a cp.async, and that shared stores leave it out.
    "async_copy": STORES
    | {"global_load_requests": WARPS, "gld_transactions": 4 * WARPS, "shared_store_transactions": 0},
    # That they include one which bypasses L1 too is a guess, which the first run will settle.
    "async_bypass": STORES | {"global_load_requests": WARPS, "gld_transactions": 16 * WARPS},
}
NAMES = list(dict.fromkeys(name for answers in ANSWERS.values() for name in answers))


class Outcome(NamedTuple):
    kernel: str
    name: str
    value: float | None
    expected: Range

    @property
    def right(self) -> bool:
        return self.value is not None and self.expected[0] - 1e-6 <= self.value <= self.expected[1] + 1e-6


def compile_kernels(target: Path, arch: str) -> None:
    subprocess.run(["nvcc", "-O2", f"-arch={arch}", "-o", str(target), str(HERE / "kernels.cu")], check=True)


def judge(result: Path, arch: str) -> Iterator[Outcome]:
    chip = metricdb.chips(arch)[0]
    found = {k.kernel.partition("(")[0]: k.metrics for k in metricdb.convert(result, arch=arch, metrics=NAMES).kernels}
    for kernel, answers in ANSWERS.items():
        for name, answer in answers.items():
            if metricdb.translate(name, arch).expression and (not kernel.startswith("async") or (chip.sm or 80) >= 80):
                value = found.get(kernel, {}).get(name.removeprefix("event:"))
                expected = answer if isinstance(answer, tuple) else (answer, answer)
                yield Outcome(kernel, name, value.avg if value else None, expected)


def check(arch: str | None, save: bool) -> bool:
    plan, tool = metricdb.plan(NAMES, arch), ncu.find()
    assert plan.command
    with tempfile.TemporaryDirectory() as folder:
        program, report, table = (Path(folder, name) for name in ("kernels", "kernels.ncu-rep", "kernels.csv"))
        compile_kernels(program, plan.arch)
        subprocess.run([tool.path, *plan.command[1:], "-o", str(report), str(program)], check=True)
        listing = tool.ask("--import", str(report), "--csv", "--print-units", "base")
        table.write_text("".join(f"{line}\n" for line in listing.lines()), "utf-8")
        outcomes = list(judge(table, plan.chip))
        if save:
            FIXTURES.mkdir(parents=True, exist_ok=True)
            (FIXTURES / f"{plan.chip}.csv").write_bytes(table.read_bytes())
    for outcome in outcomes:
        low, high = outcome.expected
        wanted = f"{low:.10g}" if low == high else f"{low:.10g} to {high:.10g}"
        verdict = "ok" if outcome.right else "WRONG"
        print(f"{verdict:6}{outcome.kernel:16}{outcome.name:40}{outcome.value} (expected {wanted})")
    return all(outcome.right for outcome in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", help="the GPU, if it is not detected")
    parser.add_argument("--save", action="store_true")
    options = parser.parse_args()
    try:
        sys.exit(0 if check(options.arch, options.save) else 1)
    except (metricdb.MetricDBError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
