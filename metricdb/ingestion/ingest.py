"""Adding dumps to the user's store, listing them and removing them."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from metricdb.errors import MetricDBError
from metricdb.ingestion import changes
from metricdb.ingestion import from_ncu as installed
from metricdb.ingestion.changes import PassChange, TranslationChange
from metricdb.ingestion.readers.detect import read_dump
from metricdb.ingestion.readers.dump import Dump, NameList
from metricdb.model import Chip, capability
from metricdb.store import writing
from metricdb.store.location import store_path
from metricdb.store.reading import Contents, Source, Store
from metricdb.store.writing import Addition
from metricdb.support.inputs import STDIN_NAME, STREAM_NAME, Input, Readable, open_input, several
from metricdb.translation import architectures, devices, vocabularies
from metricdb.translation.overlay import Overlay
from metricdb.translation.view import View, bundled


@dataclass(frozen=True)
class CatalogReport:
    """`new`, `gone` and `passes` are against the bundled catalogue of `baseline`, if there is one."""

    source: Source
    baseline: str | None
    new: list[str]
    gone: list[str]
    passes: list[PassChange]
    translations: list[TranslationChange]


@dataclass(frozen=True)
class NamesReport:
    """An nvprof listing makes no catalogue, so nothing of it is stored."""

    origin: str
    device: str | None
    vocabulary: str
    known: list[str]
    unknown: list[str]


@dataclass(frozen=True)
class IngestReport:
    """`stored` is false after a dry run, and where there was no catalogue to store."""

    catalogs: list[CatalogReport]
    name_lists: list[NamesReport]
    stored: bool


class _Found(NamedTuple):
    origin: str
    dump: Dump


class _Wishes(NamedTuple):
    """What the user says of the dumps; see `ingest`."""

    sm: int | None
    like: Chip | None
    prefer: bool
    complete: bool | None


def sources() -> list[Source]:
    """The dumps in the user's store."""
    return Store(store_path()).dumps if os.path.exists(store_path()) else []


def remove_sources(*ids: int) -> list[Source]:
    """Remove dumps from the user's store, all of them or none, and return them.

    ids: the `id` of each, as `sources` gives it.
    """
    return writing.remove(store_path(), ids)


def ingest(
    dumps: Iterable[Readable] | Readable = (),
    *,
    chip: str | None = None,
    sm: str | int | None = None,
    like: str | None = None,
    prefer: bool = False,
    complete: bool | None = None,
    from_ncu: bool = False,
    dry_run: bool = False,
) -> IngestReport:
    """Read dumps and store their catalogues, all of them or none.

    dumps: saved metric lists. Each is a path, a file object, or `-` for standard input.
    chip: the chip of a dump that has no header, or the one to take from a dump of several.
    sm: a new chip's compute capability, such as `12.0`.
    like: a known GPU whose compute capability a new chip shares, and against which it is reported.
    prefer: believe these dumps over the bundled catalogue.
    complete: whether they list every metric. By default that is told from their contents.
    from_ncu: also ask the installed ncu, for `chip` or the local GPU.
    dry_run: report, and store nothing.
    """
    store = Store(store_path()) if os.path.exists(store_path()) else None
    before = View(bundled(), Overlay(bundled(), store.dumps, store.contents) if store else None)
    chip = _chip_name(before, chip) if chip else None
    wishes = _Wishes(_capability(sm), architectures.select(before, like)[0] if like else None, prefer, complete)
    found, listings = _read(before, several(dumps))
    if from_ncu:
        tool, queried = installed.query(before, chip)
        found += [_Found(tool, dump) for dump in queried]
    if not found and not listings:
        raise MetricDBError("there is nothing to ingest: give a dump, `-` for standard input, or --from-ncu")

    additions = [_addition(before, entry, wishes) for entry in _assign_chips(before, found, chip)]
    after = _view_with(before, additions)
    reports = [_report(before, after, addition, wishes.like) for addition in additions]
    if additions and not dry_run:
        stored = writing.add(store_path(), additions)
        reports = [replace(report, source=dump) for report, dump in zip(reports, stored, strict=True)]
    return IngestReport(reports, listings, bool(additions) and not dry_run)


def _read(view: View, files: Iterable[Readable]) -> tuple[list[_Found], list[NamesReport]]:
    found, listings = [], []
    for given in files:
        with open_input(given) as file:
            origin = _origin(file)
            for part in read_dump(file):
                if isinstance(part, Dump):
                    found.append(_Found(origin, part))
                else:
                    listings.append(_names_report(view, origin, part))
    return found, listings


