#!/usr/bin/env python3
"""Measure the checks: spoil each exact recipe of nvprof's vocabulary in turn, and count how many a check catches.

    spoil.py [--missed] [CHIP]...

By default it does gv100 and ga102. --missed lists what gets through. It needs what the full test suite needs.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

from checks import every_check, guide
from checks.base import ROOT, Formulas
from checks.spoiling import Judges, Spoiled, spoil

from metricdb.curation.corpus import Corpus
from metricdb.model import EXACT
from metricdb.recipes import expression

CHIPS = ("gv100", "ga102")
TARGET = 0.9


class Outcome(NamedTuple):
    spoiled: Spoiled
    caught_by: set[str]


def outcomes(judges: Judges, chip: str) -> Iterator[Outcome]:
    for key, answer in judges.corpus.answers_on(chip).items():
        if key.vocabulary == "nvprof" and answer.fidelity == EXACT:
            for spoiled in spoil(Formulas(judges.corpus, chip), key.name):
                yield Outcome(spoiled, judges.catching(spoiled.swap))


def table_row(chip: str, found: list[Outcome]) -> str:
    """As docs/evidence.md has it."""
    recipes = {outcome.spoiled.swap.name for outcome in found}
    caught = [outcome for outcome in found if outcome.caught_by]
    without_guide = [outcome for outcome in caught if outcome.caught_by - set(guide.KINDS)]
    shares = (f"{len(part)} ({len(part) / len(found):.0%})" for part in (caught, without_guide))
    return f"| {chip} | {len(recipes)} | {len(found)} | {' | '.join(shares)} |"


def main() -> None:
    corpus = Corpus.load(ROOT / "data")
    judges, short = Judges(corpus, every_check(corpus)), False
    print("| Chip | Exact recipes | Spoiled formulas | Caught | Caught without the guide |")
    for chip in [word for word in sys.argv[1:] if not word.startswith("-")] or CHIPS:
        found = list(outcomes(judges, chip))
        missed = [outcome.spoiled for outcome in found if not outcome.caught_by]
        short |= len(missed) > (1 - TARGET) * len(found)
        print(table_row(chip, found))
        for how, swap in missed if "--missed" in sys.argv else ():
            print(f"  {swap.name}, {how}: {expression.render(swap.new)[:200]}")
    sys.exit(1 if short else 0)


if __name__ == "__main__":
    main()
