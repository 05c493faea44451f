#!/usr/bin/env python3
"""Write docs/reference from the code: the command line, the Python API, and what becomes of nvprof's options."""

from __future__ import annotations

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterator
from pathlib import Path

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

import metricdb
from metricdb import cli
from metricdb.cli import examples
from metricdb.porting.options import COUNTER_OPTIONS, OPTIONS, Option, Replacement
from metricdb.standin.output import HANDLED_HERE
from metricdb.standin.running import HELP as STANDIN_HELP

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "reference"
GENERATED = "`scripts/reference.py` writes this page from the code."
OPTIONS_HEAD = """\
A call that asks for metrics, events or an analysis goes to ncu, and any other call goes to nsys. The table shows what
[`metricdb rewrite`](../migrate.md) writes for each option of nvprof 12.9. When it drops one, it tells you why.
[The stand-in](../standin.md) does the same, except for the options that it carries out itself, as nvprof did.

| Option | For ncu | For nsys | Why it may be dropped | The stand-in does it |
|---|---|---|---|---|"""
# The options that need code, and not just other words.
SPECIAL = {
    "--metrics": "One `--metrics` list of counters, for all the metrics and events.",
    "--events": "Its counters join the `--metrics` list.",
    "--kernels": "`-k regex:…` or `--kernel-id`, matching ncu's spelling of the kernel. Several become their union.",
    "--log-file": "`--log-file`. If the name has `%p`, `%h` or `%q{…}`, the call goes to the stand-in.",
    "--import-profile": "The call goes to the stand-in.",
    "--query-metrics": "The call goes to the stand-in.",
    "--query-events": "The call goes to the stand-in.",
    "--quiet": "`--log-file /dev/null`",
    "--replay-mode": "`--replay-mode`. `disabled` is refused if the metrics need more than one pass.",
}


def parameter_row(command: TyperCommand, parameter: TyperArgument | TyperOption) -> str:
    if isinstance(parameter, TyperArgument):
        return f"| `{parameter.metavar}` | {parameter.help} |"
    names = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len))
    meaning = re.sub(r"(?<!\S)-(-[a-z-]*)?(?=[\s,.:;])", r"`\g<0>`", parameter.help or "")
    spelt, _ = parameter.get_help_record(typer.Context(command)) or ("", "")
    if choices := re.search(r"[\w-]+(\|[\w-]+)+", spelt):
        meaning += f" It takes {', '.join(f'`{choice}`' for choice in choices[0].split('|'))}."
    if parameter.default and "default" not in meaning:
        meaning += f" The default is `{parameter.default}`."
    return f"| `{f'{names} {parameter.metavar}' if parameter.metavar else names}` | {meaning} |"


def describe_command(name: str, command: TyperCommand) -> Iterator[str]:
    yield from (f"### `{name}`", "")
    if name == "nvprof":
        yield from ("```text", STANDIN_HELP.rstrip(), "```", "")
        return
    yield from (command.help or "", "", "```sh", *examples.lines_for(name), "```", "")
    yield from ("| Argument | Meaning |", "|---|---|")
    yield from (parameter_row(command, p) for p in command.params if isinstance(p, TyperArgument | TyperOption))
    yield ""


def command_line() -> Iterator[str]:
    group = typing.cast(TyperGroup, typer.main.get_command(cli.build_app()))
    yield from ("# Command line", "", f"{GENERATED} `metricdb COMMAND --help` says the same.", "")
    for job, names in cli.JOBS.items():
        yield from (f"## {job}", "")
        for name in names:
            yield from describe_command(name, typing.cast(TyperCommand, group.commands[name]))
    yield "[Concepts](../concepts.md#exit-status) explains the exit statuses."


