"""`-o`: keeping the profiler's reports."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from metricdb.errors import UnwritableError
from metricdb.support.outputs import replacing

_RUN_FOLDER = re.compile(r"pmc_\d+")


class AsFiles(NamedTuple):
    """A report for each run. All but the first get their number."""

    path: Path

    def place_of(self, run: int) -> Path:
        return self.path if run == 1 else self.path.with_name(f"{self.path.stem}.{run}{self.path.suffix}")

    def require_writable(self) -> None:
        if self.path.is_dir() or not os.access(self.path.parent, os.W_OK):
            raise UnwritableError(f"it is a folder, or {self.path.parent} is missing or read-only", file=str(self.path))

    def keep(self, reports: Sequence[Path]) -> list[Path]:
        """It returns what to give to `convert`."""
        places = [self.place_of(run) for run in range(1, len(reports) + 1)]
        for report, place in zip(reports, places, strict=True):
            with replacing(place) as scratch:
                shutil.copyfile(report, scratch)
        return places


class AsFolder(NamedTuple):
    """One folder, with a folder for each run in it. `convert` reads all that is there, so nothing else may be."""

    path: Path

    def require_writable(self) -> None:
        if not os.access(self.path if self.path.exists() else self.path.parent, os.W_OK):
            raise UnwritableError(f"it is read-only, or {self.path.parent} is missing", file=str(self.path))
        self._earlier_runs()

    def keep(self, reports: Sequence[Path]) -> list[Path]:
        for earlier in self._earlier_runs():
            shutil.rmtree(earlier)
        for report in reports:
            shutil.copytree(report, self.path / report.name)
        return [self.path]

    def _earlier_runs(self) -> list[Path]:
        entries = list(self.path.iterdir()) if self.path.is_dir() else []
        if self.path.is_file() or not all(entry.is_dir() and _RUN_FOLDER.fullmatch(entry.name) for entry in entries):
            raise UnwritableError(
                "the runs need a folder that is new, empty, or has only earlier runs", file=str(self.path)
            )
        return entries
