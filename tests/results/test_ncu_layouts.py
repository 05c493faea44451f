"""ncu prints real reports, and each layout must give the report's own values. scripts/layouts.py runs them all."""

import random

import layouts
import pytest

# These were misread once. The others are a seeded sample.
NOTABLE = [
    "--print-details all --csv",
    "--print-details all --print-metric-name label-name",
    "--page raw --print-summary per-kernel",
    "--page raw --print-summary per-gpu",
    "--page raw --csv --print-summary per-gpu",
    "--page raw --print-metric-instances details",
    "--print-rule-details",
    "--page source",
    "--page session --csv",
    "--print-summary per-nvtx",
]
OPTIONS = [*(tuple(text.split()) for text in NOTABLE), *random.Random(1).sample(list(layouts.layouts()), 24)]


@pytest.mark.parametrize("number", range(len(OPTIONS)), ids=[" ".join(options) for options in OPTIONS])
def test_a_layout_gives_the_reports_values_or_says_why_not(volta_ncu, real_reports, number):
    paths = layouts.reports()
    assert layouts.fault(layouts.Case(layouts.NCUS[number % 2], paths[number % len(paths)], OPTIONS[number])) is None
