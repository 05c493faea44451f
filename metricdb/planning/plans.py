"""Several names at once: their counters, the passes that these need, and the ncu line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError
from metricdb.model import Chip, pass_key
from metricdb.support.words import words_of
from metricdb.translation import architectures, names
from metricdb.translation.records import Translation
from metricdb.translation.view import View, current

# Whole numbers keep every digit in base units, and nvprof left the clocks free.
NCU_DEFAULTS = {"--print-units": "base", "--clock-control": "none"}


@dataclass(frozen=True)
class Passes:
    """Bounds on the replay passes. None is unknown, or, if `exact`, nothing to replay."""

    min: int | None
    max: int | None
    exact: bool


@dataclass(frozen=True)
class Plan:
    """`command` is None when there is nothing to collect."""

    arch: str
    chip: str
    translations: tuple[Translation, ...]
    passes: Passes
    command: tuple[str, ...] | None
    remarks: tuple[str, ...] = ()

    @property
    def counters(self) -> tuple[str, ...]:
        return counters_of(self.translations)


def counters_of(translations: Iterable[Translation]) -> tuple[str, ...]:
    """What to ask ncu for. Every ncu line that metricdb writes comes from here."""
    return tuple(dict.fromkeys(counter for row in translations for counter in row.to_collect))


def ncu_line(counters: Sequence[str], tail: Sequence[str] = ()) -> list[str]:
    """`tail` is the user's own ncu options, then the program. ncu rejects repeats, so theirs replace ours."""
    own, rest = set(), list(tail)
    while rest and rest[0].startswith("-"):
        option = rest.pop(0)
        own.add(option.partition("=")[0])
        if "=" not in option and len(rest) > 1 and not rest[0].startswith(("-", "./", "/")):
            rest.pop(0)
    if "--metrics" in own:
        raise MetricDBError("ncu takes --metrics only once, and metricdb writes it; leave it out after `--`")
    defaults = [word for option, value in NCU_DEFAULTS.items() if option not in own for word in (option, value)]
    return ["ncu", *defaults, "--metrics", ",".join(counters), *tail]


def translations(view: View, mappings: Iterable[Mapping], chips: Sequence[Chip]) -> tuple[Translation, ...]:
    return tuple(view.translation(mapping, chips[0], tuple(chips[1:])) for mapping in mappings)


def plan(metrics: Iterable[str] | str, arch: str | None = None, *, app: Sequence[str] | str = ()) -> Plan:
    """Translate several names, and work out what collecting them together takes.

    metrics: names, lists of them with commas, or `all`.
    arch: the GPU; by default the local one.
    app: what ends the ncu call: your own ncu options, then the program. A string is split as a shell does.
    """
    view = current()
    chips, metrics = architectures.select(view, arch), names.split(metrics)
    rows = translations(view, names.expand(view, metrics), chips)
    counters, chip = counters_of(rows), chips[0]
    remarks = list(filter(None, [architectures.doubt(arch, chips)])) + names.twin_remarks(view, metrics)
    if len({row.catalog for row in rows if row.counters}) > 1 and not any(
        all(map(catalog.has, counters)) for catalog in view.catalogs(chip.name)
    ):
        remarks.append("these rows rest on different catalogues, and no one ncu is known to have all their counters")
    line = tuple(ncu_line(counters, words_of(app))) if counters else None
    return Plan(chip.arch, chip.name, rows, total_passes(rows, chip), line, tuple(remarks))


def command(
    metrics: Iterable[str] | str, arch: str | None = None, *, app: Sequence[str] | str = ()
) -> list[str] | None:
    """The arguments of the ncu call that collects these names; None if none can be translated.

    metrics: names, lists of them with commas, or `all`.
    arch: the GPU; by default the local one.
    app: what ends the ncu call: your own ncu options, then the program. A string is split as a shell does.
    """
    view = current()
    counters = counters_of(translations(view, names.expand(view, metrics), architectures.select(view, arch)[:1]))
    return ncu_line(counters, words_of(app)) if counters else None


def total_passes(rows: Sequence[Translation], chip: Chip) -> Passes:
    known = {frozenset(key.split(",")): row.passes for row in rows if (key := pass_key(row.counters))}
    if not known:
        return Passes(None, None, True)
    widest = [known[group] for group in known if not any(group < other for other in known)]
    if len(widest) == 1 and widest[0]:
        return Passes(widest[0], widest[0], True)

    from metricdb.nvidia import scheduler

    planner = scheduler.for_chip(chip.name)
    if planner and (total := planner.passes(counters_of(rows))):
        return Passes(total, total, True)
    # Passes do not add: together the rows need at least what the costliest one does, and at most their sum.
    # The scheduler is greedy, though, and now and then spends one more where rows compete for a unit's counters.
    least = max(filter(None, known.values()), default=None)
    units = [unit for group in known for unit in {name.partition("__")[0].removesuffix("sp") for name in group}]
    most = sum(filter(None, widest))
    if len(units) > len(set(units)):
        most += 1
    return Passes(least, most if all(widest) else None, False)
