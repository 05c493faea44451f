"""rewrite, nvprof, shim and check."""

from __future__ import annotations

import os
import shutil
import sys
from itertools import groupby
from typing import Annotated

import typer

from metricdb.cli import output
from metricdb.cli.output import count, wrap
from metricdb.cli.parsing import Arch, Archs, Format, FormatOption, From, gather_names
from metricdb.errors import MetricDBError
from metricdb.porting import checking, rewriting
from metricdb.porting.checking import Finding
from metricdb.porting.rewriting import Rewrite
from metricdb.porting.scripts import Script


def rewrite(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Shell scripts, Slurm jobs, Makefiles or notebooks; - is standard input."),
    ] = None,
    arch: Arch = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print the changes as a unified diff.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Change the files in place.")] = False,
    keep_output: Annotated[
        bool, typer.Option("--keep-output", help="Call `metricdb nvprof`, which prints nvprof's tables.")
    ] = False,
) -> None:
    """Turn a script's nvprof calls into calls of ncu or nsys.

    Give files, or one command after --. It exits 1 if it had to leave a call as it was.
    """
    tail = context.meta["tail"]
    if bool(files) == bool(tail):
        raise MetricDBError("give either files, or a command after --")
    if write and (tail or "-" in (files or ())):
        raise MetricDBError("--write needs files")
    if files:
        done = _rewrite_files(files, arch, keep_output, diff, write)
    else:
        done = {"": rewriting.rewrite_command(tail, arch=arch, keep_output=keep_output)}
        print(done[""].text)
    _print_remarks(done)
    raise output.exit_status(not all(result.complete for result in done.values()))


def _rewrite_files(
    paths: list[str], arch: str | None, keep_output: bool, diff: bool, write: bool
) -> dict[str, Rewrite]:
    # Every file is read and rewritten before the first is written, so that one bad file changes nothing.
    scripts = [Script.read(path) for path in dict.fromkeys(paths)]
    done = {script.path: script.rewrite(arch, keep_output) for script in scripts}
    for script in scripts:
        if write and done[script.path].changed:
            script.require_writable()
    for script in scripts:
        result = done[script.path]
        if write and result.changed:
            script.write(result.text)
            output.remark(f"rewrote {script.path}")
        if diff or not write:
            sys.stdout.buffer.write(script.diff(result.text) if diff else script.encode(result.text))
    return done


def _print_remarks(done: dict[str, Rewrite]) -> None:
    """`done` is by path; a single command has none."""
    for path, result in done.items():
        for remark in result.remarks:
            place = f"{path}:{remark.line}: " if path else ""
            output.remark(f"{place}{'unresolved' if remark.unresolved else 'note'}: {remark.text}")
    if any(result.reshaped for result in done.values()):
        output.remark(f"warning: {rewriting.SHAPE_WARNING}")


def nvprof(context: typer.Context) -> None:
    """Stand in for nvprof, with ncu or nsys underneath."""
    from metricdb.standin import running

    raise typer.Exit(running.nvprof(context.meta["tail"]))


def shim(folder: Annotated[str, typer.Argument(metavar="DIR", help="A folder that is early on the PATH.")]) -> None:
    """Write an `nvprof` that calls `metricdb nvprof`."""
    from metricdb.standin import shims

    written = shims.shim(folder)
    output.remark(f"wrote {' and '.join(map(str, written))}")
    found = shutil.which("nvprof")
    if not found or not any(path.samefile(found) for path in written):
        output.remark(f"note: put {os.path.abspath(folder)} first on the PATH, so that scripts find this nvprof")


def check(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="ncu metric names.")] = None,
    files: From = None,
    arch: Archs = None,
    format: FormatOption = Format.text,
) -> None:
    """Check that ncu metric names exist on some GPUs.

    It gives the replacement of each that does not, and exits 1.
    """
    findings = checking.check(gather_names(names, files, counters=True), arch)
    header, passed = ("name", "arch", "chip", "status", "replacement", "note"), not any(f.failed for f in findings)
    output.report(
        format,
        {"passed": passed, "findings": findings},
        header,
        output.fields(findings, header),
        lambda: _findings(findings),
    )
    raise output.exit_status(not passed)


def _findings(findings: list[Finding]) -> str:
    blocks = []
    for (chip, arch), group in groupby(findings, key=lambda finding: (finding.chip, finding.arch)):
        checked = list(group)
        text = f"{chip} ({arch}): {[f.status for f in checked].count('ok')} of {count(len(checked), 'name')} ok\n"
        for finding in (f for f in checked if f.status != "ok" or f.note):
            text += wrap(f"{finding.name} [{finding.status}]", "  ")
            text += wrap(finding.replacement, "    Use: ") if finding.replacement else ""
            text += wrap(finding.note, "    ") if finding.note else ""
        blocks.append(text)
    return "\n".join(blocks)