def signature_of(name: str, function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    returned = "" if signature.return_annotation == "None" else f" -> {signature.return_annotation}"
    return f"{name}{signature.replace(parameters=plain, return_annotation=signature.empty)}{returned}"


def describe_function(name: str, function: Callable[..., object]) -> Iterator[str]:
    summary, *parameters = re.split(r"\n(?=\w+: )", inspect.getdoc(function) or "")
    yield from (f"### `{name}`", "", f"`{signature_of(name, function)}`", "", summary.strip(), "")
    yield from ("- `{}`: {}".format(*" ".join(text.split()).split(": ", 1)) for text in parameters)
    yield from [""] if parameters else []


def describe_record(name: str, record: type) -> Iterator[str]:
    text = inspect.getdoc(record) or ""
    yield from (f"### `{name}`", "")
    yield from [] if text.startswith(f"{name}(") else [text, ""]  # a dataclass without a docstring gets its signature
    for field in dataclasses.fields(record):
        yield f"- `{field.name}: {str(field.type).replace('model.', '')}`"
    for member, value in vars(record).items():
        function = value.fget if isinstance(value, property) else value
        if inspect.isfunction(function) and not member.startswith("_"):
            returned = inspect.signature(function).return_annotation
            written = signature_of(member, function) if function is value else f"{member}: {returned}"
            yield f"- `{written}` {' '.join((inspect.getdoc(function) or '').split())}".rstrip()
    yield ""


def python_api() -> Iterator[str]:
    public = {name: getattr(metricdb, name) for name in sorted(metricdb.__all__)}
    yield from ("# Python API", "", f"{GENERATED} [Use it from other tools](../integrate.md) has an example.", "")
    yield from ("## Functions", "")
    for name, value in public.items():
        yield from describe_function(name, value) if inspect.isfunction(value) else ()
    yield from ("## Records", "")
    for name, value in public.items():
        yield from describe_record(name, value) if inspect.isclass(value) and dataclasses.is_dataclass(value) else ()
    yield from ("## Closed sets", "")
    for name, value in public.items():
        if choices := typing.get_args(value):
            yield f"- `{name}` is one of {', '.join(f'`{choice!r}`' for choice in choices)}."
    yield from ("", "## Errors and warnings", "")
    for name, value in public.items():
        if inspect.isclass(value) and issubclass(value, Exception):
            meaning = " ".join((value.__doc__ or "").split())
            yield f"- `{name}`, a kind of `{value.__mro__[1].__name__}`. {meaning}".rstrip()


def becomes(replacement: Replacement | None) -> str:
    if replacement is None:
        return "Dropped."
    if not isinstance(replacement, dict):
        return f"`{' '.join(replacement).replace('{}', 'VALUE')}`" if replacement else "Not needed."
    cases = (f"`{value.replace('{}', 'VALUE')}`: {becomes(words).rstrip('.')}" for value, words in replacement.items())
    return "; ".join(cases).replace("Not needed", "not needed") + (
        "." if "{}" in replacement else ". Others are dropped."
    )


def option_row(option: Option) -> str:
    names = ", ".join(f"`{name}`" for name in (option.name, option.short and f"-{option.short}") if name)
    picks_ncu = option.name in COUNTER_OPTIONS or option.name.startswith(("--import", "--query", "--help", "--version"))
    remark = re.sub(r"(?<!\S)--[a-z][\w=-]*", r"`\g<0>`", option.remark) + ("." if option.remark else "")
    own = "Yes" if option.name in HANDLED_HERE or "stand-in." in SPECIAL.get(option.name, "") else ""
    cells = (
        names,
        SPECIAL.get(option.name) or becomes(option.ncu),
        "" if picks_ncu else becomes(option.nsys),
        remark,
        own,
    )
    return f"| {' | '.join(cells)} |"


def nvprof_options() -> Iterator[str]:
    yield from ("# nvprof's options", "", GENERATED, "", OPTIONS_HEAD)
    yield from map(option_row, sorted(OPTIONS, key=lambda option: option.name))


def pages() -> dict[str, str]:
    made = {"cli.md": command_line(), "python.md": python_api(), "nvprof-options.md": nvprof_options()}
    return {name: "".join(f"{line}\n" for line in lines) for name, lines in made.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for page, content in pages().items():
        (FOLDER / page).write_text(content, "utf-8")
