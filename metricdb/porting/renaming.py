"""Giving the counters in a script the names that they have on one chip."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from metricdb.errors import MetricDBError
from metricdb.model import Chip, base_name
from metricdb.porting import checking, edits, mentions, notebooks, patterns, verdicts
from metricdb.porting.edits import Edit
from metricdb.porting.languages import Language, language_of
from metricdb.porting.mentions import Mention
from metricdb.porting.notebooks import Cell
from metricdb.porting.rewriting import Note, Rewrite, assemble
from metricdb.recipes.replacement import RENAMED, other_base, other_name
from metricdb.translation.view import View, current

_ASSIGNED = re.compile(r"(?<![\w.$-])(\w+__\w+) *\+?=(?!=)")
_WORD_WITH_UNDERSCORE = re.compile(r"(?<!\w)(?=\w{6})[a-z0-9]*_\w*")
_NCUS_METRICS = re.compile(r"\bncu(?: +[^\s;|&]++){0,40}? +--metrics[ =]+(\S+)")
_RESULT = re.compile(r'^==PROF== |"Metric Name"[,;\t]"Metric Unit"|^\W?"ID"[,;\t]"Process ID"', re.M)


def rename_counters(text: str, *, filename: str = "", arch: str | None = None) -> Rewrite:
    """Rename the counters that a chip has under one other name. What else it lacks is an unresolved remark.

    text: a script, a program, a list of names or a notebook.
    filename: its name, which helps to tell what kind it is.
    arch: the GPU; by default the local one. It cannot be a family whose chips differ.
    """
    view, is_notebook = current(), language_of(text, filename) is Language.NOTEBOOK
    if filename.lower().endswith((".csv", ".log")) and _RESULT.search(text):
        raise MetricDBError("it is a result and not a script; `metricdb convert --metrics` gives it under other names")
    cells = notebooks.pieces(text, is_notebook)
    renamer = _Renamer(view, _one_chip(view, arch), cells)
    changes: list[Edit] = []
    notes: list[Note] = []
    for step in (renamer.rename, renamer.foreign_names, renamer.leftovers):
        for cell in cells:
            for each in step(cell):
                if isinstance(each, Edit):
                    changes += cell.in_file(each)
                else:
                    notes.append(each._replace(at=cell.place(each.at)))
    return assemble(text, changes, sorted(notes))


def _one_chip(view: View, arch: str | None) -> Chip:
    first, *others = checking.targets(view, arch).chips
    if any(verdicts.catalog_for(view, other) is not verdicts.catalog_for(view, first) for other in others):
        raise MetricDBError(f"counters are renamed for one chip, and those of {arch} differ; name one GPU")
    return first


class _Renamer:
    def __init__(self, view: View, chip: Chip, cells: list[Cell]) -> None:
        self.view, self.catalog = view, verdicts.catalog_for(view, chip)
        self.variables = {found[1] for cell in cells for found in _ASSIGNED.finditer(cell.text)}
        self.judge = cache(lambda name: verdicts.judge(view, name, chip))
        self.may_become = cache(self._may_become)
        self.starts_a_name = cache(lambda start: any(base.startswith(start) for base in self.catalog.counters))
        self.renamed: dict[str, str] = {}  # by base metric
        self.seen: dict[int, list[tuple[int, int]]] = {cell.number: [] for cell in cells}  # what is dealt with

    def rename(self, cell: Cell) -> Iterator[Edit | Note]:
        for mention in mentions.counters_in(self.view, cell.text):
            if mention.name in self.variables and not mention.asked and not _is_quoted(cell.text, mention):
                continue
            if mention.partial:
                if doubt := self.may_become(mention.name):
                    yield Note(mention.start, doubt, unresolved=True)
                continue
            written = cell.text[mention.start : mention.end]
            verdict = self.judge(mention.name)
            if verdict.status == verdicts.MISSING and (pairs := self._new_bases(mention.name, verdict)):
                self.renamed |= pairs
                for found in re.finditer(r"(?:\\b)?(\w+)", written):
                    if found[1] in pairs:
                        yield Edit(mention.start + found.start(1), mention.start + found.end(1), pairs[found[1]])
                if caveat := (verdict.note or "").partition(RENAMED)[2].strip():
                    yield Note(mention.start, f"{mention.name} is now {verdict.replacement}. {caveat}")
            elif self._matters(mention, verdict):
                instead = f" Use {verdict.replacement}." if verdict.replacement else ""
                yield Note(
                    mention.start, f"{mention.name} [{verdict.status}].{instead} {verdict.note}", unresolved=True
                )
            elif verdict.status == verdicts.MISSING or base_name(mention.name) not in self.catalog.counters:
                continue  # perhaps a part of a name, which `leftovers` looks for
            self.seen[cell.number].append((mention.start, mention.end))

    def _matters(self, mention: Mention, verdict: verdicts.Verdict) -> bool:
        """ncu takes a base metric for all its suffixes, and a search through its output may use the start of a name."""
        if verdict.status == verdicts.SUFFIX:
            return "." in mention.name and not any(
                f"{base_name(mention.name)}.{suffix}".startswith(mention.name) and not mention.asked
                for suffix in self.catalog.suffixes_of(base_name(mention.name).rpartition(":")[2])
            )
        is_a_start = not mention.asked and self.starts_a_name(mention.name)
        return verdict.status == verdicts.MISSING and not is_a_start

    def _new_bases(self, name: str, verdict: verdicts.Verdict) -> dict[str, str]:
        """What to rename in it, if that alone mends it."""
        selector, _, inner = name.partition(":") if ":" in name else ("", "", name)
        old, new = (patterns.bases_in(text) for text in (inner, verdict.replacement or ""))
        if selector in ("regex", "pmsampling"):
            return {one: other for one, other in zip(old, new, strict=False) if one != other}
        kind, rules = self.view.bundled.metric_types.get(base_name(inner)), self.view.bundled.rules
        found = other_name(inner, self.catalog, rules) if "." in inner else other_base(inner, kind, self.catalog, rules)
        return {base_name(inner): base_name(found)} if found else {}

    def _may_become(self, partial: str) -> str | None:
        """What to say of a name that the script completes, if it may become one that has another name here."""
        start = re.split(r"\W", partial.rpartition(":")[2].lstrip("^"))[0]
        for base, kind in self.view.bundled.metric_types.items():
            if new := base.startswith(start) and other_base(base, kind, self.catalog, self.view.bundled.rules):
                return f"the script completes {partial}; if it makes {base}, that is {new} here"
        return None

    def foreign_names(self, cell: Cell) -> Iterator[Note]:
        """Names of other vocabularies that ncu is asked for, and would refuse."""
        comments = mentions.comments_in(cell.text)
        for listed in _NCUS_METRICS.finditer(cell.text):
            for name in listed[1].strip("\"'").split(",") if listed.start() not in comments else ():
                if re.fullmatch(r"\w+", name) and "__" not in name and self.judge(name).status == verdicts.LEGACY:
                    advice = f"{name} is no name of ncu's; `metricdb translate` gives its counters"
                    yield Note(listed.start(1), advice, unresolved=True)

    def leftovers(self, cell: Cell) -> Iterator[Note]:
        """Whatever still looks for a renamed counter, by a part of its old name or where no name was expected."""
        done, comments = edits.Spans(self.seen[cell.number]), mentions.comments_in(cell.text)
        for word in _WORD_WITH_UNDERSCORE.finditer(cell.text) if self.renamed else ():
            if word[0] in self.variables or word.start() in done or word.start() in comments:
                continue
            for old, new in self.renamed.items():
                if word[0] in old and word[0] not in new:
                    doubt = f"{word[0]} is left as it is, but may stand for {old}, which is now {new}"
                    yield Note(word.start(), doubt, unresolved=True)
                    break


def _is_quoted(text: str, mention: Mention) -> bool:
    return text[mention.start - 1 : mention.start] in ("'", '"')
