#!/usr/bin/env python3
"""Print all that programs may rely on, one fact to a line: names, parameters, fields, flags and columns.

At a release, save it as tests/fixtures/contract.txt. A test then demands every line of every later version.
"""

from __future__ import annotations

import csv
import dataclasses
import inspect
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import typer

import metricdb
from metricdb import cli

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"
NCU, NVPROF = str(EXAMPLES / "ncu.csv"), str(EXAMPLES / "nvprof.csv")
# A catalogue that changes a pass count, one of a new chip, and a list of nvprof's names.
DUMPS = {
    "known.txt": "Queried Chip : ga102\nsm__inst_executed.sum 9 HW\n",
    "new.txt": "Chip gx100\nsm__inst_executed Counter\nsm__cycles_active Counter\n",
    "names.txt": "Available Metrics:\nipc: instructions\n",
}
COMMANDS = {
    "translate": ["translate", "ipc", "--arch", "sm_86"],
    "search": ["search", "ipc", "--arch", "sm_86"],
    "show name": ["show", "ipc"],
    "show counter": ["show", "dram__bytes_read.sum"],
    "chips": ["chips"],
    "convert": ["convert", NCU],
    "compare": ["compare", NVPROF, NCU],
    "check": ["check", "dram__bytes_read.sum", "--arch", "sm_120"],
    "ingest": ["ingest", *DUMPS],
    "sources": ["sources"],
    "export": ["export", "--arch", "sm_86"],
}
# Objects whose keys are data, such as the names of metrics.
KEYED_BY_NAME = ("metrics", "missing", "unreadable")


def functions() -> Iterator[str]:
    for name in metricdb.__all__:
        value = getattr(metricdb, name)
        yield f"name {name}"
        if inspect.isfunction(value):
            for position, parameter in enumerate(inspect.signature(value).parameters.values()):
                place = "by keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"at {position}"
                default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
                yield f"parameter {name}({parameter.name}{default}) {place}"
                if default:  # a caller that had to give it still can
                    yield f"parameter {name}({parameter.name}) {place}"
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"exception {name} is {base.__name__}" for base in value.__mro__[1:-2])


def records(value: object) -> Iterator[str]:
    """The fields, properties and methods of every record within a returned value."""
    children: list[object] = []
    if dataclasses.is_dataclass(value):
        kind = type(value)
        for position, field in enumerate(dataclasses.fields(value)):
            yield f"field {kind.__name__}.{field.name} at {position}"
            children.append(getattr(value, field.name))
        members = (name for name, member in vars(kind).items() if isinstance(member, property) or callable(member))
        yield from (f"member {kind.__name__}.{name}" for name in members if not name.startswith("_"))
    elif isinstance(value, dict):
        children = list(value.values())
    elif isinstance(value, list | tuple):
        children = list(value)
    for child in children:
        yield from records(child)


def returned_values() -> list[object]:
    return [
        metricdb.plan("ipc", "sm_86"),
        metricdb.chips(),
        metricdb.search("ipc"),
        metricdb.show("ipc"),
        metricdb.show("dram__bytes_read.sum"),
        metricdb.convert(NCU),
        metricdb.compare(NVPROF, NCU),
        metricdb.rewrite("nvprof ./app\n"),
        metricdb.check("dram__bytes_read.sum", "sm_120"),
        metricdb.ingest(list(DUMPS), dry_run=True),
    ]


def flags() -> Iterator[str]:
    group: Any = typer.main.get_command(cli.build_app())
    for name, command in {"": group, **group.commands}.items():
        for parameter in command.params:
            if parameter.param_type_name == "option":
                yield from (f"flag {name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
                usage, _ = parameter.get_help_record(typer.Context(command))
                choices = re.findall(r"[\w-]+(?=\|)|(?<=\|)[\w-]+", usage)
                yield from (f"flag {name} {parameter.opts[0]} {choice}" for choice in choices)


def json_fields(value: object, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from json_fields(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.*" if path.endswith(KEYED_BY_NAME) else f"{path}.{key}"
            yield inner
            yield from json_fields(item, inner)


def outputs() -> Iterator[str]:
    def printed(*arguments: str) -> str:
        return subprocess.run([sys.executable, "-m", "metricdb", *arguments], capture_output=True, text=True).stdout

    for title, arguments in COMMANDS.items():
        yield from json_fields(json.loads(printed(*arguments, "--format", "json")), f"json {title}: ")
        header = next(csv.reader(printed(*arguments, "--format", "csv").splitlines()))
        yield from (f"csv {title}: {column} at {position}" for position, column in enumerate(header))


def views() -> Iterator[str]:
    metricdb.export("export.sqlite", "sqlite", arch="sm_86")
    with closing(sqlite3.connect("export.sqlite")) as db:
        for (view,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
            columns = db.execute("SELECT cid, name FROM pragma_table_info(?)", [view])
            yield from (f"sql {view}.{column} at {position}" for position, column in columns)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["METRICDB_HOME"] = folder
        os.chdir(folder)
        for name, text in DUMPS.items():
            Path(name).write_text(text, "utf-8")
        facts = {*functions(), *records(returned_values()), *flags(), *outputs(), *views()}
        os.chdir(EXAMPLES)  # Windows cannot remove the folder that a process is in
    print(*sorted(facts), sep="\n")


if __name__ == "__main__":
    main()
