"""Translate nvprof's metric names to Nsight Compute's counters. Everything in `__all__` is a promise."""

from metricdb.errors import MetricDBError, StoreWarning, UnknownArchError, UnknownNameError

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from metricdb.commands.checking import check
    from metricdb.commands.rewriting import rewrite, rewrite_command
    from metricdb.commands.standin import nvprof
    from metricdb.ingestion.ingest import ingest, remove_sources, sources
    from metricdb.model import Chip, Translation
    from metricdb.publish.exports import export
    from metricdb.publish.pages import docs
    from metricdb.results.comparison import compare
    from metricdb.results.conversion import convert
    from metricdb.translation.browse import search, show
    from metricdb.translation.lookup import chips, translate
    from metricdb.translation.name_lists import read_names
    from metricdb.translation.plans import command, plan

__all__ = [
    "Chip",
    "MetricDBError",
    "StoreWarning",
    "Translation",
    "UnknownArchError",
    "UnknownNameError",
    "check",
    "chips",
    "command",
    "compare",
    "convert",
    "docs",
    "export",
    "ingest",
    "nvprof",
    "plan",
    "read_names",
    "remove_sources",
    "rewrite",
    "rewrite_command",
    "search",
    "show",
    "sources",
    "translate",
]

# Loaded on first use, so that a lookup imports only what it needs.
_HOMES = {
    "commands.checking": ("check",),
    "commands.rewriting": ("rewrite", "rewrite_command"),
    "commands.standin": ("nvprof",),
    "ingestion.ingest": ("ingest", "remove_sources", "sources"),
    "model": ("Chip", "Translation"),
    "publish.exports": ("export",),
    "publish.pages": ("docs",),
    "results.comparison": ("compare",),
    "results.conversion": ("convert",),
    "translation.browse": ("search", "show"),
    "translation.lookup": ("chips", "translate"),
    "translation.name_lists": ("read_names",),
    "translation.plans": ("command", "plan"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(__import__(f"metricdb.{home}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module 'metricdb' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
