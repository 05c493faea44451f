"""What `convert` returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from metricdb.model import EXACT


@dataclass(frozen=True)
class Value:
    """A metric over a kernel's launches. `error` is how far the rounding of printed inputs can have moved `avg`.

    `min` and `max` are None where a summary does not determine them.
    """

    min: float | None
    max: float | None
    avg: float
    unit: str
    fidelity: str = EXACT
    rounded: bool = False
    error: float = 0.0
    invocations: int = 1
    note: str | None = None


@dataclass(frozen=True)
class KernelResult:
    """One kernel of one run, or one launch of it. `missing` gives the reason for each absent metric."""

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


@dataclass(frozen=True)
class Result:
    """`to_collect` are the counters that would fill what is missing."""

    tool: str
    kernels: list[KernelResult]
    warnings: list[str] = field(default_factory=list)
    truncated: bool = False
    per_launch: bool = False
    to_collect: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # counters without a value, and what stood there

    def as_nvprof(self, csv: bool = False) -> str:
        """nvprof's text or CSV layout: a trace if the records are single launches, and a summary otherwise."""
        from metricdb.results import nvprof_layout

        return nvprof_layout.render(self.kernels, csv=csv, trace=self.per_launch)
