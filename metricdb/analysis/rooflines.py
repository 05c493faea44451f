"""Each kernel's work and traffic against the ceilings of its GPU."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from metricdb.analysis.kernel_roofline import Bound, KernelRoofline
from metricdb.errors import MetricDBError
from metricdb.model import EXACT
from metricdb.results.conversion import convert
from metricdb.results.records import KERNEL_TIME, NOT_IN_FILE, KernelResult
from metricdb.support.inputs import Readable

WORK = {"fp16": "fp16_flops", "fp32": "fp32_flops", "fp64": "fp64_flops", "tensor": "tensor_flops"}
TRAFFIC = {"dram": "dram_bytes", "l2": "l2_bytes", "l1": "l1_bytes"}
PEAKS = {
    **{kind: f"peak_{kind}_flops" for kind in ("fp16", "fp32", "fp64")},
    **{level: f"peak_{level}_bandwidth" for level in TRAFFIC},
}
_TENSOR_TIME, _TENSOR_ACTIVE = "tensor_time_at_peak", "tensor_active"
_TENSOR_PARTS = [f"tensor_flops_{kind}" for kind in ("fp64", "tf32", "bf16", "fp16", "fp8", "fp4")]
_BUSY = 0.1  # of the time; below it, the tensor pipes may only be running moves


@dataclass(frozen=True)
class Roofline:
    """`truncated` says that a file ends too early, so that kernels may be missing."""

    kernels: list[KernelRoofline]
    warnings: list[str] = field(default_factory=list)
    truncated: bool = False

    def plot(self, path: str) -> None:
        """Draw it to a PNG, SVG or PDF file. This needs the `plot` extra."""
        from metricdb.analysis import drawing

        drawing.draw(self.kernels, path)


def roofline(
    path: Readable | Iterable[Readable],
    *,
    arch: str | None = None,
    peaks: Mapping[str, float] | None = None,
    decimal: str | None = None,
) -> Roofline:
    """The roofline of each kernel in a result of ncu or nvprof.

    path: a path, a file object, or `-` for standard input. Several are runs of one program, such as nvprof's timings.
    arch: the GPU, where the file does not name it.
    peaks: your own ceilings, which replace the file's, as in `{"fp32": 15.7e12, "dram": 900e9}`.
    decimal: `.` or `,`, where the file's numbers do not show which is the decimal mark.
    """
    given = dict(peaks or {})
    for kind, value in given.items():
        if kind not in (*WORK, *TRAFFIC):
            raise MetricDBError(f"{kind!r} is no ceiling; they are {', '.join([*WORK, *TRAFFIC])}")
        if not 0 < value < math.inf:
            raise MetricDBError(f"the ceiling {kind} must be a number above 0")
    helpers = [_TENSOR_ACTIVE, *_TENSOR_PARTS, *(f"peak_{name}" for name in _TENSOR_PARTS)]
    result = convert(path, arch=arch, metrics=["roofline", *helpers], decimal=decimal)
    return Roofline([_of_a_kernel(kernel, given) for kernel in result.kernels], result.warnings, result.truncated)


def _of_a_kernel(kernel: KernelResult, given: Mapping[str, float]) -> KernelRoofline:
    values = {name: float(value.avg) for name, value in kernel.metrics.items()}
    notes = _with_tensor_parts(values)
    flops, traffic, peak = (
        {key: values[name] for key, name in of.items() if name in values} for of in (WORK, TRAFFIC, PEAKS)
    )
    if flops.get("tensor") and values.get(_TENSOR_TIME):
        peak["tensor"] = flops["tensor"] / values[_TENSOR_TIME]
    peak = {key: value for key, value in (peak | dict(given)).items() if value}
    total, time = sum(flops.values()), values.get(KERNEL_TIME)

    ceilings = PEAKS | ({"tensor": _TENSOR_TIME} if flops.get("tensor") else {})
    needed = [
        KERNEL_TIME,
        *WORK.values(),
        *TRAFFIC.values(),
        *(name for key, name in ceilings.items() if key not in peak),
    ]
    missing = {name: _why_missing(kernel, name) for name in needed if name not in values}
    # Where a GPU has no tensor cores, nothing is unknown.
    if missing.get(WORK["tensor"], "").startswith("unavailable"):
        del missing[WORK["tensor"]]
    if flops and (absent := [kind for kind, name in WORK.items() if name in missing]):
        notes.append(f"Work of these kinds is not in the file, and is left out: {', '.join(absent)}.")
    notes += _notes_on_values(kernel, values)

    bound, ceiling = _limit(flops, traffic, peak)
    # The tensor cores may have done work that is not in the FLOPs: on integers, or without its counters collected.
    busy = 0 if flops.get("tensor") else values.get(_TENSOR_ACTIVE, 0) / 100
    if busy > _BUSY:
        notes.append(
            f"The tensor cores were busy for {busy:.0%} of a kernel's time, with work that is not counted here."
        )
        ceiling = None
        if bound and time and busy * time > traffic["dram"] / peak["dram"]:
            bound = "compute"
    return KernelRoofline(
        device=kernel.device,
        kernel=kernel.kernel,
        invocations=kernel.invocations,
        time=time,
        flops=flops,
        bytes=traffic,
        intensity={level: total / size for level, size in traffic.items() if size and flops},
        peak=peak,
        rate=total / time if time and flops else None,
        ceiling=ceiling,
        bound=bound,
        missing=missing,
        notes=notes,
        chip=kernel.chip,
    )


def _limit(
    flops: Mapping[str, float], traffic: Mapping[str, float], peak: Mapping[str, float]
) -> tuple[Bound | None, float | None]:
    """What bounds a kernel, and the most FLOPs a second that this allows it."""
    if not flops or "dram" not in traffic or not all(key in peak for key in ("dram", *filter(flops.get, flops))):
        return None, None
    # The pipes of different kinds work side by side, so the slowest decides.
    computing = max((count / peak[kind] for kind, count in flops.items() if count), default=0.0)
    moving = traffic["dram"] / peak["dram"]
    if not max(computing, moving):
        return None, None
    return "memory" if moving >= computing else "compute", sum(flops.values()) / max(computing, moving)


def _with_tensor_parts(values: dict[str, float]) -> list[str]:
    """People often collect only the precision that they use. This adds the totals over those, and says so."""
    parts = [name for name in _TENSOR_PARTS if name in values]
    notes = []
    if WORK["tensor"] not in values and any(values[name] for name in parts):
        values[WORK["tensor"]] = sum(values[name] for name in parts)
        notes.append(f"The tensor work is only that of {', '.join(parts)}.")
    used = [name for name in parts if values[name]]
    if used and _TENSOR_TIME not in values and all(values.get(f"peak_{name}") for name in used):
        values[_TENSOR_TIME] = sum(values[name] / values[f"peak_{name}"] for name in used)
    return notes


def _why_missing(kernel: KernelResult, name: str) -> str:
    reason = kernel.missing.get(name, NOT_IN_FILE)
    if reason != NOT_IN_FILE:
        return reason
    if name == KERNEL_TIME:
        return "not collected: give the file of a run without --metrics too"
    if name == WORK["tensor"]:
        return "nvprof does not count it"
    return "nvprof records no ceilings: give it with --peak"


def _notes_on_values(kernel: KernelResult, values: Mapping[str, float]) -> list[str]:
    names = [KERNEL_TIME, *WORK.values(), *TRAFFIC.values()]
    doubtful = [name for name in names if name in kernel.metrics and kernel.metrics[name].fidelity != EXACT]
    return [f"{name} is approximate. {kernel.metrics[name].note}" for name in doubtful if values[name]]
