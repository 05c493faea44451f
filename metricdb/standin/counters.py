"""A run with metrics or events: ncu collects the counters."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError
from metricdb.model import UNAVAILABLE, Chip, base_name, is_scheduled
from metricdb.nvidia import ncu, process
from metricdb.nvidia.ncu import Ncu
from metricdb.planning.plans import total_passes
from metricdb.porting.arguments import NCCL_WARNING, requested, to_ncu
from metricdb.results import conversion
from metricdb.results.launches import printed_device
from metricdb.results.readers.base import Hints
from metricdb.results.request import Per, request_for
from metricdb.results.result import Result
from metricdb.standin import gpus, ncu_log, tables
from metricdb.standin.ncu_log import Log
from metricdb.standin.output import HANDLED_HERE, Output, heading, print_line, require_program
from metricdb.translation import vocabularies
from metricdb.translation.view import View

_OLDEST_NCU = (2021, 1)  # the first with --kernel-name-base and regex:
_RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE")


@dataclass(frozen=True)
class _Run:
    view: View
    tool: Ncu
    chip: Chip
    names: list[Mapping]
    program: list[str]
    output: Output


def run(view: View, program: list[str], output: Output) -> int:
    call = output.call.without(*HANDLED_HERE)
    tool = None if output.call.all("--dry-run") else ncu.find()
    chip, wanted = gpus.chip_for(view, output.call), requested(view, call)
    if tool is None:
        ported = to_ncu(for_installed_ncu(view, chip), call, [chip], wanted)
        return print_line([*ported.arguments(), *program], ported.remarks)
    _require_version(view.any_version, tool, chip)
    view = view if view.release else view.for_tool(tool, chip)
    require_program(program)
    names = _known_to(view, tool, chip, wanted, output)
    ported = to_ncu(view, call, [chip], names)
    several_ranks = any(os.environ.get(name, "1") != "1" for name in _RANK_COUNTS)
    output.remark([*ported.remarks, *([NCCL_WARNING] if several_ranks else [])])
    return _profile(_Run(view, tool, chip, names, program, output), ported.arguments()[1:])


def for_installed_ncu(view: View, chip: Chip) -> View:
    """For what needs no ncu, but should follow it if there is one. A version that the user named stands."""
    with suppress(MetricDBError):
        return view if view.release else view.for_tool(ncu.find(), chip)
    return view


def _require_version(view: View, tool: Ncu, chip: Chip) -> None:
    release = tool.release()
    if release and release < _OLDEST_NCU:
        raise MetricDBError(f"ncu {tool.version()} is too old: install Nsight Compute 2021.1 or later")
    known = tool.chips()
    if known and chip.curated and not any(view.chips[name].sm == chip.sm for name in known if name in view.chips):
        if chip.family == "volta":
            advice = "too new for Volta: install Nsight Compute 2025.2"
        else:
            advice = f"too old for {chip.name}: install a newer Nsight Compute"
        raise MetricDBError(f"ncu {tool.version()} is {advice}, and set METRICDB_NCU to it")


def _known_to(view: View, tool: Ncu, chip: Chip, wanted: Sequence[Mapping], output: Output) -> list[Mapping]:
    """The names whose counters this ncu has. A single counter that it lacks would fail the whole run."""
    listed: set[str] = set()
    with suppress(MetricDBError):  # it may know only a sibling of the chip
        listed = tool.base_names(chip.name) if wanted else listed
    lacking = {}
    for mapping in wanted if listed else ():
        counters = view.translation(mapping, chip).to_collect
        if absent := [name for name in counters if is_scheduled(name) and base_name(name) not in listed]:
            lacking[mapping] = f"{mapping.name} is left out: ncu {tool.version()} lacks {', '.join(absent)}"
    if lacking and len(lacking) == len(wanted):
        raise MetricDBError(f"nothing is left to collect. {next(iter(lacking.values()))}; a newer ncu has it")
    output.remark(lacking.values())
    return [mapping for mapping in wanted if mapping not in lacking]


def _profile(run: _Run, arguments: Sequence[str]) -> int:
    # ncu writes a report, which keeps every digit and has no locale, so the program's environment stays its own.
    folder = Path(tempfile.mkdtemp(prefix="metricdb-"))
    report, log_file, keep = folder / "result.ncu-rep", folder / "ncu.log", False
    try:
        files = ["-f", "-o", str(report), "--log-file", str(log_file)]
        status = process.run([run.tool.path, *arguments, *files, *run.program])
        log = Log(log_file.read_text(errors="replace") if log_file.exists() else "")
        for complaint in log.complaints():
            print(complaint, file=sys.stderr)
        if not report.exists():
            return _without_a_report(run, log, status)
        keep = True
        try:
            run.output.remark(filter(None, [log.fix()]))
            _deliver(run, report, log)
        except (MetricDBError, OSError) as error:
            print(f"======== Error: {error}; ncu's report is kept in {report}", file=sys.stderr)
            return status or 2
        keep = False
        return status
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def _without_a_report(run: _Run, log: Log, status: int) -> int:
    may_not_have_started = 0 < status < 128 and not log.processes
    if fix := log.fix() or (may_not_have_started and ncu_log.of_a_trial(run.tool).fix()):
        raise MetricDBError(fix)
    for pid in log.processes or [""]:
        _write_nothing(run, pid)
    return status


def _write_nothing(run: _Run, pid: str) -> None:
    run.output.write([f"{run.output.style(pid).prefix} Profiling result:", "No events/metrics were profiled."], pid)


def _deliver(run: _Run, report: Path, log: Log) -> None:
    output, pids = run.output, log.processes or [str(os.getpid())]
    output.keep([report], pids[0], run.program)
    if not output.prints_tables:
        return
    of_launches = run.tool.processes(str(report)) if len(pids) > 1 else []
    profiled = list(dict.fromkeys(of_launches)) or pids[:1]
    result = _result(run, report, Hints(output.demangle, [profiled.index(pid) + 1 for pid in of_launches]))
    output.remark(tables.remarks_on(result, bool(run.names)))
    for number, pid in enumerate(profiled, 1):
        own = replace(result, kernels=[kernel for kernel in result.kernels if kernel.run == number or len(pids) == 1])
        output.write(
            [*heading(pid, run.program, _replay_notices(run, log, own)), *tables.of_result(own, output, pid)], pid
        )
    for pid in pids:
        if pid not in profiled:
            _write_nothing(run, pid)


def _result(run: _Run, report: Path, hints: Hints) -> Result:
    view = run.view
    usable = [
        vocabularies.qualified(view, m) for m in run.names if view.translation(m, run.chip).fidelity != UNAVAILABLE
    ]
    request = request_for(view, usable or None, arch=run.chip.name, per=Per.chosen(per_launch=run.output.trace))
    return conversion.one_file(view, request, report, hints)


def _replay_notices(run: _Run, log: Log, result: Result) -> list[str]:
    """Parsers skip the lines above the table by count, so the notice stands exactly when nvprof's would."""
    rows = [run.view.translation(mapping, run.chip) for mapping in run.names]
    passes = log.most_passes or total_passes(rows, run.chip).min or 1
    if passes == 1 or run.output.call.value("--replay-mode") == "application":
        return []
    numbers = dict.fromkeys(printed_device(kernel.device).number or 0 for kernel in result.kernels)
    return [
        f"Some kernel(s) will be replayed on device {number} in order to collect all events/metrics."
        for number in numbers
    ]
