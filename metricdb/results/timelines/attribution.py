"""What ran within each NVTX range: the calls that its thread made in it, and what those started on a GPU."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from metricdb.results.timelines.events import Timeline
from metricdb.results.timelines.totals import Total, count


class Thread(NamedTuple):
    process: int
    id: int
    name: str


class RangeKey(NamedTuple):
    thread: Thread
    domain: str
    name: str


@dataclass(eq=False)
class InRange:
    key: RangeKey
    own: Total
    gpu: dict[str, Total] = field(default_factory=dict)
    api: dict[str, Total] = field(default_factory=dict)


class _Edge(NamedTuple):
    time: int
    change: int  # 1 where a range opens, and -1 where it closes
    key: RangeKey


class _Sweep:
    """The ranges that are open on one thread, for times that never go back."""

    def __init__(self, edges: list[_Edge], entries: dict[RangeKey, InRange]) -> None:
        self.edges, self.entries = sorted(edges, reverse=True), entries
        self.depths: Counter[RangeKey] = Counter()
        self.open: tuple[InRange, ...] = ()

    def at(self, time: int) -> tuple[InRange, ...]:
        while self.edges and self.edges[-1].time <= time:
            edge = self.edges.pop()
            self.depths[edge.key] += edge.change
            if not self.depths[edge.key]:
                del self.depths[edge.key]
            self.open = tuple(self.entries[key] for key in self.depths)
        return self.open


def by_range(timeline: Timeline) -> list[InRange]:
    """By thread, domain and name."""
    own: dict[RangeKey, Total] = {}
    edges: dict[tuple[int, int], list[_Edge]] = defaultdict(list)
    for found in timeline.ranges():
        if found.duration is not None:
            key = RangeKey(Thread(found.process, found.thread, found.thread_name or ""), found.domain or "", found.name)
            count(own, key, found.duration)
            edges[found.process, found.thread] += [
                _Edge(found.start, 1, key),
                _Edge(found.start + found.duration, -1, key),
            ]
    if not own:
        return []
    entries = {key: InRange(key, own[key]) for key in sorted(own)}
    sweeps = {thread: _Sweep(found, entries) for thread, found in edges.items()}
    # As in nvprof, a call counts only if it started something on a GPU.
    started: dict[int, set[int]] = defaultdict(set)  # the correlations, by process
    for activity in timeline.activities():
        started[activity.process].add(activity.correlation)
    started_in: dict[int, dict[int, tuple[InRange, ...]]] = defaultdict(dict)  # by process and correlation
    for call in timeline.calls(in_order=True):
        sweep = sweeps.get((call.process, call.thread))
        if sweep and call.correlation in started[call.process] and (within := sweep.at(call.start)):
            started_in[call.process][call.correlation] = within
            for entry in within:
                count(entry.api, call.name, call.duration)
    for activity in timeline.activities():
        for entry in started_in[activity.process].get(activity.correlation, ()):
            count(entry.gpu, activity.name, activity.duration)
    return list(entries.values())
