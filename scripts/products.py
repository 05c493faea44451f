#!/usr/bin/env python3
"""Write data/nvidia/catalog/products.tsv from the PCI ID list, https://pci-ids.ucw.cz/.

products.py PCI_IDS
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from metricdb.curation import curated, harvested
from metricdb.database.facts import Product

DATA = Path(__file__).resolve().parent.parent / "data"
DEVICE = re.compile(r"^\t[0-9a-f]{4}  ([A-Z]{2}\d\d[0-9B])(\w*)[^[\n]*\[(.*)\]", re.M)
NO_PRODUCT = re.compile(r"Sample|Reserved|Initial|SKU|Switch|Device|Generic|Skinny|Audio|Controller|^AC |^GH100|^TS4")
# From the first of these words on, a name tells models of one product apart.
VARIANT = re.compile(
    r"[ -](?:\d+ ?GB?\b|\(|Blackwell|CNX|Converged|DGX|Embedded|FHHL|GDDR|Generation|GH3|HBM|Laptop|Lite|Max-?Q|Mac"
    r"|Mobile|NVL|OEM|PCIe|PG\d|PROD|Refresh|Rev\b|SXM|V2)"
)
LAPTOP = re.compile(r"Laptop|Mobile|Max-Q(?! Workstation)")


def models_in(name: str) -> Iterator[tuple[str, str]]:
    """Each model with its variant. `A2 / A16` is two, and `RTX 2070 Mobile / Max-Q` is one."""
    first, *others = (part.strip() for part in re.sub(r"(?i)^(geforce|tesla|nvidia|hgx) ", "", name).split("/"))
    for part in (first, *others):
        variant = VARIANT.search(f" {part}")
        if variant and variant.start() == 0:
            continue
        if part[0].isdigit() and part is not first:
            part = re.split(r"\d", first)[0] + part
            variant = VARIANT.search(f" {part}")
        cut = variant.start() - 1 if variant else len(part)
        if re.search(r"\d|TITAN", part[:cut], re.I):
            yield part[:cut], part[cut:].strip(" -")


def products(listing: str) -> set[Product]:
    chips = curated.load(DATA).chips
    owners = {facts.prefix: family for family, facts in chips.retired.items()} | {name: name for name in chips.chips}
    nvidia = listing.partition("\n10de ")[2]
    found = set()
    for chip, suffix, name in DEVICE.findall(re.split(r"\n[0-9a-f]{4}  ", nvidia)[0]):
        owner = owners.get(chip.lower()) or owners.get(chip[:2].lower())
        if owner and not NO_PRODUCT.search(name):
            is_laptop = (suffix.endswith("M") and "Embedded" not in name) or bool(LAPTOP.search(name))
            found |= {
                Product(model, variant, "laptop" if is_laptop else "", owner) for model, variant in models_in(name)
            }
    return found


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    harvested.write_table(
        DATA / "nvidia" / harvested.PRODUCTS, Product._fields, products(Path(sys.argv[1]).read_text("utf-8"))
    )
