"""Records of the bundled database that a plain lookup does not need."""

from __future__ import annotations

from typing import Any, NamedTuple

from metricdb.database.records import Mapping


class RetiredFamily(NamedTuple):
    """A generation from before Volta. Its chips' names start with `prefix`; `keep` is the last CUDA that serves it."""

    prefix: str
    keep: str
    sm: list[int]
    products: list[str]


class Architectures(NamedTuple):
    aliases: dict[str, str]
    retired: dict[str, RetiredFamily]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Architectures:
        return cls(data["aliases"], {name: RetiredFamily(**family) for name, family in data["retired"].items()})


class GuideRow(NamedTuple):
    """NVIDIA's formula for a name, None for its "n/a"; and why ours is another, if it is."""

    mapping: Mapping
    formula: str | None
    reason: str | None


class LegacyId(NamedTuple):
    name: str
    value_kind: str
