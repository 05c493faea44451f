"""The limits that a comparison is held to, and why it fails them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from metricdb.analysis.records import KernelComparison
from metricdb.errors import MetricDBError
from metricdb.results.records import Value

_FLOAT_NOISE = 1e-12


class Limit(NamedTuple):
    """How far a value may rise and fall, in percent."""

    rise: float
    fall: float

    @classmethod
    def parse(cls, given: str | float) -> Limit:
        """`+5` limits only a rise, `-5` only a fall, and `5` both."""
        text = str(given).strip()
        sign = text[0] if text.startswith(("+", "-")) else ""
        try:
            percent = float(text.removeprefix(sign).removesuffix("%"))
        except ValueError:
            percent = math.nan
        if not 0 <= percent < math.inf:
            raise MetricDBError(f"--tolerance takes a percentage, such as 5, 2.5%, ipc=5 or ipc=-5, not {text!r}")
        return cls(rise=math.inf if sign == "-" else percent, fall=math.inf if sign == "+" else percent)

    def allows(self, old: Value, new: Value) -> bool:
        """What the rounding of printed figures leaves open is always allowed."""
        percent = self.rise if new.avg > old.avg else self.fall
        if percent == math.inf:
            return True
        return abs(new.avg - old.avg) <= old.error + new.error + abs(old.avg) * (percent / 100 + _FLOAT_NOISE)


@dataclass(frozen=True)
class Gate:
    """`general` is the limit for the metrics that are not in `limits`. `narrowed` says that metrics were named."""

    general: Limit | None
    limits: Mapping[str, Limit]
    strict: bool
    narrowed: bool

    def limit_of(self, metric: str) -> Limit | None:
        return self.limits.get(metric, self.general)

    def failures(self, kernels: Sequence[KernelComparison], only_old: Sequence[str], truncated: int) -> list[str]:
        """Without a limit, and unless strict, a comparison fails only if it has nothing to show."""
        changes = [change for kernel in kernels for change in kernel.metrics]
        failures = [] if changes else ["the results have no metric of any kernel in common"]
        if not (self.general or self.limits or self.strict):
            return failures
        missing = [name for kernel in kernels for name in kernel.missing]
        required = missing if self.narrowed or self.strict else [name for name in missing if name in self.limits]
        counts = {
            "values differ by more than the tolerance": len([change for change in changes if change.within is False]),
            "kernels of the old result are not in the new one": len(only_old),
            f"{'requested' if self.narrowed else 'baseline'} values are missing": len(required),
            "results are truncated": truncated,
        }
        failures += [f"{text}: {count}" for text, count in counts.items() if count]
        judged = {change.metric for change in changes if change.comparable}
        if changes and not judged:
            failures.append("no pair of values is comparable")
        elif idle := [name for name in self.limits if name not in judged and name not in missing]:
            failures.append(f"no pair of values could be held to the tolerance for {', '.join(idle)}")
        return failures
