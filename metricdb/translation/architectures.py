"""From what `--arch` is given to chips."""

from __future__ import annotations

import os

from metricdb.errors import UnknownArchError
from metricdb.model import Chip
from metricdb.translation.view import View

NO_GPU = "no GPU was found; name one with --arch, such as sm_86 or 'RTX 3090'"


def capability(text: str) -> int | None:
    """86 for `sm_86`, `sm_86a`, `compute_86`, `8.6` and the like."""
    digits = text.strip().lower()
    for prefix in ("sm", "compute", "cc"):
        digits = digits.removeprefix(prefix)
    digits = digits.lstrip(" _-").removesuffix("a").removesuffix("f")
    major, dot, minor = digits.partition(".")
    digits = major + minor if dot and len(minor) == 1 else digits
    return int(digits) if digits.isascii() and digits.isdigit() and 2 <= len(digits) <= 3 else None


def select(view: View, arch: str | None) -> tuple[Chip, ...]:
    """The chips that `arch` stands for, the default first. None means the local GPU."""
    if arch is None:
        arch = local_arch(view)
        if arch is None:
            raise UnknownArchError(NO_GPU)
    text = " ".join(str(arch).lower().split())
    if text in view.chips:
        return (view.chips[text],)
    sm = capability(text)
    if found := tuple(chip for chip in view.chips.values() if text == chip.family or (sm and sm == chip.sm)):
        return found
    from metricdb.translation import devices

    alias = view.bundled.architectures["aliases"].get(f"sm_{sm}" if sm else text)
    return select(view, alias) if alias else (devices.by_product(view, str(arch)),)


def local_arch(view: View) -> str | None:
    """$METRICDB_ARCH, or the first GPU that a CUDA program would see."""
    if chosen := os.environ.get("METRICDB_ARCH"):
        return chosen
    from metricdb.nvidia import gpu
    from metricdb.translation import devices

    return next((devices.identify(view, name, cc) for name, cc in gpu.visible()), None)


def names(view: View) -> list[str]:
    chips = view.chips.values()
    return [*dict.fromkeys([*(c.arch for c in chips), *view.chips, *(c.family for c in chips if c.family)])]
