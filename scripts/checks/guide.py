"""The mappings against NVIDIA's transition guide, which names no chip and is wrong in places."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from checks.base import Check, Formulas
from checks.quantities import numerator, quantities
from metricdb.curation.corpus import Corpus, same_formula
from metricdb.recipes import expression
from metricdb.recipes.expression import Node

KINDS = ("guide", "guide-counters")


def _same_formula(name: str, theirs: Node, formulas: Formulas) -> bool:
    return same_formula(formulas[name], theirs)


def _same_counters(name: str, theirs: Node, formulas: Formulas) -> bool:
    """The guide's suffix may stand for our divisor."""
    return quantities(theirs) in (quantities(formulas[name]), quantities(numerator(formulas[name])))


def checks(corpus: Corpus) -> Iterator[Check]:
    curated = corpus.curated
    for key, text in curated.guide.items():
        if text is None:
            continue
        name, theirs = f"{key.vocabulary}:{key.name}".removeprefix("nvprof:"), expression.parse(text)
        # One chip for each of our expressions, the oldest first.
        chips = {Formulas(corpus, chip).text(name): chip for chip in reversed(curated.chips.chips)}
        oldest = next(filter(None, (Formulas(corpus, chip).text(name) for chip in curated.chips.chips)), None)
        rescaled = key in curated.differences and curated.differences[key].same_counters
        for ours, chip in chips.items():
            if ours and same_formula(expression.parse(ours), theirs):
                holds = partial(_same_formula, name, theirs)
                yield Check("guide", chip, (name,), "is the guide's formula", holds, by_value=False)
            elif ours and rescaled and (ours == oldest or _same_counters(name, theirs, Formulas(corpus, chip))):
                holds = partial(_same_counters, name, theirs)
                yield Check("guide-counters", chip, (name,), "has the guide's counters", holds, by_value=False)
