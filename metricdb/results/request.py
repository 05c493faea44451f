"""What a caller wants of a result."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from metricdb.database import records
from metricdb.errors import MetricDBError
from metricdb.translation import architectures, devices, names, vocabularies
from metricdb.translation.view import View


class Per(StrEnum):
    """What each record is of."""

    LAUNCH = "launch"
    KERNEL = "kernel"
    RANGE = "range"
    RUN = "run"

    @property
    def joins_kernels(self) -> bool:
        return self in (Per.RANGE, Per.RUN)

    @classmethod
    def chosen(cls, *, per_launch: bool = False, per_range: bool = False, total: bool = False) -> Per:
        options = {"--per-launch": per_launch, "--per-range": per_range, "--total": total}
        if sum(map(bool, options.values())) > 1:
            given = " and ".join(option for option, is_given in options.items() if is_given)
            raise MetricDBError(f"{given} each say what a record is of; give only one")
        choices = {cls.LAUNCH: per_launch, cls.RANGE: per_range, cls.RUN: total}
        return next((per for per, is_given in choices.items() if is_given), cls.KERNEL)


class Request(NamedTuple):
    """Names are qualified. Unless the request was `narrowed` to the `wanted` ones, a file gives whatever it holds.

    The `kept` names are read whether wanted or not, and their sums stay with each record for the analyses.
    `of_their_ncu` is the view of the ncu whose spelling the counters to add should have.
    The `optional` names are wanted, but are not missed in a file that lacks them.
    """

    wanted: Mapping[str, records.Mapping]
    narrowed: bool
    kept: Mapping[str, records.Mapping]
    arch: str | None
    per: Per
    kernel: re.Pattern[str] | None
    decimal: str | None
    of_their_ncu: View | None = None
    optional: frozenset[str] = frozenset()

    def narrowed_to(self, view: View, metrics: Iterable[str]) -> Request:
        return self._replace(wanted=_by_name(view, metrics), narrowed=True)

    @property
    def named(self) -> set[str]:
        """The names that must be worked out even where the file does not print them."""
        return {*self.kept, *(self.wanted if self.narrowed else ())}


def request_for(
    view: View,
    metrics: Iterable[str] | str | None,
    *,
    kept: Iterable[str] = (),
    arch: str | None = None,
    per: Per = Per.KERNEL,
    kernel: str | None = None,
    decimal: str | None = None,
    ncu_version: str | None = None,
) -> Request:
    versioned = view.for_version(ncu_version)
    if arch and not devices.retired_family(view, arch):
        architectures.locate(versioned, arch)  # a typo is reported whether or not the file needs a chip
    asked = names.split("all" if metrics is None else metrics)
    wanted = _by_name(view, asked)
    named = {mapping.name for name in asked if (mapping := vocabularies.find(view, name))}
    beside = _by_name(view, kept) if kept else {}
    return Request(
        wanted,
        metrics is not None,
        beside,
        arch,
        per,
        _pattern(kernel),
        decimal,
        versioned if versioned.release else None,
        frozenset(view.bundled.collection.optional_in_groups) - named,
    )


def _by_name(view: View, metrics: Iterable[str] | str) -> dict[str, records.Mapping]:
    return {vocabularies.qualified(view, mapping): mapping for mapping in names.expand(view, metrics)}


def _pattern(text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise MetricDBError(f"--kernel takes a regular expression, and {text!r} is none: {error}") from None
