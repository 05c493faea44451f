"""GPUs by the names that people have."""

import re
from collections import defaultdict

import products
import pytest

import metricdb

RETIRED = {"gf": "Fermi", "gk": "Kepler", "gm": "Maxwell", "gp": "Pascal"}
PRODUCT = re.compile(r"^\t\w{4}  (\w{5}).*\[((?:GeForce|Quadro|Tesla|TITAN|RTX|[ABHLT]\d).*)\]", re.M)


def chips_of(name):
    try:
        return [chip.name for chip in metricdb.chips(name)]
    except metricdb.UnknownArchError as error:
        return re.findall(r"cannot profile (\w+)", str(error))


@pytest.mark.parametrize(
    ("name", "chips"),
    {
        "TITAN V": "gv100", "NVIDIA TITAN RTX": "tu102", "TITAN Xp": "Pascal", "RTX A400": "ga107", "T550": "tu117",
        "RTX 5880 Ada": "ad102", "RTX 4090D": "ad102", "L2": "ad104", "Quadro P2200": "Pascal", "P400": "Pascal",
        "NVIDIA GeForce RTX 3080 Laptop GPU": "ga104", "GeForce RTX 2080 with Max-Q Design": "tu104",
        "NVIDIA GeForce RTX 4090 Laptop GPU": "ad103", "RTX 3060": "ga106 ga104", "RTX 3050 6GB": "ga107",
        "Quadro RTX 6000": "tu102", "RTX 6000D": "gb202", "Quadro K620": "Maxwell", "NVIDIA H100 80GB HBM3": "gh100",
        "NVIDIA RTX PRO 5000 Blackwell Generation Laptop GPU": "gb203", "RTX 9090": "",
    }.items(),
)  # fmt: skip
def test_a_name(name, chips):
    assert chips_of(name) == chips.split()


def test_a_name_that_may_be_two_chips_says_so(run):
    assert "may be ga106 or ga104" in run("translate", "ipc", "--arch", "RTX 3060").err
    assert not any("may be" in run("translate", "ipc", "--arch", arch).err for arch in ("RTX 3090", "86", "ampere"))


def test_every_product_of_the_pci_id_list(shared, corpus):
    text, known = (shared / "samples/pci_nvidia.ids").read_text(), {chip.name for chip in metricdb.chips()}
    listed = defaultdict(set)
    for chip, name in PRODUCT.findall(text):
        owner = chip.lower() if chip.lower() in known else RETIRED.get(chip[:2].lower())
        if owner and not re.search("Sample|Switch|SKU|PG50|Stella", name):
            listed[name].add(owner)
    assert len(listed) > 450
    found, retired = {name: set(chips_of(name)) for name in listed}, set(RETIRED.values())
    # Of a retired product's families, only one is named.
    assert [n for n in listed if not (found[n] >= listed[n] or (found[n] and found[n] | listed[n] <= retired))] == []
    assert products.products(text) == set(corpus.harvested.products)
