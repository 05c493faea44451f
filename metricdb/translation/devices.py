"""From product names to chips."""

from __future__ import annotations

import re
from collections.abc import Iterable

from metricdb.model import capability
from metricdb.translation.view import View


def retired_family(view: View, text: str) -> str | None:
    """The generation, if `text` names a GPU from before Volta."""
    retired, sm, text = view.bundled.architectures.retired, capability(text), text.strip().lower()
    for family, facts in retired.items():
        if text == family or sm in facts.sm or re.fullmatch(rf"{facts.prefix}\d\d\w{{1,2}}", text):
            return family
    return _best_product(text, ((family, facts.products) for family, facts in retired.items()))


def identify(view: View, product: str, cc: str | None) -> str:
    """What to give `select` for a device. The compute capability is believed over the product name."""
    sm, chip = capability(cc or ""), chip_of(view, product)
    if chip and (not sm or view.chips[chip].sm in (sm, None)):
        return chip
    return f"sm_{sm}" if sm else product


def generation(view: View, product: str) -> str | None:
    """A device's architecture, or its family if that is retired."""
    chip = chip_of(view, product)
    return retired_family(view, product) or (view.chips[chip].arch if chip else None)


def chip_of(view: View, text: str) -> str | None:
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
    _, owner = max(matches, default=(0, None))
    return owner
