"""Rewriting the nvprof calls in a script. Only the words of nvprof and its options change."""

from __future__ import annotations

import re
import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import PurePath

from metricdb.errors import MetricDBError
from metricdb.porting import invocation
from metricdb.porting.arguments import NeedsStandInError, Ported, to_ncu, to_nsys
from metricdb.porting.invocation import Invocation, Word
from metricdb.porting.options import BY_NAME
from metricdb.porting.shell import Command, Scanner
from metricdb.translation import architectures
from metricdb.translation.view import current

STAND_IN = "metricdb nvprof"
SHAPE_WARNING = (
    "ncu's output has other names, units and layout than nvprof's: read it with `metricdb convert`,"
    " or rewrite with --keep-output"
)

_NVPROF = re.compile(r"(?:.*[/\\)}])?nvprof(?:\.exe)?", re.S)
_MENTION = re.compile(r"(?<![\w.-])(?<!metricdb )nvprof(?:\.exe)?(?![\w./-])")
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{"}
# Programs that run the rest of their command line.
_LAUNCHERS = {
    "apptainer", "aprun", "command", "conda", "doas", "docker", "env", "exec", "flux", "horovodrun", "ibrun", "jsrun",
    "lrun", "mpiexec", "mpiexec.hydra", "mpirun", "nice", "nohup", "nsys", "numactl", "nvidia-docker", "optirun",
    "orterun", "podman", "prime-run", "salloc", "setsid", "shifter", "singularity", "srun", "stdbuf", "sudo",
    "taskset", "time", "timeout", "xargs",
}  # fmt: skip
# Programs that only talk about it.
_BYSTANDERS = {"cat", "cd", "echo", "grep", "ls", "man", "metricdb", "mkdir", "printf", "rm", "mv", "cp"}
_OPTION_VARIABLE = re.compile(r"OPT|FLAG|ARG|METRIC|EVENT|PROF", re.I)
_OTHER_LANGUAGES = {
    ".bat", ".c", ".cmake", ".cmd", ".cpp", ".cu", ".ipynb", ".jl", ".js", ".m", ".md", ".pl", ".ps1", ".py", ".r",
    ".rb", ".yaml", ".yml",
}  # fmt: skip


@dataclass(frozen=True)
class Remark:
    """`unresolved` marks a call that is left as it was."""

    line: int
    text: str
    unresolved: bool = False


@dataclass(frozen=True)
class Rewrite:
    """`reshaped` says that some call now prints ncu's or nsys's output instead of nvprof's."""

    text: str
    changed: bool
    remarks: list[Remark]
    reshaped: bool = False

    @property
    def complete(self) -> bool:
        return not any(remark.unresolved for remark in self.remarks)


def rewrite(text: str, *, filename: str = "", arch: str | None = None, keep_output: bool = False) -> Rewrite:
    """Rewrite a shell script, a Slurm job or a Makefile.

    text: the script.
    filename: its name, which helps to tell what kind it is.
    arch: the GPU that it will run on. By default it is the local one; with none, only counters that all GPUs share do.
    keep_output: call `metricdb nvprof`, which prints nvprof's tables, instead of ncu and nsys.
    """
    return _Rewriter(text, _language(text, filename), arch, keep_output).run()


def rewrite_command(arguments: Sequence[str] | str, *, arch: str | None = None, keep_output: bool = False) -> Rewrite:
    """Rewrite one command.

    arguments: its words, or the whole line as a shell would get it.
    arch: the GPU that it will run on; by default the local one.
    keep_output: call `metricdb nvprof`, which prints nvprof's tables, instead of ncu and nsys.
    """
    words = [arguments] if isinstance(arguments, str) else arguments
    line = words[0] if len(words) == 1 else shlex.join(words)
    result = _Rewriter(line, "shell", arch, keep_output).run()
    if not result.changed and not result.remarks and STAND_IN not in line:
        raise MetricDBError("this command does not call nvprof")
    return result


def _language(text: str, filename: str) -> str:
    path, first = PurePath(filename.lower()), text.lstrip("\ufeff").partition("\n")[0]
    if path.name.startswith(("makefile", "gnumakefile")) or path.suffix in (".mk", ".mak", ".make"):
        return "make"
    if first.startswith("#!") and "make" in first:
        return "make"
    if first.startswith("#!"):
        return "shell" if re.search(r"sh\b", first) else "other"
    if (
        path.suffix in _OTHER_LANGUAGES
        or path.name == "cmakelists.txt"
        or re.search(r"^(import \w+|from \w+ import )", text, re.M)
    ):
        return "other"
    return "make" if not path.suffix and re.search(r"^[\w.%$()/ -]+:(?!=).*\n\t", text, re.M) else "shell"


class _Rewriter:
    def __init__(self, text: str, language: str, arch: str | None, keep_output: bool) -> None:
        self.text, self.language, self.keep_output = text, language, keep_output
        self.view = current()
        arch = arch or (None if keep_output else architectures.local_arch(self.view))
        self.chips = architectures.select(self.view, arch)[:1] if arch else tuple(self.view.bundled.chips.values())
        self.edits: list[tuple[int, int, str]] = []
        self.remarks: list[Remark] = []
        self.line_ends = [found.start() for found in re.finditer("\n", text)]
        self.mentioning: list[Word] = []
        self.reshaped = False

    def run(self) -> Rewrite:
        if "nvprof" in self.text.lower():
            self._scan()
        pieces, done = [], 0
        for start, end, new in sorted(self.edits):
            pieces += [self.text[done:start], new]
            done = end
        text = "".join(pieces) + self.text[done:]
        remarks = sorted(dict.fromkeys(self.remarks), key=lambda remark: remark.line)
        return Rewrite(text, text != self.text, remarks, self.reshaped)

    def _remark(self, at: int, text: str, unresolved: bool = False) -> None:
        self.remarks.append(Remark(bisect_left(self.line_ends, at) + 1, text, unresolved))

    def _report_mentions(self, start: int, end: int, where: str) -> None:
        for found in _MENTION.finditer(self.text, start, end):
            before = self.text[self.text.rfind("\n", 0, found.start()) + 1 : found.start()]
            # A command substitution inside a word is a command of its own.
            first, last = (bisect_right(self.mentioning, at, key=lambda w: w.start) for at in (start, found.start()))
            nested = any(found.start() < word.end for word in self.mentioning[first:last])
            if (
                not nested
                and not re.search(r"(?:^|\s)(?:#|//)", before)
                and not re.search(r"""metricdb["'], *["']$""", before)
            ):
                self._remark(found.start(), f"nvprof {where} is left as it is; `{STAND_IN}` can take its place", True)

    def _scan(self) -> None:
        if "\n" not in self.text and "\r" in self.text.rstrip():
            raise MetricDBError("its lines end in carriage returns alone, which no shell reads; convert it first")
        if self.language == "other":
            return self._report_mentions(0, len(self.text), "outside a shell script or Makefile")
        scanner = Scanner(self.text, make=self.language == "make")
        for start, end in self._shell_spans():
            scanner.scan(start, end)
        self.mentioning = [word for command in scanner.commands for word in command.words if "nvprof" in word.text]
        self.mentioning.sort(key=lambda word: word.start)
        for start, end in scanner.documents:
            self._report_mentions(start, end, "in a here-document")
        for command in scanner.commands:
            self._command(command)

    def _shell_spans(self) -> Iterator[tuple[int, int]]:
        if self.language == "shell":
            yield 1 if self.text.startswith("\ufeff") else 0, len(self.text)
            return
        for line in re.finditer(r"(?:\\\r?\n|[^\n])+", self.text):
            if prefix := re.match(r"\t[\s@+-]*|[^\s#=:][^#=:\n]*:(?!=)[^=;#\n]*;[\s@+-]*", line[0]):
                if "nvprof" in line[0].lower():
                    yield line.start() + prefix.end(), line.end()
            elif "=" in line[0] or "$(" in line[0] or line[0].startswith(" "):
                self._report_mentions(*line.span(), "in a make variable")

    def _command(self, command: Command) -> None:
        words = command.words
        if not any("nvprof" in word.text.lower() for word in words):
            return
        plain = [w for w in words if w.text not in _KEYWORDS and not re.match(r"\w+\+?=", w.text)]
        program = PurePath(plain[0].text).name if plain else ""
        if program in _BYSTANDERS:
            return
        index = next((i for i, word in enumerate(words) if _NVPROF.fullmatch(word.text) and word in plain), None)
        if index is None:
            for word in words:
                if word.dynamic and word in plain[:1] and re.fullmatch(r"\$+[({]?NVPROF\w*[)}]?", word.text, re.I):
                    self._remark(
                        word.start,
                        f"{word.text} is a variable, so this call is left as it is; set it to `{STAND_IN}`",
                        True,
                    )
                elif _MENTION.search(word.text):
                    self._report_mentions(word.start, word.end, "inside a string or a variable")
            return
        word, before = words[index], [w.text for w in words[:index]]
        if any(PurePath(text).name in _BYSTANDERS for text in before):
            return
        if word is words[-1]:
            return self._remark(word.start, "nvprof without arguments may not be a call, and is left as it is", True)
        # After a launcher's own program, nvprof is that program's argument.
        launcher = (program in _LAUNCHERS or plain[0].dynamic) and not _runs_a_program(before)
        launched = word is plain[0] or launcher
        if not launched or (program == "command" and before[-1].startswith("-")):
            return self._remark(word.start, f"`{program}` may not run nvprof here, so this is left as it is", True)
        try:
            self._call(command, index, bool(before) and PurePath(before[-1]).name == "nsys")
        except MetricDBError as error:
            self._remark(word.start, f"left as it is: {error}", True)

    def _call(self, command: Command, index: int, under_nsys: bool) -> None:
        head = command.words[index]._replace(start=command.words[index - 1 if under_nsys else index].start)
        words = command.words[index + 1 :]
        try:
            call = invocation.parse(words)
            if under_nsys and not call.reads_counters:
                return  # it works as it is
            ported = self._port(call, words)
        except NeedsStandInError as reason:
            self._remark(head.start, f"{reason}, so this now calls `{STAND_IN}`")
            ported = None
        if ported is None:
            self.edits.append((head.start, head.end, STAND_IN))
            return
        if "2>" in command.redirections and ported.head[0] == "ncu" and not call.all("--log-file"):
            ported.head += ("--log-file", "stderr")  # nvprof printed there, and the script collects it
        self.reshaped = True
        self.edits.append((head.start, head.end, " ".join(ported.head)))
        for remark in ported.remarks:
            self._remark(head.start, remark)
        for first, group in groupby(zip(call.uses, ported.replacements, strict=True), key=lambda pair: pair[0].first):
            pairs = list(group)
            self._replace(
                words[first : max(use.last for use, _ in pairs) + 1], [word for _, new in pairs for word in new]
            )

    def _port(self, call: Invocation, words: Sequence[Word]) -> Ported | None:
        if self.keep_output:
            return None
        if call.all("--import-profile", "--query-metrics", "--query-events"):
            raise NeedsStandInError("ncu can neither read nvprof's files nor list its names")
        rest = words[call.program :]
        if rest and rest[0].dynamic and _may_be_options(call, rest):
            raise NeedsStandInError(f"{rest[0].text} may hold more of nvprof's options")
        if call.all("--help", "--version"):
            return Ported(
                ("ncu",),
                [list(use.option.ncu or ()) if use in call.all("--help", "--version") else [] for use in call.uses],
            )
        if not rest:
            raise MetricDBError("it names no program, and ncu and nsys profile only what they start")
        return to_ncu(self.view, call, self.chips) if call.reads_counters else to_nsys(call)

    def _replace(self, old: Sequence[Word], new: Sequence[str | Word]) -> None:
        """Put the new words in the old ones' places, so that what stood between those stays."""
        texts = [self.text[word.start : word.end] if isinstance(word, Word) else self._quote(word) for word in new]
        spare = len(texts) - len(old)
        texts = [" ".join(texts[: spare + 1]), *texts[spare + 1 :]] if spare > 0 else texts + [""] * -spare
        for word, text in zip(old, texts, strict=True):
            start, end = word.start, word.end
            if not text:
                # A word goes with the blanks before it; at the start of a line, with those after it.
                gap = self.text[self.edits[-1][1] : start]
                if not gap or gap.rstrip(" \t").endswith("\n"):
                    end = re.compile(" *").match(self.text, end).end()  # type: ignore[union-attr]
                else:
                    start -= len(gap) - len(gap.rstrip(" \t"))
            self.edits.append((start, end, text))

    def _quote(self, word: str) -> str:
        return shlex.quote(word).replace("$", "$$") if self.language == "make" else shlex.quote(word)


def _runs_a_program(words: Sequence[str]) -> bool:
    """Whether a `./program` stands among a launcher's words, other than as an option's value."""
    return any(word.startswith("./") and not earlier.startswith("-") for earlier, word in pairwise(words))


def _may_be_options(call: Invocation, rest: Sequence[Word]) -> bool:
    """A variable where the program should be may be the program, or more options."""
    if "/" in rest[0].text:
        return False
    following = rest[1].text if len(rest) > 1 else ""
    return (
        not call.reads_counters
        or bool(_OPTION_VARIABLE.search(rest[0].text))
        or following.startswith("./")
        or following in BY_NAME
    )
