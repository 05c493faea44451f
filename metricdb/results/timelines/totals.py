"""How long each kernel, copy, call and range took in all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from metricdb.results.launches import NSYS, Device, Place, Process, range_name
from metricdb.results.records import Timing, TimingType
from metricdb.results.timelines.events import COPIES, Paging, Timeline
from metricdb.results.timelines.nesting import ranges_of_launches

Key = TypeVar("Key")
_FIRST = Process()
_ORDER = {"kernel": 0, "memcpy": 0, "memset": 0, "api": 1, "range": 2}
_UNIFIED_COPIES = dict(zip((Paging.TO_DEVICE, Paging.TO_HOST, Paging.BETWEEN_DEVICES), COPIES[-3:], strict=True))


@dataclass(slots=True)
class Total:
    """In nanoseconds. `error` is how far the rounding of printed figures can have moved `sum`."""

    calls: int
    sum: float
    low: float
    high: float
    error: float = 0.0

    def add(self, other: Total) -> None:
        self.calls, self.sum, self.error = self.calls + other.calls, self.sum + other.sum, self.error + other.error
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)


def count(totals: dict[Key, Total], key: Key, duration: float) -> None:
    """Add one call. This runs for each of a million launches, so it makes no object where it need not."""
    total = totals.get(key)
    if total is None:
        totals[key] = Total(1, duration, duration, duration)
        return
    total.calls += 1
    total.sum += duration
    if duration < total.low:
        total.low = duration
    elif duration > total.high:
        total.high = duration


def merged(entries: Iterable[tuple[Key, Total]]) -> dict[Key, Total]:
    totals: dict[Key, Total] = {}
    for key, total in entries:
        if key in totals:
            totals[key].add(total)
        else:
            totals[key] = replace(total)
    return totals


class Timed(NamedTuple):
    """What a total is of. Only a kernel has `ranges`, those around its launches."""

    type: TimingType
    name: str
    device: Device = Device()
    process: Process = _FIRST
    ranges: tuple[str, ...] = ()

    @property
    def on_any_device(self) -> Timed:
        return Timed(self.type, self.name, process=self.process)


class SingleLaunch(NamedTuple):
    kernel: Timed
    total: Total
    place: Place


@dataclass
class Totals:
    """Those of one file. `launches` are kept only if it is not None to begin with."""

    tool: str | None = None
    of: dict[Timed, Total] = field(default_factory=dict)
    launches: list[SingleLaunch] | None = None
    listed: set[Timed] = field(default_factory=set)  # what printed tables have had, whatever the device

    def add_timeline(self, timeline: Timeline) -> None:
        self.tool = timeline.tool
        launched = ranges_of_launches(timeline)
        for activity in timeline.activities(in_order=self.launches is not None):
            is_in_ranges = launched and activity.type == "kernel"
            ranges = launched[activity.process].get(activity.correlation, ()) if is_in_ranges else ()
            timed = Timed(activity.type, activity.name, activity.device, _FIRST, ranges)
            count(self.of, timed, activity.duration)
            if self.launches is not None and activity.type == "kernel":
                total = Total(1, activity.duration, activity.duration, activity.duration)
                place = Place(str(activity.correlation), str(activity.context), str(activity.stream), ranges=ranges)
                self.launches.append(SingleLaunch(timed, total, place))
        for call in timeline.calls():
            count(self.of, Timed("api", call.name), call.duration)
        for found in timeline.ranges():
            if found.duration is not None:
                count(self.of, Timed("range", range_name(found.domain, found.name)), found.duration)
        # nsys counts these among its copies, and nvprof did not.
        for event in timeline.paging() if timeline.tool == NSYS else ():
            if event.kind in _UNIFIED_COPIES:
                count(self.of, Timed("memcpy", _UNIFIED_COPIES[event.kind], event.from_device), event.duration)

    def add_runs(self, more: Totals) -> None:
        """Another file's timings are runs of their own."""
        last_run = max((timed.process.run for timed in self.of), default=0)
        for timed, total in more.of.items():
            self.of[timed._replace(process=timed.process._replace(run=last_run + timed.process.run))] = total
        self.tool = self.tool or more.tool

    def kernels(self) -> Iterator[tuple[Timed, Total]]:
        return ((timed, total) for timed, total in self.of.items() if timed.type == "kernel")

    def timings(self, run_of: Mapping[Process, int]) -> list[Timing]:
        """As nvprof's summary lists them. `run_of` numbers the runs of several ranks."""
        totals = merged((timed.on_any_device, total) for timed, total in self.of.items())
        timings = [
            Timing(
                type=timed.type,
                name=timed.name,
                calls=total.calls,
                total=seconds(total.sum),
                avg=seconds(total.sum / total.calls),
                min=seconds(total.low),
                max=seconds(total.high),
                run=run_of.get(timed.process, timed.process.run),
            )
            for timed, total in totals.items()
        ]
        return sorted(timings, key=lambda timing: (timing.run, _ORDER[timing.type], -timing.total))


def seconds(nanoseconds: float) -> float:
    """Without the noise that dividing leaves in the last digit."""
    return float(f"{nanoseconds / 1e9:.15g}")
