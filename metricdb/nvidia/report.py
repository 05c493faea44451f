"""Reading .ncu-rep files with NVIDIA's `ncu-report` package.

It runs in a process of its own: the package brings another build of the scheduler's library,
and a damaged report must not take ours down.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from sys import intern
from typing import Any, NamedTuple

from metricdb.errors import MetricDBError


class Launch(NamedTuple):
    """`values` and `units` are by metric, in the same order. `instances` are the parts of some metrics."""

    kernel: str
    values: dict[str, float | str | None]
    units: tuple[str, ...]
    instances: dict[str, dict[str, float]]
    symbol: str  # the kernel's mangled name
    ranges: list[list[str]]  # the domain and name of each NVTX range around it, from the outermost in


def available() -> bool:
    return find_spec("ncu_report") is not None


def launches(path: str, with_instances: Sequence[str] = ()) -> Iterator[Launch]:
    """`with_instances` names the metrics whose parts are wanted, such as the count for each opcode."""
    command = [sys.executable, "-P", __file__, path, *with_instances]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout
        for line in child.stdout:
            if line.startswith(b'["') and line.endswith(b"\n"):
                kernel, values, units, instances, symbol, ranges = json.loads(line)
                yield Launch(kernel, values, tuple(map(intern, units)), instances, symbol, ranges)
    if child.returncode:
        raise MetricDBError("the report is truncated, damaged, or newer than the installed ncu-report")


def _parts(metric: Any) -> dict[str, float]:
    names = metric.correlation_ids() if metric.has_correlation_ids() else None
    return {} if names is None else {names.value(i): metric.value(i) for i in range(metric.num_instances())}


def _ranges(state: Any) -> list[tuple[str, str]]:
    domains = [state.domain_by_id(number) for number in state.domains()] if state else []
    overlapping = [(domain.name(), name) for domain in domains for name in domain.start_end_ranges()]
    return [*overlapping, *((domain.name(), name) for domain in domains for name in domain.push_pop_ranges())]


def _print_launches(path: str, with_instances: Sequence[str]) -> None:
    import ncu_report

    for group in ncu_report.load_report(path):
        for action in group:
            metrics = {name: action[name] for name in action.metric_names()}
            values = {name: metric.value() for name, metric in metrics.items()}
            units = [metric.unit() or "" for metric in metrics.values()]
            instances = {name: _parts(metrics[name]) for name in with_instances if name in metrics}
            kernel, symbol = action.name(action.NameBase_DEMANGLED), action.name(action.NameBase_MANGLED)
            print(json.dumps([kernel, values, units, instances, symbol, _ranges(action.nvtx_state())]))


if __name__ == "__main__":
    _print_launches(sys.argv[1], sys.argv[2:])
