"""Finding the bundled databases. A wheel ships them; a checkout builds each when its inputs change."""

from __future__ import annotations

import os
import zlib

from metricdb.model import DEFAULT_VENDOR

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ROOT = os.path.dirname(_PACKAGE)
_INPUTS = ("data", "metricdb/curation", "metricdb/database", "metricdb/recipes", "metricdb/model.py")


def shipped_name(vendor: str) -> str:
    return "metricdb.sqlite" if vendor == DEFAULT_VENDOR else f"{vendor}.sqlite"


def database_path(vendor: str = DEFAULT_VENDOR) -> str:
    shipped = os.path.join(_PACKAGE, shipped_name(vendor))
    if os.path.exists(shipped) or not os.path.isdir(os.path.join(_ROOT, "data")):
        return shipped
    stamps = sorted(stamp for name in _INPUTS for stamp in _stamps(os.path.join(_ROOT, name)))
    path = os.path.join(_ROOT, ".cache", f"{vendor}-{zlib.crc32(repr(stamps).encode()):08x}.sqlite")
    if not os.path.exists(path):
        _rebuild(path, vendor)
    return path


def _stamps(path: str) -> list[str]:
    """A line for each file, which changes when the file does."""
    try:
        entries = [entry for entry in os.scandir(path) if entry.name != "__pycache__"]
    except NotADirectoryError:
        return [_stamp(path)]
    return [line for entry in entries for line in (_stamps(entry.path) if entry.is_dir() else [_stamp(entry.path)])]


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def _rebuild(path: str, vendor: str) -> None:
    from contextlib import suppress
    from pathlib import Path

    from metricdb.curation.build import build

    # Someone who corrects a mapping sees the result at once. The tests and the wheel demand fresh passes.
    build(Path(_ROOT, "data"), Path(path), allow_stale_passes=True, vendor=vendor)
    for stale in set(Path(path).parent.glob(f"{vendor}-*.sqlite")) - {Path(path)}:
        with suppress(OSError):
            stale.unlink()
