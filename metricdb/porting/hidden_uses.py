"""The uses of a counter that a rename cannot follow: names built from parts, identifiers, and searches."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import islice, zip_longest
from typing import NamedTuple

from metricdb.porting import patterns
from metricdb.porting.edits import Span, Spans
from metricdb.porting.sources import Role, Source

# Where a word starts. The letter of a `\n` or a `%s` is no part of it.
_START = r"(?:(?<=\\[bnt]|[%)]s)|(?<!\w)(?!(?<=\\)[bnt]|(?<=[%)])s))"
_HOLE_ENDS = ("}", ")", "%", "`", "%s", ")s")
_WORD = re.compile(rf"{_START}\w+")
_WORD_WITH_A_UNIT = re.compile(rf"{_START}(?=\w*?__)\w++")
_DOTTED_WORD = re.compile(rf"{_START}(?P<word>\w++)(?:\\?\.\w++)*+")
# What a shell, make, an f-string, `%` or `format` fills in. Braces with commas are a shell's choices.
_EXPANSION = r"\$++(?:\{[^{}\n]*+\}|\([^()\n]*+\)|\w++|[@*<])|`[^`\n]*+`"
_FORMAT_FIELD = r"\#?\{[^{}\n]*+\}|%(?:\(\w+\))?[sd]|%(?=\.)"
_HOLE = rf"""["']?(?:{_EXPANSION}|{_FORMAT_FIELD})["']?"""
_PART = re.compile(rf"\{{(?P<choices>\w*+(?:,\w*+)++)\}}|(?P<hole>(?:{_HOLE})++)|\w++")
_JOINT = re.compile(rf"""{_HOLE}|["']\s*+\+""")
_MOST_PARTS = 8
_OTHER_UNDERSCORE = r"(?:\\{0,2}_|\[_\]|[- ])"
_JOINED_TO_MORE = re.compile(r"""["']\s*+[+#]|["']++\w|\\\r?\n|\\?[(\[]""")
_ANCHORED = re.compile(r"""(starts|ends)with\(["']\Z""")
_WILDCARD = re.compile(r"\.?\*|\\w")
_IGNORES_CASE = re.compile(
    r"grep\b[^|\n]{0,80} -(?:[a-zA-Z]*i|-ignore-case)|(?:upper|lower|casefold|casecmp) ?\(|\bre\.I|\(\?i\)|IGNORECASE"
    r"|case=False|nocasematch|\btr |\^\^\}|,,\}|/I"
)
_SPLITS_AT_THE_UNIT = re.compile(r"""["'/]__["'/]|-F ?__""")
_SPLITS_INTO_WORDS = re.compile(
    r"""(?:\bsplit\([^()\n]{0,40}?|(?<!\S)-[dF] ?|\bI?FS ?= ?)["'/]?_(?!\w)|["']_["']\.join"""
)
# A label or a table's header, which is printed and goes no further on its line.
_PRINTS = re.compile(r"""(?:\b(?:echo|printf)(?: -\w+)? |\b(?:print|write)\(f?)["'][^"'`({|\n]*\Z""")
_AFTER_A_LABEL = re.compile(r"(?P<mark> ?[:=,])?[^|`\n]{0,400}+$", re.M)
# A pattern ends where its language's words do, or where it goes on to the blanks and numbers after a name.
_PATTERN = re.compile(r"""(?:(?!\\[stdn]|\[\[:|\[0-9|regex:)(?:\\.|[^\s"'`/,;=<>\\]))++|\\.|regex:""")
_CAPTURES_THE_REST = re.compile(r"[a-z]_\\?\(")  # as in `bytes_(\w+)`, which finds `read` or `op_read`
_PATTERN_SIGN = re.compile(r"[.*?\[(^]")
_SHORTEST_PART = 4  # letters, as in `_op_`, of what is not plainly searched for


class Doubt(NamedTuple):
    """Something at this place may stand for these base metrics."""

    at: int
    reason: str
    bases: tuple[str, ...]


class Names(NamedTuple):
    """`new_name` has the chip's name for one of the `lacking` base metrics, if it has one.

    `renamed` are those that the file spells out, with the suffixes that it gives them.
    """

    known: Collection[str]
    lacking: Sequence[str]
    new_name: Callable[[str], str | None]
    renamed: Mapping[str, Collection[str]]

    def among(self, fits: Callable[[str], object]) -> tuple[str, ...]:
        """All of the file's own that fit, or else one example."""
        others = (base for base in self.lacking if fits(base) and self.new_name(base))
        return tuple(filter(fits, self.renamed)) or tuple(islice(others, 1))

    def told_apart_by(self, finds: Callable[[str], object], only_lost: bool) -> tuple[str, ...]:
        """Those that a search finds under one name and not under the other."""

        def differs(old: str, suffix: str) -> bool:
            before, after = bool(finds(old + suffix)), bool(finds(f"{self.new_name(old)}{suffix}"))
            return before != after and (before or not only_lost)

        return tuple(old for old, suffixes in self.renamed.items() if any(differs(old, each) for each in suffixes))


class HiddenUses:
    """`settled` has, for each source, the names that are spelled out and understood."""

    def __init__(self, names: Names, settled: Mapping[Source, Spans]) -> None:
        self.names, self.settled = names, settled
        self.ignores_case = any(_IGNORES_CASE.search(source.text) for source in settled)
        self.splits_names = any(_SPLITS_AT_THE_UNIT.search(source.text) for source in settled)
        self.splits_words = any(_SPLITS_INTO_WORDS.search(source.text) for source in settled)
        self.fitting = cache(lambda pattern: names.among(re.compile(pattern).fullmatch))

    def doubts_in(self, source: Source) -> Iterator[Doubt]:
        for step in (self._templates, self._assembled, self._words, self._patterns, self._respelled, self._fields):
            yield from (doubt for doubt in step(source) if doubt.bases and doubt.at not in source.docstrings)

    def _templates(self, source: Source) -> Iterator[Doubt]:
        """Names with a hole, such as `${unit}__bytes_read`, or with a loose end, such as `dram__bytes_`."""
        for found in _WORD_WITH_A_UNIT.finditer(source.text):
            if source.role(Span(*found.span())) is not Role.TEXT:
                continue
            is_whole = found[0] in self.names.known
            if (is_whole or found.start() not in self.settled[source]) and (shape := _shape(source, found, is_whole)):
                reason = f"the script builds a name from {shape.written}"
                yield Doubt(found.start(), reason, self.fitting(shape.pattern))

    @cached_property
    def _all_pieces(self) -> set[str]:
        return {word for source in self.settled for word, _ in self._pieces(source, _WORD)}

    def _pieces(self, source: Source, words: re.Pattern[str]) -> Iterator[tuple[str, int]]:
        """The words that could be joined to others, with their places."""
        for found in words.finditer(source.text):
            word, span = found[0], Span(*found.span())
            if word in self.names.known and source.has_a_suffix(span.end):
                continue
            is_glue = word == "_" and source.text.endswith((*_HOLE_ENDS, "'", '"'), 0, span.start)
            if (len(word) == 1 and not is_glue) or source.role(span) is not Role.TEXT:
                continue
            if span.start not in source.docstrings and (_is_joined(source, span) or not source.is_searched_for(span)):
                yield word, span.start

    def _assembled(self, source: Source) -> Iterator[Doubt]:
        """Names whose pieces are all in the file, however it joins them."""
        first_places = dict(reversed(list(self._pieces(source, _WORD_WITH_A_UNIT))))
        for piece, at in first_places.items():
            if piece not in self.names.renamed:
                bases = self.names.among(partial(self._is_made_with, piece))
                yield Doubt(at, f"the script may join {piece} to other words", bases)

    def _is_made_with(self, piece: str, base: str) -> bool:
        head, found, tail = base.partition(piece)
        return bool(found and (head or tail)) and self._is_made_of_pieces(head) and self._is_made_of_pieces(tail)

    def _is_made_of_pieces(self, text: str) -> bool:
        ends = [0]
        for end in range(1, len(text) + 1):
            if any(text[start:end] in self._all_pieces for start in ends):
                ends.append(end)
        return ends[-1] == len(text)

    def _words(self, source: Source) -> Iterator[Doubt]:
        """A name as an identifier, in another case or inside a longer word, and a part of a name."""
        for found in _DOTTED_WORD.finditer(source.text):
            if found.start() in self.settled[source] or not re.search(r"[_.]", found[0]):
                continue
            for word in _WORD.finditer(source.text, *found.span()):
                if "__" in word[0]:
                    yield from self._holding_a_name(source, word)
            if self.names.renamed:
                yield from self._part_of_a_name(source, found)

    def _holding_a_name(self, source: Source, word: re.Match[str]) -> Iterator[Doubt]:
        role, lower = source.role(Span(*word.span())), word[0].lower()
        is_in_capitals = lower != word[0] and not re.search(r"[a-z\d]__[a-z]", word[0])
        is_a_constant = role is Role.IDENTIFIER and is_in_capitals and not self.ignores_case
        if role in (Role.COMMENT, Role.VARIABLE) or is_a_constant:
            return
        held = [lower] if lower in self.names.known else [old for old in self.names.renamed if old in lower]
        bases = tuple(filter(self.names.new_name, held))
        if not held and source.is_searched_for(Span(*word.span())):
            bases = self.names.among(lambda base: lower in base and lower not in (self.names.new_name(base) or base))
        what = "is an identifier" if role is Role.IDENTIFIER else "cannot be renamed where it stands"
        yield Doubt(word.start(), f"{word[0]} {what}", bases)

    def _part_of_a_name(self, source: Source, found: re.Match[str]) -> Iterator[Doubt]:
        span = Span(*found.span("word"))
        anchor = _ANCHORED.search(source.before(span.start))
        for part in dict.fromkeys([found["word"], found[0].replace("\\", "")]):
            finds = partial(self._is_in, part.lower() if self.ignores_case else part, anchor and anchor[1])
            is_telling = not part.isalnum() and self.names.told_apart_by(finds, only_lost=False)
            if not is_telling or (len(part) < _SHORTEST_PART and not source.is_searched_for(span)):
                continue
            role = source.role(span)
            if (role is Role.TEXT and not _is_a_label(source, span)) or (role is Role.IDENTIFIER and self.splits_names):
                bases = self.names.told_apart_by(finds, only_lost=not source.is_searched_for(span))
                yield Doubt(span.start, f"{part} may be a search for a part of a name", bases)

    def _respelled(self, source: Source) -> Iterator[Doubt]:
        """A name whose underscores are escaped, or have become other signs."""
        for old in self.names.renamed:
            spelling = _OTHER_UNDERSCORE.join(old.split("_"))
            for found in re.finditer(spelling, source.text):
                if found[0] != old and found.start() not in source.comments:
                    yield Doubt(found.start(), f"{found[0]} cannot be renamed where it stands", (old,))

    def _fields(self, source: Source) -> Iterator[Doubt]:
        """Where names are split at their underscores, a word that is not at the same position in the new name."""
        for old in self.names.renamed if self.splits_words else ():
            pairs = zip_longest(old.split("_"), (self.names.new_name(old) or old).split("_"))
            moved = "|".join(word for word, other in pairs if word and word != other)
            for found in re.finditer(rf"(?<!\w)(?:{moved})(?!\w)", source.text) if moved else ():
                span = Span(*found.span())
                is_quoted = source.text.endswith(("'", '"'), 0, span.start) and source.text.startswith(
                    ("'", '"'), span.end
                )
                is_a_value = is_quoted or source.has_a_suffix(span.end) or source.is_searched_for(span)
                if is_a_value and source.role(span) is Role.TEXT:
                    yield Doubt(
                        span.start, f"{found[0]} may be a word of a name that is split at its underscores", (old,)
                    )

    def _is_in(self, part: str, anchor: str | None, name: str) -> bool:
        if anchor:
            return name.startswith(part) if anchor == "starts" else name.endswith(part)
        return part in name or (self.splits_names and part in name.replace("__", "_"))

    def _patterns(self, source: Source) -> Iterator[Doubt]:
        """Regular expressions and a shell's patterns that find only one of a counter's two names."""
        for found in _PATTERN.finditer(source.text) if self.names.renamed else ():
            if not _PATTERN_SIGN.search(found[0]):
                continue
            words = [Span(*word.span()) for word in _WORD.finditer(source.text, *found.span())]
            words = [word for word in words if word.start not in self.settled[source]]
            if not any(source.role(word) is Role.TEXT for word in words):
                continue
            is_a_search = source.is_searched_for(words[0])
            is_like_a_name = any(self._is_like_a_name(source.text[slice(*word)]) for word in words)
            if is_a_search or is_like_a_name:
                for search in self._searches(source, found):
                    bases = self.names.told_apart_by(search, only_lost=not (is_a_search and is_like_a_name))
                    if is_like_a_name and _CAPTURES_THE_REST.search(found[0]):
                        bases += tuple(old for old in self.names.renamed if search(f"{old}.sum"))
                    yield Doubt(found.start(), f"{found[0]} may be a pattern for names", bases)

    def _is_like_a_name(self, word: str) -> bool:
        return len(word) > 2 and any(word.lower() in old for old in self.names.renamed)

    def _searches(self, source: Source, found: re.Match[str]) -> Iterator[Callable[[str], object]]:
        """What the pattern may mean. The names in it that are renamed go on matching, so they are struck out."""
        settled = self.settled[source]
        text = "".join("~" if at in settled else source.text[at] for at in range(*found.span()))
        text = text.lower() if self.ignores_case else text
        text = re.sub(r"\\([(|)])", r"\1", text.replace("\\\\", "\\"))
        globs = [fnmatch.translate(glob) for glob in text.strip("()").split("|") if re.search(r"[*?\[]", glob)]
        yield from (re.compile(glob).match for glob in globs)
        unclosed = text.count("(") - text.count(")")
        if search := patterns.search_for("(" * -unclosed + text.lstrip("*+?") + ")" * unclosed):
            yield search


def _is_a_label(source: Source, word: Span) -> bool:
    before = source.before(word.start)
    is_printed = _PRINTS.search(before) and not re.search(r"\$\(|`", before.rpartition("\n")[2])
    rest = _AFTER_A_LABEL.match(source.text, word.end)
    return bool(is_printed and rest and (rest["mark"] or before.endswith(",")))


def _is_joined(source: Source, word: Span) -> bool:
    return source.text.endswith(_HOLE_ENDS, 0, word.start) or bool(_JOINT.match(source.text, word.end))


class _Shape(NamedTuple):
    written: str
    pattern: str


def _shape(source: Source, word: re.Match[str], is_whole: bool) -> _Shape | None:
    """The names that the word may become with what is joined to it. None if nothing seems to be."""
    text, start = source.text, word.start()
    parts: list[re.Match[str]] = []
    end = word.end()
    while len(parts) < _MOST_PARTS and (part := _PART.match(text, end)):
        parts.append(part)
        end = part.end()
    follows_a_hole = text.endswith(_HOLE_ENDS, 0, start)
    first = word[0]
    letters = re.sub(r"[\W_]", "", "".join([first, *(part[0] for part in parts if not part["hole"])]))
    if is_whole:
        # A hole after a whole name holds a suffix or more names, unless the name visibly goes on.
        is_built = len(parts) > 1 or (bool(parts) and source.has_a_suffix(end))
    elif parts or follows_a_hole or _JOINED_TO_MORE.match(text, end):
        is_built = len(letters) > 1 or source.has_a_suffix(end)
    else:
        is_a_search = source.is_searched_for(Span(*word.span())) or _WILDCARD.match(text, end)
        is_built = "_" in (first[0], first[-1]) and not first.endswith("__") and not is_a_search
    if not is_built:
        return None
    pattern = first + "".join(map(_as_a_pattern, parts))
    opening = ".*" if first.startswith("_") or (follows_a_hole and not is_whole) else ""
    closing = ".*" if pattern.endswith("_") else ""
    written = text[start:end].rstrip("\"'")
    return _Shape(f"…{written}" if opening else written, opening + pattern + closing)


def _as_a_pattern(part: re.Match[str]) -> str:
    if part["choices"]:
        return f"(?:{part['choices'].replace(',', '|')})"
    return ".*" if part["hole"] else part[0]
