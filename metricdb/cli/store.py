"""ingest and sources."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from metricdb.cli import output
from metricdb.cli.output import count, wrap
from metricdb.cli.parsing import Format, FormatOption, complete_arch
from metricdb.ingestion import ingest as ingestion
from metricdb.ingestion.ingest import CatalogReport, IngestReport, NamesReport
from metricdb.store.location import store_path
from metricdb.store.reading import Source

_SHOWN = 8


def ingest(
    dumps: Annotated[
        list[str] | None, typer.Argument(metavar="DUMP", help="Saved metric lists; - is standard input.")
    ] = None,
    chip: Annotated[
        str | None,
        typer.Option(metavar="NAME", autocompletion=complete_arch, help="The chip, where the dump has no header."),
    ] = None,
    sm: Annotated[str | None, typer.Option(metavar="CC", help="A new chip's compute capability, such as 12.0.")] = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="ARCH",
            autocompletion=complete_arch,
            help="Take a new chip's compute capability from this one, and report against it.",
        ),
    ] = None,
    prefer: Annotated[bool, typer.Option("--prefer", help="Believe this dump over the bundled catalogue.")] = False,
    complete: Annotated[
        bool | None, typer.Option("--complete/--partial", help="Say whether it lists every metric.", show_default=False)
    ] = None,
    from_ncu: Annotated[
        bool, typer.Option("--from-ncu", help="Ask the installed ncu, for --chip or the local GPU.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and store nothing.")] = False,
    format: FormatOption = Format.text,
) -> None:
    """Add a chip's catalogue to your store.

    It reads the output of ncu --query-metrics and of CUPTI's metric-properties sample. For nvprof --query-metrics
    and --query-events it reports which names are known.
    """
    done = ingestion.ingest(
        dumps or (), chip=chip, sm=sm, like=like, prefer=prefer, complete=complete, from_ncu=from_ncu, dry_run=dry_run
    )
    header = ("of", "change", "name", "before", "after")
    output.report(
        format,
        done,
        header,
        _rows(done),
        lambda: "\n".join([*map(_catalog, done.catalogs), *map(_names, done.name_lists)]),
    )
    if done.catalogs:
        output.remark(f"stored in {store_path()}" if done.stored else "dry run: nothing was stored")


def _rows(done: IngestReport) -> Iterator[Sequence[object]]:
    for report in done.catalogs:
        chip = report.source.chip
        yield from ((chip, kind, name, None, None) for kind in ("new", "gone") for name in getattr(report, kind))
        yield from ((chip, "passes", change.counter, change.ours, change.theirs) for change in report.passes)
        yield from ((chip, "translation", change.name, change.before, change.after) for change in report.translations)
    for listing in done.name_lists:
        yield from (
            (listing.device, kind, name, None, None) for kind in ("known", "unknown") for name in getattr(listing, kind)
        )


def _listed(title: str, items: Sequence[str]) -> str:
    more = f"    ... and {len(items) - _SHOWN} more (--format csv has all)\n" if len(items) > _SHOWN else ""
    return f"  {title}: {len(items)}\n" + "".join(wrap(item, "    ", "      ") for item in items[:_SHOWN]) + more


def _described(dump: Source) -> str:
    state = "complete" if dump.complete else f"incomplete: {dump.gap}"
    tool = f"{dump.tool}, preferred" if dump.preferred else dump.tool
    return f"{dump.chip}, {count(dump.metrics, 'metric')} from {tool}; {state}"


def _catalog(report: CatalogReport) -> str:
    dump = report.source
    against = f"against the bundled {report.baseline}" if report.baseline else "to metricdb"
    text = wrap(f"{dump.label}: {_described(dump)}", "", "  ") + _listed(f"New {against}", report.new)
    if report.baseline:
        text += _listed("Gone", report.gone) if dump.complete else "  Gone: unknown, as the dump is incomplete\n"
        text += _listed(
            "Pass counts that differ", [f"{c.counter}: {c.ours} here, {c.theirs} in the dump" for c in report.passes]
        )
    text += _listed("Translations that change", [f"{c.name}: now {c.fidelity}" for c in report.translations])
    if dump.chip == report.baseline and not dump.preferred and (report.gone or report.passes):
        text += "  The bundled catalogue wins where both speak; --prefer reverses that.\n"
    if dump.sm is None:
        text += f"  Its compute capability is unknown: use --arch {dump.chip}, or ingest with --sm.\n"
    return text


def _names(report: NamesReport) -> str:
    kind = "event" if report.vocabulary == "event" else "metric"
    total = count(len(report.known) + len(report.unknown), f"nvprof {kind}")
    text = wrap(
        f"{report.device or report.origin}: {total}, {len(report.known)} known and {len(report.unknown)} unknown."
    )
    lists = (
        wrap(" ".join(names), f"  {title}: ", "    ")
        for title, names in (("Known", report.known), ("Unknown", report.unknown))
        if names
    )
    return text + "".join(lists) + "  nvprof's names make no catalogue, so nothing is stored.\n"


def sources(
    remove: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Remove this source. Repeat it for several.")
    ] = None,
    format: FormatOption = Format.text,
) -> None:
    """List or remove the dumps in your store."""
    for dump in ingestion.remove_sources(*remove) if remove else ():
        output.remark(f"removed {dump.label} ({dump.chip})")
    found = ingestion.sources()
    header = ("id", "chip", "tool", "origin", "complete", "preferred", "sm", "metrics", "added")
    lines = (wrap(f"{dump.label}, added {dump.added}: {_described(dump)}", "", "  ") for dump in found)
    output.report(
        format, {"store": store_path(), "sources": found}, header, output.fields(found, header), lambda: "".join(lines)
    )
    if not found:
        output.remark(f"no dumps are stored in {store_path()}")
