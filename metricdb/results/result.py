"""What `convert` returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from metricdb.results.layouts import nvprof_metrics, nvprof_summary
from metricdb.results.layouts.figures import Style
from metricdb.results.records import KERNEL_TIME, KernelResult, Timing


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
    timings: list[Timing] = field(default_factory=list)

    @property
    def timings_only(self) -> bool:
        """Whether it has timings, and no metric but the kernels' times."""
        return (
            bool(self.timings)
            and all(kernel.metrics.keys() <= {KERNEL_TIME} for kernel in self.kernels)
            and self.tool != "ncu"
        )

    def as_nvprof(self, csv: bool = False) -> str:
        """nvprof's text or CSV layout: a trace if the records are single launches, and a summary otherwise."""
        if self.timings_only:
            return nvprof_summary.of_timings(self.timings, Style(csv=csv))
        return nvprof_metrics.render(self.kernels, csv=csv, trace=self.per_launch)
