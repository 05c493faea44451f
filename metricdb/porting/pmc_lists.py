"""The passes that a file asks rocprofv3 for: the `pmc:` lines of its input files, and `--pmc` in a script."""

from __future__ import annotations

import re
from typing import NamedTuple

PREFIX = "pmc:"
_NAME = r"[A-Za-z]\w*(?:\[\d+\])?"
# In YAML and JSON the list is in brackets, and may go on over lines. An option ends a script's list.
_IN_BRACKETS = r"""\bpmc["']? *: *\[(?P<listed>[\w\s,"']*)\]"""
_ON_A_LINE = rf"""(?:^[ \t]*pmc *:|--pmc[ =])(?P<plain>(?:(?:[ \t,"']|\\\r?\n)*+{_NAME})++)"""
_PASS = re.compile(f"{_IN_BRACKETS}|{_ON_A_LINE}", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)


class Pass(NamedTuple):
    line: int
    names: list[str]

    def __str__(self) -> str:
        return f"{PREFIX} {' '.join(self.names)}"


def passes_in(text: str) -> list[Pass]:
    code, found = _COMMENT.sub("", text), []
    line, counted_to = 1, 0
    for match in _PASS.finditer(code):
        line, counted_to = line + code.count("\n", counted_to, match.start()), match.start()
        names = re.findall(_NAME, match["listed"] or match["plain"] or "")
        found.append(Pass(line, list(dict.fromkeys(map(without_instance, names)))))
    return [each for each in found if each.names]


def without_instance(name: str) -> str:
    """`TCC_HIT[3]` is one channel of the counter `TCC_HIT`."""
    return re.sub(r"\[\d+\]$", "", name)
