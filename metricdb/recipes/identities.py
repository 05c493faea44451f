"""Identities give a counter from others, so that a report can serve for counters that it does not hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from metricdb.recipes import expression
from metricdb.recipes.expression import Node

# `sm__instances` stands for the number of SMs, and so on. It is no name of ncu's.
INSTANCES = "__instances"
_SYMBOL = re.compile(r"[.+*()]")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def is_formula(text: str) -> bool:
    """An identity can be about a formula as well as about a single counter."""
    return " " in text


class Identity(NamedTuple):
    """`counter` is a counter, or a formula of several. With a `note` it holds only roughly, and the note says how."""

    name: str
    counter: str
    equals: str
    note: str | None = None


class Shares(NamedTuple):
    """In a formula of such counters alone, which is a share, any one family can stand in for all of them."""

    counter: str
    families: Sequence[str]


class Alternative(NamedTuple):
    tree: Node
    note: str | None = None
    identity: str | None = None


@dataclass(frozen=True, eq=False)
class Identities:
    """`placeholders` has the regular expression that each `{name}` stands for.

    `unlisted` are figures that reports hold but no catalogue lists.
    """

    placeholders: Mapping[str, str]
    identities: Sequence[Identity]
    shares: Sequence[Shares]
    unlisted: Sequence[str] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Identities:
        return cls(
            data["placeholders"],
            [Identity(*row) for row in data["identities"]],
            [Shares(*row) for row in data["shares"]],
            data["unlisted"],
        )

    def alternatives(self, counter: str) -> Iterator[Alternative]:
        """Each way to get a counter, or a formula as a whole, from others."""
        if is_formula(counter):
            yield Alternative(expression.parse(counter))
        for identity, literal in self._with_literals:
            if literal in counter and (found := self._pattern(identity.counter).fullmatch(counter)):
                formula = expression.parse(identity.equals.format_map(found.groupdict()))
                yield Alternative(formula, identity.note, identity.name)

    def covers_formula(self, formula: Node) -> bool:
        """Whether an identity gives this formula as a whole."""
        text = expression.render(formula)
        return any(literal in text and self._pattern(template).fullmatch(text) for template, literal in self._formulas)

    def needs_no_catalogue(self, name: str) -> bool:
        return name.endswith(INSTANCES) or name in self.unlisted

    def in_other_families(self, share: Node) -> Iterator[Node]:
        """A share of some total, such as the stalls', over each family of counters that gives the same share."""
        counters = expression.counters(share)
        for shares in self.shares:
            matches = list(filter(None, map(self._pattern(shares.counter).fullmatch, counters)))
            if len(matches) == len(counters) > 1:
                for family in shares.families:
                    members = {found.string: family.format_map(found.groupdict()) for found in matches}
                    yield expression.substitute(share, members.__getitem__)

    @cached_property
    def _with_literals(self) -> list[tuple[Identity, str]]:
        """Each with the longest plain text of its counter. That rules most out, before a pattern is even compiled."""
        return [(one, max(_PLACEHOLDER.split(one.counter)[::2], key=len)) for one in self.identities]

    @cached_property
    def _formulas(self) -> list[tuple[str, str]]:
        return [(one.counter, literal) for one, literal in self._with_literals if is_formula(one.counter)]

    @cached_property
    def _pattern(self) -> Callable[[str], re.Pattern[str]]:
        return cache(self._compile)

    def _compile(self, template: str) -> re.Pattern[str]:
        """A placeholder that comes again must stand for the same text."""
        seen: set[str] = set()

        def group(found: re.Match[str]) -> str:
            name = found[1]
            if name in seen:
                return f"(?P={name})"
            seen.add(name)
            return f"(?P<{name}>{self.placeholders[name]})"

        return re.compile(_PLACEHOLDER.sub(group, _SYMBOL.sub(r"\\\g<0>", template)))
