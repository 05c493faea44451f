"""A script on disk. Its encoding, byte-order mark, line ends and undecodable bytes survive a rewrite."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass

import webencodings

from metricdb.errors import MetricDBError
from metricdb.porting import rewriting
from metricdb.support.inputs import about, open_input
from metricdb.support.outputs import replacing

MAX_BYTES = 4 * 2**20
_LONGEST_MARK = 3  # bytes


@dataclass(frozen=True)
class Script:
    path: str
    encoding: str
    text: str

    @classmethod
    def read(cls, path: str) -> Script:
        with open_input(path) as file:
            data = file.read(MAX_BYTES)
            # Only the encoding's name is taken, since webencodings would drop the mark from the text.
            encoding = webencodings.decode(data[:_LONGEST_MARK], "utf-8")[1].name
            try:
                text = data.decode(encoding, _errors(encoding))
            except UnicodeDecodeError:
                raise MetricDBError("the file is truncated in the middle of a character") from None
            if "\0" in text:
                raise MetricDBError("the file is binary, or UTF-16 without a byte-order mark; save it as UTF-8 text")
        return cls(path, encoding, text)

    def rewrite(self, arch: str | None, keep_output: bool) -> rewriting.Rewrite:
        with about(self.path):
            return rewriting.rewrite(self.text, filename=self.path, arch=arch, keep_output=keep_output)

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, _errors(self.encoding))

    def write(self, text: str) -> None:
        with replacing(self.path) as scratch:
            scratch.write_bytes(self.encode(text))

    def diff(self, text: str) -> bytes:
        before, after = (re.findall(r"[^\n]*\n|[^\n]+", side) for side in (self.text, text))
        lines = difflib.unified_diff(before, after, self.path, self.path)
        patch = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
        return patch.encode("utf-8", _errors(self.encoding))


def _errors(encoding: str) -> str:
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"
