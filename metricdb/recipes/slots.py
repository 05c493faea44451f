"""Passes on a chip whose hardware blocks each count a fixed number of things at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import NamedTuple

ACCUMULATED = "+"  # after a counter's name: the further slot that adding it up in each cycle takes


class Slot(NamedTuple):
    """A raw counter, which takes one of its block's places in a pass."""

    block: str
    counter: str


class Slots(NamedTuple):
    """`limits` has each block's places, and `needs` the slots of each name that the profiler can be asked for."""

    limits: Mapping[str, int]
    needs: Mapping[str, Sequence[Slot]]

    def raw_counters(self, counter: str) -> Sequence[Slot]:
        return self.needs.get(counter, ())

    def taken(self, counters: Iterable[str]) -> Counter[str]:
        """The places that these counters take in each block. Names for one raw counter share its place."""
        slots = {slot for counter in counters for slot in self.raw_counters(counter)}
        return Counter(slot.block for slot in slots)

    def passes(self, counters: Iterable[str]) -> int | None:
        """None if the profiler is asked for none of them."""
        asked = [counter for counter in counters if counter in self.needs]
        if not asked:
            return None
        return max((ceil(places / self.limits[block]) for block, places in self.taken(asked).items()), default=1)

    def fits(self, counters: Iterable[str], most: int) -> bool:
        return (self.passes(counters) or 0) <= most
