"""What to say about a name that no vocabulary has."""

from __future__ import annotations

from difflib import get_close_matches

from metricdb.database.records import Mapping
from metricdb.model import base_name, lookup_key
from metricdb.translation import vocabularies
from metricdb.translation.view import View


def similar(view: View, name: str) -> list[str]:
    aliases = dict(reversed(view.bundled.aliases))
    close = get_close_matches(lookup_key(name.rpartition(":")[2]), aliases, n=6, cutoff=0.75)
    return list(dict.fromkeys(vocabularies.qualified(view, aliases[key]) for key in close))[:3]


def users_of(view: View, counter: str) -> list[Mapping]:
    """The legacy names whose translation reads this counter on some chip.

    Those that read it with this very suffix come first, and then those with the fewest counters.
    """
    distances = {}
    for mapping in view.bundled.mappings_reading(base_name(counter)):
        counter_sets = {answer.counters for answer in view.bundled.answers(mapping).values()}
        reading = [counters for counters in counter_sets if base_name(counter) in map(base_name, counters)]
        if reading:
            distances[mapping] = min((counter not in counters, len(counters)) for counters in reading)
    return sorted(distances, key=distances.__getitem__)


def explain_unknown(view: View, name: str) -> str:
    if base_name(name) in view.bundled.metric_types:
        users = [vocabularies.qualified(view, mapping) for mapping in users_of(view, name)]
        # NVIDIA's guide is where people meet ncu names, also those that we replace.
        users += [
            row.mapping.name for row in view.bundled.guide() if row.formula == name and row.mapping.name not in users
        ]
        legacy = f"Its legacy names: {', '.join(users[:8])}." if users else "No legacy name uses it."
        return f"{name} is an ncu name already. {legacy} `metricdb show` and `metricdb check` take it."
    if close := similar(view, name):
        return f"unknown name {name!r}. Did you mean {' or '.join(close)}?"
    if name.startswith("-"):
        return f"{name!r} is neither an option nor a name. --help lists the options."
    return f"unknown name {name!r}. `metricdb search WORD` finds names."
