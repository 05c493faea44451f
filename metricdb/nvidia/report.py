"""Reading .ncu-rep files with NVIDIA's `ncu-report` package.

It runs in a process of its own: the package brings another build of the scheduler's library,
and a damaged report must not take ours down.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from sys import intern
from typing import NamedTuple

from metricdb.errors import MetricDBError


class Launch(NamedTuple):
    """`values` and `units` are by metric, in the same order."""

    kernel: str
    values: dict[str, float | str | None]
    units: tuple[str, ...]


def available() -> bool:
    return find_spec("ncu_report") is not None


def launches(path: str) -> Iterator[Launch]:
    command = [sys.executable, "-P", __file__, path]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout
        for line in child.stdout:
            if line.startswith(b'["') and line.endswith(b"\n"):
                kernel, values, units = json.loads(line)
                yield Launch(kernel, values, tuple(map(intern, units)))
    if child.returncode:
        raise MetricDBError("the report is truncated, damaged, or newer than the installed ncu-report")


def _print_launches(path: str) -> None:
    import ncu_report

    for group in ncu_report.load_report(path):
        for action in group:
            metrics = {name: action[name] for name in action.metric_names()}
            values = {name: metric.value() for name, metric in metrics.items()}
            units = [metric.unit() or "" for metric in metrics.values()]
            print(json.dumps([action.name(action.NameBase_DEMANGLED), values, units]))


if __name__ == "__main__":
    _print_launches(sys.argv[1])
