"""The stand-in: nvprof's options in, ncu underneath, nvprof's tables out."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import socket
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import metricdb
from metricdb.commands import invocation, porting
from metricdb.commands.invocation import Invocation, Word
from metricdb.commands.options import Option
from metricdb.errors import MetricDBError
from metricdb.model import APPROXIMATE, UNAVAILABLE, Chip
from metricdb.nvidia import ncu, process
from metricdb.results import nvprof_layout
from metricdb.results.conversion import convert
from metricdb.results.records import Result
from metricdb.translation import architectures, names
from metricdb.translation.view import View, current

HELP = """\
Usage: metricdb nvprof [--arch ARCH] [--dry-run] [NVPROF OPTION]... PROGRAM [ARG]...

  Stand in for nvprof: take its options, run ncu, and print its tables.

  -m, --metrics NAMES   metrics to collect, or all
  -e, --events NAMES    events to collect, or all
  --kernels FILTER      only these kernels, for the metrics that follow
  --csv                 CSV instead of text
  --print-gpu-trace     a row for each launch instead of a summary
  --log-file FILE       where the tables go; %p, %h and %q{VAR} are filled in
  -o FILE, -i FILE      keep ncu's report; print an earlier result
  --query-metrics, --query-events
                        list the names that work on this GPU
  --arch ARCH           the GPU, if it is not the local one
  --dry-run             print the ncu line and run nothing

  nvprof's other options are translated, or dropped with a remark.
"""
_OWN_OPTIONS = (Option("--arch", True), Option("--dry-run", False))
# These shape nvprof's tables, which are printed here and not by ncu.
_OUTPUT_OPTIONS = (
    "--csv",
    "--log-file",
    "--quiet",
    "--export-profile",
    "--force-overwrite",
    "--print-gpu-trace",
    "--print-summary",
    "--print-gpu-summary",
    "--print-summary-per-gpu",
    "--demangling",
)
_PRINT_OPTIONS = tuple(name for name in _OUTPUT_OPTIONS if name.startswith("--print"))
_FIXES = {
    "ERR_NVGPUCTRPERM": (
        "ERR_NVGPUCTRPERM: no permission to read the GPU's counters; run as root,"
        " or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"
    ),
    "Driver could not be loaded|failed to connect to the CUDA driver": (
        "ncu cannot reach an NVIDIA driver;"
        " run this on a machine with a GPU, or use --dry-run, which prints the ncu line"
    ),
}


def nvprof(arguments: Sequence[str]) -> int:
    """Do what nvprof would with these arguments. Returns the program's exit status."""
    call = invocation.parse([Word(argument) for argument in arguments], _OWN_OPTIONS)
    program, view = list(arguments[call.program :]), current()
    if call.all("--help", "--version") or not arguments:
        print(f"metricdb {metricdb.__version__}, standing in for nvprof" if call.all("--version") else HELP.rstrip())
        return 0
    output = _Output(call)
    if path := call.value("--import-profile"):
        wanted = [names.qualified(view, mapping) for mapping in porting.requested(view, call)]
        result = convert(path, arch=call.value("--arch"), metrics=wanted or None, per_launch=output.trace)
        output.write(output.tables(result, bool(wanted)), None)
        return int(result.truncated)
    if call.all("--query-metrics", "--query-events"):
        output.write(_listing(view, call, _chip(view, call)), None, default=1)
        return 0
    if not program:
        raise MetricDBError("there is no program to profile; `metricdb nvprof --help` shows the usage")
    return _profile(view, call, program, output) if call.reads_counters else _trace(call, program)


def _say(text: str) -> None:
    print(f"======== Warning: {text}", file=sys.stderr)


def _chip(view: View, call: Invocation) -> Chip:
    return architectures.select(view, call.value("--arch"))[0]


def _without(call: Invocation, names: Sequence[str]) -> Invocation:
    hidden = (*names, *(option.name for option in _OWN_OPTIONS))
    return replace(call, uses=[use for use in call.uses if use.option.name not in hidden])


def _listing(view: View, call: Invocation, chip: Chip) -> str:
    text = ""
    for option, vocabulary, title in (("--query-events", "event", "Events"), ("--query-metrics", "nvprof", "Metrics")):
        if call.all(option):
            rows = [view.translation(m, chip) for m in view.bundled.mappings if m.vocabulary == vocabulary and m.in_all]
            text += f"Available {title}:\n{'Name':>32}   Description\nDevice 0 ({chip.name}):\n"
            text += "\tDomain domain_a:\n" * (vocabulary == "event")
            text += "".join(f"{row.name:>32}:  {row.summary}\n\n" for row in rows if row.fidelity != UNAVAILABLE)
    return text


def _trace(call: Invocation, program: list[str]) -> int:
    """Without metrics nvprof recorded a timeline, which is nsys's job."""
    ported = porting.to_nsys(_without(call, ()))
    line = [*ported.arguments(), *program]
    if not call.all("--dry-run") and not shutil.which("nsys"):
        raise MetricDBError(
            f"without metrics or events this is a job for Nsight Systems; install it, and run: {shlex.join(line)}"
        )
    for remark in ported.remarks:
        _say(remark)
    if call.all("--dry-run"):
        print(shlex.join(line))
        return 0
    return process.run(line)


