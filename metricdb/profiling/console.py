"""What the user sees while a run goes on."""

from __future__ import annotations

import codecs
import sys
import time
from collections.abc import Callable

from metricdb.support import progress


class Console:
    """The program's output goes to standard error, and takes turns there with a line of progress."""

    def __init__(self, title: str, how_far: Callable[[], str | None]) -> None:
        self._title, self._how_far, self._start = title, how_far, time.monotonic()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_within_a_line = False

    def write(self, chunk: bytes) -> None:
        if not self._is_within_a_line:
            progress.clear()
        print(self._decoder.decode(chunk), end="", file=sys.stderr, flush=True)
        self._is_within_a_line = not chunk.endswith(b"\n")

    def tick(self) -> None:
        if not self._is_within_a_line:
            parts = (self._title, f"{time.monotonic() - self._start:.0f} s", self._how_far())
            progress.show(", ".join(filter(None, parts)))

    def close(self) -> None:
        if self._is_within_a_line:
            print(file=sys.stderr)
        progress.clear()
