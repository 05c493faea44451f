"""The counter that a cell of ncu's Metric Name column stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

_COUNTER = re.compile(r"(?:^| )((?:pmsampling:)?[a-z0-9]+__[\w.]+)$|[(\[]((?:pmsampling:)?[a-z0-9]+__[\w.]+)[)\]]$")


class Labels:
    def __init__(self, counters: Mapping[str, str]) -> None:
        self._counters = counters
        self.counter_for = lru_cache(maxsize=65536)(self._find)

    def _find(self, cell: str, unit: str = "", before: str = "") -> str | None:
        """The cell holds a counter's name, its label, or `label (name)`.

        The unit, or the cell `before` it, tells a label's meanings apart.
        """
        text = _plain(cell)
        found = _COUNTER.search(text)
        if found:
            return found[1] or found[2]
        kind = "byte/s" if "byte/" in unit.lower() else unit.strip()
        spellings = (text, f"{text} [{kind}]", f"{text} [after {_plain(before)}]")
        return next(filter(None, map(self._counters.get, spellings)), None)


def _plain(cell: str) -> str:
    return " ".join(cell.lower().split())
