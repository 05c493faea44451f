"""When two values with one name do not measure the same thing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple


class OtherUnits(NamedTuple):
    """On these retired families, the metrics that match these globs counted in other units than ncu's counters do."""

    metrics: Sequence[str]
    families: Sequence[str]
    reason: str


class SameMeaning(NamedTuple):
    """Where nvprof gives one value of a metric, ncu can give another that means the same."""

    metric: str
    nvprof: float
    ncu: float
    reason: str


@dataclass(frozen=True)
class Comparability:
    other_units: Sequence[OtherUnits]
    same_meaning: Sequence[SameMeaning]
    over_100: Mapping[str, str]  # why a share can pass 100%, by tool

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Comparability:
        return cls(
            [OtherUnits(**row) for row in data["other_units"]],
            [SameMeaning(**row) for row in data["same_meaning"]],
            data["over_100"],
        )

    def why_other_units(self, metric: str, family: str | None) -> str | None:
        for rule in self.other_units:
            if family in rule.families and any(fnmatchcase(metric, glob) for glob in rule.metrics):
                return f"on {str(family).title()} {rule.reason}"
        return None

    def why_the_same(self, metric: str, nvprof: float, ncu: float) -> str | None:
        rules = (rule for rule in self.same_meaning if (rule.metric, rule.nvprof, rule.ncu) == (metric, nvprof, ncu))
        return next((rule.reason for rule in rules), None)
