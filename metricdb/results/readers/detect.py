"""Choosing the reader for a result file."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from metricdb.database.bundled import Bundled
from metricdb.errors import MetricDBError
from metricdb.results.readers import ncu_report, nvprof_sqlite, text, visual
from metricdb.results.readers.base import Reading
from metricdb.support import spreadsheetml
from metricdb.support.inputs import Input, encoding_of

UNRECOGNISED = (
    "no results of nvprof, ncu, Visual Profiler or Nsight Visual Studio Edition were found in it;"
    " a table that a script made from them cannot be read, as its names and units are the script's own"
)


def read(source: Input, bundled: Bundled, reading: Reading) -> None:
    if source.head.startswith(nvprof_sqlite.MAGIC):
        with _on_disk(source, ".nvprof") as path:
            nvprof_sqlite.read(path, bundled, reading)
    elif source.head.startswith(ncu_report.MAGIC) or source.name.endswith(".ncu-repz"):
        with _on_disk(source, ".ncu-rep", ncu_report.SUFFIXES) as path:
            ncu_report.read(path, reading)
    elif spreadsheetml.is_workbook(source.head.decode(encoding_of(source.head), "replace")):
        visual.read_workbook(source.text(spreadsheetml.MAX_BYTES), reading)
    else:
        text.read(source, reading)


@contextmanager
def _on_disk(source: Input, suffix: str, accepted: tuple[str, ...] = ("",)) -> Iterator[str]:
    """Binary formats are read by path, and ncu goes by the file's ending. Errors get the file's own name."""
    try:
        if source.path and source.path.endswith(accepted):
            yield source.path
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, f"input{suffix}")
            with open(path, "wb") as copy:
                copy.write(source.head)
                shutil.copyfileobj(source.stream, copy)
            yield path
    except MetricDBError as error:
        raise source.error(str(error)) from None
