"""Reading one curated file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from metricdb.errors import MetricDBError

T = TypeVar("T")


class Key(NamedTuple):
    vocabulary: str
    name: str


def read_toml(path: Path, model: type[T]) -> T:
    """A file that is not there counts as empty, which is an error only if its format has required fields."""
    try:
        return TypeAdapter(model).validate_python(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})
    except ValidationError as error:
        first = error.errors()[0]
        raise MetricDBError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", file=str(path)) from None
    except (OSError, ValueError) as error:
        raise MetricDBError(str(error), file=str(path)) from None
