"""`nvprof --query-metrics` and `--query-events`: names alone, which make no catalogue."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from metricdb.ingestion.readers.dump import SEPARATORS, NameList

_TITLE = re.compile(r"Available (Metrics|Events):", re.I)
_DEVICE = re.compile(r"Device \d+ \((.{1,100})\):", re.I)
_ROW = re.compile(r"(\w{1,200}): +\S", re.A)
_VOCABULARIES = {"metrics": "nvprof", "events": "event"}


def is_header(line: str) -> bool:
    return bool(_TITLE.match(line) or _DEVICE.match(line))


starts = is_header


def read(lines: Iterable[str]) -> Iterator[NameList]:
    current = NameList("nvprof")
    for raw in lines:
        line = raw.translate(SEPARATORS).strip()
        title, device = _TITLE.match(line), _DEVICE.match(line)
        if title or device:
            if current.names:
                yield current
            vocabulary = _VOCABULARIES[title[1].lower()] if title else current.vocabulary
            current = NameList(vocabulary, device[1] if device else None)
        elif line.lower().startswith("domain "):
            current.vocabulary = "event"
        elif row := _ROW.match(line):
            current.names.append(row[1].lower())
    if current.names:
        yield current
