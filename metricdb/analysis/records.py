"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from metricdb.model import Fidelity


@dataclass(frozen=True)
class Change:
    """`change` is in percent of `old`, None if that is 0. `rounding` is what the printed digits leave open.

    `old` and `new` are averages, or the totals of an amount where runs or ranges are compared. `within` is None for a
    value that the gate does not judge.
    """

    metric: str
    unit: str
    old: float
    new: float
    change: float | None
    rounding: float
    fidelity: Fidelity
    comparable: bool
    within: bool | None
    warning: str | None
    note: str | None


@dataclass(frozen=True)
class KernelComparison:
    """`missing` has the metrics that one side lacks, each with that side and the reason."""

    old_kernel: str
    new_kernel: str
    metrics: list[Change]
    missing: dict[str, str]
    old_device: str | None = None
    new_device: str | None = None
    old_invocations: int | None = None
    new_invocations: int | None = None
    rank: str | None = None
    range: str | None = None


@dataclass(frozen=True)
class Comparison:
    """`failures` says why the gate fails. `tolerance` is for every metric, and `tolerances` for single ones."""

    kernels: list[KernelComparison]
    only_old: list[str]
    only_new: list[str]
    warnings: list[str]
    tolerance: float | None
    failures: list[str]
    tolerances: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.failures
