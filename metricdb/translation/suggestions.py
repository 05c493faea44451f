"""What to say about a name that no vocabulary has."""

from __future__ import annotations

from difflib import get_close_matches

from metricdb.database.bundled import Mapping
from metricdb.model import base_name, lookup_key
from metricdb.translation import names
from metricdb.translation.view import View


def similar(view: View, name: str) -> list[str]:
    spellings = dict(reversed(view.bundled.spellings))
    close = get_close_matches(lookup_key(name.rpartition(":")[2]), spellings, n=6, cutoff=0.75)
    return list(dict.fromkeys(names.qualified(view, spellings[key]) for key in close))[:3]


def users_of(view: View, counter: str) -> list[Mapping]:
    """The legacy names whose translation reads this counter on some chip; the simplest and closest first."""
    ranked = []
    for mapping in view.bundled.mappings_reading(base_name(counter)):
        used = {row[2] for row in view.bundled.answers(mapping).values()}
        ranks = [(counter not in row, len(row)) for row in used if base_name(counter) in map(base_name, row)]
        if ranks:
            ranked.append((min(ranks), mapping.id, mapping))
    return [entry[2] for entry in sorted(ranked)]


def explain_unknown(view: View, name: str) -> str:
    if base_name(name) in view.bundled.metric_types:
        users = [names.qualified(view, mapping) for mapping in users_of(view, name)]
        # NVIDIA's guide is where people meet ncu names, also those that we replace.
        users += [m.name for m, formula, _ in view.bundled.guide() if formula == name and m.name not in users]
        legacy = f"Its legacy names: {', '.join(users[:8])}." if users else "No legacy name uses it."
        return f"{name} is an ncu name already. {legacy} `metricdb show` and `metricdb check` take it."
    if close := similar(view, name):
        return f"unknown name {name!r}. Did you mean {' or '.join(close)}?"
    if name.startswith("-"):
        return f"{name!r} is neither an option nor a name. --help lists the options."
    return f"unknown name {name!r}. `metricdb search WORD` finds names."
