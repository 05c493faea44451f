#!/usr/bin/env python3
"""Install the NVIDIA programs that the harvest and the full test suite ask, from conda-forge. Needs micromamba.

They go to $METRICDB_TOOLS, by default ~/.cache/metricdb-tools. Each ncu takes up to 2 GB.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Every ncu that the harvest asks, the newest first.
NCU_BUILDS = (
    *("2026.1.0.9", "2025.4.1.2", "2025.3.1.4", "2025.2.1.3", "2025.2.0.11", "2025.1.1.2", "2025.1.0.14"),
    *("2024.3.2.3", "2024.1.1.4", "2023.2.2.3", "2023.1.1.4"),
)
# The tests ask those that differ most: Blackwell's DRAM names, Ada's tensor counters, and no tensor operations at all.
TESTED_BUILDS = ("2025.2.1.3", "2025.1.1.2", "2024.1.1.4", "2023.1.1.4")
# Name: the package, its program, and whether that runs without the package's dependencies.
TOOLS = {
    "ncu": ("nsight-compute=2026.1.0.9", "ncu", True),
    "ncu-volta": ("nsight-compute=2025.2.1.3", "ncu", True),
    "nvprof": ("cuda-nvprof=12.9.79", "nvprof", False),
} | {f"ncu-{build}": (f"nsight-compute={build}", "ncu", True) for build in NCU_BUILDS}


def prefix(name: str) -> Path:
    top = os.environ.get("METRICDB_TOOLS") or Path.home() / ".cache" / "metricdb-tools"
    return Path(top) / TOOLS[name][0].replace("=", "-")


def program(name: str) -> Path:
    return prefix(name) / "bin" / TOOLS[name][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--harvest", action="store_true", help="every ncu, and not only those that the tests ask")
    builds = NCU_BUILDS if parser.parse_args().harvest else TESTED_BUILDS
    for name in ("ncu", "ncu-volta", "nvprof", *(f"ncu-{build}" for build in builds)):
        package, _, standalone = TOOLS[name]
        if program(name).exists():
            continue
        if not shutil.which("micromamba"):
            sys.exit("error: micromamba is not on PATH; see https://mamba.readthedocs.io")
        print(f"installing {package}", file=sys.stderr)
        command = ["micromamba", "create", "-q", "-y", "-p", str(prefix(name)), "-c", "conda-forge", package]
        subprocess.run([*command, *(["--no-deps"] if standalone else [])], check=True)


if __name__ == "__main__":
    main()
