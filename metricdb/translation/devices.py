"""From product names to chips."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from metricdb.database.facts import Product
from metricdb.model import VENDORS, capability
from metricdb.translation.view import View

LAPTOP = "laptop"
NO_MEANING = {"nvidia", "geforce", "tesla", "generation", "gpu", "edition", "blackwell", "with", "design"}
# People leave these out: `3090`, `A6000`, `P400`.
BRANDS = ("rtx", "gtx", "quadro")


class Entry(NamedTuple):
    """A product, in the words by which it is matched."""

    model: str
    variant: frozenset[str]
    is_laptop: bool
    owner: str


def retired_family(view: View, text: str) -> str | None:
    """The generation, if `text` names a GPU from before Volta."""
    retired, sm, text = view.bundled.architectures.retired, capability(text), text.strip().lower()
    for family, facts in retired.items():
        if text == family or sm in facts.sm or re.fullmatch(rf"{facts.prefix}\d\d\w{{1,2}}", text):
            return family
    return next((owner for owner in _owners(view, text)[:1] if owner in retired), None)


def identify(view: View, product: str, cc: str | None) -> str:
    """What to give `select` for a device. The compute capability is believed over the product name."""
    sm = capability(cc or "")
    for chip in chips_of(view, product):
        if not sm or view.chips[chip].sm in (sm, None):
            return chip
    return f"sm_{sm}" if sm else product


def local(view: View, product: str, target: str) -> str | None:
    """What to give `select` for a GPU of this machine. None for a target that is not known, as a desktop's graphics."""
    if not target or capability(target):
        return identify(view, product, target)
    chip = view.bundled.architectures.aliases.get(target, target)
    if chip not in view.chips:
        return None
    return product_named(view, product) if chip in chips_of(view, product) and figures(view, product) else chip


def product_named(view: View, text: str) -> str | None:
    """The product with figures of its own that `text` names. None if it names several, as "MI250X/MI250" does."""
    words = words_of(text)
    named = [product for product in view.bundled.architectures.figures if product.lower() in words]
    return named[0] if len(named) == 1 else None


def figures(view: View, text: str) -> dict[str, float]:
    """A product's figures, under the names that recipes call them. Empty if `text` names no one product."""
    return dict(view.bundled.architectures.figures.get(product_named(view, text) or "", {}))


def shared_figures(view: View, chip: str, known: Mapping[str, float]) -> dict[str, float]:
    """The figures on which all of a chip's products agree that fit what is `known`, such as a result's count of CUs."""
    products = (figures(view, product) for product in view.chips[chip].products)
    fitting = [own for own in products if own and all(own.get(name, value) == value for name, value in known.items())]
    first = fitting[0] if fitting else {}
    return {name: value for name, value in first.items() if all(own.get(name) == value for own in fitting)}


def generation(view: View, product: str) -> str | None:
    """A device's architecture, or its family if that is retired."""
    return retired_family(view, product) or next((view.chips[chip].arch for chip in chips_of(view, product)), None)


def chips_of(view: View, text: str) -> list[str]:
    """The chips that a product may have, the likeliest first."""
    return [owner for owner in _owners(view, text) if owner in view.chips]


def words_of(text: str) -> list[str]:
    """`RTX3060Ti` and `rtx-3060 ti` both give rtx, 3060, ti."""
    text = re.sub(r"\(\d+\)$|quadro(?= *rtx)|max-?q workstation", "", text[:200].lower().strip())
    text = re.sub(r"mobile|notebook|max-?q", LAPTOP, text)
    spaced = re.sub(r"(?<=[rg]tx)|(?<=\d)(?=ti|super)|(?<=\d{4})(?=d\b)", " ", text)
    return [word for word in re.findall("[a-z0-9]+", spaced) if word not in NO_MEANING]


@lru_cache(maxsize=len(VENDORS))
def entries(view: View) -> list[Entry]:
    """The curated and the ingested products come first, as the first of equals is the default."""
    owners = {name: chip.products for name, chip in view.chips.items()}
    owners |= {family: tuple(facts.products) for family, facts in view.bundled.architectures.retired.items()}
    listed = [Product(name, "", "", owner) for owner, names in owners.items() for name in names]
    found = []
    for product in (*listed, *view.bundled.products):
        model, variant = words_of(product.model), frozenset(words_of(product.variant)) - {LAPTOP}
        is_laptop = LAPTOP in (product.form, *model)
        found.append(Entry(" ".join(word for word in model if word != LAPTOP), variant, is_laptop, product.owner))
    return [entry for entry in found if entry.model]


@lru_cache(maxsize=256)
def _owners(view: View, text: str) -> list[str]:
    """Those of the longest model within `text`, narrowed by whatever else it says."""
    words = words_of(text)
    line = f" {' '.join(word for word in words if word != LAPTOP)} "

    def length(entry: Entry) -> tuple[int, bool]:
        brand, _, rest = entry.model.partition(" ")
        if f" {entry.model} " in line:
            return len(entry.model.split()), True
        return len(rest.split()) if brand in BRANDS and line.startswith(f" {rest} ") else 0, False

    longest = max(map(length, entries(view)))
    found = [entry for entry in entries(view) if longest[0] and length(entry) == longest]
    found = [entry for entry in found if entry.is_laptop == (LAPTOP in words)] or found
    most_said = max((len(entry.variant) for entry in found if entry.variant <= set(words)), default=0)
    if most_said:
        found = [entry for entry in found if len(entry.variant) == most_said and entry.variant <= set(words)]
    return list(dict.fromkeys(entry.owner for entry in sorted(found, key=lambda entry: bool(entry.variant))))
