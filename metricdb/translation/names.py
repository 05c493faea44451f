"""From what users type to mappings."""

from __future__ import annotations

from metricdb.database.records import Mapping
from metricdb.errors import UnknownNameError
from metricdb.model import COUNTERS, lookup_key
from metricdb.translation.view import View
from metricdb.translation.vocabularies import LONGEST_NAME, find, is_legacy, split_prefix, twins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def require(view: View, name: str) -> Mapping:
    return find(view, name) or _refuse(view, [name])


def expand(view: View, names: Iterable[str] | str) -> list[Mapping]:
    """The mappings for names, comma-separated lists, groups and `all`, each once."""
    found: list[Mapping] = []
    unknown = []
    for name in (given := split(names)):
        vocabulary, bare = split_prefix(view, name)
        if lookup_key(bare) == "all" and vocabulary != COUNTERS:
            found += _all_of(view, vocabulary or "nvprof")
        elif mapping := find(view, name):
            found.append(mapping)
        elif members := view.bundled.groups.get(lookup_key(name)):
            found += [require(view, member) for member in members]
        else:
            unknown.append(name)
    if unknown and (phrase := find(view, " ".join(given))):
        return [phrase]  # a display name without quotes around it
    if unknown:
        _refuse(view, unknown)
    if not found:
        raise UnknownNameError("no metric names were given")
    return list(dict.fromkeys(found))


def _all_of(view: View, vocabulary: str) -> list[Mapping]:
    """Of the old tools' names, only those that they still offered on Volta."""
    mappings = view.bundled.mappings_of(vocabulary)
    return [mapping for mapping in mappings if mapping.in_all or not is_legacy(view, mapping)]


def twin_remarks(view: View, names: Iterable[str] | str) -> list[str]:
    """For a name such as "Achieved Occupancy", which is nvprof's fraction but also ncu's label for a percentage."""
    remarks = []
    for name in dict.fromkeys([*split(names), " ".join(split(names))]):
        for twin in twins(view, name):
            meant = require(view, name)
            remarks.append(
                f'"{name}" is taken as {meant.vocabulary}:{meant.name} ({meant.unit});'
                f' "{twin.vocabulary}:{twin.name}" ({twin.unit}) has the same name'
            )
    return remarks


def split(names: Iterable[str] | str) -> list[str]:
    lists = [names] if isinstance(names, str) else names
    return [name.strip() for text in lists for name in text.split(",") if name.strip()]


def _refuse(view: View, names: list[str]) -> Mapping:
    from metricdb.translation.suggestions import explain_unknown

    reasons = [explain_unknown(view, name[:LONGEST_NAME]) for name in names[:10]]
    raise UnknownNameError("\n".join(reasons + ([f"... and {len(names) - 10} more"] if len(names) > 10 else [])))
