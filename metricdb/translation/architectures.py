"""From what `--arch` is given to chips."""

from __future__ import annotations

import os

from metricdb.errors import UnknownArchError
from metricdb.model import Chip, capability
from metricdb.translation.view import View

NO_GPU = "no GPU was found; name one with --arch, such as sm_86 or 'RTX 3090'"


def select(view: View, arch: str | None) -> tuple[Chip, ...]:
    """The chips that `arch` stands for, the default first. None means the local GPU."""
    if arch is None:
        arch = local_arch(view)
        if arch is None:
            raise UnknownArchError(NO_GPU)
    if view.release:
        return _known_to_its_ncu(view, select(view.any_version, arch))
    text = " ".join(str(arch).lower().split())
    if text in view.chips:
        return (view.chips[text],)
    sm = capability(text)
    if found := tuple(chip for chip in view.chips.values() if text == chip.family or (sm and sm == chip.sm)):
        return found
    alias = view.bundled.architectures.aliases.get(f"sm_{sm}" if sm else text)
    return select(view, alias) if alias else _by_product(view, str(arch))


def is_family(view: View, arch: str) -> bool:
    text = " ".join(arch.lower().split())
    return view.bundled.architectures.aliases.get(text, text) in {chip.family for chip in view.chips.values()}


def is_integrated(view: View, chip: Chip) -> bool:
    """Such a GPU shares the system's memory, and has no counters for memory of its own."""
    return chip.curated and not view.bundled.catalog(chip.name).has_base("dram__bytes")


def doubt(arch: str | None, chips: tuple[Chip, ...]) -> str | None:
    """What to say of a product that was made with several chips. `chips` are what `select` gave for it."""
    words = (arch or "").lower().split()
    if len(chips) < 2 or not words or capability(" ".join(words)) or {chips[0].family, "lovelace"} & {words[0]}:
        return None
    return f"{arch} may be {' or '.join(chip.name for chip in chips)}; this is the answer for {chips[0].name}"


def local_arch(view: View) -> str | None:
    """$METRICDB_ARCH, or the first GPU that a CUDA program would see and ncu can profile."""
    if chosen := os.environ.get("METRICDB_ARCH"):
        return chosen
    from metricdb.nvidia import gpu
    from metricdb.translation import devices

    found = [devices.identify(view.any_version, *each) for each in gpu.visible()]
    return min(found, key=lambda arch: devices.retired_family(view, arch) is not None, default=None)


def names(view: View) -> list[str]:
    chips = view.chips.values()
    return [*dict.fromkeys([*(c.arch for c in chips), *view.chips, *(c.family for c in chips if c.family)])]


def _known_to_its_ncu(view: View, chips: tuple[Chip, ...]) -> tuple[Chip, ...]:
    if known := tuple(chip for chip in chips if chip.name in view.chips):
        return known
    from metricdb.recipes.history import in_words

    others = [release for release in view.bundled.releases if any(chip.name in release.chips for chip in chips)]
    raise UnknownArchError(f"{view.release} does not know {chips[0].name}; that takes {in_words(others)}")


def _by_product(view: View, text: str) -> tuple[Chip, ...]:
    from metricdb.translation import devices

    if family := devices.retired_family(view, text):
        keep = view.bundled.architectures.retired[family].keep
        raise UnknownArchError(f"ncu cannot profile {family.title()} ({text}): keep using nvprof from {keep}")
    if found := devices.chips_of(view, text):
        return tuple(view.chips[name] for name in found)
    from difflib import get_close_matches

    known = {name.lower(): name for name in (*names(view), *(p for c in view.chips.values() for p in c.products))}
    close = [] if capability(text) else get_close_matches(text[:50].lower(), known, n=3, cutoff=0.7)
    hint = f" Did you mean {' or '.join(known[name] for name in close)}?" if close else ""
    raise UnknownArchError(
        f"unknown architecture {text[:80]!r}.{hint} `metricdb chips` lists them, and `metricdb ingest` adds a new chip."
    )
