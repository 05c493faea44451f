"""What a word is to the script or the program that it stands in."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cached_property

from metricdb.porting import languages, python
from metricdb.porting.edits import Span, Spans

_SETTINGS = (".cfg", ".conf", ".ini", ".toml")  # whose keys some program looks up
_AROUND = 120  # characters that tell what a word is used for
# A scheduler's --wrap holds a command, and two slashes divide in most languages that have no C comments.
_COMMENT = re.compile(
    r"""^(?:\\.|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[^"'\\\n])*?"""
    r"""(?P<comment>(?<!\S)\#(?!define|SBATCH.*--wrap).*|(?:^|(?<=[;,{]))[ \t]*+//.*)""",
    re.M,
)
_C_TOKEN = re.compile(
    r"""(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))"""
    r"""|R"(?P<mark>\w*)\((?s:.*?)(?:\)(?P=mark)"|\Z)|"(?:\\(?s:.)|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`"""
)
_ASSIGNS = r"[ \t]*+(?:[+:?]?=(?!=)|<-)"
_IS_ASSIGNED = re.compile(_ASSIGNS)
_ASSIGNMENT = re.compile(rf"(?<![\w.$-])(\w++){_ASSIGNS}")
_DECLARATION = re.compile(r"\b(?:(?:read|local|declare|export|unset|printf -v)(?: ++[\w-]++)++|for ++\w++)")
_EXPANSION = re.compile(r"\$(?:\{[#!]?|\((?=\w++[):]))?(\w++)")
_ARITHMETIC = re.compile(r"\(\((?:[^()\n]|\([^()\n]*+\)){0,200}+\)\)")
_AFTER_A_DOLLAR = re.compile(r"\$(?:\{[#!]?|\()?\Z")
_AFTER_AN_OBJECT = re.compile(r"(?:[\w)\]]\.|->)\Z")
_AMONG_ARGUMENTS = re.compile(r"(?:\w\(|,)\s*\Z")
_HAS_A_SUFFIX = re.compile(r"\\?\.(?:sum|avg|min|max|pct|ratio)\b(?!\()")
_FINDS_VARIABLES_BY_NAME = re.compile(
    r"""\b(?:locals|globals|vars)\(\)|\beval\b|\bexec\(|\$\{!\w+\}|\$\(\$|\b(?:declare|export|read|printf -v) "?\$"""
)
_SEARCH_BEFORE = re.compile(
    r"""(?:(?:grep|\brg)(?: +-[\w-]+(?: \d+)?)*| -e) +(?:"[^"\n]*|'[^'\n]*|[^\s"']*)\Z"""
    r"""|(?:(?:with|contains|search|match|find|findall|finditer|compile)\(\(?|(?:like|regex)=)r?["'][^"'\n]*\Z"""
    r"""|['"~!] ?/[^/\s]*\Z"""
)
_SEARCH_AFTER = re.compile(r"""[\w.]*+["'] +(?:not +)?in """)


class Role(Enum):
    TEXT = auto()  # in a string, in a command or in a list
    COMMENT = auto()
    VARIABLE = auto()  # whose name means nothing to the rest of the program
    IDENTIFIER = auto()  # which a string may stand for, as with a keyword argument or an attribute


class Source:
    """A file, or one cell of a notebook. Python and C are read by their tokens, and the rest by a shell's habits."""

    def __init__(self, text: str, filename: str = "", is_cell: bool = False) -> None:
        self.text = text
        self._is_settings = filename.lower().endswith(_SETTINGS)
        self._python = python.parts_of(text, is_cell) if languages.is_python(text, filename, is_cell) else None
        self._literals: Spans | None = None  # of a language like C
        self.docstrings = Spans(self._python.docstrings if self._python else ())
        if self._python:
            self.comments = Spans(self._python.comments)
        elif languages.is_like_c(text, filename):
            tokens = list(_C_TOKEN.finditer(text))
            self.comments = Spans(token.span() for token in tokens if token["comment"])
            self._literals = Spans(token.span() for token in tokens)
        else:
            self.comments = Spans(found.span("comment") for found in _COMMENT.finditer(text.replace("\ufeff", " ")))

    def role(self, word: Span) -> Role:
        if word.start in self.comments:
            return Role.COMMENT
        if self._python:
            role = self._python_roles.get(word.start, Role.TEXT)
        elif self._literals:
            role = Role.TEXT if word.start in self._literals else self._role_in_c(word)
        else:
            role = self._role_in_a_script(word)
        return Role.IDENTIFIER if role is Role.VARIABLE and self._finds_variables_by_name else role

    def before(self, at: int) -> str:
        return self.text[max(0, at - _AROUND) : at]

    def is_searched_for(self, word: Span) -> bool:
        """Whether it stands in the pattern of a grep, an awk, a `startswith` or the like."""
        return bool(_SEARCH_BEFORE.search(self.before(word.start)) or _SEARCH_AFTER.match(self.text, word.end))

    def has_a_suffix(self, end: int) -> bool:
        """Whether one of ncu's suffixes follows the word that ends here."""
        return bool(_HAS_A_SUFFIX.match(self.text, end))

    def _role_in_c(self, word: Span) -> Role:
        if _AFTER_AN_OBJECT.search(self.before(word.start)):
            return Role.IDENTIFIER
        if self.text[slice(*word)] in self._assigned:
            return Role.VARIABLE
        return Role.TEXT if self.has_a_suffix(word.end) else Role.IDENTIFIER  # a macro can make a string of it

    def _role_in_a_script(self, word: Span) -> Role:
        name, before = self.text[slice(*word)], self.before(word.start)
        if name in self._expanded and _AFTER_A_DOLLAR.search(before):
            # One that the script never sets may come from a file that was made of ncu's output.
            return Role.VARIABLE if name in self._assigned else Role.IDENTIFIER
        if _AFTER_AN_OBJECT.search(before):
            return Role.IDENTIFIER
        if name not in self._assigned or self.has_a_suffix(word.end) or self.is_searched_for(word):
            return Role.TEXT
        if _IS_ASSIGNED.match(self.text, word.end) and not before.endswith("[ "):
            return Role.IDENTIFIER if _AMONG_ARGUMENTS.search(before) else Role.VARIABLE
        if name in self._expanded:  # a shell's variable needs its dollar, but for these places
            return Role.VARIABLE if word.start in self._bare_variables else Role.TEXT
        return Role.TEXT if before.endswith(("'", '"', "--metrics ", "--metrics=")) else Role.VARIABLE

    @cached_property
    def _python_roles(self) -> dict[int, Role]:
        assert self._python
        variables = {span.start: Role.VARIABLE for span in self._python.variables}
        return variables | {span.start: Role.IDENTIFIER for span in self._python.fields}

    @cached_property
    def _expanded(self) -> set[str]:
        return set(_EXPANSION.findall(self.text))

    @cached_property
    def _assigned(self) -> set[str]:
        declared = {word for line in _DECLARATION.findall(self.text) for word in line.split()}
        assigned = {found[1] for found in _ASSIGNMENT.finditer(self.text) if found.start() not in self.comments}
        return assigned | (declared & self._expanded)

    @cached_property
    def _bare_variables(self) -> Spans:
        return Spans(found.span() for pattern in (_DECLARATION, _ARITHMETIC) for found in pattern.finditer(self.text))

    @cached_property
    def _finds_variables_by_name(self) -> bool:
        lookups = _FINDS_VARIABLES_BY_NAME.finditer(self.text)
        return self._is_settings or any(found.start() not in self.comments for found in lookups)
