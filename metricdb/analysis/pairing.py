"""Which kernels, and which of their records, stand for each other in two results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from metricdb.errors import MetricDBError
from metricdb.model import EXACT
from metricdb.results.kernel_names import pair_names
from metricdb.results.records import KernelResult, Value


@dataclass
class Pairing:
    pairs: list[tuple[KernelResult, KernelResult]] = field(default_factory=list)  # old, new
    only_old: list[str] = field(default_factory=list)
    only_new: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def pair(old: Sequence[KernelResult], new: Sequence[KernelResult], given: Mapping[str, str]) -> Pairing:
    """`given` pairs kernels by parts of their names."""
    olds, news = _by_name(old), _by_name(new)
    chosen = {_pick(list(olds), old, "old"): _pick(list(news), new, "new") for old, new in given.items()}
    names = pair_names(list(olds), list(news), chosen)
    matched = set(names.values())
    pairing = Pairing(only_old=[n for n in olds if n not in names], only_new=[n for n in news if n not in matched])
    for old_name, new_name in names.items():
        _pair_records(olds[old_name], news[new_name], pairing)
    return pairing


def _by_name(kernels: Sequence[KernelResult]) -> dict[str, list[KernelResult]]:
    found: dict[str, list[KernelResult]] = {}
    for kernel in kernels:
        found.setdefault(kernel.kernel, []).append(kernel)
    return found


def _pick(kernels: Sequence[str], part: str, side: str) -> str:
    found = [part] if part in kernels else [name for name in kernels if part in name]
    if len(found) != 1:
        raise MetricDBError(
            f"--match: {len(found)} kernels of the {side} result have {part!r} in their name; it must be one"
        )
    return found[0]


def _pair_records(olds: list[KernelResult], news: list[KernelResult], pairing: Pairing) -> None:
    """Records of one name pair in order if both sides repeat alike; otherwise each side is pooled."""
    if len(olds) == len(news) and _repeat(olds) and _repeat(news):
        pairing.pairs += zip(olds, news, strict=True)
        return
    if _repeat(olds) or _repeat(news):
        pairing.warnings.append(
            f"{olds[0].kernel[:60]} has {len(olds)} old and {len(news)} new records, so each side's are averaged"
        )
    pairing.pairs.append((_pool(olds), _pool(news)))


def _repeat(records: list[KernelResult]) -> bool:
    """Whether some metric is in more than one of them."""
    names = [name for record in records for name in record.metrics]
    return len(names) > len(set(names))


def _pool(records: list[KernelResult]) -> KernelResult:
    if len(records) == 1:
        return records[0]
    values: dict[str, list[Value]] = {}
    for record in records:
        for name, value in record.metrics.items():
            values.setdefault(name, []).append(value)
    missing = {name: why for record in records for name, why in record.missing.items() if name not in values}
    return replace(records[0], metrics={name: _mean(parts) for name, parts in values.items()}, missing=missing)


def _mean(parts: list[Value]) -> Value:
    """Each record weighs as much as it has launches, and the least faithful one speaks for all."""
    if len(parts) == 1:
        return parts[0]
    average = sum(part.avg * part.invocations for part in parts) / sum(part.invocations for part in parts)
    roughest = next((part for part in parts if part.fidelity != EXACT), parts[0])
    return replace(roughest, avg=average, error=max(part.error for part in parts))
