"""Kernel names as the different tools spell them."""

from __future__ import annotations

import ctypes
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import cache, lru_cache, partial
from itertools import chain, combinations, islice, product
from typing import NamedTuple

_LONGEST_MANGLED = 20_000
_DEEPEST_SCOPE = 8  # of namespaces; outer ones beyond these tell no kernels apart
_TRACE_WIDTH = 20  # nvprof's text trace cuts names here
_NORMAL_FORMS = [
    (r" \[\d+\]$", ""),  # a correlation id
    (r"\(anonymous namespace\)::|<unnamed>::|_GLOBAL__N_\w*::", ""),
    (r"(?<=[<,])\s*[\w: ]{1,60}=(?=[-\w])", ""),  # nvprof: <int=2>
    (r"(?<=[<,])\s*\([\w: ]{1,60}\)(?=[-\w])", ""),  # ncu: <(int)2>
    (r"\b(\d+)[uUlL]+\b", r"\1"),
    (r"\btrue\b", "1"),
    (r"\bfalse\b", "0"),
    (r"\b(?:const|volatile|__restrict__|restrict)\b", ""),  # these stand on either side of a type
    (r"\bunsigned (?=char|int|short|long)", "u"),
    (r"\b__int64\b", "long long"),
    (r"^void ", ""),
    (r"\(void\)$", "()"),
    (r"\s+", ""),
]


@cache
def _demangler() -> Callable[[bytes], bytes | None] | None:
    for name in ("libstdc++.so.6", "libc++abi.dylib"):
        try:
            function, free = ctypes.CDLL(name)["__cxa_demangle"], ctypes.CDLL(None).free
        except (OSError, AttributeError, TypeError):
            continue
        function.restype = ctypes.c_void_p

        def call(
            symbol: bytes, function: Callable[..., int] = function, free: Callable[..., None] = free
        ) -> bytes | None:
            address = function(symbol, None, None, ctypes.byref(ctypes.c_int()))
            text = ctypes.string_at(address) if address else None
            free(ctypes.c_void_p(address))
            return text

        return call
    return None


@lru_cache(maxsize=4096)
def demangle(name: str) -> str:
    """The C++ name, where the system has a C++ runtime to ask; otherwise the name as it is."""
    start = name.find("_Z")
    wrapped = start == 0 or (start > 0 and name.startswith("__nv_static_"))
    call = _demangler() if wrapped and name.isascii() and len(name) < _LONGEST_MANGLED else None
    text = call(name[start:].encode()) if call else None
    return text.decode(errors="replace") if text else name


class NameParts(NamedTuple):
    """The parts that a name shows. Tools leave out some; None is a part that is not shown."""

    text: str
    scope: tuple[str, ...]
    template: str | None
    parameters: str | None
    cut: bool


@lru_cache(maxsize=65536)
def parts_of(name: str) -> NameParts:
    text = demangle(name.strip())
    for pattern, replacement in _NORMAL_FORMS:
        text = re.sub(pattern, replacement, text)
    cut = text.endswith("...") or (len(name) == _TRACE_WIDTH and not name.endswith(")"))
    text = text.removesuffix("...")
    depth, outside, groups = 0, "", {"<": "", "(": ""}
    opener = "<"
    for letter in text:
        if letter in "<(":
            if not depth:
                opener, groups[letter] = letter, ""
            depth += 1
        if depth:
            groups[opener] += letter
        else:
            outside += letter
        if letter in ">)" and depth:
            depth -= 1
    return NameParts(text, tuple(outside.split("::")), groups["<"] or None, groups["("] or None, cut)


class Part(NamedTuple):
    """A part of a name as it stands, and as other tools may shorten it. Parts fit if one is a form of the other."""

    whole: Hashable
    shortened: Collection[Hashable] = ()

    def filed_under(self) -> list[Hashable]:
        return [("whole", self.whole), *(("shortened", form) for form in self.shortened)]

    def sought_under(self) -> list[Hashable]:
        return [("whole", self.whole), ("shortened", self.whole), *(("whole", form) for form in self.shortened)]


# Two names match if each of their parts fits.
Matcher = Callable[[NameParts], tuple[Part, ...]]


def _text(name: NameParts) -> tuple[Part, ...]:
    return (Part(name.text),)


def _function(name: NameParts) -> tuple[Part, ...]:
    """ncu drops namespaces, and some tools the template arguments."""
    scope = name.scope[-_DEEPEST_SCOPE:]
    return Part(scope, [scope[start:] for start in range(1, len(scope))]), Part(name.template, [None])


def _signature(name: NameParts) -> tuple[Part, ...]:
    return (*_function(name), Part(name.parameters))


def _without_inner_namespaces(name: NameParts) -> tuple[Part, ...]:
    """ncu's tables leave those out, in template arguments too: `at::native::fill` is `at::fill`."""
    scope = name.scope[-_DEEPEST_SCOPE:]
    forms = [scope[:start] + scope[end:] for start, end in combinations(range(len(scope)), 2)]
    return Part(scope, forms), Part(re.sub(r"(?<=::)\w+::", "", name.template or ""))


def _start(cut_lengths: Collection[int], name: NameParts) -> tuple[Part, ...]:
    starts = [(name.text[:length], True) for length in cut_lengths if length <= len(name.text)]
    return (Part((name.text, name.cut), starts),)


def pair_names(olds: list[str], news: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """Which new name is each old one, beyond the `given` pairs. Old names without a match are left out."""
    pairs = dict(given)
    pairs |= {name: name for name in set(olds) & set(news) - {*pairs, *pairs.values()}}

    def unpaired() -> tuple[list[str], list[str]]:
        taken = set(pairs.values())
        return [name for name in olds if name not in pairs], [name for name in news if name not in taken]

    cut_lengths = {len(parts.text) for parts in map(parts_of, chain(*unpaired())) if parts.cut and parts.text}
    # From the surest to the loosest. Other template arguments never match.
    matchers: list[Matcher] = [_text, _signature, _function, _without_inner_namespaces, partial(_start, cut_lengths)]
    for matcher in matchers:
        pairs |= _sure_matches(*unpaired(), matcher)
    return {name: pairs[name] for name in olds if name in pairs}


def _sure_matches(olds: list[str], news: list[str], matcher: Matcher) -> dict[str, str]:
    """Names pair only where each is the other's one candidate."""
    if not olds or not news:
        return {}
    forth, back = _only_candidates(olds, news, matcher), _only_candidates(news, olds, matcher)
    return {old: new for old, new in forth.items() if back.get(new) == old}


def _only_candidates(names: list[str], others: list[str], matcher: Matcher) -> dict[str, str]:
    """The others are filed by every form of theirs, so that no name is held against all of them."""
    index: dict[Hashable, set[str]] = defaultdict(set)
    for other in others:
        for key in product(*(part.filed_under() for part in matcher(parts_of(other)))):
            index[key].add(other)
    found = {}
    for name in names:
        keys = product(*(part.sought_under() for part in matcher(parts_of(name))))
        candidates = {other for key in keys for other in islice(index.get(key, ()), 2)}
        if len(candidates) == 1:
            found[name] = candidates.pop()
    return found
