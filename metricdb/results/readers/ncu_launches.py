"""What ncu's layouts share: naming devices, and numbering runs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from metricdb.results.readers.base import NCU, UNKNOWN_DEVICE, Kernel, Reading, Row

_INSTANCES = re.compile(r"(?:[-\d][^(]* )?\((?!!)")


def device_name(product: str | None, index: str | None, cc: str | None) -> str:
    """`NVIDIA A100 (0)`, as nvprof has it. Most layouts give only the compute capability."""
    name = product or (f"sm_{cc.replace('.', '')}" if cc else UNKNOWN_DEVICE)
    return f"{name} ({index})" if index else name


def without_instances(cells: Sequence[str]) -> list[str]:
    """`--print-metric-instances` puts each instance's value after the total, as in `7 (3; 4)`."""
    return [cell.partition("(")[0].strip() if _INSTANCES.match(cell) else cell for cell in cells]


class Launches:
    """Numbers the processes as runs, and notices a last launch that stops short of the one before."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.runs: dict[str | None, int] = {}
        self.previous: tuple[str, ...] = ()
        self.latest: tuple[str, ...] = ()

    def kernel(self, process: str | None, name: str, device: str, cc: str | None) -> Kernel:
        if process not in self.runs:
            self._end_run()
            self.runs[process] = self.reading.run
        return Kernel(NCU, self.runs[process], device, name, cc, rank=self.reading.rank)

    def emit(self, row: Row) -> None:
        self.previous, self.latest = self.latest, row.names
        self.reading.emit(row)

    def close(self) -> None:
        if len(self.latest) < len(self.previous) and self.previous[: len(self.latest)] == self.latest:
            self.reading.cut("the last launch has only the first few metrics of the one before")
        self._end_run()

    def _end_run(self) -> None:
        if self.runs:
            self.reading.run += 1
