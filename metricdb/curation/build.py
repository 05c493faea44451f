"""Compiling data/ into the bundled database."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sqlite_utils

from metricdb.curation import lint
from metricdb.curation.corpus import Corpus
from metricdb.database import schema
from metricdb.errors import MetricDBError
from metricdb.model import lookup_key, pass_key
from metricdb.support.outputs import replacing

Rows = Iterator[tuple[str, tuple[Any, ...]]]  # a table's name and one of its rows


def build(data: Path, target: Path) -> None:
    corpus = Corpus.load(data)
    if complaints := lint.complaints(corpus):
        raise MetricDBError("\n  ".join([f"{data} is not valid:", *complaints[:40]]))
    tables: dict[str, dict[tuple[Any, ...], None]] = {}
    for table, row in (*_catalog_rows(corpus), *_mapping_rows(corpus)):
        tables.setdefault(table, {})[row] = None
    with replacing(target) as scratch, closing(sqlite_utils.Database(scratch)) as db:
        db.executescript(schema.BUNDLED)
        with db.atomic():
            for table, rows in tables.items():
                db.conn.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(db[table].columns))})", rows)
        db.vacuum()


def _catalog_rows(corpus: Corpus) -> Rows:
    curated, facts = corpus.curated, corpus.harvested
    yield "settings", ("rules", json.dumps(asdict(curated.rules)))
    yield "settings", ("architectures", curated.chips.model_dump_json(exclude={"chips"}))
    for rank, (name, chip) in enumerate(curated.chips.chips.items()):
        yield "chips", (rank, name, chip.sm, chip.family, ",".join(chip.products), *facts.origins[name][1:])
    ids = {name: i for i, name in enumerate(sorted({n for c in facts.catalogs.values() for n in c.counters}))}
    yield from (("metrics", (i, name)) for name, i in ids.items())
    for name, catalog in facts.catalogs.items():
        yield from (("suffixes", (kind, s)) for kind, suffixes in catalog.suffixes.items() for s in sorted(suffixes))
        yield from (("counters", (name, ids[c.name], c.type, c.unit, c.passes)) for c in catalog.counters.values())


def _mapping_rows(corpus: Corpus) -> Rows:
    curated, facts = corpus.curated, corpus.harvested
    answer_ids: dict[tuple[Any, ...], int] = {}
    vocabularies = list(dict.fromkeys(key[0] for key in curated.mappings))
    # Ids follow the order in which a bare name is looked up.
    keys = sorted(curated.mappings, key=lambda key: (vocabularies.index(key[0]), key[1]))
    taken = {(vocabulary, lookup_key(name)) for vocabulary, name in keys}
    for number, key in enumerate(keys):
        mapping, legacy = curated.mappings[key], facts.legacy.get(key[0], {}).get(key[1])
        labels = [*([mapping.label] if mapping.label else []), *(legacy.labels if legacy else [])]
        label = labels[0] if labels else key[1].replace("_", " ").title()
        described = (mapping.unit, mapping.summary, curated.topics[key], label, corpus.in_all(key))
        yield "mappings", (number, *key, *described, json.dumps(curated.recipes[key]))
        # A display name never takes a real name's place.
        free = [text for text in labels if (key[0], lookup_key(text)) not in taken]
        yield from (("spellings", (lookup_key(text), number)) for text in (key[1], *mapping.aliases, *free))
        if legacy:
            yield from (("legacy_ids", (identifier, number, legacy.kind)) for identifier in legacy.ids)
        if key in curated.guide:
            yield "guide", (number, curated.guide[key], curated.guide_reasons.get(key))
        for chip in curated.chips.chips:
            a = corpus.answers_on(chip)[key]
            answer = (a.fidelity, a.expression, ",".join(a.counters), a.note, ",".join(a.evidence))
            if answer not in answer_ids:
                answer_ids[answer] = len(answer_ids)
                yield "answers", (answer_ids[answer], *answer)
            yield "translations", (number, chip, answer_ids[answer], facts.passes[chip].get(pass_key(a.counters)))
