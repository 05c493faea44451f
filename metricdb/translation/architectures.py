"""From what `--arch` is given to chips."""

from __future__ import annotations

import os
import re

from metricdb.errors import UnknownArchError
from metricdb.model import Chip
from metricdb.translation.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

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
    alias = view.bundled.setting("architectures")["aliases"].get(f"sm_{sm}" if sm else text)
    if alias:
        return select(view, alias)
    if family := retired_family(view, text):
        keep = view.bundled.setting("architectures")["retired"][family]["keep"]
        raise UnknownArchError(f"ncu cannot profile {family.title()} ({arch}): keep using nvprof from {keep}")
    if chip := _best_product(text, ((name, c.products) for name, c in view.chips.items())):
        return (view.chips[chip],)
    raise UnknownArchError(_unknown(view, str(arch), sm))


def retired_family(view: View, text: str) -> str | None:
    """The generation, if `text` names a GPU from before Volta."""
    retired, sm = view.bundled.setting("architectures")["retired"], capability(text)
    text = text.lower()
    for family, facts in retired.items():
        if text == family or sm in facts["sm"] or re.fullmatch(rf"{facts['prefix']}\d\d\w{{1,2}}", text):
            return str(family)
    return _best_product(text, ((family, facts["products"]) for family, facts in retired.items()))


def local_arch(view: View) -> str | None:
    """$METRICDB_ARCH, or the first GPU that a CUDA program would see."""
    if chosen := os.environ.get("METRICDB_ARCH"):
        return chosen
    from metricdb.nvidia import gpu

    return next((identify(view, name, cc) for name, cc in gpu.visible()), None)


def identify(view: View, product: str, cc: str | None) -> str:
    """What to give `select` for a device. The compute capability is believed over the product name."""
    sm = capability(cc or "")
    chip = _best_product(product, ((name, c.products) for name, c in view.chips.items()))
    return chip if chip and (not sm or view.chips[chip].sm in (sm, None)) else f"sm_{sm}" if sm else product


def names(view: View) -> list[str]:
    chips = view.chips.values()
    return [*dict.fromkeys([*(c.arch for c in chips), *view.chips, *(c.family for c in chips if c.family)])]


def _words(text: str) -> str:
    return f" {' '.join(re.findall(r'[rg]tx|[a-z]*[0-9]+(?:ti)?[a-z0-9]*|[a-z]+', text.lower()))} ".replace(
        "0ti ", "0 ti "
    )


def _best_product(text: str, owners: Iterable[tuple[str, Iterable[str]]]) -> str | None:
    """The owner of the longest product name within `text`. `3090` and `A6000` may leave out the `RTX`."""
    words = _words(text)
    matches = [
        (len(product), owner)
        for owner, products in owners
        for product in map(_words, products)
        if product.strip() and (product in words or product in (f" rtx{words}", f" gtx{words}"))
    ]
    return max(matches)[1] if matches else None


def _unknown(view: View, arch: str, sm: int | None) -> str:
    from difflib import get_close_matches

    known = {name.lower(): name for name in (*names(view), *(p for c in view.chips.values() for p in c.products))}
    close = [] if sm else get_close_matches(arch[:50].lower(), known, n=3, cutoff=0.7)
    hint = f" Did you mean {' or '.join(known[name] for name in close)}?" if close else ""
    return (
        f"unknown architecture {arch[:80]!r}.{hint} `metricdb chips` lists them, and `metricdb ingest` adds a new chip."
    )
