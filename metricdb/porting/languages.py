"""What kind of file a text is, and which parts of it a shell runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import PurePath
from typing import NamedTuple

from metricdb.porting.edits import Span

_OTHER_SUFFIXES = {
    ".bat", ".c", ".cc", ".cmake", ".cmd", ".cpp", ".cu", ".go", ".h", ".java", ".jl", ".js", ".json", ".lua", ".m",
    ".md", ".pl", ".ps1", ".psm1", ".py", ".r", ".rb", ".rs", ".rst", ".tcl", ".toml", ".xml", ".yaml", ".yml",
}  # fmt: skip
_RECIPE = re.compile(r"\t[\s@+-]*|[^\s#=:][^#=:\n]*+:(?!=)[^=;#\n]*+;[\s@+-]*")
_SHELL_CELL = re.compile(r"\s*%%(bash|sh|shell|system|sx|!|script +(?:\S*/)?(?:ba|z|da)?sh)(?!\S)(.*)\n?")
# A line of IPython's for the shell; or a string of Python's that spans lines, which is none.
_SHELL_LINE = re.compile(
    r"""^[ \t]*+(?P<kept>[\w, ]++= *+)?(?P<mark>!!|!(?!=)|%sx |%system )(?P<command>(?:\\\r?\n|[^\n])*+)"""
    r"""|(?P<quotes>"{3}|'{3})(?s:.*?)(?:(?P=quotes)|\Z)""",
    re.M,
)


class Language(Enum):
    SHELL = auto()
    MAKE = auto()
    NOTEBOOK = auto()
    CELL = auto()  # of a notebook
    OTHER = auto()


class ShellPart(NamedTuple):
    span: Span
    captured: bool = False


def language_of(text: str, filename: str) -> Language:
    path, first = PurePath(filename.lower()), text.lstrip("\ufeff").partition("\n")[0]
    if path.suffix == ".ipynb" or (re.match(r'\ufeff?\s*\{\s*"', text) and '"nbformat"' in text):
        return Language.NOTEBOOK
    if path.name.startswith(("makefile", "gnumakefile")) or path.suffix in (".mk", ".mak", ".make"):
        return Language.MAKE
    if first.startswith("#!") and "make" in first:
        return Language.MAKE
    if first.startswith("#!"):
        return Language.SHELL if re.search(r"sh\b", first) else Language.OTHER
    is_python = path.suffix != ".sh" and re.search(r"^(import \w+|from \w+ import )", text, re.M)
    if path.suffix in _OTHER_SUFFIXES or path.name in ("cmakelists.txt", "dockerfile") or is_python:
        return Language.OTHER
    has_a_rule = re.search(r"^[\w.%$()/ -]++:(?!=).*\n\t", text, re.M)
    return Language.MAKE if has_a_rule and not path.suffix else Language.SHELL


def shell_parts(text: str, language: Language) -> Iterator[ShellPart]:
    """Parts that do not speak of nvprof may be left out."""
    if language is Language.SHELL:
        yield ShellPart(Span(1 if text.startswith("\ufeff") else 0, len(text)))
    elif language is Language.MAKE:
        for line in re.finditer(r"(?:\\\r?\n|[^\n])++", text):
            if (prefix := _RECIPE.match(line[0])) and "nvprof" in line[0].lower():
                yield ShellPart(Span(line.start() + prefix.end(), line.end()))
    elif language is Language.CELL:
        yield from _in_a_cell(text)


def _in_a_cell(text: str) -> Iterator[ShellPart]:
    if magic := _SHELL_CELL.match(text):
        yield ShellPart(
            Span(magic.end(), len(text)), captured=bool(magic[2].strip()) or magic[1] in ("system", "sx", "!")
        )
    elif not re.match(r"\s*%%(?!time|capture)", text):  # any other cell magic has a language of its own
        captures = bool(re.match(r"\s*%%capture", text))
        for line in _SHELL_LINE.finditer(text):
            if line["command"] and "nvprof" in line["command"].lower():
                yield ShellPart(Span(*line.span("command")), captures or bool(line["kept"]) or line["mark"] != "!")
