#!/usr/bin/env python3
"""Regenerate data/amd/catalog from AMD's counter_defs.yaml, which ROCm installs in share/rocprofiler-sdk.

It keeps names, blocks and formulas, and no description. Needs the `harvest` extra, and no GPU.
"""

from __future__ import annotations

import argparse
import ast
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from metricdb.curation import curated, formats, harvested, own_names
from metricdb.curation.files import read_toml
from metricdb.errors import MetricDBError
from metricdb.recipes import expression
from metricdb.recipes.catalog import Counter
from metricdb.recipes.expression import Node
from metricdb.recipes.slots import ACCUMULATED, Slot, Slots

DATA = Path(__file__).resolve().parent.parent / "data" / "amd"
# AMD's names for the device's figures, in ours.
FIGURES = {"CU_NUM": "device__cus", "SIMD_NUM": "4 * device__cus", "MAX_WAVE_SIZE": "64"}
ONE_FOR_EACH_XCD = "GRBM"
SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


class NeedsInstancesError(Exception):
    """A formula needs more than the totals that a result has."""


class Definitions:
    """AMD's names on one chip: the block of each raw counter, and the formula of each derived name."""

    def __init__(self, listed: list[dict[str, Any]], chip: str, corrections: list[formats.Correction]) -> None:
        own = {row["name"]: found for row in listed for found in row["definitions"] if chip in found["architectures"]}
        self.blocks = {name: found["block"] for name, found in own.items() if "block" in found}
        texts = {name: found["expression"] for name, found in own.items() if "block" not in found}
        texts |= {fix.name: fix.expression for fix in corrections if chip in fix.chips}
        self.formulas = {name: ast.parse(text.strip(), mode="eval").body for name, text in texts.items()}

    def raw(self, name: str) -> set[str]:
        """The slots that the profiler needs for a name."""
        if name not in self.formulas:
            return {name} & self.blocks.keys()
        found = set()
        for node in ast.walk(self.formulas[name]):
            match node:
                case ast.Name(id=part):
                    found |= self.raw(part)
                case ast.Call(func=ast.Name(id="accumulate"), args=[ast.Name(id=counter), *_]):
                    found.add(counter + ACCUMULATED)
        return found

    def over_totals(self, name: str) -> Node:
        """A name as arithmetic over what a result holds, or else the name itself."""
        if name in FIGURES:
            return expression.parse(FIGURES[name])
        try:
            return self._convert(self.formulas[name]) if name in self.formulas else name
        except NeedsInstancesError:
            return name

    def _convert(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id=name) if name in self.blocks or name in self.formulas:
                return self.over_totals(name)
            case ast.BinOp(left=left, op=operator, right=right):
                return SYMBOLS[type(operator)], (self._convert(left), self._convert(right))
            case ast.Call(func=ast.Name(id="reduce"), args=[ast.Name(id=name), ast.Name(id="sum")]):
                return f"{name}_sum" if f"{name}_sum" in self.formulas else name
            case ast.Call(func=ast.Name(id="reduce"), args=[ast.Name(id=name), ast.Name(id="max")]):
                if self.blocks.get(name) == ONE_FOR_EACH_XCD:  # a result has their sum, and they run alike
                    return "/", (name, "device__xcds")
        raise NeedsInstancesError


def counters(found: Definitions, limits: dict[str, int], units: dict[str, str]) -> Iterator[Counter]:
    names = [*found.blocks, *found.formulas]
    needs = {
        name: [Slot(found.blocks[raw.removesuffix(ACCUMULATED)], raw) for raw in found.raw(name)] for name in names
    }
    slots = Slots(limits, needs)
    for name in names:
        unit = next((unit for pattern, unit in units.items() if re.search(pattern, name)), "")
        yield Counter(name, found.blocks.get(name, own_names.DERIVED_TYPE), unit, slots.passes([name]), "HW")


def harvest(data: Path, definitions: Path) -> None:
    listed = yaml.safe_load(definitions.read_text("utf-8"))["rocprofiler-sdk"]["counters"]
    chips = read_toml(data / curated.CHIPS, formats.Chips).chips
    ours = read_toml(data / own_names.NAMES, formats.OwnNames)
    figures = read_toml(data / curated.VENDOR, formats.Vendor).figures
    chips_of = defaultdict(list)
    for chip, facts in chips.items():
        found = Definitions(listed, chip, ours.corrections)
        if not found.blocks:
            raise MetricDBError(f"it defines no counter for {chip}", file=str(definitions))
        if unlimited := sorted(set(found.blocks.values()) - facts.limits.keys()):
            raise MetricDBError(f"{chip} has no limit for the block {unlimited[0]}", file=str(data / curated.CHIPS))
        supplied = [Counter(name, "figure", unit) for name, unit in figures.items()]
        harvested.write_catalog(
            harvested.catalog_path(data, chip), [*counters(found, facts.limits, ours.units), *supplied]
        )
        for name in found.formulas:
            chips_of[name, expression.render(found.over_totals(name)), " ".join(sorted(found.raw(name)))].append(chip)
    rows = ((name, " ".join(members), text, raw) for (name, text, raw), members in chips_of.items())
    harvested.write_table(data / harvested.DERIVED, harvested.Derived._fields, rows)
    harvested.write_table(data / harvested.CHIPS, ("chip", "catalog"), ((chip, chip) for chip in chips))


def is_stale(definitions: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        fresh = shutil.copytree(DATA, Path(folder) / DATA.name)
        harvest(fresh, definitions)
        before, after = ({p.relative_to(top): p.read_bytes() for p in top.rglob("*.tsv")} for top in (DATA, fresh))
    return before != after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("definitions", type=Path, help="the path of counter_defs.yaml")
    parser.add_argument("--check", action="store_true", help="only compare")
    options = parser.parse_args()
    try:
        if not options.check:
            harvest(DATA, options.definitions)
        elif is_stale(options.definitions):
            sys.exit(f"stale: {DATA / 'catalog'}; run scripts/harvest_amd.py")
    except (MetricDBError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
