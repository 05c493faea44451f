"""What metricdb knows at this moment: the bundled database, with the user's ingested dumps laid over it."""

from __future__ import annotations

import os
import warnings
from functools import cache

from metricdb.database.bundled import Bundled, Mapping
from metricdb.database.location import store_path
from metricdb.errors import MetricDBError, StoreWarning
from metricdb.model import Chip, Translation, method_of
from metricdb.translation.checkout import database_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from metricdb.catalog import Catalog
    from metricdb.translation.overlay import Overlay


class View:
    def __init__(self, bundled: Bundled, overlay: Overlay | None = None) -> None:
        self.bundled, self.overlay = bundled, overlay
        self.chips: dict[str, Chip] = bundled.chips | (overlay.new_chips if overlay else {})
        self.lookups: dict[tuple[str, str], Translation] = {}  # by the name and architecture as they were given
        self._stored: dict[Mapping, dict[str, tuple[Any, ...]]] = {}

    def translation(self, mapping: Mapping, chip: Chip, others: tuple[Chip, ...] = ()) -> Translation:
        """The answer on `chip`, with those of `others` that answer otherwise in `differs`."""
        fidelity, expression, counters, note, evidence, passes, catalog = self._answer(mapping, chip.name)
        differs = tuple(
            other.name for other in others if self._answer(mapping, other.name)[:2] != (fidelity, expression)
        )
        return Translation(
            name=mapping.name,
            source=mapping.vocabulary,
            fidelity=fidelity,
            unit=mapping.unit,
            expression=expression,
            counters=counters,
            passes=passes,
            method=method_of(counters),
            note=note,
            summary=mapping.summary,
            evidence=evidence,
            arch=chip.arch,
            chip=chip.name,
            differs=differs,
            catalog=catalog,
        )

    def _answer(self, mapping: Mapping, chip: str) -> tuple[Any, ...]:
        if mapping not in self._stored:
            self._stored[mapping] = self.bundled.answers(mapping)
        stored = self._stored[mapping].get(chip)
        return (self.overlay and self.overlay.answer(mapping, chip, stored)) or (*self._stored[mapping][chip], None)

    def catalogs(self, chip: str) -> list[tuple[str | None, Catalog]]:
        """The chip's catalogues in the order in which they are believed, each with its source's label."""
        return self.overlay.catalogs(chip) if self.overlay else [(None, self.bundled.catalog(chip))]


@cache
def bundled() -> Bundled:
    return Bundled(database_path())


_latest: dict[object, View] = {}


def current() -> View:
    """Costs one `stat` when nothing changed, so another process's ingest shows at once."""
    path = store_path()
    try:
        status = os.stat(path)
        stamp: object = (path, status.st_ino, status.st_mtime_ns, status.st_size)
    except OSError:
        stamp = None
    view = _latest.get(stamp)
    if view is None:
        view = View(bundled(), _overlay(path) if stamp else None)
        _latest.clear()
        _latest[stamp] = view
    return view


def _overlay(path: str) -> Overlay | None:
    from metricdb.database.store import Store
    from metricdb.translation.overlay import Overlay

    try:
        store = Store(path)
        return Overlay(bundled(), store.sources, store.contents) if store.sources else None
    except MetricDBError as error:
        warnings.warn(f"{error}. Using the bundled catalogues only.", StoreWarning, stacklevel=2)
        return None
