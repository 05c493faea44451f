"""What `convert` returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from metricdb.results.layouts import nvprof_metrics
from metricdb.results.records import KernelResult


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
        return nvprof_metrics.render(self.kernels, csv=csv, trace=self.per_launch)
