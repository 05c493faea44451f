"""The records within a result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from metricdb.model import EXACT, Fidelity

TimingType = Literal["kernel", "memcpy", "memset", "api", "range"]
KERNEL_TIME = "kernel_time"
NOT_IN_FILE = "not in the file"  # why a name is missing, where nothing more is known


@dataclass(frozen=True)
class Value:
    """A metric over a kernel's launches. `error` is how far the rounding of printed inputs can have moved `avg`.

    `min` and `max` are None where a summary does not determine them.
    """

    min: float | None
    max: float | None
    avg: float
    unit: str
    fidelity: Fidelity = EXACT
    rounded: bool = False
    error: float = 0.0
    invocations: int = 1
    note: str | None = None


@dataclass(frozen=True)
class KernelResult:
    """One kernel of one run, or one launch of it. `missing` gives the reason for each absent metric.

    Kernels that lack the same metrics share one `missing`. `rank` is set if a log has the labelled lines of several.
    """

    device: str
    kernel: str
    invocations: int
    metrics: dict[str, Value]
    missing: dict[str, str]
    chip: str | None = None
    run: int = 1
    launch: str | None = None
    context: str | None = None
    stream: str | None = None
    rank: str | None = None


@dataclass(frozen=True)
class Timing:
    """All the calls of one kernel, copy, API function or NVTX range in one run, on every GPU. Times are in seconds."""

    type: TimingType
    name: str
    calls: int
    total: float
    avg: float
    min: float
    max: float
    run: int = 1
