"""What ncu said about a run, and what to do about it."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from metricdb.errors import MetricDBError
from metricdb.nvidia.ncu import Ncu

_FIXES = {
    "ERR_NVGPUCTRPERM|does not have permission": (
        "ERR_NVGPUCTRPERM: no permission to read the GPU's counters. On Linux, run as root or load the nvidia module"
        " with NVreg_RestrictProfilingToAdminUsers=0; under WSL, allow all users in the Developer settings of Windows'"
        " NVIDIA Control Panel; in a container, add --cap-add=SYS_ADMIN"
    ),
    "[Dd]river could not be loaded|failed to connect to the CUDA driver": (
        "ncu cannot reach an NVIDIA driver;"
        " run this on a machine with a GPU, or use --dry-run, which prints the ncu line"
    ),
    "driver resource was unavailable": "another profiler or DCGM holds the GPU's counters; stop or pause it",
}


class Log(NamedTuple):
    text: str

    @property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"Connected to process (\d+)", self.text)))

    @property
    def most_passes(self) -> int | None:
        return max(map(int, re.findall(r" - (\d+) pass(?:es)?\b", self.text)), default=None)

    def complaints(self) -> list[str]:
        """Its errors and warnings, in nvprof's form."""
        found = re.findall(r"==(ERROR|WARNING)== (.*)", self.text)
        return list(dict.fromkeys(f"======== {kind.title()}: {text}" for kind, text in found))

    def fix(self) -> str | None:
        return next((fix for pattern, fix in _FIXES.items() if re.search(pattern, self.text)), None)


def of_a_trial(tool: Ncu) -> Log:
    """ncu reports a failed start on the standard error that it shares with the program, not in its log.

    A second start, with a program that does nothing, gives that message to us alone.
    """
    try:
        tool.ask(sys.executable, "-c", "")
    except MetricDBError as error:
        return Log(str(error))
    return Log("")
