"""A name within the vocabularies: finding its mapping, and writing it so that it is found again."""

from __future__ import annotations

from metricdb.database.records import Mapping
from metricdb.model import lookup_key
from metricdb.translation.view import View

LONGEST_NAME = 300


def split_prefix(view: View, name: str) -> tuple[str | None, str]:
    """The vocabulary that a name starts with, as in `event:branch`, and the rest."""
    prefix, colon, rest = name.partition(":")
    vocabulary = prefix.strip().lower()
    return (vocabulary, rest) if colon and vocabulary in view.bundled.vocabularies else (None, name)


def find(view: View, name: str) -> Mapping | None:
    """The mapping with this name or alias; without a prefix, that of the first vocabulary that has one."""
    vocabulary, bare = split_prefix(view, name[:LONGEST_NAME])
    return next((m for m in view.bundled.named(lookup_key(bare)) if vocabulary in (None, m.vocabulary)), None)


def qualified(view: View, mapping: Mapping) -> str:
    """The name, with its vocabulary where the bare name would find another."""
    return mapping.name if find(view, mapping.name) is mapping else f"{mapping.vocabulary}:{mapping.name}"
