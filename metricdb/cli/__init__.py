"""The `metricdb` command: parse, call the library, print."""

from __future__ import annotations

import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from metricdb.cli import output
from metricdb.cli.parsing import Passthrough, WithTail
from metricdb.errors import MetricDBError, StoreWarning
from metricdb.support import progress
from metricdb.support.tables import printable
from metricdb.version import __version__

# Each command, and the module that has the function of that name.
COMMANDS = {
    "translate": "lookup",
    "command": "planning",
    "plan": "planning",
    "search": "lookup",
    "show": "lookup",
    "chips": "lookup",
    "convert": "results",
    "compare": "results",
    "roofline": "roofline",
    "rewrite": "migrate",
    "nvprof": "migrate",
    "shim": "migrate",
    "check": "migrate",
    "ingest": "store",
    "sources": "store",
    "export": "publish",
    "docs": "publish",
}
_CLASSES = {"command": WithTail, "plan": WithTail, "rewrite": WithTail, "nvprof": Passthrough}
# People paste names with their dashes, as in `--branch_efficiency`.
_TAKES_DASHED_NAMES = ("translate", "command", "plan", "show")


def _version(asked: bool) -> None:
    if asked:
        print(f"metricdb {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Translate nvprof's metrics to Nsight Compute (ncu), for each GPU.

    \b
    Start with:  metricdb translate branch_efficiency --arch sm_86

    Exit status: 0 for success, 1 for a negative answer, 2 for bad input.
    """


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, the other commands are not loaded, which saves their start-up time."""
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_top)
    for name in [only] if only in COMMANDS else COMMANDS:
        function = getattr(import_module(f"metricdb.cli.{COMMANDS[name]}"), name)
        app.command(
            name, cls=_CLASSES.get(name), context_settings={"ignore_unknown_options": name in _TAKES_DASHED_NAMES}
        )(function)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), progress.enabled():
            warnings.simplefilter("default", StoreWarning)
            warnings.showwarning = lambda message, *_, **__: output.remark(f"warning: {message}")
            try:
                build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="metricdb")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # so that Python's last flush is silent
        sys.exit(141)
    except (MetricDBError, OSError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(2)
