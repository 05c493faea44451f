"""A command, given as its words or as one line."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from metricdb.errors import MetricDBError


def words_of(command: Sequence[str] | str) -> list[str]:
    """A string is split as a POSIX shell does, without expanding anything."""
    try:
        return shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise MetricDBError(f"cannot split {command!r} into words: {error}") from None
