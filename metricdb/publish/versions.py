"""What an export says of the older versions of ncu: only what differs from its own rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from metricdb.database.records import Mapping
from metricdb.model import Fidelity, base_name
from metricdb.publish.dataset import Dataset
from metricdb.recipes.history import COUNTER_LIST, History


class OlderAnswer(NamedTuple):
    ncu: str
    fidelity: Fidelity
    expression: str | None
    counters: tuple[str, ...]
    passes: int | None
    note: str | None


class CounterSpan(NamedTuple):
    """The first and the last release that list a base metric for a chip."""

    chip: str
    counter: str
    first_ncu: str
    last_ncu: str


def _histories(data: Dataset) -> dict[str, History]:
    """None for an export that is itself for one release."""
    chips = [] if data.view.release else [chip.name for chip in data.chips if chip.curated]
    return {chip: data.view.bundled.history(chip, COUNTER_LIST) for chip in chips}


def older_answers(data: Dataset) -> dict[Mapping, dict[OlderAnswer, list[str]]]:
    """For each name, the answers of the releases that need another expression or have none, with their chips."""
    found: dict[Mapping, dict[OlderAnswer, list[str]]] = defaultdict(lambda: defaultdict(list))
    for chip, history in _histories(data).items():
        for mapping, rows in data.rows.items():
            changed = [base for base in map(base_name, rows[chip].counters) if base in history.changes]
            for release in history.releases if changed else ():
                row = data.view.for_release(release).translation(mapping, data.view.chips[chip])
                if row.expression != rows[chip].expression:
                    answer = OlderAnswer(release.name, row.fidelity, row.expression, row.counters, row.passes, row.note)
                    found[mapping][answer].append(chip)
    return found


def counter_spans(data: Dataset) -> Iterator[CounterSpan]:
    """Of the base metrics that not every release which knows the chip lists."""
    for chip, history in _histories(data).items():
        for base in sorted(history.changes):
            listing = history.listing([base])
            yield CounterSpan(chip, base, listing[0].name, listing[-1].name)
