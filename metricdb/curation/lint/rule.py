"""What a lint rule yields."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from metricdb.curation.corpus import Corpus
from metricdb.curation.curated import Key


class Complaint(NamedTuple):
    file: str | Path  # within data/, or within the vendor's folder there
    text: str


Complaints = Iterator[Complaint]


def about(corpus: Corpus, key: Key, text: str) -> Complaint:
    """A complaint about one mapping."""
    return Complaint(corpus.curated.files[key], f"{key.name}: {text}")
