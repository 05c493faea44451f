"""Lint rules that hold the curated files against the harvested ones."""

from __future__ import annotations

from metricdb.curation import curated, harvested
from metricdb.curation.corpus import Corpus
from metricdb.curation.lint.rule import Complaint, Complaints


def unharvested_chips(corpus: Corpus) -> Complaints:
    for chip in set(corpus.curated.chips.chips) ^ set(corpus.harvested.origins):
        yield Complaint(curated.CHIPS, f"{chip} must be both here and in {harvested.CHIPS}")


def stale_passes(corpus: Corpus) -> Complaints:
    stored = {chip: set(keys) for chip, keys in corpus.harvested.passes.items() if chip not in corpus.slots}
    if any(keys != corpus.pass_keys(chip) for chip, keys in stored.items()):
        yield Complaint(harvested.PASSES, "the stored passes are stale: run scripts/harvest.py passes")
