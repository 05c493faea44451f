#!/usr/bin/env python3
"""Take the README's picture of the HTML page. Needs the `browser` extra, and chromium on PATH."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import metricdb

TARGET = Path(__file__).resolve().parent.parent / "docs" / "page.png"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        metricdb.docs(folder, metrics="all")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1110})
        page.goto(Path(folder, "index.html").as_uri())
        page.click("summary")
        page.fill("#search", "gld_transactions")
        for box in page.locator("#rows input").all()[:2]:
            box.check()
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
