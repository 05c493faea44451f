"""Dividing items among the fewest runs, with the most in the first. It knows nothing of GPUs but what `fits` says."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from metricdb.support import progress

Run = list[int]  # indices of items
EXHAUSTIVE_UP_TO = 10  # items, which is 1,024 questions to the scheduler
_ROUNDS_FOR_EACH_ITEM = 12


class Item(NamedTuple):
    """`raw` has a bit for each hardware count that it needs. `weight` is how many names it stands for."""

    raw: int
    weight: int


def pack(items: Sequence[Item], fits: Callable[[Sequence[int]], bool], needed: Run, questions: int) -> list[Run]:
    """`needed` go in the first run. They must fit together, and every other item alone.

    The search ends after so many `questions` to `fits`, and not after some time, so that its result is repeatable.
    """
    everything = list(range(len(items)))
    if fits(everything):
        return [everything]
    if len(items) - len(needed) <= EXHAUSTIVE_UP_TO:
        return _exhaustive(items, fits, needed)
    return _Search(items, fits, needed).run(questions)


def _exhaustive(items: Sequence[Item], fits: Callable[[Sequence[int]], bool], needed: Run) -> list[Run]:
    free = [index for index in range(len(items)) if index not in needed]
    whole = 2 ** len(free) - 1

    def members(subset: int) -> Run:
        return [index for bit, index in enumerate(free) if subset >> bit & 1]

    @cache
    def is_a_run(subset: int) -> bool:
        return fits(members(subset))

    @cache
    def fewest(left: int) -> tuple[int, ...]:
        lowest = left & -left  # some run has it, so only those need trying
        runs = (run for run in range(lowest, left + 1) if run & lowest and run & left == run and is_a_run(run))
        return min(((run, *fewest(left ^ run)) for run in runs), key=len, default=())

    def score(first: int) -> tuple[int, int]:
        return len(fewest(whole ^ first)), -sum(items[index].weight for index in members(first))

    firsts = (s for s in range(whole + 1) if (fits(needed + members(s)) if needed else s and is_a_run(s)))
    first = min(firsts, key=score)
    return [needed + members(first), *map(members, fewest(whole ^ first))]


class _Search:
    """First fit, again and again, each time in an order that keeps most of the best packing so far."""

    def __init__(self, items: Sequence[Item], fits: Callable[[Sequence[int]], bool], needed: Run) -> None:
        self.items, self.fits, self.needed = items, fits, needed
        self.free = [index for index in range(len(items)) if index not in needed]
        self.draw = random.Random(0)
        self.asked = 0
        self.known: dict[int, bool] = {}
        self.fitting: list[int] = []
        self.too_much: list[int] = []

    def run(self, questions: int) -> list[Run]:
        best = current = self._surely_valid()
        for _ in range(_ROUNDS_FOR_EACH_ITEM * len(self.items)):
            if self.asked >= questions:
                break
            progress.show(f"planning: {len(best)} runs so far, {100 * self.asked // questions}% searched")
            candidate = self._varied(current)
            if self._score(candidate) <= self._score(current):
                # The scheduler is greedy, so a part of what fits does not always fit. Only it can confirm a run.
                is_better = self._score(candidate)[:2] < self._score(best)[:2]
                if is_better and not all(map(self._ask, candidate)):
                    continue
                current, best = candidate, candidate if is_better else best
        return best

    def _score(self, runs: list[Run]) -> tuple[int, int, int]:
        """Lower is better. Among equals, a packing whose smallest run is nearly empty is nearer to losing it."""
        smallest = min(self._raw(run).bit_count() for run in runs)
        return len(runs), -self._weight(runs[0]), smallest

    def _weight(self, run: Run) -> int:
        return sum(self.items[index].weight for index in run)

    def _raw(self, run: Iterable[int]) -> int:
        raw = 0
        for index in run:
            raw |= self.items[index].raw
        return raw

    def _ask(self, run: Run) -> bool:
        self.asked += 1
        return self.fits(run)

    def _seems_to_fit(self, run: Run, raw: int) -> bool:
        """Asks only if no earlier answer is for more, or for less, than this."""
        if raw not in self.known:
            if any(raw & other == raw for other in self.fitting):
                self.known[raw] = True
            elif any(raw & other == other for other in self.too_much):
                self.known[raw] = False
            elif self._ask(run):
                self.known[raw] = True
                self.fitting = [raw, *(other for other in self.fitting if raw & other != other)]
            else:
                self.known[raw] = False
                self.too_much = [raw, *(other for other in self.too_much if raw & other != raw)]
        return self.known[raw]

    def _surely_valid(self) -> list[Run]:
        runs = [list(self.needed)]
        for index in sorted(self.free, key=lambda index: self.items[index].raw.bit_count() / self.items[index].weight):
            run = next((run for run in runs if self._ask([*run, index])), None)
            if run is None:
                runs.append([index])
            else:
                run.append(index)
        return runs

    def _first_fit(self, order: Iterable[int], runs: list[Run]) -> list[Run]:
        raws = list(map(self._raw, runs))
        for index in order:
            for place, run in enumerate(runs):
                if self._seems_to_fit([*run, index], joint := raws[place] | self.items[index].raw):
                    run.append(index)
                    raws[place] = joint
                    break
            else:
                runs.append([index])
                raws.append(self.items[index].raw)
        return runs

    def _filled(self, start: Run) -> Run:
        """Adds, for as long as any fits, the item that costs the fewest new counts for its names."""
        run, raw = list(start), self._raw(start)
        luck = {index: self.draw.uniform(1, 2.5) for index in self.free if index not in start}
        while luck:
            index = min(luck, key=lambda i: (self.items[i].raw & ~raw).bit_count() * luck[i] / self.items[i].weight)
            del luck[index]
            if self._seems_to_fit([*run, index], joint := raw | self.items[index].raw):
                run.append(index)
                raw = joint
        return run

    def _varied(self, runs: list[Run]) -> list[Run]:
        first, others = [index for index in runs[0] if index not in self.needed], runs[1:]
        self.draw.shuffle(others)
        choice = self.draw.random()
        if choice < 0.6:
            # Rebuild the first run around an item from elsewhere, with some of what it had.
            seed = self.draw.choice([index for run in others for index in run] or first)
            share = self.draw.choice((0, 0.5, 0.8, 0.9))
            kept = [seed, *(index for index in first if index != seed and self.draw.random() < share)]
            start = self._filled(self._first_fit(kept, [list(self.needed)])[0])
            order = [index for run in (*others, first) for index in run]
        else:
            # Taking whole runs in another order never needs more of them, and often needs fewer.
            start = list(runs[0] if choice < 0.8 else self.needed)
            order = [index for run in (*others, first) for index in self.draw.sample(run, len(run))]
        taken = set(start)
        packed = [run for run in self._first_fit((index for index in order if index not in taken), [start]) if run]
        return packed if self.needed else sorted(packed, key=self._weight, reverse=True)
