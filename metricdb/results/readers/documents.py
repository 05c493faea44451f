"""Files of JSON: a notebook with a profiler's output in it, and what `convert --format json` wrote."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from metricdb.errors import MetricDBError
from metricdb.support.inputs import Input

MAX_BYTES = 512 * 2**20
_START = re.compile(r'^\s*\{\s*"(?:cells|metadata|nbformat\w*|kernels|per_launch|tool|remarks)"\s*:', re.M)
_LONGEST_TITLE = 2000


def is_document(beginning: str) -> bool:
    return bool(_START.search(beginning[:_LONGEST_TITLE].replace("\xa0", " ")))


def load(file: Input) -> dict[str, Any] | Input:
    """A result's fields; or the text to look for tables in, as for a notebook."""
    text = file.text(MAX_BYTES)
    start = _START.search(text)
    try:
        document, end = json.JSONDecoder().raw_decode(text, text.index("{", start.start() if start else 0))
    except json.JSONDecodeError as error:
        raise MetricDBError(f"the JSON is truncated or damaged at line {error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise MetricDBError("the JSON is nested too deeply, or has a number that is too long") from None
    if "cells" in document:
        try:
            text = "".join(_outputs(document["cells"]))
        except (AttributeError, TypeError):
            raise MetricDBError("its cells are not those of a Jupyter notebook") from None
        if not text.strip():
            raise MetricDBError("this notebook has no saved output; run it, and save it again")
    elif "kernels" in document and not text[end:].lstrip().startswith(("=", '"', "[")):
        return dict(document)
    return Input(file.name, io.StringIO(text + "\n"))


def _outputs(cells: list[dict[str, Any]]) -> Iterator[str]:
    """A stream's output may be saved in pieces that end anywhere."""
    for cell in cells:
        streams: dict[object, str] = {}
        for output in cell.get("outputs", ()):
            text = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
            name = output.get("name") or len(streams)
            streams[name] = streams.get(name, "") + text
        yield from (text.removesuffix("\n") + "\n" for text in streams.values())
