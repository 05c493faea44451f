"""What the build demands of data/. Each rule is a small function that yields its complaints."""

from __future__ import annotations

from metricdb.curation.corpus import Corpus
from metricdb.curation.lint import derivation, harvest, mappings
from metricdb.model import DEFAULT_VENDOR


def complaints(corpus: Corpus, allow_stale_passes: bool = False) -> list[str]:
    rules = [*mappings.OF_EACH_VENDOR, harvest.unharvested_chips]
    if corpus.vendor == DEFAULT_VENDOR:  # the common files are written in its terms, and are checked with it
        rules += [*mappings.RULES, *derivation.RULES]
    if not allow_stale_passes:
        rules.append(harvest.stale_passes)
    return list(dict.fromkeys(f"{file}: {text}" for rule in rules for file, text in rule(corpus)))
