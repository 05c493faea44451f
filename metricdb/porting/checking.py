"""Whether ncu's own metric names exist on a chip, and what replaces those that do not."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Final, Literal, NamedTuple

from metricdb.errors import MetricDBError
from metricdb.model import Chip, base_name, is_replayed
from metricdb.recipes import expression
from metricdb.recipes.catalog import Catalog, plain_name
from metricdb.recipes.rules import counter_on
from metricdb.translation import architectures, names, vocabularies
from metricdb.translation.suggestions import explain_unknown
from metricdb.translation.view import View, current

CheckStatus = Literal["ok", "missing", "suffix", "legacy", "unknown"]
OK: Final = "ok"
MISSING: Final = "missing"
SUFFIX: Final = "suffix"
LEGACY: Final = "legacy"
UNKNOWN: Final = "unknown"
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
    status: CheckStatus
    replacement: str | None = None
    note: str | None = None

    @property
    def failed(self) -> bool:
        return self.status not in (OK, UNKNOWN)


def check(metrics: Iterable[str] | str, arch: Iterable[str] | str | None = None) -> list[Finding]:
    """Check each name on each GPU.

    metrics: ncu's names, or lists of them with commas.
    arch: one GPU or several; by default the local one.
    """
    view, wanted = current(), list(dict.fromkeys(names.split(metrics)))
    if not wanted:
        raise MetricDBError("no metric names were given")
    selections = [architectures.select(view, text) for text in names.split(arch or ())]
    chips = dict.fromkeys(selection[0] for selection in selections or [architectures.select(view, None)])
    return [Finding(name, chip.arch, chip.name, *_judge(view, name, chip)) for chip in chips for name in wanted]


class _Verdict(NamedTuple):
    status: CheckStatus
    replacement: str | None
    note: str | None


def _judge(view: View, name: str, chip: Chip) -> _Verdict:
    catalogs, base = view.catalogs(chip.name), base_name(name)
    catalog = (
        catalogs[0]
        if catalogs[0].complete
        else next((c for c in catalogs if base in c.counters or c.complete), catalogs[0])
    )
    if catalog.has(name):
        return _Verdict(OK, None, None)
    if name.startswith(_SELECTORS) or _UNLISTED.match(name):
        return _Verdict(UNKNOWN, None, "ncu works this out when it runs; no catalogue lists it.")
    if base in catalog.counters:
        return _Verdict(SUFFIX, _suffixed(catalog, name), _suffix_note(catalog, name))
    if "__" not in name and (mapping := vocabularies.find(view, name)):
        row = view.translation(mapping, chip)
        return _Verdict(
            LEGACY,
            row.expression,
            f"This is a legacy name ({row.fidelity}). {row.note or ''}".strip(),
        )
    usual = plain_name(base, view.bundled.metric_types.get(base))
    for candidate in (name, usual):
        if (tree := counter_on(candidate, catalog, view.bundled.rules.renames)) is not None:
            notes = [
                c.note
                for c in view.bundled.rules.caveats
                if c.approximate and not (c.has or c.lacks) and c.covers(expression.counters(tree))
            ]
            return _Verdict(MISSING, expression.render(tree), " ".join(["It has another name on this chip.", *notes]))
    if not catalog.complete:
        return _Verdict(UNKNOWN, None, "The only dump of this chip is partial, and does not list it.")
    if elsewhere := [other.dump for other in catalogs if other.has(name)]:
        return _Verdict(OK, None, f"Only the ingested {elsewhere[0]} has it.")
    if base in view.bundled.metric_types:
        return _Verdict(
            MISSING,
            None,
            view.bundled.rules.why_absent([name], catalog)
            or "Other chips have it, but this one has nothing in its place.",
        )
    if "__" not in name:
        return _Verdict(MISSING, None, explain_unknown(view, name[:300]))
    close = get_close_matches(base[:300], catalog.counters, n=1, cutoff=0.85)
    guess = _suffixed(catalog, close[0] + name.removeprefix(base)) if close else None
    return _Verdict(MISSING, None, "No chip has it." + (f" Did you mean {guess}?" if guess else ""))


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
