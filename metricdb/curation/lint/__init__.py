"""What the build demands of data/. Each rule is a small function that yields its complaints."""

from __future__ import annotations

from metricdb.curation.corpus import Corpus
from metricdb.curation.lint import derivation, harvest, mappings


def complaints(corpus: Corpus, allow_stale_passes: bool = False) -> list[str]:
    rules = [*mappings.RULES, *derivation.RULES, *harvest.RULES]
    if allow_stale_passes:
        rules.remove(harvest.stale_passes)
    return list(dict.fromkeys(f"{file}: {text}" for rule in rules for file, text in rule(corpus)))
