"""Kernel names as the different tools spell them."""

from __future__ import annotations

import ctypes
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

_LONGEST_MANGLED = 20_000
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


def _same_function(a: NameParts, b: NameParts) -> bool:
    shorter = min(len(a.scope), len(b.scope))  # ncu drops namespaces
    return a.scope[-shorter:] == b.scope[-shorter:] and (a.template == b.template or not (a.template and b.template))


def _same_but_for_namespaces(a: NameParts, b: NameParts) -> bool:
    """ncu's tables leave out inner namespaces, in template arguments too: `at::native::fill` is `at::fill`."""
    shorter, longer = sorted((a.scope, b.scope), key=len)
    templates = {re.sub(r"(?<=::)\w+::", "", name.template or "") for name in (a, b)}
    return set(shorter) <= set(longer) and len(templates) == 1


def _same_start(a: NameParts, b: NameParts) -> bool:
    return (a.cut and b.text.startswith(a.text)) or (b.cut and a.text.startswith(b.text))


class Matcher(NamedTuple):
    """Two names match if they have the same `key` and pass the test `same`."""

    key: Callable[[NameParts], str]
    same: Callable[[NameParts, NameParts], bool]


# From the surest to the loosest. Other template arguments never match.
MATCHERS = (
    Matcher(lambda name: name.text, lambda a, b: True),
    Matcher(lambda name: name.scope[-1], lambda a, b: _same_function(a, b) and a.parameters == b.parameters),
    Matcher(lambda name: name.scope[-1], _same_function),
    Matcher(lambda name: name.scope[-1], _same_but_for_namespaces),
    Matcher(lambda name: name.text[:4], _same_start),
)


def pair_names(olds: list[str], news: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """Which new name is each old one, beyond the `given` pairs. Old names without a match are left out."""
    pairs = dict(given)
    pairs |= {name: name for name in set(olds) & set(news) - {*pairs, *pairs.values()}}
    for matcher in MATCHERS:
        taken = set(pairs.values())
        pairs |= _sure_matches([n for n in olds if n not in pairs], [n for n in news if n not in taken], matcher)
    return {name: pairs[name] for name in olds if name in pairs}


def _sure_matches(olds: list[str], news: list[str], matcher: Matcher) -> dict[str, str]:
    """Names pair only where each is the other's one candidate."""
    by_key = defaultdict(list)
    for name in news:
        by_key[matcher.key(parts_of(name))].append(name)
    candidates = {
        old: [new for new in by_key[matcher.key(parts_of(old))] if matcher.same(parts_of(old), parts_of(new))]
        for old in olds
    }
    claims = Counter(name for found in candidates.values() for name in found)
    return {old: found[0] for old, found in candidates.items() if len(found) == 1 and claims[found[0]] == 1}
