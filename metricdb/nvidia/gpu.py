"""Asking the driver which GPUs this machine has."""

from __future__ import annotations

import os
import shutil


def visible() -> list[tuple[str, str]]:
    """The product name and compute capability of each GPU that a CUDA program would see. Empty without a driver."""
    program = shutil.which("nvidia-smi")
    if program is None:
        return []
    # Drivers before 510 do not know compute_cap; the product name is enough there.
    rows = _query(program, "index,uuid,name,compute_cap") or [[*row, ""] for row in _query(program, "index,uuid,name")]
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is not None and not wanted.startswith("MIG-"):
        keys = [key.strip() for key in wanted.split(",") if key.strip()]
        rows = [row for key in keys for row in rows if key == row[0] or row[1].startswith(key)]
    return [(name, capability) for _, _, name, capability in rows]


def _query(program: str, fields: str) -> list[list[str]]:
    import subprocess

    try:
        done = subprocess.run(
            [program, f"--query-gpu={fields}", "--format=csv,noheader"],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            errors="replace",
            timeout=20,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [[cell.strip() for cell in line.split(",")] for line in done.stdout.splitlines()]
    return [row for row in rows if len(row) == fields.count(",") + 1]
