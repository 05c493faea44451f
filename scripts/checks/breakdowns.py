"""Each unit's part of memory's share of peak, against the list of parts that ncu keeps in a report.

In real kernels the same few parts are always the busiest, so here each of them is in turn.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from checks.base import Check, Formulas
from checks.launches import launches
from metricdb.curation.corpus import Corpus
from metricdb.recipes import expression

_WHOLE = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
_UNITS = {"portable:memory_of_peak_l1": "l1tex__", "portable:memory_of_peak_l2": "lts__"}
# The notes say that these are left out: bulk copies, distributed shared memory and decompression.
_LEFT_OUT = re.compile("tmain|dshared|decomp")
_BUSY, _IDLE = 90, 10


def _follows(name: str, parts: list[str], formulas: Formulas) -> bool:
    tree = formulas[name]
    idle = dict.fromkeys(expression.counters(tree), _IDLE)
    return all(expression.evaluate(tree, idle | {part: _BUSY}) == _BUSY for part in parts)


def checks(corpus: Corpus) -> Iterator[Check]:
    listed = {launch.chip: launch.breakdowns[_WHOLE] for launch in launches().values() if _WHOLE in launch.breakdowns}
    for chip, every_part in listed.items():
        for name, unit in _UNITS.items():
            parts = [part for part in every_part if part.startswith(unit) and not _LEFT_OUT.search(part)]
            assert parts
            yield Check("section", chip, (name,), f"on {chip}, the most of {parts}", partial(_follows, name, parts))
