"""What data/ says of one vendor, with each name resolved on each catalogue."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from metricdb.curation import harvested
from metricdb.curation.curated import CHIPS, Curated, Key
from metricdb.curation.curated import load as load_curated
from metricdb.errors import MetricDBError
from metricdb.model import DEFAULT_VENDOR, EXACT, is_replayed, pass_key
from metricdb.recipes import expression
from metricdb.recipes.history import COUNTER_LIST, History, Release
from metricdb.recipes.resolve import Answer, Definition, Evidence, resolve
from metricdb.recipes.slots import ACCUMULATED, Slot, Slots


@dataclass(frozen=True)
class Corpus:
    curated: Curated
    harvested: harvested.Harvested
    definitions: dict[Key, Definition]
    answers: dict[str, dict[Key, Answer]]  # by catalogue
    vendor: str = DEFAULT_VENDOR

    @classmethod
    def load(cls, data: Path, vendor: str = DEFAULT_VENDOR) -> Corpus:
        curated, facts = load_curated(data, vendor), harvested.load(data / vendor)
        for name, chip in curated.chips.chips.items():
            if name in facts.catalogs:
                facts.catalogs[name] = replace(facts.catalogs[name], constants=chip.constants)
        definitions = {
            key: Definition(
                recipes,
                [*facts.evidence.get(f"{key.vocabulary}:{key.name}", ()), *_by_definition(curated, key, vendor)],
                curated.also_collect(key),
                # On another vendor's chips, every name claims the meaning that it has at home.
                curated.vocabularies[key.vocabulary].caveats or vendor != DEFAULT_VENDOR,
            )
            for key, recipes in curated.recipes.items()
        }
        answers = {
            name: {key: resolve(definition, catalog, curated.rules) for key, definition in definitions.items()}
            for name, catalog in facts.catalogs.items()
        }
        return cls(curated, facts, definitions, answers, vendor)

    def answers_on(self, chip: str) -> dict[Key, Answer]:
        return self.answers[self.harvested.origins[chip].catalog]

    def is_own(self, key: Key) -> bool:
        """Whether it is a name of this vendor's own profiler."""
        return self.curated.vocabularies[key.vocabulary].vendor == self.vendor

    @cached_property
    def slots(self) -> dict[str, Slots]:
        """For the chips whose passes follow from their blocks' limits. Any other's are stored."""
        chips = self.curated.chips.chips
        return {name: Slots(chip.limits, self._needs(name)) for name, chip in chips.items() if chip.limits}

    def _needs(self, chip: str) -> dict[str, list[Slot]]:
        counters = self.harvested.catalog_of(chip).counters
        raw = {name: [name] for name in counters if is_replayed(name)}
        raw |= {row.name: row.raw for row in self.harvested.derived if chip in row.chips}
        return {
            name: [Slot(counters[one.removesuffix(ACCUMULATED)].type or "", one) for one in raw[name]] for name in raw
        }

    def passes(self, chip: str, counters: Sequence[str]) -> int | None:
        if chip in self.slots:
            return self.slots[chip].passes(counters)
        return self.harvested.passes[chip].get(pass_key(counters))

    @cached_property
    def releases(self) -> list[Release]:
        toolkits, known = self.curated.chips.toolkits, self.harvested.releases
        if lacking := sorted(known.keys() - toolkits.keys()):
            raise MetricDBError(f"[toolkits] has no line for ncu {lacking[0]}", file=CHIPS)
        return [Release(name, toolkits[name], chips) for name, chips in known.items()]

    def history(self, chip: str) -> History:
        own = (g for g in self.harvested.changes if g.which_list == COUNTER_LIST and chip in g.chips.split())
        return History.of(chip, self.releases, ((group.absent_from, group.counters) for group in own))

    def in_all(self, key: Key) -> bool:
        """Whether `convert` may give this name unasked: for nvprof, what it offered on Volta."""
        if key.vocabulary not in self.harvested.legacy:
            return self.curated.files[key].stem not in self.curated.vocabularies[key.vocabulary].on_request
        entry = self.harvested.legacy[key.vocabulary].get(key.name)
        return bool(entry and entry.volta)

    def pass_keys(self, chip: str) -> set[str]:
        """The counter sets whose passes are stored for a chip."""
        return {pass_key(answer.counters) for answer in self.answers_on(chip).values()} - {""}

    def differs_from_guide(self, key: Key) -> bool:
        """Whether our first recipe is another formula than NVIDIA's. Its "n/a" rows that we fill count too."""
        ours, theirs = self.curated.recipes[key][0].expression, self.curated.guide[key]
        if ours is None or theirs is None:
            return ours != theirs
        return not same_formula(expression.parse(ours), expression.parse(theirs))


def _by_definition(curated: Curated, key: Key, vendor: str) -> Iterator[Evidence]:
    """What a vendor's own name means on its chips is the vendor's to say."""
    if curated.vocabularies[key.vocabulary].vendor == vendor:
        texts = {recipe.expression for recipe in curated.recipes[key] if recipe.fidelity == EXACT}
        yield from (Evidence(text, "definition", (), guarded=True) for text in sorted(filter(None, texts)))


def same_formula(left: expression.Node, right: expression.Node) -> bool:
    return _terms(left) == _terms(right)


def _terms(node: expression.Node) -> object:
    """A form in which the order of sums and products, and terms that only some chips have, make no difference."""
    if not isinstance(node, tuple):
        return node
    if node[0] not in "+*":
        return node[0], [_terms(operand) for operand in node[1]]
    flat, pending = [], list(node[1])
    while pending:
        operand = pending.pop()
        if isinstance(operand, tuple) and operand[0] == node[0]:
            pending += operand[1]
        elif not (isinstance(operand, tuple) and operand[0] == "optional"):
            flat.append(_terms(operand))
    return flat[0] if len(flat) == 1 else (node[0], sorted(flat, key=repr))
