"""The JSON export. These models are its schema: fields may be added, and none changes within a schema version."""

from __future__ import annotations

from typing import Final, Literal

from pydantic import BaseModel, Field

import metricdb
from metricdb.publish.dataset import Dataset
from metricdb.translation.browse import grouped

SCHEMA_VERSION: Final = 1


class Chip(BaseModel):
    name: str
    arch: str = Field(description="sm_86, or the chip's name if its compute capability is unknown.")
    family: str | None
    products: list[str]
    curated: bool = Field(description="False for a chip known only from an ingested dump.")
    ncu: str | None = Field(description="The version of ncu that listed the bundled catalogue.")
    scheduler: str | None = Field(description="The package that gave the bundled pass counts.")


class Translation(BaseModel):
    """The answer that some chips share."""

    chips: list[str]
    fidelity: Literal["exact", "approximate", "unavailable"]
    expression: str | None = Field(description="Arithmetic over counters with min, max and level; x / 0 is 0.")
    counters: list[str]
    passes: int | None = Field(description="Null if unknown, or if nothing is replayed.")
    method: Literal["HW", "SW", "HW+SW"] | None
    note: str | None
    evidence: list[str]
    catalog: str | None = Field(description="The ingested dump that this rests on; null for the bundled catalogue.")


class Metric(BaseModel):
    name: str
    source: Literal["nvprof", "event", "drgpu", "vse"]
    unit: str
    summary: str
    topic: str
    translations: list[Translation]


class Export(BaseModel):
    """Legacy GPU metrics as Nsight Compute expressions."""

    schema_version: Literal[1]
    metricdb_version: str
    chips: list[Chip]
    metrics: list[Metric]


def build(data: Dataset) -> Export:
    origins = data.view.bundled.origins
    chips = [
        Chip.model_validate(
            {**vars(chip), "arch": chip.arch}
            | dict(zip(("ncu", "scheduler"), origins[chip.name][1:] if chip.curated else (None, None), strict=True))
        )
        for chip in data.chips
    ]
    metrics = [
        Metric.model_validate(
            vars(mapping)
            | {
                "source": mapping.vocabulary,
                "translations": [
                    vars(g.translation) | {"chips": g.chips} for g in grouped(data.view, mapping, data.chips)
                ],
            }
        )
        for mapping in data.mappings
    ]
    return Export(schema_version=SCHEMA_VERSION, metricdb_version=metricdb.__version__, chips=chips, metrics=metrics)
