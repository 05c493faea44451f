"""What some launches of ncu's result have to work names out from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from metricdb.database.bundled import Bundled
from metricdb.model import base_name, is_scheduled
from metricdb.recipes.derivation import COARSE_COST, OPCODES_COST, SAMPLED_COST, Derived, StandIn

# These stand before a counter's name where its value was got in another way. The first is ncu's, and the second ours.
SAMPLED, FROM_OPCODES = "pmsampling:", "opcodes:"
AS_PRINTED = "label:"  # before a label whose counter is not known
_SAMPLED_NOTE = (
    "From samples in time, which take in the time around the kernel. Counts of events are close, but a time reads"
    " high, and a rate or a share of elapsed cycles low, by half for a short kernel."
)
# ncu adds up the samples of a rate too, which gives a number that means nothing.
_SOUND_WHEN_SAMPLED = re.compile(r"\.(?:sum|avg|pct\w*)$")


class Holdings(NamedTuple):
    """`coarse` counters were rounded. `blanks` are those without a value, each with what stands in its place.

    `spoiled` has the counters that the opcodes do not give, each with the opcode that is not known; it is None where
    there are no opcodes. `busy` are the kinds of work that are not counted, and too large for a total to leave out.
    """

    counters: frozenset[str]
    coarse: frozenset[str]
    blanks: frozenset[tuple[str, str]]
    spoiled: frozenset[tuple[str, str]] | None
    busy: frozenset[str]

    def costs(self) -> dict[str, int]:
        return {counter: COARSE_COST if counter in self.coarse else 0 for counter in sorted(self.counters)}

    def summed_rates(self, counters: Iterable[str]) -> list[str]:
        """Those of them that are here only as a sum of samples, which means nothing."""
        return [name for name in counters if SAMPLED + name in self.counters and not _SOUND_WHEN_SAMPLED.search(name)]

    def stand_ins(self, bundled: Bundled) -> list[StandIn]:
        return [*self._from_opcodes(bundled), *self._from_samples(bundled)]

    def _from_opcodes(self, bundled: Bundled) -> Iterator[StandIn]:
        if self.spoiled is not None:
            spoiled = dict(self.spoiled)
            for counter in (name for group in bundled.opcodes.counters.values() for name in group):
                if counter not in spoiled:
                    yield StandIn(counter, Derived(FROM_OPCODES + counter), OPCODES_COST)

    def _from_samples(self, bundled: Bundled) -> Iterator[StandIn]:
        """Only where nothing was counted for the whole kernel, since the two do not make one quotient."""
        sampled = [name for name in self.counters if name.startswith(SAMPLED) and _SOUND_WHEN_SAMPLED.search(name)]
        others = filter(is_scheduled, self.counters - {bundled.combining.duration})
        if sampled and not any(base_name(name) in bundled.base_names for name in others):
            for name in sorted(sampled):
                yield StandIn(name.removeprefix(SAMPLED), Derived(name, frozenset([_SAMPLED_NOTE])), SAMPLED_COST)
