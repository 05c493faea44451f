"""Whether ncu's own metric names exist on a chip, and what replaces those that do not."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from metricdb import expression
from metricdb.catalog import Catalog, plain_name
from metricdb.errors import MetricDBError
from metricdb.model import Chip, base_name, is_replayed
from metricdb.resolve import respell, why_absent
from metricdb.translation import architectures, names
from metricdb.translation.suggestions import explain_unknown
from metricdb.translation.view import View, current

OK, MISSING, SUFFIX, LEGACY, UNKNOWN = "ok", "missing", "suffix", "legacy", "unknown"
_SELECTORS = ("regex:", "group:", "breakdown:", "pmsampling:")
# ncu computes these from the source or the topology; no catalogue lists them.
_UNLISTED = re.compile(
    r"(derived|sass|numa|nvlink|profiler|c2clink)__|\w+__pcsamp_|memory_(l1|l2|access|type)|device__attribute_"
)


@dataclass(frozen=True)
class Finding:
    """`status` is ok, missing, suffix, legacy, or unknown where the catalogues cannot tell."""

    name: str
    arch: str
    chip: str
    status: str
    replacement: str | None = None
    note: str | None = None

    @property
    def failed(self) -> bool:
        return self.status not in (OK, UNKNOWN)


def check(metrics: Iterable[str] | str, arch: Iterable[str] | str | None = None) -> list[Finding]:
    """Check each name on each architecture; without one, on the local GPU."""
    view, wanted = current(), list(dict.fromkeys(names.split(metrics)))
    if not wanted:
        raise MetricDBError("no metric names were given")
    selections = [architectures.select(view, text) for text in names.split(arch or ())]
    chips = dict.fromkeys(selection[0] for selection in selections or [architectures.select(view, None)])
    return [Finding(name, chip.arch, chip.name, *_judge(view, name, chip)) for chip in chips for name in wanted]


def _judge(view: View, name: str, chip: Chip) -> tuple[str, str | None, str | None]:
    catalogs, base = [catalog for _, catalog in view.catalogs(chip.name)], base_name(name)
    catalog = (
        catalogs[0]
        if catalogs[0].complete
        else next((c for c in catalogs if base in c.counters or c.complete), catalogs[0])
    )
    if catalog.has(name):
        return OK, None, None
    if name.startswith(_SELECTORS) or _UNLISTED.match(name):
        return UNKNOWN, None, "ncu works this out when it runs; no catalogue lists it."
    if base in catalog.counters:
        return SUFFIX, _suffixed(catalog, name), _suffix_note(catalog, name)
    if "__" not in name and (mapping := names.find(view, name)):
        row = view.translation(mapping, chip)
        return (
            LEGACY,
            row.expression,
            f"This is a legacy name ({row.fidelity}). {row.note or ''}".strip(),
        )
    usual = plain_name(base, view.bundled.metric_types.get(base))
    for spelled in (name, usual):
        if (tree := respell(spelled, catalog, view.bundled.rules.renames)) is not None:
            notes = [
                c.note
                for c in view.bundled.rules.caveats
                if c.approximate and not (c.has or c.lacks) and c.covers(expression.counters(tree))
            ]
            return MISSING, expression.render(tree), " ".join(["It has another name on this chip.", *notes])
    if not catalog.complete:
        return UNKNOWN, None, "The only dump of this chip is partial, and does not list it."
    if elsewhere := [label for label, other in view.catalogs(chip.name) if other.has(name)]:
        return OK, None, f"Only the ingested {elsewhere[0]} has it."
    if base in view.bundled.metric_types:
        return (
            MISSING,
            None,
            why_absent([name], view.bundled.rules.absences)
            or "Other chips have it, but this one has nothing in its place.",
        )
    if "__" not in name:
        return MISSING, None, explain_unknown(view, name[:300])
    close = get_close_matches(base[:300], catalog.counters, n=1, cutoff=0.85)
    guess = _suffixed(catalog, close[0] + name.removeprefix(base)) if close else None
    return MISSING, None, "No chip has it." + (f" Did you mean {guess}?" if guess else "")


def _suffixed(catalog: Catalog, name: str) -> str:
    base, _, suffix = name.partition(".")
    valid = catalog.suffixes_of(base)
    close = [s for s in (suffix, f"avg.{suffix}", f"sum.{suffix}") if s in valid] or get_close_matches(
        suffix[:100], valid, n=1, cutoff=0.7
    )
    return f"{base}.{close[0]}".removesuffix(".") if close else catalog.plain_name(base)


def _suffix_note(catalog: Catalog, name: str) -> str:
    if not is_replayed(name):
        return "It takes no suffix."
    if "." in name:
        return f"A {(catalog.counters[base_name(name)].type or 'metric').lower()} has no such suffix."
    return "It has no suffix, so it names no single value."
