"""Builds the databases into the wheel. An editable install builds its own on first use instead."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class DatabaseHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from metricdb.curation.build import build
        from metricdb.curation.checkout import shipped_name
        from metricdb.model import VENDORS

        self.scratch = tempfile.TemporaryDirectory()
        for vendor in VENDORS:
            database = Path(self.scratch.name) / shipped_name(vendor)
            build(Path(self.root) / "data", database, vendor=vendor)
            build_data["force_include"][str(database)] = f"metricdb/{database.name}"
