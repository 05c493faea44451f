"""A run without metrics: nsys records the timeline."""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from metricdb.errors import MetricDBError
from metricdb.nvidia import nsys, process
from metricdb.porting.arguments import to_nsys
from metricdb.results.timelines import database
from metricdb.results.timelines.nsys import NsysTimeline
from metricdb.results.timelines.processes import ProcessTimeline, processes_in
from metricdb.standin import tables
from metricdb.standin.output import HANDLED_HERE, Output, heading, print_line, require_program

_OUR_FILTERS = ("--trace", "--profile-api-trace")
_SHELL_DESCRIPTORS = range(3, 10)  # a POSIX shell names no higher one


def run(program: list[str], output: Output) -> int:
    call = output.call
    if call.all("--dry-run"):
        ported = to_nsys(call.without("--arch", "--dry-run"))
        return print_line([*ported.arguments(), *program], ported.remarks)
    tool = nsys.find()
    require_program(program)
    ported = to_nsys(call.without(*HANDLED_HERE, *_OUR_FILTERS), with_tables=False)
    with tempfile.TemporaryDirectory(prefix="metricdb-") as name:
        folder = Path(name)
        command = [tool, *ported.arguments()[1:], "-o", str(folder / "timeline")]
        status = process.run(_with_streams_apart(command, program, folder))
        said, pid = (_text_of(folder / file) for file in ("nsys.log", "pid"))
        reports = [path for path in folder.iterdir() if path.suffix in nsys.SUFFIXES]
        reports.sort(key=lambda path: (len(path.name), path.name))
        if not reports and said and status and not pid:
            raise MetricDBError(f"nsys did not start the program: {' '.join(said.split())[-400:]}")
        output.remark([*ported.remarks, *re.findall(r"(?im)^.*\b(?:error|warning)\b.*$", said)])
        try:
            _deliver(reports, pid or str(os.getpid()), program, output)
        except MetricDBError as error:
            kept = Path(tempfile.mkdtemp(prefix="metricdb-"))
            for report in reports:
                report.rename(kept / report.name)
            print(f"======== Error: {error}; nsys's report is kept in {kept}", file=sys.stderr)
            return status or 2
    return status


def _text_of(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.exists() else ""


def _with_streams_apart(command: Sequence[str], program: Sequence[str], folder: Path) -> list[str]:
    """nsys has no quiet mode, and copies the program's streams through its own.

    So one shell sends nsys's streams to a log and hands the real ones down, and another gives those to the program.
    """
    free = [number for number in _SHELL_DESCRIPTORS if not _is_handed_down(number)]
    if os.name != "posix" or len(free) < 2:
        return [*command, *program]
    out, err = free[:2]
    log, pid = (shlex.quote(str(folder / name)) for name in ("nsys.log", "pid"))
    outer = f'exec "$@" {out}>&1 {err}>&2 >{log} 2>&1'
    inner = f'echo $$ >{pid}; exec "$@" >&{out} 2>&{err} {out}>&- {err}>&-'
    return ["/bin/sh", "-c", outer, "sh", *command, "/bin/sh", "-c", inner, "sh", *program]


def _is_handed_down(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except OSError:
        return False


def _deliver(reports: Sequence[Path], pid: str, program: Sequence[str], output: Output) -> None:
    if reports:
        output.keep(reports, pid, program)
    elif output.export:
        output.remark([f"nothing was recorded, so {output.export} is not written"])
    if not output.prints_tables:
        return
    with ExitStack() as stack:
        exports = [stack.enter_context(nsys.exported(str(report))) for report in reports]
        timelines = [NsysTimeline(stack.enter_context(database.opened(path)), output.demangle) for path in exports]
        output.remark(ProcessTimeline(timelines, None).remarks())
        found = processes_in(timelines)
        for shown, own in {str(each): each for each in found}.items() if len(found) > 1 else [(pid, None)]:
            output.write(heading(shown, program), shown)
            output.write(tables.of_timeline(ProcessTimeline(timelines, own), output, shown), shown)
