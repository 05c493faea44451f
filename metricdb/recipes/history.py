"""The versions of ncu, and how one chip's counters differ between them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

# ncu lists the counters that it can collect, and apart from them those that it can sample in time.
COUNTER_LIST, SAMPLED_LIST = "counters", "sampled"


class Release(NamedTuple):
    """A version of ncu such as 2025.1, the CUDA toolkit that it came with, and the chips that it knows."""

    name: str
    cuda: str
    chips: Sequence[str]

    def __str__(self) -> str:
        return f"ncu {self.name} (CUDA {self.cuda})"


class Change(NamedTuple):
    """A base metric that some of the releases which know a chip do not list for it."""

    name: str
    type: str
    unit: str
    absent_from: Set[str]


class History(NamedTuple):
    """One chip's releases, the oldest first, and the base metrics that they do not all list."""

    releases: Sequence[Release]
    changes: Mapping[str, Change]

    @classmethod
    def of(cls, chip: str, releases: Iterable[Release], groups: Iterable[tuple[str, list[list[str]]]]) -> History:
        """Each group has the releases that lack some base metrics, and then the name, type and unit of each."""
        changes: dict[str, Change] = {}
        for absent_from, counters in groups:
            lacking = frozenset(absent_from.split())
            changes |= {name: Change(name, kind, unit, lacking) for name, kind, unit in counters}
        return cls([release for release in releases if chip in release.chips], changes)

    def lacks(self, release: Release, base: str) -> bool:
        return base in self.changes and release.name in self.changes[base].absent_from

    def listing(self, bases: Sequence[str]) -> list[Release]:
        """The releases that lack none of these."""
        return [release for release in self.releases if not any(self.lacks(release, base) for base in bases)]


def numbers_of(version: str) -> tuple[int, ...]:
    """Its first two numbers, by which versions of ncu or of CUDA compare."""
    return tuple(map(int, version.split(".")[:2]))


def in_words(releases: Sequence[Release]) -> str:
    """Releases that follow one another, the oldest first."""
    first, last = releases[0], releases[-1]
    return str(first) if first == last else f"ncu {first.name} to {last.name} (CUDA {first.cuda} to {last.cuda})"
