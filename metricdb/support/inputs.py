"""Opening what users hand us: a path or `-`, in whichever encoding it was saved."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from metricdb.errors import MetricDBError
from metricdb.support import progress

PathLike = str | os.PathLike[str]
STDIN_NAME = "standard input"  # stores keep it as a source's origin

# Far above real lines: a log that lost its line breaks is a few megabytes.
MAX_LINE = 32 * 2**20
_CHUNK = 2**20
_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PACKED = {b"\x1f\x8b": "gzip-compressed", b"PK\x03\x04": "a zip archive or a workbook", b"\xfd7zXZ": "xz-compressed"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def encoding_of(head: bytes) -> str:
    """A codec that leaves any byte-order mark in the text, so that a rewritten file can keep it."""
    for mark, encoding in _BOMS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:64:2], head[1:64:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else "utf-8"


class Input:
    """A stream that is read once. `head` is its first bytes."""

    def __init__(self, name: str, stream: BinaryIO, path: str | None = None) -> None:
        self.name, self.stream, self.path = name, stream, path
        self.head = stream.read(_CHUNK)
        self.ends_with_newline = True

    def error(self, cause: str) -> MetricDBError:
        return MetricDBError(f"{self.name}: {cause}")

    def lines(self) -> Iterator[str]:
        """Lines without their ends."""
        for block in self.blocks():
            yield from block

    def blocks(self) -> Iterator[list[str]]:
        """Lines, a megabyte at a time, without what terminals and web pages add."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self._encoding())("replace"), True)
        size = os.path.getsize(self.path) if self.path else 0
        chunk, done, rest = self.head, 0, ""
        while chunk:
            done += len(chunk)
            progress.show(f"{self.name}: {done * 100 // size}%" if size else f"{self.name}: {done >> 20} MB")
            following = self.stream.read(_CHUNK)
            text = rest + decoder.decode(chunk, not following).replace("\ufeff", "").replace("\xa0", " ")
            *lines, rest = (_COLOUR.sub("", text) if "\x1b" in text else text).split("\n")
            if len(rest) > MAX_LINE:
                raise self.error(f"a line is longer than the limit of {MAX_LINE >> 20} MB")
            yield lines
            chunk = following
        if rest:
            self.ends_with_newline = False
            yield [rest]

    def text(self, limit: int) -> str:
        return "\n".join(Input(self.name, io.BytesIO(self.read(limit))).lines())

    def read(self, limit: int) -> bytes:
        data = self.head + self.stream.read(limit)
        if len(data) > limit:
            raise self.error(f"larger than the limit of {limit >> 20} MB for this kind of file")
        return data

    def _encoding(self) -> str:
        if not self.head.strip():
            raise self.error("the file is empty")
        for magic, kind in _PACKED.items():
            if self.head.startswith(magic):
                raise self.error(f"the file is {kind}; unpack it, or save it as text")
        encoding = encoding_of(self.head)
        if encoding == "utf-8" and self.head[:1024].count(0) * 50 > len(self.head[:1024]):
            raise self.error("the file is binary, not text")
        return encoding


@contextmanager
def open_input(path: PathLike) -> Iterator[Input]:
    name = os.fspath(path)
    with ExitStack() as stack:
        try:
            if name == "-" and sys.stdin is None:
                raise MetricDBError("cannot read standard input: it is closed")
            if name == "-":
                source = Input(STDIN_NAME, sys.stdin.buffer)
            else:
                source = Input(name, stack.enter_context(open(name, "rb")), name if os.path.isfile(name) else None)
        except OSError as error:
            raise MetricDBError(f"cannot read {name}: {error.strerror}") from None
        yield source
    progress.clear()
