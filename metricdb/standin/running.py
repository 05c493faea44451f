"""The stand-in: nvprof's options in, ncu underneath, nvprof's tables out."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from metricdb.errors import MetricDBError
from metricdb.model import UNAVAILABLE, Chip
from metricdb.nvidia import ncu, process
from metricdb.porting import invocation
from metricdb.porting.arguments import requested, to_ncu, to_nsys
from metricdb.porting.invocation import Invocation, Word
from metricdb.porting.options import Option
from metricdb.results.conversion import convert
from metricdb.standin.output import Output, expand, warn
from metricdb.support.words import words_of
from metricdb.translation import architectures, vocabularies
from metricdb.translation.view import View, current
from metricdb.version import __version__

HELP = """\
Usage: metricdb nvprof [--arch ARCH] [--dry-run] [OPTION]... PROGRAM [ARG]...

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


class _Run(NamedTuple):
    pid: str | None
    program: list[str]
    remarks: list[str]


def nvprof(arguments: Sequence[str] | str) -> int:
    """Do what nvprof would, and return the program's exit status.

    arguments: nvprof's options, then the program and its arguments. A string is split as a shell does.
    """
    arguments = words_of(arguments)
    call = invocation.parse([Word(argument) for argument in arguments], _OWN_OPTIONS)
    program, view = list(arguments[call.program :]), current()
    if call.all("--help", "--version") or not arguments:
        print(f"metricdb {__version__}, standing in for nvprof" if call.all("--version") else HELP.rstrip())
        return 0
    output = Output(call)
    if path := call.value("--import-profile"):
        wanted = [vocabularies.qualified(view, mapping) for mapping in requested(view, call)]
        result = convert(path, arch=call.value("--arch"), metrics=wanted or None, per_launch=output.trace)
        output.write(output.tables(result, bool(wanted)), None)
        return 1 if result.truncated else 0
    if call.all("--query-metrics", "--query-events"):
        output.write(_listing(view, call, _chip(view, call)), None, default=1)
        return 0
    if not program:
        raise MetricDBError("there is no program to profile; `metricdb nvprof --help` shows the usage")
    return _profile(view, call, program, output) if call.reads_counters else _trace(call, program)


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
            text += "\tDomain domain_a:\n" if vocabulary == "event" else ""
            text += "".join(f"{row.name:>32}:  {row.summary}\n\n" for row in rows if row.fidelity != UNAVAILABLE)
    return text


def _trace(call: Invocation, program: list[str]) -> int:
    """Without metrics nvprof recorded a timeline, which is nsys's job."""
    ported = to_nsys(_without(call, ()))
    line = [*ported.arguments(), *program]
    if not call.all("--dry-run") and not shutil.which("nsys"):
        raise MetricDBError(
            f"without metrics or events this is a job for Nsight Systems; install it, and run: {shlex.join(line)}"
        )
    for remark in ported.remarks:
        warn(remark)
    if call.all("--dry-run"):
        print(shlex.join(line))
        return 0
    return process.run(line)


def _profile(view: View, call: Invocation, program: list[str], output: Output) -> int:
    tool = None if call.all("--dry-run") else ncu.find()
    chip = _chip(view, call)
    ported = to_ncu(view, _without(call, _OUTPUT_OPTIONS), [chip])
    if call.value("--demangling") == "off":
        ported.remarks.append("--demangling off is dropped: the stand-in prints demangled names")
    export = call.value("--export-profile")
    kept = expand(export, None) if export else None
    if kept and os.path.exists(kept) and "%p" not in (export or "") and not call.all("--force-overwrite"):
        raise MetricDBError(f"{kept} exists; add -f to overwrite it")
    arguments = ported.arguments()
    if tool is None:
        for remark in ported.remarks:
            warn(remark)
        print(shlex.join([*arguments, *program]))
        return 0
    if chip.family == "volta" and chip.name not in tool.chips():
        raise MetricDBError(
            f"ncu {tool.version()} is too new for Volta: install Nsight Compute 2025.2, and set METRICDB_NCU to it"
        )
    if not shutil.which(program[0]):
        raise MetricDBError(f"cannot run {program[0]}: there is no such program")

    # ncu writes a report, which keeps every digit and has no locale, so the program's environment stays its own.
    folder = Path(tempfile.mkdtemp(prefix="metricdb-"))
    report, log, keep = folder / "result.ncu-rep", folder / "ncu.log", False
    try:
        status = process.run([tool.path, *arguments[1:], "-f", "-o", str(report), "--log-file", str(log), *program])
        said = log.read_text(errors="replace") if log.exists() else ""
        pid = next(iter(re.findall(r"Connected to process (\d+)", said)), None)
        if not report.exists():
            return _explain(said, status, output, pid)
        keep = True
        try:
            remarks = [*ported.remarks, *re.findall(r"==(?:ERROR|WARNING)== (.*)", said)]
            _deliver(view, call, chip, report, _Run(pid, program, remarks), output)
        except (MetricDBError, OSError) as error:
            print(f"======== Error: {error}; ncu's report is kept in {report}", file=sys.stderr)
            return status or 2
        keep = False
        return status
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def _deliver(view: View, call: Invocation, chip: Chip, report: Path, run: _Run, output: Output) -> None:
    if export := call.value("--export-profile"):
        shutil.copyfile(report, expand(export, run.pid))
        warn(f"{expand(export, run.pid)} is an ncu report: read it with -i, `metricdb convert` or ncu-ui")
    if not export or call.all(*_PRINT_OPTIONS):
        wanted = requested(view, call)
        usable = [vocabularies.qualified(view, m) for m in wanted if view.translation(m, chip).fidelity != UNAVAILABLE]
        result = convert(report, arch=chip.name, metrics=usable or None, per_launch=output.trace)
        result = replace(result, warnings=[*run.remarks, *result.warnings])
        output.write(output.tables(result, bool(wanted), run.pid, run.program), run.pid)


def _explain(said: str, status: int, output: Output, pid: str | None) -> int:
    """Why ncu wrote no report."""
    for pattern, fix in _FIXES.items():
        if re.search(pattern, said):
            raise MetricDBError(fix)
    if status and not said:
        warn(f"ncu failed without a log. If it printed {_FIXES['ERR_NVGPUCTRPERM']}")
    prefix = f"=={pid}==" if pid else "========"
    errors = "".join(f"{prefix} Error: {error}\n" for error in re.findall(r"==ERROR== (.*)", said))
    output.write(errors + f"{prefix} Profiling result:\nNo events/metrics were profiled.\n", pid)
    return status
