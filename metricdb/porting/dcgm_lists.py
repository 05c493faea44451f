"""The fields in DCGM's own files and commands. Most are not for profiling, such as power, and have no counter."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_DMON_HEADER = re.compile(r"# ?(?:Entity|GPU)((?:[ \t]+[A-Z][A-Z0-9]{3,5})+)\s+(?:.{0,40}\bI[Dd]\b|GPU[ -]|\d)")
# A line of dcgm-exporter's list of fields, or of what it serves.
_EXPORTED = re.compile(r"""^[ \t"]*(DCGM_\w+)(?:"? *[,;\t][ "]*(?:gauge|counter|label)\b|\{\w+=")""", re.M | re.I)
_DMON_CALL = re.compile(r"\bdcgmi dmon\b.*? (?:-e|--field-id)[ =]*[\"']?([\d,]+)")


def fields_in(text: str) -> list[str]:
    """The columns of `dcgmi dmon`, or the fields of dcgm-exporter. Nothing for any other text."""
    columns = [column for header in _DMON_HEADER.findall(text) for column in header.split()]
    return list(dict.fromkeys([*columns, *_EXPORTED.findall(text)]))


def ids_asked_for(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if call := _DMON_CALL.search(line):
            yield from filter(None, call[1].split(","))


def is_not_for_profiling(name: str) -> bool:
    return name.upper().startswith(("DCGM_FI_", "DCGM_EXP_")) and not name.upper().startswith("DCGM_FI_PROF_")