def _profile(view: View, call: Invocation, program: list[str], output: _Output) -> int:
    tool = None if call.all("--dry-run") else ncu.find()
    chip = _chip(view, call)
    ported = porting.to_ncu(view, _without(call, _OUTPUT_OPTIONS), [chip])
    if call.value("--demangling") == "off":
        ported.remarks.append("--demangling off is dropped: the stand-in prints demangled names")
    export = call.value("--export-profile")
    kept = _expand(export, None) if export else None
    if kept and os.path.exists(kept) and "%p" not in (export or "") and not call.all("--force-overwrite"):
        raise MetricDBError(f"{kept} exists; add -f to overwrite it")
    if tool is None:
        for remark in ported.remarks:
            _say(remark)
        print(shlex.join([*ported.arguments(), *program]))
        return 0
    if chip.family == "volta" and chip.name not in tool.chips():
        raise MetricDBError(
            f"ncu {tool.version()} is too new for Volta: install Nsight Compute 2025.2, and set METRICDB_NCU to it"
        )
    if not shutil.which(program[0]):
        raise MetricDBError(f"cannot run {program[0]}: there is no such program")

    # ncu writes a report, which keeps every digit and has no locale, so the program's environment stays its own.
    folder = Path(tempfile.mkdtemp(prefix="metricdb-"))
    report, log = folder / "result.ncu-rep", folder / "ncu.log"
    status = process.run(
        [tool.path, *ported.arguments()[1:], "-f", "-o", str(report), "--log-file", str(log), *program]
    )
    said = log.read_text(errors="replace") if log.exists() else ""
    pid = next(iter(re.findall(r"Connected to process (\d+)", said)), None)
    try:
        if not report.exists():
            return _explain(said, status, output, pid)
        if export:
            shutil.copyfile(report, _expand(export, pid))
            _say(f"{_expand(export, pid)} is an ncu report: read it with -i, `metricdb convert` or ncu-ui")
        wanted = porting.requested(view, call)
        if not export or call.all(*_PRINT_OPTIONS):
            usable = [names.qualified(view, m) for m in wanted if view.translation(m, chip).fidelity != UNAVAILABLE]
            result = convert(report, arch=chip.name, metrics=usable or None, per_launch=output.trace)
            result = replace(
                result, warnings=[*ported.remarks, *re.findall(r"==(?:ERROR|WARNING)== (.*)", said), *result.warnings]
            )
            output.write(output.tables(result, bool(wanted), pid, program), pid)
    except (MetricDBError, OSError) as error:
        if report.exists():
            folder = Path()  # keep it
            print(f"======== Error: {error}; ncu's report is kept in {report}", file=sys.stderr)
            return status or 2
        raise
    finally:
        if folder != Path():
            shutil.rmtree(folder, ignore_errors=True)
    return status


def _explain(said: str, status: int, output: _Output, pid: str | None) -> int:
    """Why ncu wrote no report."""
    for pattern, fix in _FIXES.items():
        if re.search(pattern, said):
            raise MetricDBError(fix)
    prefix = f"=={pid}==" if pid else "========"
    errors = "".join(f"{prefix} Error: {error}\n" for error in re.findall(r"==ERROR== (.*)", said))
    output.write(errors + f"{prefix} Profiling result:\nNo events/metrics were profiled.\n", pid)
    return status


def _expand(pattern: str, pid: str | None) -> str:
    """Fill in nvprof's placeholders. %p is the profiled process, or this one if that never started."""

    def fill(found: re.Match[str]) -> str:
        values = {"p": pid or str(os.getpid()), "h": socket.gethostname(), "%": "%"}
        value = os.environ.get(found[1]) if found[1] else values.get(found[2])
        if value is None:
            cause = f"{found[1]} is not set" if found[1] else f"{found[0]} is none of %p, %h, %q{{VAR}} and %%"
            raise MetricDBError(f"cannot fill in {pattern}: {cause}")
        return value

    return re.sub(r"%(?:q\{(\w+)\}|(.?))", fill, pattern)


class _Output:
    """Where and how nvprof would print."""

    def __init__(self, call: Invocation) -> None:
        self.csv, self.trace, self.quiet = (bool(call.all(name)) for name in ("--csv", "--print-gpu-trace", "--quiet"))
        self.target = call.value("--log-file")
        if self.target not in (None, "%1", "%2"):
            # Fail before a long run, not after it.
            folder = os.path.dirname(_expand(self.target or "", None)) or "."
            if not os.access(folder, os.W_OK) and not call.all("--dry-run"):
                raise MetricDBError(f"cannot write {self.target}: {folder} is missing or read-only")

    def tables(self, result: Result, narrowed: bool, pid: str | None = None, program: Sequence[str] = ()) -> str:
        prefix = f"=={pid or os.getpid()}==" if program else "========"
        rough = {n for k in result.kernels for n, value in k.metrics.items() if value.fidelity == APPROXIMATE}
        missing = {name: why for kernel in result.kernels for name, why in kernel.missing.items()} if narrowed else {}
        remarks = [*result.warnings, *(f"{name} has no value: {why}" for name, why in missing.items())]
        if rough:
            remarks.append(f"approximate under ncu (`metricdb translate` says how): {' '.join(sorted(rough))}")
        # Scripts skip a fixed number of lines in the log, so what nvprof never said goes to standard error.
        for remark in remarks if not self.quiet else ():
            _say(remark)
        command = " ".join(program).replace("\n", " ")
        head = f"{prefix} NVPROF is profiling process {prefix.strip('=')}, command: {command}\n"
        head += f"{prefix} Profiling application: {command}\n"
        return head * bool(program) + nvprof_layout.render(
            result.kernels, csv=self.csv, trace=self.trace, prefix=prefix
        )

    def write(self, text: str, pid: str | None, default: int = 2) -> None:
        target = self.target or f"%{default}"
        if self.quiet:
            return
        if target in ("%1", "%2"):
            print(text, end="", file=sys.stdout if target == "%1" else sys.stderr, flush=True)
        else:
            Path(_expand(target, pid)).write_text(text, "utf-8", "replace")
