"""What the build demands of data/. Each rule yields its complaints."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from metricdb import expression
from metricdb.curation import units
from metricdb.curation.corpus import Corpus
from metricdb.model import APPROXIMATE, EXACT, UNAVAILABLE, lookup_key
from metricdb.resolve import other_spellings


def unknown_counters(corpus: Corpus) -> Iterator[str]:
    catalogs = corpus.harvested.catalogs.values()
    for (_, name), recipes in corpus.curated.recipes.items():
        for recipe in recipes:
            for counter in expression.counters(expression.parse(recipe.expression or "0")):
                if not any(catalog.has(counter) for catalog in catalogs):
                    yield f"{name}: no catalogue has {counter}"
            if recipe.has and not any(catalog.has_base(recipe.has) for catalog in catalogs):
                yield f"{name}: no catalogue has its selector {recipe.has}"


def dead_recipes(corpus: Corpus) -> Iterator[str]:
    for key, recipes in corpus.curated.recipes.items():
        winners = {answers[key].recipe for answers in corpus.answers.values()}
        yield from (f"{key[1]}: recipe {i + 1} wins on no chip" for i in range(len(recipes)) if i not in winners)


def dead_caveats(corpus: Corpus) -> Iterator[str]:
    used = {name for answers in corpus.answers.values() for answer in answers.values() for name in answer.caveats}
    yield from (f"caveat {c.name} applies nowhere" for c in corpus.curated.rules.caveats if c.name not in used)


def dead_renames(corpus: Corpus) -> Iterator[str]:
    names = {base for catalog in corpus.harvested.catalogs.values() for base in catalog.counters}
    for rename in corpus.curated.rules.renames:
        trees = (tree for base in names for tree, _ in other_spellings(f"{base}.sum", [rename]))
        if not any(expression.counters(tree)[0].removesuffix(".sum") in names for tree in trees):
            yield f"rename {rename.old} links no two counters"


def incomplete_recipes(corpus: Corpus) -> Iterator[str]:
    for (_, name), recipes in corpus.curated.recipes.items():
        for recipe in recipes:
            if recipe.fidelity != EXACT and not recipe.note:
                yield f"{name}: an {recipe.fidelity} recipe needs a note"
            if (recipe.fidelity == UNAVAILABLE) != (recipe.expression is None):
                yield f"{name}: a recipe has an expression unless it is unavailable"
            if recipe.fidelity in (EXACT, APPROXIMATE) and not recipe.evidence:
                yield f"{name}: a recipe needs evidence, if only `reasoning`"


def wrong_units(corpus: Corpus) -> Iterator[str]:
    for catalog, answers in corpus.answers.items():
        for key, answer in answers.items():
            unit, facts = corpus.curated.mappings[key].unit, corpus.harvested.catalogs[catalog]
            if answer.expression and not units.fits(expression.parse(answer.expression), unit, facts):
                yield f"{key[1]}: {answer.expression} is not in {unit}"


def unmapped_names(corpus: Corpus) -> Iterator[str]:
    wanted = [(vocabulary, name) for vocabulary, names in corpus.harvested.legacy.items() for name in names]
    yield from (
        f"{key[1]} has no mapping" for key in [*wanted, *corpus.curated.guide] if key not in corpus.curated.mappings
    )


def clashing_aliases(corpus: Corpus) -> Iterator[str]:
    owners: dict[tuple[str, str], str] = {}
    for (vocabulary, name), mapping in corpus.curated.mappings.items():
        for spelling in (name, *mapping.aliases):
            if (owner := owners.setdefault((vocabulary, lookup_key(spelling)), name)) != name:
                yield f"{spelling} would name both {owner} and {name}"


def unexplained_differences(corpus: Corpus) -> Iterator[str]:
    curated = corpus.curated
    differing = {key for key in curated.guide if key in curated.mappings and corpus.differs_from_guide(key)}
    yield from (f"{name} differs from the guide without a reason" for _, name in differing - set(curated.guide_reasons))
    yield from (f"{name} has a reason but matches the guide" for _, name in set(curated.guide_reasons) - differing)
    for key, recipes in curated.recipes.items():
        if any("guide" in recipe.evidence for recipe in recipes) and (key in differing or key not in curated.guide):
            yield f"{key[1]} cites the guide, which does not have this formula"


def stale_passes(corpus: Corpus) -> Iterator[str]:
    if any(set(stored) != corpus.pass_keys(chip) for chip, stored in corpus.harvested.passes.items()):
        yield "the stored passes are stale: run scripts/harvest.py passes"


def unharvested_chips(corpus: Corpus) -> Iterator[str]:
    for chip in set(corpus.curated.chips.chips) ^ set(corpus.harvested.origins):
        yield f"{chip} must be in both chips.toml and the catalogue"


RULES: tuple[Callable[[Corpus], Iterator[str]], ...] = (
    unknown_counters,
    incomplete_recipes,
    dead_recipes,
    wrong_units,
    dead_caveats,
    dead_renames,
    unmapped_names,
    clashing_aliases,
    unexplained_differences,
    unharvested_chips,
    stale_passes,
)


def complaints(corpus: Corpus) -> list[str]:
    return list(dict.fromkeys(complaint for rule in RULES for complaint in rule(corpus)))
