"""Which names and counters answer some words, and which of them to give first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError
from metricdb.model import Chip, base_name, lookup_key
from metricdb.translation import names, vocabularies
from metricdb.translation.view import View

_SHORTEST_PLURAL = 5  # letters; "sms" and "less" stay as they are


class _Meaning(NamedTuple):
    """An entry of data/words.toml whose phrase is in the query. `rest` are the query's other words."""

    names: Sequence[str]
    counters: Sequence[str]
    rest: Sequence[str]


class Query:
    def __init__(self, view: View, text: str) -> None:
        self.view, self.key = view, lookup_key(base_name(text) if "__" in text else text)
        if not self.key:
            raise MetricDBError("there is nothing to search for: give a word of a name or of its summary")
        self.words = self.key.split("_")
        self.meanings = [] if "__" in text else _meanings(view, self.words)

    def mappings(self, chips: Iterable[Chip]) -> list[Mapping]:
        """What works on one of the chips comes first."""
        texts, chips = _texts(self.view), list(chips)
        meant = [
            mapping
            for meaning in self.meanings
            if meaning.names
            for mapping in names.expand(self.view, meaning.names)
            if _holds(texts[mapping], meaning.rest)
        ]
        place = {mapping: number for number, mapping in enumerate(dict.fromkeys(meant))}
        hits = [mapping for mapping, text in texts.items() if mapping in place or _holds(text, self.words)]

        def rank(mapping: Mapping) -> tuple[int, ...]:
            works = any(self.view.translation(mapping, chip).expression for chip in chips)
            is_the_name = lookup_key(mapping.name) == self.key
            is_in_the_name = _holds(_spaced(mapping.name), self.words)
            is_retired = not mapping.in_all and vocabularies.is_legacy(self.view, mapping)
            is_todays = mapping.vocabulary == "portable"
            listed = place.get(mapping, len(place))
            return not works, not is_the_name, listed, is_retired, not is_in_the_name, not is_todays

        return sorted(hits, key=rank)

    def counters(self, among: Iterable[str]) -> list[str]:
        return sorted(name for name in among if _holds(name.lower(), self.words) or self._means(name))

    def _means(self, counter: str) -> bool:
        meanings = (meaning for meaning in self.meanings if _holds(counter, meaning.rest))
        return any(fnmatchcase(counter, glob) for meaning in meanings for glob in meaning.counters)


def _meanings(view: View, words: Sequence[str]) -> list[_Meaning]:
    """The phrases that leave the fewest words over come first."""
    found = []
    for entry in view.bundled.words:
        for phrase in entry["words"]:
            own = set(map(_singular, lookup_key(phrase).split("_")))
            if own <= set(map(_singular, words)):
                rest = [word for word in words if _singular(word) not in own]
                found.append(_Meaning(entry["names"], entry["counters"], rest))
    return sorted(found, key=lambda meaning: len(meaning.rest))


def _texts(view: View) -> dict[Mapping, str]:
    """Each name's summary, spellings and groups."""
    texts: dict[Mapping, str] = {}
    for key, mapping in view.bundled.aliases:
        texts[mapping] = texts.get(mapping, _spaced(mapping.summary)) + _spaced(key)
    for group in view.bundled.groups:
        for mapping in names.expand(view, group):
            texts[mapping] += _spaced(group)
    return texts


def _spaced(text: str) -> str:
    return lookup_key(text).replace("_", " ") + " "


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) >= _SHORTEST_PLURAL else word


def _holds(text: str, words: Iterable[str]) -> bool:
    """A plural finds its singular, so that `tensor cores` finds what `tensor core` does."""
    return all(word in text or f"{_singular(word)} " in text for word in words)
