"""A script on disk. Its encoding, byte-order mark, line ends and undecodable bytes survive a rewrite."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass

from metricdb.commands import rewriting
from metricdb.errors import MetricDBError
from metricdb.support.inputs import encoding_of, open_input
from metricdb.support.outputs import replacing

MAX_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Script:
    path: str
    encoding: str
    text: str

    @classmethod
    def read(cls, path: str) -> Script:
        with open_input(path) as source:
            data = source.read(MAX_BYTES)
        encoding = encoding_of(data)
        try:
            text = data.decode(encoding, _errors(encoding))
        except UnicodeDecodeError:
            raise source.error("the file is truncated in the middle of a character") from None
        if "\0" in text:
            raise source.error("the file is binary, not a script")
        return cls(path, encoding, text)

    def rewrite(self, arch: str | None, keep_output: bool) -> rewriting.Rewrite:
        try:
            return rewriting.rewrite(self.text, filename=self.path, arch=arch, keep_output=keep_output)
        except MetricDBError as error:
            raise MetricDBError(f"{self.path}: {error}") from None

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
