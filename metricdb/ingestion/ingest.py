"""Adding dumps to the user's store, listing them and removing them."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from metricdb.database import store_writer
from metricdb.database.location import store_path
from metricdb.database.store import Contents, Source, Store
from metricdb.dumps.detect import read_dump
from metricdb.dumps.dump import Dump, NameList
from metricdb.errors import MetricDBError
from metricdb.ingestion import changes
from metricdb.ingestion import from_ncu as installed
from metricdb.ingestion.changes import PassChange, TranslationChange
from metricdb.model import Chip
from metricdb.support.inputs import STDIN_NAME, PathLike, open_input
from metricdb.translation import architectures, devices, names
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
    catalogs: list[CatalogReport]
    name_lists: list[NamesReport]
    stored: bool


def sources() -> list[Source]:
    """The dumps in the user's store."""
    return Store(store_path()).sources if os.path.exists(store_path()) else []


def remove_sources(*ids: int) -> list[Source]:
    """Remove dumps from the user's store, all of them or none."""
    return store_writer.remove(store_path(), ids)


def ingest(
    dumps: Iterable[PathLike] | PathLike = (),
    *,
    chip: str | None = None,
    sm: str | int | None = None,
    like: str | None = None,
    prefer: bool = False,
    complete: bool | None = None,
    from_ncu: bool = False,
    dry_run: bool = False,
) -> IngestReport:
    """Read dumps (`-` is standard input) and store their catalogues, all of them or none."""
    store = Store(store_path()) if os.path.exists(store_path()) else None
    before = View(bundled(), Overlay(bundled(), store.sources, store.contents) if store else None)
    chip = _chip_name(before, chip) if chip else None
    model = architectures.select(before, like)[0] if like else None
    found = _read([dumps] if isinstance(dumps, str | os.PathLike) else dumps)
    if from_ncu:
        tool, queried = installed.query(before, chip)
        found += [(tool, dump) for dump in queried]
    if not found:
        raise MetricDBError("there is nothing to ingest: give a dump, `-` for standard input, or --from-ncu")

    catalogs = _assign_chips(before, [(origin, dump) for origin, dump in found if isinstance(dump, Dump)], chip)
    additions = [_source(before, origin, dump, _capability(sm), model, prefer, complete) for origin, dump in catalogs]
    after = _view_with(before, additions)
    reports = [_report(before, after, *addition, model) for addition in additions]
    if additions and not dry_run:
        stored = store_writer.add(store_path(), additions)
        reports = [replace(report, source=source) for report, source in zip(reports, stored, strict=True)]
    listings = [_names_report(before, origin, dump) for origin, dump in found if isinstance(dump, NameList)]
    return IngestReport(reports, listings, bool(additions) and not dry_run)


def _read(paths: Iterable[PathLike]) -> list[tuple[str, Dump | NameList]]:
    found = []
    for path in paths:
        with open_input(path) as source:
            origin = os.fsencode(os.path.abspath(source.path)).decode(errors="replace") if source.path else STDIN_NAME
            found += [(origin, dump) for dump in read_dump(source)]
    return found


def _chip_name(view: View, text: str) -> str:
    name = text.strip().lower()
    if re.fullmatch(r"[a-z]{2}\d\d\w{1,3}", name, re.A) and not architectures.capability(name):
        return architectures.select(view, name)[0].name if name in view.chips else _maybe_product(view, name)
    try:
        return architectures.select(view, text)[0].name
    except MetricDBError as error:
        raise MetricDBError(f"--chip takes a chip's name, such as ga102: {error}") from None


def _maybe_product(view: View, name: str) -> str:
    """`gb200` looks like a chip, but is a product."""
    return next((chip.name for chip in view.chips.values() if name in map(str.lower, chip.products)), name)


def _capability(sm: str | int | None) -> int | None:
    number = architectures.capability(str(sm)) if sm is not None else None
    if sm is not None and (number is None or number < 70):
        raise MetricDBError(f"--sm takes a compute capability from 7.0 on, such as 120 or 12.0, not {sm!r}")
    return number


def _assign_chips(view: View, dumps: list[tuple[str, Dump]], chip: str | None) -> list[tuple[str, Dump]]:
    """`chip` names the dumps that have no header, or picks one chip out of several."""
    headed = {dump.chip for _, dump in dumps if dump.chip}
    if chip and all(dump.chip for _, dump in dumps) and headed:
        if chip not in headed:
            raise MetricDBError(f"--chip says {chip}, but the dump's header says {', '.join(sorted(headed))}")
        dumps = [(origin, dump) for origin, dump in dumps if dump.chip == chip]
    for origin, dump in dumps:
        dump.chip = dump.chip or chip
        family = devices.retired_family(view, dump.chip or "")
        if family or any(name.endswith(("__sol_pct", "__busy_cycles_avg")) for name in dump.counters):
            raise MetricDBError(
                f"{origin}: this is a dump of a {family.title() if family else 'pre-Volta'} chip, whose counters have"
                " other names and which today's ncu cannot profile; keep using nvprof there"
            )
        if dump.chip is None:
            raise MetricDBError(f"{origin}: the dump has no header that names its chip; give it with --chip")
    return dumps


def _source(
    view: View, origin: str, dump: Dump, sm: int | None, model: Chip | None, prefer: bool, complete: bool | None
) -> tuple[Source, Contents]:
    assert dump.chip
    known = view.bundled.chips.get(dump.chip)
    if known and sm and sm != known.sm:
        raise MetricDBError(f"{dump.chip} is {known.arch}, but --sm says sm_{sm}")
    model = known or model or view.chips.get(dump.chip)
    gap = dump.gap if complete is None else None if complete else "it was ingested with --partial"
    digest = hashlib.sha256(repr((sorted(dump.counters.values()), sorted(dump.passes.items()))).encode()).hexdigest()
    source = Source(
        id=None,
        chip=dump.chip,
        tool=dump.tool,
        origin=origin,
        complete=gap is None,
        gap=gap,
        preferred=prefer,
        sm=sm or (model.sm if model else None),
        family=model.family if model else None,
        product=dump.product,
        metrics=len(dump.counters),
        digest=digest,
        added=datetime.now(UTC).date().isoformat(),
    )
    return source, Contents(dump.counters, dump.passes)


def _view_with(before: View, additions: list[tuple[Source, Contents]]) -> View:
    added, old = dict(additions), before.overlay
    kept = [s for s in old.sources if not any(store_writer.supersedes(new, s) for new in added)] if old else []

    def contents(source: Source) -> Contents:
        return old.contents(source) if old and source not in added else added[source]

    return View(before.bundled, Overlay(before.bundled, [*kept, *added], contents))


def _report(before: View, after: View, source: Source, contents: Contents, model: Chip | None) -> CatalogReport:
    bundled_chips = before.bundled.chips
    baseline = source.chip if source.chip in bundled_chips else model.name if model and model.curated else None
    if baseline:
        new, gone, passes = changes.counter_changes(source, contents, before.bundled.catalog(baseline))
    else:
        new, gone, passes = sorted(set(contents.counters) - set(before.bundled.metric_types)), [], []
    return CatalogReport(source, baseline, new, gone, passes, changes.translation_changes(before, after, source.chip))


def _names_report(view: View, origin: str, listing: NameList) -> NamesReport:
    known = {name: bool(names.find(view, f"{listing.vocabulary}:{name}")) for name in listing.names}
    return NamesReport(
        origin, listing.device, listing.vocabulary, [n for n in known if known[n]], [n for n in known if not known[n]]
    )
