"""A result as JSON, CSV or Markdown, a kernel at a time. What kernels share is put into words only once."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from metricdb.model import EXACT
from metricdb.results.records import KernelResult
from metricdb.results.result import Result
from metricdb.support import tables

_KERNEL = ("device", "kernel", "run", "launch", "invocations")
_FIGURES = ("min", "max", "avg")
_FACTS = ("unit", "fidelity", "rounded", "note")
HEADER = (*_KERNEL, "metric", *_FIGURES, *_FACTS, "missing")


class _Style(NamedTuple):
    header: str
    cells: Callable[[tables.Row], str]
    start: str
    between: str
    end: str


STYLES = {
    "csv": _Style(tables.to_csv(HEADER, []), tables.csv_cells, "", ",", "\n"),
    "markdown": _Style(tables.to_markdown(HEADER, []), tables.markdown_cells, "| ", " | ", " |\n"),
}


def as_table(result: Result, style: _Style) -> Iterator[str]:
    @lru_cache(maxsize=4096, typed=True)
    def cells(*row: object) -> str:
        return tables.printable(style.cells(row))

    blank = [None] * len((*_FIGURES, *_FACTS))
    missing: dict[int, list[str]] = {}
    yield style.header
    for kernel in result.kernels:
        if id(kernel.missing) not in missing:
            missing[id(kernel.missing)] = [cells(name, *blank, why) + style.end for name, why in kernel.missing.items()]
        rows = [
            style.between.join(
                [
                    cells(name),
                    *(tables.cell_text(figure) for figure in (value.min, value.max, value.avg)),
                    cells(value.unit, value.fidelity, value.rounded, value.note, None) + style.end,
                ]
            )
            for name, value in kernel.metrics.items()
        ]
        head = style.start + cells(*(getattr(kernel, column) for column in _KERNEL)) + style.between
        yield head.join(["", *rows, *missing[id(kernel.missing)]])
    for timing in result.timings if result.timings_only else ():
        if timing.type != "kernel":
            figures = (timing.min, timing.max, timing.avg, "s", EXACT, None, None, None)
            row = (None, timing.name, timing.run, None, timing.calls, f"{timing.type}_time", *figures)
            yield style.start + cells(*row) + style.end


def _indented(value: object, depth: int) -> str:
    return json.dumps(value, indent=2, default=vars).replace("\n", "\n" + "  " * depth)


def as_json(result: Result) -> Iterator[str]:
    missing: dict[int, str] = {}

    def field(kernel: KernelResult, name: str, value: object) -> str:
        if name == "missing":
            return missing.get(id(value)) or missing.setdefault(id(value), _indented(value, 3))
        if name == "metrics" and kernel.metrics:
            lines = (
                f"        {json.dumps(key)}: {json.dumps(vars(figures))}" for key, figures in kernel.metrics.items()
            )
            return "{\n" + ",\n".join(lines) + "\n      }"
        return json.dumps(value)

    yield f'{{\n  "tool": {json.dumps(result.tool)},\n  "kernels": ['
    for number, kernel in enumerate(result.kernels):
        fields = (f'      "{name}": {field(kernel, name, value)}' for name, value in vars(kernel).items())
        yield (",\n" if number else "\n") + "    {\n" + ",\n".join(fields) + "\n    }"
    yield "\n  ]"
    for name, value in vars(result).items():
        if name not in ("tool", "kernels") and (value or name != "timings"):
            yield f',\n  "{name}": {_indented(value, 1)}'
    yield "\n}\n"
