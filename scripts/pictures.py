#!/usr/bin/env python3
"""Make the manual's pictures. Needs the `browser` and `plot` extras, and chromium on PATH."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import metricdb

DOCS = Path(__file__).resolve().parent.parent / "docs"


def main() -> None:
    metricdb.roofline(DOCS / "examples" / "roofline.csv").plot(str(DOCS / "roofline.png"))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        metricdb.docs(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 860})
        page.goto(Path(folder, "index.html").as_uri())
        page.fill("#program", "./app")
        page.click("#group-stalls button:text-is('Tick')")
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=DOCS / "page.png")


if __name__ == "__main__":
    main()
