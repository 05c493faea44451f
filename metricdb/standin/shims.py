"""A program called `nvprof` that runs the stand-in, for callers that cannot be rewritten."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from metricdb.errors import MetricDBError
from metricdb.support.inputs import PathLike
from metricdb.support.outputs import replacing

_MARK = "Written by metricdb shim."
_LONGEST_SHIM = 4096  # bytes


def shim(folder: PathLike) -> list[Path]:
    """Write `nvprof`, and `nvprof.cmd` for Windows, and return their paths. Another program's file is never replaced.

    folder: where they go, which should be early on the PATH.
    """
    # sudo resets the PATH and the home folder, so the shim names this Python and this package in full.
    libraries = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    places = [str(Path(__file__).resolve().parents[2]), *libraries]
    start = f"import sys; sys.path += {places!r}; from metricdb.cli import main; main()"
    posix = shlex.join([sys.executable, "-P", "-c", start, "nvprof"])
    windows = f'"{sys.executable}" -P -m metricdb nvprof'.replace("%", "%%")
    texts = {
        Path(folder, "nvprof"): f'#!/bin/sh\n# {_MARK}\nexec {posix} "$@"\n',
        Path(folder, "nvprof.cmd"): f"@rem {_MARK}\r\n@{windows} %*\r\n@exit /b %errorlevel%\r\n",
    }
    for path in (*texts, Path(folder, "nvprof.exe")):
        if os.path.lexists(path) and not _is_ours(path):
            raise MetricDBError("it is not metricdb's, and stays as it is; choose another folder", file=str(path))
    for path, text in texts.items():
        with replacing(path) as scratch:
            scratch.write_bytes(os.fsencode(text))
            scratch.chmod(0o755)
    return list(texts)


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with open(path, "rb") as file:
        return _MARK.encode() in file.read(_LONGEST_SHIM)
