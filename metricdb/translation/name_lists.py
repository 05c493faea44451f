"""The names in a file: a plain list, a script, source code, or the header of a VSE export."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from metricdb.errors import MetricDBError
from metricdb.support import spreadsheetml
from metricdb.support.inputs import Readable, open_input
from metricdb.translation import names, suggestions, vocabularies
from metricdb.translation.view import View, current

MAX_BYTES = 4 * 2**20
_COMMENT = re.compile(r"(?:^|\s)#.*")
# The list may be the next word, or the next string of a Python list. -m and -e mean other things to other programs.
_LONG_OPTION = re.compile(r"""(?<![\w-])--(metric|event)s["']?(?:=|,? +)["']?([^\s"';|&)\]]+)""")
_SHORT_OPTION = re.compile(r"""(?<![\w-])-([me])["']?,? +["']?([^\s"';|&)\]]+)""")
_CODE = re.compile(r"""[={}$]|\[["'\s]|\w\(["']""")
_QUOTED = re.compile(r""""([^"\n]{1,5000})"|'([^'\n]{1,5000})'""")
_WORD = re.compile(r"(?<![\w./$-])(?:(\w+):)?([A-Za-z_][\w.]*)")
_LIST_MARK = re.compile(r"^(?:[-*\u2022]|\d+[.)]?) +")


@dataclass
class NameList:
    names: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # text that was taken for a title or a variable


def read(path: Readable, *, counters: bool = False) -> NameList:
    """Legacy names, and with `counters` ncu's too. A typo is kept, so that the caller reports it."""
    with open_input(path) as file:
        found = extract(current(), file.text(MAX_BYTES), counters)
        if not found.names:
            raise MetricDBError("no metric names were found in it")
    return found


def read_names(path: Readable) -> list[str]:
    """The legacy names in a list, a script or a VSE export.

    path: a path, a file object, or `-` for standard input.
    """
    return read(path).names


def extract(view: View, text: str, counters: bool = False) -> NameList:
    @cache
    def known(word: str) -> bool:
        if re.fullmatch(r"[a-z][a-z0-9]*__\w[\w.]*", word) and (counters or not vocabularies.find(view, word)):
            return counters
        return vocabularies.find(view, word) is not None

    if spreadsheetml.is_workbook(text):
        headings = [f"vse:{' '.join(cell.split())}" for cell in next(spreadsheetml.rows(text), [])]
        return NameList(list(filter(known, headings)))
    # A list may go on after a backslash, and a web page's copy has line numbers.
    joined = re.sub(r"\\\n", " ", re.sub(r",\\\n\s*", ",", text))
    lines = [line for raw in joined.splitlines() if (line := _COMMENT.sub("", raw).strip()) and not line.isdigit()]
    found, arguments = NameList(), list(_option_arguments(lines))
    for argument in arguments:
        (found.names if re.fullmatch(r"[\w.:]+", argument) or argument.startswith("regex:") else found.skipped).append(
            argument
        )
    if not arguments and not any(map(_CODE.search, lines)):
        _plain_list(view, lines, known, found)
    elif found.skipped or not arguments:
        found.names += _mentions(view, lines, known)
    elif counters:
        found.names += [word for line in lines for word in _words(view, line) if "__" in word and known(word)]
    found.names = list(dict.fromkeys(found.names))
    return found


def _option_arguments(lines: list[str]) -> Iterator[str]:
    for line in lines:
        options = list(_LONG_OPTION.finditer(line))
        if start := re.search(r"nvprof\b", line, re.I):
            # What follows the program belongs to the program.
            program = re.search(r"\s(?:\./|python[\d.]*\s)", line[start.end() :])
            end = start.end() + program.start() if program else len(line)
            options = [o for o in options if o.start() < end] + list(_SHORT_OPTION.finditer(line, start.end(), end))
        for option in sorted(options, key=lambda found: found.start()):
            prefix = "event:" if option[1].startswith("e") else ""
            yield from (prefix + name for name in names.split(option[2]))


def _plain_list(view: View, lines: list[str], known: Callable[[str], bool], found: NameList) -> None:
    for line in lines:
        cells = [_LIST_MARK.sub("", cell.strip()).strip("\"'` ") for cell in re.split(r"[,;\t|]", line)]
        for cell in filter(lambda cell: re.search("[A-Za-z]", cell), cells):
            words = cell.split()
            if known(cell) or cell.lower() == "all":
                found.names.append(cell)
            elif cell.endswith(":") or not all("_" in word or known(word) for word in words):
                typo = len(words) == 1 and not cell.endswith(":") and suggestions.similar(view, cell)
                (found.names if typo else found.skipped).append(cell)
            else:
                found.names += words


def _mentions(view: View, lines: list[str], known: Callable[[str], bool]) -> Iterator[str]:
    """Known names in code. A plain English word, such as `branch`, counts only in a list with other names."""
    for line in lines:
        for quoted in _QUOTED.finditer(line):
            if " " in (label := quoted[1] or quoted[2]) and "_" not in label and known(label):
                yield label
        for word in _words(view, line):
            if known(word) and (
                "_" in word or not word.islower() or word == "ipc" or f'"{word}"' in line.replace("'", '"')
            ):
                yield word


def _words(view: View, line: str) -> Iterator[str]:
    """What may be names. A vocabulary's prefix stays on its name."""
    for prefix, word in _WORD.findall(line):
        if prefix in view.bundled.vocabularies:
            yield f"{prefix}:{word}"
        else:
            yield from filter(None, (prefix, word))
