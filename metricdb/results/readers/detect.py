"""Choosing the reader for a result file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from metricdb.database.bundled import Bundled
from metricdb.results.readers import documents, ncu_report, nvprof_sqlite, text, visual
from metricdb.results.readers.base import Reading
from metricdb.support import spreadsheetml
from metricdb.support.inputs import Input

UNRECOGNISED = (
    "no results of nvprof, ncu, Visual Profiler or Nsight Visual Studio Edition were found in it;"
    " a table that a script made from them cannot be read, as its names and units are the script's own"
)


def read(file: Input, bundled: Bundled, reading: Reading) -> None:
    if file.head.startswith(nvprof_sqlite.MAGIC):
        with _on_disk(file, ".nvprof") as path:
            nvprof_sqlite.read(path, bundled, reading)
    elif file.head.startswith(ncu_report.MAGIC) or file.name.endswith(".ncu-repz"):
        with _on_disk(file, ".ncu-rep", ncu_report.SUFFIXES) as path:
            ncu_report.read(path, reading)
    elif spreadsheetml.is_workbook(file.beginning()):
        visual.read_workbook(file.text(spreadsheetml.MAX_BYTES), reading)
    elif documents.is_document(file.beginning()):
        document = documents.load(file)
        if isinstance(document, Input):
            text.read(document, reading)
        else:
            reading.saved_result = document
    else:
        text.read(file, reading)


@contextmanager
def _on_disk(file: Input, suffix: str, accepted: tuple[str, ...] = ("",)) -> Iterator[str]:
    """Binary formats are read by path, and ncu goes by the file's ending."""
    if file.path and file.path.endswith(accepted):
        yield file.path
        return
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, f"input{suffix}")
        with open(path, "wb") as copy:
            copy.writelines(file.chunks())
        yield path
