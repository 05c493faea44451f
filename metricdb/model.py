"""The frozen records that callers get."""

from __future__ import annotations

from dataclasses import dataclass

from metricdb.errors import MetricDBError

TYPE_CHECKING = False  # importing typing would slow every lookup's start
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

EXACT, APPROXIMATE, UNAVAILABLE = FIDELITIES = ("exact", "approximate", "unavailable")
VOCABULARIES = ("nvprof", "event", "drgpu", "vse")
EVIDENCE = {
    "engine": "nvprof's engine",
    "engine-scale": "nvprof's engine (scale and weights only)",
    "report": "a real report",
    "gpu": "a GPU run",
    "guide": "NVIDIA's guide",
    "reasoning": "reasoning alone",
}


@dataclass(frozen=True)
class Chip:
    name: str
    sm: int | None
    family: str | None
    products: tuple[str, ...] = ()
    curated: bool = True

    @property
    def arch(self) -> str:
        """`sm_86`, or the chip's name where its compute capability is unknown."""
        return f"sm_{self.sm}" if self.sm else self.name


@dataclass(frozen=True)
class Translation:
    """One legacy name on one chip. `source` is its vocabulary; `catalog` names the ingested dump it rests on."""

    name: str
    source: str
    fidelity: str
    unit: str
    expression: str | None
    counters: tuple[str, ...]
    passes: int | None
    method: str | None
    note: str | None
    summary: str
    evidence: tuple[str, ...]
    arch: str
    chip: str
    differs: tuple[str, ...] = ()
    catalog: str | None = None

    def evaluate(self, values: Mapping[str, float]) -> float:
        """The legacy metric's value, from counter values in ncu's base units."""
        from metricdb import expression

        if self.expression is None:
            raise MetricDBError(f"{self.name} is unavailable on {self.chip}: {self.note}")
        return expression.evaluate(expression.parse(self.expression), values)


def base_name(counter: str) -> str:
    return counter.partition(".")[0]


def is_replayed(counter: str) -> bool:
    """False for what ncu knows without reading a counter: launch, occupancy and device figures."""
    return not counter.startswith(("launch__", "device__")) and "__maximum_warps" not in counter


def method_of(counters: Iterable[str]) -> str | None:
    """Counters are collected by patching the kernel (SW) exactly when their name contains `sass`."""
    return "+".join(sorted({"SW" if "sass" in name else "HW" for name in counters if is_replayed(name)})) or None


def pass_key(counters: Iterable[str]) -> str:
    """The spelling under which the passes of a set of counters are stored."""
    return ",".join(sorted(set(filter(is_replayed, counters))))


def lookup_key(name: str) -> str:
    """One spelling for a name however it was typed: `Branch Efficiency(%)` and `--branch_efficiency` meet here."""
    text = name.casefold().replace("\u03bc", "u").replace("(%)", "").replace("(bytes/sec)", "")
    before, bracket, after = text.partition("[")  # VSE numbers its experiments: "Occupancy [0]: ..."
    if bracket and after.partition("]")[0].isdigit():
        text = before + after.partition("]")[2]
    return "_".join("".join(letter if letter.isalnum() else " " for letter in text).split())
