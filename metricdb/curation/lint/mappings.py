"""Lint rules for the mappings, and for the caveats, renames and differences that go with them."""

from __future__ import annotations

import fnmatch

from metricdb.curation import curated, units
from metricdb.curation.corpus import Corpus
from metricdb.curation.curated import Key
from metricdb.curation.lint.rule import Complaint, Complaints, about
from metricdb.model import APPROXIMATE, EXACT, UNAVAILABLE, base_name, lookup_key
from metricdb.recipes import expression
from metricdb.recipes.replacement import parts_of
from metricdb.recipes.rules import renamed


def unknown_counters(corpus: Corpus) -> Complaints:
    catalogs = corpus.harvested.catalogs.values()
    for key, recipes in corpus.curated.recipes.items():
        for recipe in recipes:
            for counter in expression.counters(expression.parse(recipe.expression or "0")):
                if not any(catalog.has(counter) or counter in catalog.constants for catalog in catalogs):
                    yield about(corpus, key, f"no catalogue has {counter}")
            if recipe.has and not any(catalog.has_base(recipe.has) for catalog in catalogs):
                yield about(corpus, key, f"no catalogue has its selector {recipe.has}")
            for chip in set(recipe.chips) - corpus.harvested.catalogs.keys():
                yield about(corpus, key, f"there is no catalogue {chip}")


def incomplete_recipes(corpus: Corpus) -> Complaints:
    for key, recipes in corpus.curated.recipes.items():
        for recipe in recipes:
            if recipe.fidelity != EXACT and not recipe.note:
                yield about(corpus, key, f"an {recipe.fidelity} recipe needs a note")
            if (recipe.fidelity == UNAVAILABLE) != (recipe.expression is None):
                yield about(corpus, key, "a recipe has an expression unless it is unavailable")
            if recipe.analogous and recipe.fidelity != APPROXIMATE:
                yield about(corpus, key, "an analogous recipe is approximate")


def dead_recipes(corpus: Corpus) -> Complaints:
    for key, recipes in corpus.curated.recipes.items():
        winners = {answers[key].recipe for answers in corpus.answers.values()}
        for index in set() if corpus.is_own(key) else set(range(len(recipes))) - winners:
            yield about(corpus, key, f"recipe {index + 1} wins on no chip")


def wrong_units(corpus: Corpus) -> Complaints:
    for name, answers in corpus.answers.items():
        for key, answer in answers.items():
            mapping, catalog = corpus.curated.mappings[key], corpus.harvested.catalogs[name]
            unit = mapping.counted_in or mapping.unit
            if not answer.expression or answer.analogous or corpus.is_own(key):
                continue  # an analogue counts other things, and a vendor's own formula is not ours to judge
            if not units.fits(expression.parse(answer.expression), unit, catalog, corpus.curated.vendor.numbers):
                yield about(corpus, key, f"{answer.expression} is not in {unit}")


def dead_caveats(corpus: Corpus) -> Complaints:
    used = {name for answers in corpus.answers.values() for answer in answers.values() for name in answer.caveats}
    for caveat in corpus.curated.rules.caveats:
        if caveat.name not in used:
            yield Complaint(curated.CAVEATS, f"caveat {caveat.name} applies nowhere")


def dead_pitfalls(corpus: Corpus) -> Complaints:
    for pitfall in corpus.curated.pitfalls:
        if not any(pitfall.applies(list(catalog.counters), catalog) for catalog in corpus.harvested.catalogs.values()):
            yield Complaint(curated.CAVEATS, f"pitfall {pitfall.name} applies nowhere")


def dead_renames(corpus: Corpus) -> Complaints:
    names = corpus.harvested.base_names
    for rename in corpus.curated.rules.renames:
        trees = (other.tree for base in names for other in renamed(f"{base}.sum", [rename]))
        if not any(expression.counters(tree)[0].removesuffix(".sum") in names for tree in trees):
            yield Complaint(curated.RENAMES, f"rename {rename.old} links no two counters")


def dead_replacements(corpus: Corpus) -> Complaints:
    names = corpus.harvested.base_names
    for rule in corpus.curated.rules.replacements:
        ways = (parts_of(f"{base}.sum", rule) for base in names)
        if not any(parts and all(base_name(part) in names for part in parts) for parts in ways):
            yield Complaint(curated.REPLACEMENTS, f"{rule.old} to {' + '.join(rule.parts)} links no counters")


def dead_absences(corpus: Corpus) -> Complaints:
    constants = {name for catalog in corpus.harvested.catalogs.values() for name in catalog.constants}
    for absence in corpus.curated.rules.absences:
        for glob in absence.counters:
            if not fnmatch.filter(corpus.harvested.base_names | constants, glob):
                yield Complaint(curated.ABSENCES, f"{glob} matches no counter")


def dead_words(corpus: Corpus) -> Complaints:
    for glob in (glob for entry in corpus.curated.words for glob in entry.counters):
        if not fnmatch.filter(corpus.harvested.base_names, glob):
            yield Complaint(curated.WORDS, f"{glob} matches no counter")


def unmapped_names(corpus: Corpus) -> Complaints:
    legacy = [Key(vocabulary, name) for vocabulary, names in corpus.harvested.legacy.items() for name in names]
    for key in (*legacy, *corpus.curated.guide):
        if key not in corpus.curated.mappings:
            yield Complaint(f"{curated.MAPPINGS}/{key.vocabulary}", f"{key.name} has no mapping")


def clashing_aliases(corpus: Corpus) -> Complaints:
    owners: dict[Key, str] = {}
    for key, mapping in corpus.curated.mappings.items():
        for alias in (key.name, *mapping.aliases):
            owner = owners.setdefault(Key(key.vocabulary, lookup_key(alias)), key.name)
            differ_in_case = owner.lower() == key.name.lower() and corpus.curated.vocabularies[key.vocabulary].vendor
            if owner != key.name and not differ_in_case:
                yield about(corpus, key, f"{alias} would name both {owner} and {key.name}")


def repeated_names(corpus: Corpus) -> Complaints:
    first_in: dict[str, str] = {}
    for key in corpus.curated.mappings:
        earlier = first_in.setdefault(key.name, key.vocabulary)
        if earlier != key.vocabulary and not corpus.curated.vocabularies[key.vocabulary].repeats_names:
            yield about(corpus, key, f"the vocabulary {earlier} has this name already")


def unexplained_differences(corpus: Corpus) -> Complaints:
    facts = corpus.curated
    differing = {key for key in facts.guide if key in facts.mappings and corpus.differs_from_guide(key)}
    for key in differing - set(facts.differences):
        yield about(corpus, key, f"it differs from the guide without a reason in {curated.DIFFERENCES}")
    for key in set(facts.differences) - differing:
        yield Complaint(curated.DIFFERENCES, f"{key.name} has a reason but matches the guide")


OF_EACH_VENDOR = (
    unknown_counters,
    incomplete_recipes,
    dead_recipes,
    wrong_units,
    dead_caveats,
    dead_pitfalls,
    dead_renames,
    dead_replacements,
    dead_absences,
)
RULES = (
    dead_words,
    unmapped_names,
    clashing_aliases,
    repeated_names,
    unexplained_differences,
)
