"""The mapping, gathered for some chips and names."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from metricdb.database.records import Mapping
from metricdb.model import Chip
from metricdb.translation import architectures, names
from metricdb.translation.records import Translation
from metricdb.translation.view import View

Names = Iterable[str] | str | None


@dataclass(frozen=True)
class Dataset:
    """`leading` has one chip for each architecture: its default, an ingested one, or one asked for by name."""

    view: View
    chips: list[Chip]
    leading: list[Chip]
    mappings: list[Mapping]
    rows: dict[Mapping, dict[str, Translation]]

    @classmethod
    def gather(cls, view: View, arch: Names, metrics: Names = None) -> Dataset:
        selections = [architectures.select(view, text) for text in names.split(arch or ())]
        chosen = {chip for selection in selections for chip in selection}
        chips = [chip for chip in view.chips.values() if not chosen or chip in chosen]
        firsts = {chip.arch: chip for chip in reversed(chips)}.values()
        named = {selection[0] for selection in selections}
        leading = [chip for chip in chips if chip in firsts or chip in named or not chip.curated]
        mappings = names.expand(view, metrics) if metrics else view.bundled.mappings
        rows = {mapping: {chip.name: view.translation(mapping, chip) for chip in chips} for mapping in mappings}
        return cls(view, chips, leading, mappings, rows)

    def title(self, chip: Chip) -> str:
        """The architecture's name, or the chip's where that alone would not single it out."""
        return chip.arch if next(c for c in self.leading if c.arch == chip.arch) == chip else chip.name
