"""Just enough of the shell's grammar to find simple commands and the place of each of their words."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from metricdb.errors import MetricDBError
from metricdb.porting.invocation import Word

MAX_NESTING = 50
_NESTING = {"(": 1, ")": -1}
_BLANK = re.compile(r"(?:[ \t\r]|\\\r?\n)+")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|&>>?|>>|>&|<&|>\||<>|[<>](?!\())")
_PLAIN = re.compile(r"""[^\s;&|<>()'"`$\\]+""")
_QUOTED_PLAIN = re.compile(r'[^"`$\\]+')
_VARIABLE = re.compile(r"\$(?:\w+|[@*#?$!<^-])")


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)


class Scanner:
    """With `make`, `$(...)` is a variable and `$$` is the shell's dollar."""

    def __init__(self, text: str, make: bool = False) -> None:
        self.text, self.make = text, make
        self.commands: list[Command] = []
        self.documents: list[tuple[int, int]] = []  # the spans of here-documents
        self.at, self.end = 0, len(text)

    def scan(self, start: int = 0, end: int | None = None) -> None:
        self.at, self.end = start, len(self.text) if end is None else end
        self._list(None, 0)

    def _fail(self, what: str, at: int) -> MetricDBError:
        return MetricDBError(f"line {self.text.count(chr(10), 0, at) + 1}: {what}")

    def _list(self, closer: str | None, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._fail(f"commands are nested deeper than the limit of {MAX_NESTING}", self.at)
        text, opened = self.text, self.at
        command, brackets = Command(), 0
        delimiters: list[str] = []
        self.commands.append(command)
        while self.at < self.end:
            letter = text[self.at]
            if blank := _BLANK.match(text, self.at, self.end):
                self.at = blank.end()
            elif letter == closer and not brackets:
                self.at += 1
                return
            elif letter == "#":
                newline = text.find("\n", self.at, self.end)
                self.at = self.end if newline < 0 else newline
            elif text.startswith("((", self.at) and (close := text.find("))", self.at, self.end)) > 0:
                self.at = close + 2  # arithmetic, where << is a shift
            elif redirection := _REDIRECTION.match(text, self.at, self.end):
                self.at = (_BLANK.match(text, redirection.end(), self.end) or redirection).end()
                target = self._word(closer, depth)
                command.redirections.append(redirection[0])
                if redirection[0].lstrip("0123456789") in ("<<", "<<-"):
                    delimiters.append(target.text)
            elif letter in ";&|()<>" or letter.isspace():
                self.at += 1
                brackets = max(0, brackets + _NESTING.get(letter, 0))
                while letter == "\n" and delimiters:
                    self._document(delimiters.pop(0))
                if command.words:
                    command = Command()
                    self.commands.append(command)
            else:
                command.words.append(self._word(closer, depth))
        if closer:
            raise self._fail(f"the {closer} that closes this command substitution is missing", opened)

    def _document(self, delimiter: str) -> None:
        found = re.compile(rf"^\t*{re.escape(delimiter)}\r?$", re.M).search(self.text, self.at, self.end)
        self.documents.append((self.at, found.start() if found else self.end))
        self.at = found.end() if found else self.end

    def _word(self, closer: str | None, depth: int) -> Word:
        text, start = self.text, self.at
        parts: list[str] = []
        dynamic = quoted = False
        while self.at < self.end:
            letter, before = text[self.at], self.at
            if plain := (_QUOTED_PLAIN if quoted else _PLAIN).match(text, self.at, self.end):
                self.at = plain.end()
                parts.append(plain[0])
                dynamic |= not quoted and bool(re.search(r"\{[^{}]*,[^{}]*\}", plain[0]))
            elif letter == '"':
                quoted, self.at = not quoted, self.at + 1
            elif letter == "'":
                self.at = text.find("'", before + 1, self.end) + 1
                if not self.at:
                    raise self._fail("a quote is never closed", before)
                inside = text[before + 1 : self.at - 1]
                dynamic |= self.make and "$" in inside.replace("$$", "")
                parts.append(inside.replace("$$", "$") if self.make else inside)
            elif letter == "\\":
                if text.startswith("\r\n", before + 1) or text.startswith("\n", before + 1):
                    self.at = text.index("\n", before) + 1
                    if self.make and text.startswith("\t", self.at) and not quoted:
                        self.at += 1  # make drops the tab that starts the next line
                    continue
                escaped, self.at = text[before + 1 : before + 2], min(before + 2, self.end)
                parts.append(escaped if not quoted or escaped in '"\\$`' else f"\\{escaped}")
            elif letter == "$" or (letter == "`" and closer != "`"):
                expands = self._expansion(depth)
                dynamic |= expands
                parts.append(text[before : self.at] if expands else "$")
            elif letter == "`" and quoted:
                self.at += 1
            else:
                break
        if quoted:
            raise self._fail("a quote is never closed", start)
        end = start + len(re.sub(r"(?:\\\r?\n\t?)+$", "", text[start : self.at]))
        return Word("".join(parts), dynamic, start, end)

    def _expansion(self, depth: int) -> bool:
        """Step over what starts with a dollar or a backquote; False if it is only a dollar sign."""
        text = self.text
        for_make = self.make and text[self.at] == "$" and not text.startswith("$$", self.at)
        if self.make and text.startswith("$$", self.at):
            self.at += 1
        if text[self.at] == "`":
            self.at += 1
            self._list("`", depth + 1)
        elif text.startswith(("${", "$(("), self.at) or (for_make and text.startswith("$(", self.at)):
            self._bracketed()
        elif text.startswith("$(", self.at):
            self.at += 2
            self._list(")", depth + 1)
        elif escapes := re.compile(r"\$'(?:[^'\\]|\\.)*'").match(text, self.at, self.end):
            self.at = escapes.end()
        else:
            variable = _VARIABLE.match(text, self.at, self.end)
            self.at = variable.end() if variable else self.at + 1
            return bool(variable)
        return True

    def _bracketed(self) -> None:
        opener, level = self.text[self.at + 1], 0
        for found in re.compile(r"[()]" if opener == "(" else r"[{}]").finditer(self.text, self.at, self.end):
            level += 1 if found[0] == opener else -1
            if not level:
                self.at = found.end()
                return
        raise self._fail(f"a ${opener} is never closed", self.at)
