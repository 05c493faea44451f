#!/usr/bin/env python3
"""Install the NVIDIA programs that the harvest and the full test suite ask, from conda-forge. Needs micromamba.

They go to $METRICDB_TOOLS, by default ~/.cache/metricdb-tools.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

# Name: the package, its program, and whether that runs without the package's dependencies.
TOOLS = {
    "ncu": ("nsight-compute=2026.1.0.9", "ncu", True),
    "ncu-volta": ("nsight-compute=2025.2.1.3", "ncu", True),
    "nvprof": ("cuda-nvprof=12.9.79", "nvprof", False),
}


def prefix(name: str) -> Path:
    top = os.environ.get("METRICDB_TOOLS") or Path.home() / ".cache" / "metricdb-tools"
    return Path(top) / TOOLS[name][0].replace("=", "-")


def program(name: str) -> Path:
    return prefix(name) / "bin" / TOOLS[name][1]


def main() -> None:
    for name, (package, _, standalone) in TOOLS.items():
        if program(name).exists():
            continue
        if not shutil.which("micromamba"):
            sys.exit("error: micromamba is not on PATH; see https://mamba.readthedocs.io")
        print(f"installing {package}", file=sys.stderr)
        command = ["micromamba", "create", "-q", "-y", "-p", str(prefix(name)), "-c", "conda-forge", package]
        subprocess.run([*command, *(["--no-deps"] if standalone else [])], check=True)


if __name__ == "__main__":
    main()
