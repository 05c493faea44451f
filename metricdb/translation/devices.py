"""From product names to chips."""

from __future__ import annotations

import re
from collections.abc import Iterable

from metricdb.errors import UnknownArchError
from metricdb.model import Chip
from metricdb.translation.architectures import capability, names
from metricdb.translation.view import View


def by_product(view: View, text: str) -> Chip:
    if family := retired_family(view, text):
        keep = view.bundled.architectures["retired"][family]["keep"]
        raise UnknownArchError(f"ncu cannot profile {family.title()} ({text}): keep using nvprof from {keep}")
    if chip := _chip_of(view, text):
        return view.chips[chip]
    from difflib import get_close_matches

    known = {name.lower(): name for name in (*names(view), *(p for c in view.chips.values() for p in c.products))}
    close = [] if capability(text) else get_close_matches(text[:50].lower(), known, n=3, cutoff=0.7)
    hint = f" Did you mean {' or '.join(known[name] for name in close)}?" if close else ""
    raise UnknownArchError(
        f"unknown architecture {text[:80]!r}.{hint} `metricdb chips` lists them, and `metricdb ingest` adds a new chip."
    )


def retired_family(view: View, text: str) -> str | None:
    """The generation, if `text` names a GPU from before Volta."""
    retired, sm, text = view.bundled.architectures["retired"], capability(text), text.strip().lower()
    for family, facts in retired.items():
        if text == family or sm in facts["sm"] or re.fullmatch(rf"{facts['prefix']}\d\d\w{{1,2}}", text):
            return str(family)
    return _best_product(text, ((family, facts["products"]) for family, facts in retired.items()))


def identify(view: View, product: str, cc: str | None) -> str:
    """What to give `select` for a device. The compute capability is believed over the product name."""
    sm, chip = capability(cc or ""), _chip_of(view, product)
    return chip if chip and (not sm or view.chips[chip].sm in (sm, None)) else f"sm_{sm}" if sm else product


def _chip_of(view: View, text: str) -> str | None:
    return _best_product(text, ((name, chip.products) for name, chip in view.chips.items()))


def _words(text: str) -> str:
    """`RTX3060Ti` and `rtx-3060 ti` both give ` rtx 3060 ti `."""
    spaced = re.sub(r"(?<=[rg]tx)|(?<=\d)(?=ti|super)", " ", text[:200].lower())
    return f" {' '.join(re.findall('[a-z0-9]+', spaced))} "


def _best_product(text: str, owners: Iterable[tuple[str, Iterable[str]]]) -> str | None:
    """The owner of the longest product name within `text`. `3090` and `A6000` may leave out the `RTX`."""
    words = _words(text)
    matches = [
        (len(product), owner)
        for owner, products in owners
        for product in map(_words, products)
        if product.strip()
        and (product in words or f" rtx{words}".startswith(product) or f" gtx{words}".startswith(product))
    ]
    return max(matches)[1] if matches else None