def _origin(file: Input) -> str:
    """A pipe's name does not tell one dump from the next, so only a file on disk is known by its own."""
    if file.path:
        return os.fsencode(os.path.abspath(file.path)).decode(errors="replace")
    return STDIN_NAME if file.name == STDIN_NAME else STREAM_NAME


def _chip_name(view: View, text: str) -> str:
    name = text.strip().lower()
    if re.fullmatch(r"[a-z]{2}\d\d\w{1,3}", name, re.A) and not capability(name):
        return architectures.select(view, name)[0].name if name in view.chips else _maybe_product(view, name)
    try:
        return architectures.select(view, text)[0].name
    except MetricDBError as error:
        raise MetricDBError(f"--chip takes a chip's name, such as ga102: {error}") from None


def _maybe_product(view: View, name: str) -> str:
    """`gb200` looks like a chip, but is a product."""
    return next((chip.name for chip in view.chips.values() if name in map(str.lower, chip.products)), name)


def _capability(sm: str | int | None) -> int | None:
    number = capability(str(sm)) if sm is not None else None
    if sm is not None and (number is None or number < 70):
        raise MetricDBError(f"--sm takes a compute capability from 7.0 on, such as 120 or 12.0, not {sm!r}")
    return number


def _assign_chips(view: View, found: list[_Found], chip: str | None) -> list[_Found]:
    """`chip` names the dumps that have no header, or picks one chip out of several."""
    headed = {dump.chip for _, dump in found if dump.chip}
    if chip and all(dump.chip for _, dump in found) and headed:
        if chip not in headed:
            raise MetricDBError(f"--chip says {chip}, but the dump's header says {', '.join(sorted(headed))}")
        found = [entry for entry in found if entry.dump.chip == chip]
    for origin, dump in found:
        dump.chip = dump.chip or chip
        family = devices.retired_family(view, dump.chip or "")
        if family or any(name.endswith(("__sol_pct", "__busy_cycles_avg")) for name in dump.counters):
            raise MetricDBError(
                f"this is a dump of a {family.title() if family else 'pre-Volta'} chip, whose counters have"
                " other names and which today's ncu cannot profile; keep using nvprof there",
                file=origin,
            )
        if dump.chip is None:
            raise MetricDBError("the dump has no header that names its chip; give it with --chip", file=origin)
    return found


def _addition(view: View, found: _Found, wishes: _Wishes) -> Addition:
    origin, dump = found
    assert dump.chip
    known = view.bundled.chips.get(dump.chip)
    if known and wishes.sm and wishes.sm != known.sm:
        raise MetricDBError(f"{dump.chip} is {known.arch}, but --sm says sm_{wishes.sm}")
    like = known or wishes.like or view.chips.get(dump.chip)
    gap = {None: dump.gap, True: None, False: "it was ingested with --partial"}[wishes.complete]
    digest = hashlib.sha256(repr((sorted(dump.counters.values()), sorted(dump.passes.items()))).encode()).hexdigest()
    described = Source(
        id=None,
        chip=dump.chip,
        tool=dump.tool,
        origin=origin,
        complete=gap is None,
        gap=gap,
        preferred=wishes.prefer,
        sm=wishes.sm or (like.sm if like else None),
        family=like.family if like else None,
        product=dump.product,
        metrics=len(dump.counters),
        digest=digest,
        added=datetime.now(UTC).date().isoformat(),
    )
    return Addition(described, Contents(dump.counters, dump.passes))


def _view_with(before: View, additions: list[Addition]) -> View:
    added, old = dict(additions), before.overlay
    kept = [dump for dump in old.dumps if not any(writing.supersedes(new, dump) for new in added)] if old else []

    def contents(dump: Source) -> Contents:
        return old.contents(dump) if old and dump not in added else added[dump]

    return View(before.bundled, Overlay(before.bundled, [*kept, *added], contents))


def _report(before: View, after: View, addition: Addition, like: Chip | None) -> CatalogReport:
    dump, contents = addition
    translations = changes.translation_changes(before, after, dump.chip)
    baseline = before.bundled.chips.get(dump.chip, like)
    if baseline and baseline.curated:
        new, gone, passes = changes.counter_changes(dump, contents, before.bundled.catalog(baseline.name))
        return CatalogReport(dump, baseline.name, new, gone, passes, translations)
    new = sorted(set(contents.counters) - set(before.bundled.metric_types))
    return CatalogReport(dump, None, new, [], [], translations)


def _names_report(view: View, origin: str, listing: NameList) -> NamesReport:
    known = {name: bool(vocabularies.find(view, f"{listing.vocabulary}:{name}")) for name in listing.names}
    return NamesReport(
        origin, listing.device, listing.vocabulary, [n for n in known if known[n]], [n for n in known if not known[n]]
    )
