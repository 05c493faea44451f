"""Python's comments, docstrings and identifiers, as its own tokenizer finds them."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from metricdb.porting.edits import Span

_IPYTHON_LINE = re.compile(r"^[ \t]*+(?:[\w, ]++= *+)?(?P<command>(?:!(?!=)|%+[a-z])(?:\\\r?\n|[^\n])*+)", re.M)
_IPYTHON_COMMENT = re.compile(r"""\s#[^"'\n]*$""")
_F_STRING = re.compile(r"r?f", re.I)
_FIELD = re.compile(r"\{\{|\{[^{}]*\}")
_IN_A_FIELD = re.compile(r""""[^"]*"|'[^']*'|(?P<dot>\.)?(?P<name>\w+)""")
_LAYOUT = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
_DECLARATIONS = ("def", "async", "class", "import", "from")


class _Token(NamedTuple):
    kind: int
    text: str
    span: Span


@dataclass
class Parts:
    """`fields` are the identifiers that a string can reach: attributes, keywords, parameters and a class's members."""

    comments: list[Span] = field(default_factory=list)
    docstrings: list[Span] = field(default_factory=list)
    variables: list[Span] = field(default_factory=list)
    fields: list[Span] = field(default_factory=list)


def parts_of(text: str, is_cell: bool) -> Parts | None:
    """None if it is no Python. In a notebook's cell, the lines for the shell are in no part."""
    parts = Parts()
    code = text.replace("\ufeff", "\f")  # the tokenizer passes over a form feed, and places stay as they are
    if is_cell:
        code = _without_commands(code, parts)
    try:
        tokens = list(_tokens(code))
    except (tokenize.TokenError, SyntaxError, ValueError):
        return None
    parts.comments += [token.span for token in tokens if token.kind == tokenize.COMMENT]
    _sort([token for token in tokens if token.kind not in (tokenize.COMMENT, tokenize.NL)], parts)
    return parts


def _without_commands(code: str, parts: Parts) -> str:
    def blanked(line: re.Match[str]) -> str:
        start, end = line.span("command")
        if comment := _IPYTHON_COMMENT.search(code, start, end):
            parts.comments.append(Span(*comment.span()))
        return code[line.start() : start] + "0".ljust(end - start)

    return _IPYTHON_LINE.sub(blanked, code)


def _tokens(code: str) -> Iterator[_Token]:
    """An f-string is one token, though Python cuts it up from 3.12 on."""
    lines = io.StringIO(code).readlines()
    line_starts = [0, *accumulate(map(len, lines)), len(code)]
    open_strings: list[int] = []
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        start, end = (line_starts[row - 1] + column for row, column in (token.start, token.end))
        name = tokenize.tok_name[token.type]
        if name.endswith("STRING_START"):
            open_strings.append(start)
        elif name.endswith("STRING_END"):
            start = open_strings.pop()
        if not open_strings:
            yield _Token(tokenize.STRING if "STRING" in name else token.type, code[start:end], Span(start, end))


def _sort(tokens: list[_Token], parts: Parts) -> None:
    blocks: list[str] = [""]  # the first word of each block around the token
    statement, depth, in_parameters = "", 0, False
    before = _Token(tokenize.NEWLINE, "", Span(0, 0))
    for token, after in pairwise(tokens):
        if token.kind == tokenize.INDENT:
            blocks.append(statement)
        elif token.kind == tokenize.DEDENT:
            blocks.pop()
        elif before.kind in _LAYOUT:
            statement = token.text
        if token.text in ("lambda", ":"):
            in_parameters = token.text == "lambda"
        if token.kind == tokenize.OP:
            depth += (token.text in "([{") - (token.text in ")]}")
        elif token.kind == tokenize.NAME:
            is_keyword = in_parameters or (depth > 0 and after.text == "=")
            is_field = is_keyword or before.text == "." or statement in _DECLARATIONS or blocks[-1] == "class"
            (parts.fields if is_field else parts.variables).append(token.span)
        elif token.kind == tokenize.STRING and _F_STRING.match(token.text):
            _sort_f_string(token, parts)
        elif token.kind == tokenize.STRING and before.kind in _LAYOUT and after.kind in _LAYOUT:
            parts.docstrings.append(token.span)
        before = token


def _sort_f_string(string: _Token, parts: Parts) -> None:
    for braces in _FIELD.finditer(string.text):
        for found in _IN_A_FIELD.finditer(string.text, *braces.span()):
            if found["name"]:
                span = Span(*(string.span.start + at for at in found.span("name")))
                (parts.fields if found["dot"] else parts.variables).append(span)
