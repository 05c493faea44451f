"""Where and how nvprof would print."""

from __future__ import annotations

import os
import re
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from metricdb.errors import MetricDBError
from metricdb.model import APPROXIMATE
from metricdb.porting.invocation import Invocation
from metricdb.results.layouts import nvprof_metrics
from metricdb.results.result import Result


def warn(text: str) -> None:
    print(f"======== Warning: {text}", file=sys.stderr)


def expand(pattern: str, pid: str | None) -> str:
    """Fill in nvprof's placeholders. %p is the profiled process, or this one if that never started."""

    def fill(found: re.Match[str]) -> str:
        values = {"p": pid or str(os.getpid()), "h": socket.gethostname(), "%": "%"}
        value = os.environ.get(found[1]) if found[1] else values.get(found[2])
        if value is None:
            cause = f"{found[1]} is not set" if found[1] else f"{found[0]} is none of %p, %h, %q{{VAR}} and %%"
            raise MetricDBError(f"cannot fill in {pattern}: {cause}")
        return value

    return re.sub(r"%(?:q\{(\w+)\}|(.?))", fill, pattern)


class Output:
    def __init__(self, call: Invocation) -> None:
        self.csv, self.trace, self.quiet = (bool(call.all(name)) for name in ("--csv", "--print-gpu-trace", "--quiet"))
        self.target = call.value("--log-file")
        if self.target not in (None, "%1", "%2"):
            # Fail before a long run, not after it.
            folder = os.path.dirname(expand(self.target or "", None)) or "."
            if not os.access(folder, os.W_OK) and not call.all("--dry-run"):
                raise MetricDBError(f"cannot write {self.target}: {folder} is missing or read-only")

    def tables(self, result: Result, narrowed: bool, pid: str | None = None, program: Sequence[str] = ()) -> str:
        prefix = f"=={pid or os.getpid()}==" if program else "========"
        rough = {n for k in result.kernels for n, value in k.metrics.items() if value.fidelity == APPROXIMATE}
        missing = {name: why for kernel in result.kernels for name, why in kernel.missing.items()} if narrowed else {}
        remarks = [*result.warnings, *(f"{name} has no value: {why}" for name, why in missing.items())]
        if rough:  # without their names, which scripts grep for
            remarks.append(f"{len(rough)} of the values are approximate under ncu; `metricdb translate` says how")
        # Scripts skip a fixed number of lines in the log, so what nvprof never said goes to standard error.
        for remark in remarks if not self.quiet else ():
            warn(remark)
        command = " ".join(program).replace("\n", " ")
        head = f"{prefix} NVPROF is profiling process {prefix.strip('=')}, command: {command}\n"
        head += f"{prefix} Profiling application: {command}\n"
        return (head if program else "") + nvprof_metrics.render(
            result.kernels, csv=self.csv, trace=result.per_launch, prefix=prefix
        )

    def write(self, text: str, pid: str | None, default: int = 2) -> None:
        target = self.target or f"%{default}"
        if self.quiet:
            return
        if target in ("%1", "%2"):
            print(text, end="", file=sys.stdout if target == "%1" else sys.stderr, flush=True)
        else:
            Path(expand(target, pid)).write_text(text, "utf-8", "replace")
