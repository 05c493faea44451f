"""What to say about a name that no vocabulary has."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from metricdb.database.records import Mapping
from metricdb.model import COUNTERS, VENDORS, base_name, lookup_key
from metricdb.recipes.catalog import Catalog
from metricdb.translation import vocabularies
from metricdb.translation.view import View

# ncu computes these from the source or the topology; no catalogue lists them.
UNLISTED = re.compile(
    r"(derived|sass|numa|nvlink|profiler|c2clink)__|\w+__pcsamp_|memory_(l1|l2|access|type)|device__attribute_"
)
_OTHER_UNIT = {"sm": "smsp", "smsp": "sm"}
OTHER_UNIT_NOTE = (
    "This chip has it only under another unit: sm__ is for each SM, and smsp__ for each of an SM's four schedulers."
    " Sums of counts agree, but averages and cycles do not."
)


def similar(view: View, name: str) -> list[str]:
    aliases = dict(reversed(view.bundled.aliases))
    close = get_close_matches(lookup_key(name.rpartition(":")[2]), aliases, n=6, cutoff=0.75)
    return list(dict.fromkeys(vocabularies.qualified(view, aliases[key]) for key in close))[:3]


def users_of(view: View, counter: str) -> list[Mapping]:
    """The names whose translation reads this counter on some chip.

    Those that read it with this very suffix come first, and then those with the fewest counters.
    """
    distances = {}
    for mapping in view.bundled.mappings_reading(base_name(counter)):
        counter_sets = {answer.counters for answer in view.bundled.answers(mapping).values()}
        reading = [counters for counters in counter_sets if base_name(counter) in map(base_name, counters)]
        if reading:
            distances[mapping] = min((counter not in counters, len(counters)) for counters in reading)
    return sorted(distances, key=distances.__getitem__)


def fitting_suffix(catalog: Catalog, name: str) -> str:
    """A counter of this catalogue with the suffix that was likeliest meant. A percentage stays one, as does a rate."""
    base, _, suffix = name.partition(".")
    valid, words = catalog.suffixes_of(base), set(re.split("[._]", suffix))
    if repaired := [text for text in (suffix, f"avg.{suffix}", f"sum.{suffix}") if text in valid]:
        return f"{base}.{repaired[0]}".removesuffix(".")
    for mark in ("pct", "second", "cycle"):
        if mark in suffix.replace("percent", "pct"):
            # Only the percentages and peaks that are `sustained` are in common use.
            valid = {text for text in valid if mark in text and "burst" not in text} or valid
            same_rollup = {text for text in valid if text.partition(".")[0] in words}
            ranked = sorted(same_rollup or valid, key=lambda text: (-len(words & set(re.split("[._]", text))), text))
            return f"{base}.{ranked[0]}".removesuffix(".")
    close = get_close_matches(suffix[:100], valid, n=1, cutoff=0.7)
    return f"{base}.{close[0]}" if close else catalog.plain_name(base)


def under_another_unit(name: str, catalog: Catalog) -> str | None:
    """The same counter for a whole SM in place of each of its schedulers, or the other way round."""
    unit, _, rest = name.partition("__")
    other = f"{_OTHER_UNIT.get(unit)}__{rest}"
    return fitting_suffix(catalog, other) if base_name(other) in catalog.counters else None


def misspelt_counter(name: str, bases: Iterable[str]) -> str | None:
    """The base metric that a slip of the fingers made into this name. Another number or word is another quantity."""
    base, known = base_name(name)[:300].lower(), list(bases)
    real_words = {word for other in known for word in other.split("_")}
    for other in get_close_matches(base, known, n=5, cutoff=0.85):
        mistyped, meant = (
            [word for word in one.split("_") if word not in two.split("_")]
            for one, two in ((base, other), (other, base))
        )
        same_numbers = re.findall(r"\d+", base) == re.findall(r"\d+", other)
        is_slip = SequenceMatcher(None, "".join(mistyped), "".join(meant)).ratio() >= 0.7
        is_plural = [word.rstrip("s") for word in mistyped] == [word.rstrip("s") for word in meant]
        if same_numbers and (is_plural or (is_slip and not real_words.issuperset(mistyped))):
            return other
    return None


def explain_counter(view: View, name: str) -> str:
    """For a name that looks like ncu's, and that no chip has."""
    base = base_name(name).lower()
    unit, _, rest = base.partition("__")
    spellings = (base, f"{_OTHER_UNIT.get(unit)}__{rest}")
    meant = next(filter(view.bundled.counter, spellings), None) or misspelt_counter(name, view.bundled.metric_types)
    if not meant or not (known := view.bundled.counter(meant)):
        return f"no chip has {name}. `metricdb search WORD` finds counters."
    guess = fitting_suffix(Catalog({meant: known}, view.bundled.suffixes), meant + name.lower().removeprefix(base))
    return (
        f"{base} has no such suffix. Did you mean {guess}?"
        if meant == base
        else f"no chip has {name}. Did you mean {guess}?"
    )


def explain_unknown(view: View, name: str) -> str:
    if name.lower().startswith(("regex:", "group:", "breakdown:", "pmsampling:")):
        return f"{name} selects counters when ncu runs, so it has no translation. `metricdb check` takes it."
    if UNLISTED.match(name):
        return f"ncu works {name} out when it runs, and no catalogue lists it, so it has no translation."
    if members := view.bundled.groups.get(lookup_key(name)):
        return f"{name} stands for {len(members)} names. `metricdb translate {name}` gives them all."
    if len(rivals := view.bundled.named(lookup_key(name))) > 1:
        return f"{name!r} may be {' or '.join(m.name for m in rivals)}, which differ: letter case matters here."
    if "__" in name:
        return explain_counter(view.of(view.bundled.owners[COUNTERS]), vocabularies.split_prefix(view, name)[1])
    views = (view.of(vendor) for vendor in dict.fromkeys([view.vendor, *VENDORS]))
    if close := next(filter(None, (similar(each, name) for each in views)), None):
        return f"unknown name {name!r}. Did you mean {' or '.join(close)}?"
    if name.startswith("-"):
        return f"{name!r} is neither an option nor a name. --help lists the options."
    return f"unknown name {name!r}. `metricdb search WORD` finds names."
