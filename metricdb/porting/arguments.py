"""From a parsed nvprof command to the options of ncu or nsys."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from metricdb.database.records import Mapping
from metricdb.errors import MetricDBError
from metricdb.model import UNAVAILABLE, Chip
from metricdb.planning.plans import NCU_DEFAULTS, counters_of
from metricdb.porting.invocation import Invocation, Use, Word
from metricdb.porting.options import COUNTER_OPTIONS, Replacement
from metricdb.translation import names
from metricdb.translation.view import View

NCU_HEAD = ("ncu", *(word for pair in NCU_DEFAULTS.items() for word in pair))
NSYS_HEAD = ("nsys", "profile", "--stats=true")
_CHANNELS = {"%1": "stdout", "%2": "stderr"}


class NeedsStandInError(MetricDBError):
    """No ncu line does what this command does, but `metricdb nvprof` can."""


@dataclass
class Ported:
    """`replacements` has the new words for each use. A Word among them is the user's own, to be kept as written."""

    head: tuple[str, ...]
    replacements: list[list[str | Word]]
    remarks: list[str] = field(default_factory=list)

    def arguments(self) -> list[str]:
        return [*self.head, *(w if isinstance(w, str) else w.text for words in self.replacements for w in words)]


def requested(view: View, invocation: Invocation) -> list[Mapping]:
    wanted: list[str] = []
    for use in invocation.all("--metrics", "--events"):
        assert use.value
        if use.value.dynamic or "$" in use.value.text:
            raise NeedsStandInError(f"the names in {use.value.text} are unknown until it runs")
        prefix = "event:" if use.option.name == "--events" else ""
        wanted += [prefix + name for name in names.split(use.value.text)]
    return names.expand(view, wanted) if invocation.all("--metrics", "--events") else []


def counters_for(view: View, mappings: Sequence[Mapping], chips: Sequence[Chip], remarks: list[str]) -> list[str]:
    """The counters to collect. Several chips stand for an unknown one, and must agree."""
    chosen = []
    for mapping in mappings:
        rows = [view.translation(mapping, chip) for chip in chips]
        if len({row.to_collect for row in rows}) > 1:
            raise MetricDBError(f"the counters for {mapping.name} depend on the GPU: give --arch, or use --keep-output")
        chosen.append(rows[0])
    counters, lost = counters_of(chosen), [row for row in chosen if row.fidelity == UNAVAILABLE]
    if len(lost) > 3:
        remarks.append(f"left out, as ncu has no counters for them here: {', '.join(row.name for row in lost)}")
    else:
        remarks += [f"{row.name} is left out: {row.note}" for row in lost]
    if mappings and not counters:
        raise MetricDBError(f"ncu can collect none of these names. {lost[0].name}: {lost[0].note}")
    return list(counters)


def to_nsys(invocation: Invocation) -> Ported:
    ported = Ported(NSYS_HEAD, [], ["no metrics or events are asked for, so this is a job for nsys"])
    ported.replacements = [_from_table(use, use.option.nsys, ported.remarks) for use in invocation.uses]
    return _without_repeats(ported)


def to_ncu(view: View, invocation: Invocation, chips: Sequence[Chip]) -> Ported:
    ported = Ported(NCU_HEAD, [])
    counters = counters_for(view, requested(view, invocation), chips, ported.remarks)
    pending = {"--metrics": ["--metrics", ",".join(counters)], "--kernels": _kernel_filter(invocation, ported.remarks)}
    for use in invocation.uses:
        name = "--metrics" if use.option.name == "--events" else use.option.name
        if name in ("--metrics", "--kernels"):
            ported.replacements.append(list(pending.pop(name, [])))
        elif name == "--log-file":
            ported.replacements.append(_log_file(use))
        else:
            ported.replacements.append(_from_table(use, use.option.ncu, ported.remarks))
    if invocation.all("--export-profile"):
        ported.remarks.append(
            "ncu writes another type of file and adds .ncu-rep to its name; open it with ncu-ui or `metricdb convert`"
        )
    if len({use.value and use.value.text for use in invocation.all("--devices")}) > 1:
        ported.remarks.append("ncu has one --devices for all metrics, so every device is profiled")
        ported.replacements = [[] if words[:1] == ["--devices"] else words for words in ported.replacements]
    return _without_repeats(ported)


def _from_table(use: Use, replacement: Replacement | None, remarks: list[str]) -> list[str | Word]:
    value = use.value
    if isinstance(replacement, dict):
        assert value
        if value.dynamic and "{}" not in replacement:
            raise NeedsStandInError(f"the value of {use.option.name} is unknown until it runs")
        replacement = replacement.get(value.text.lower(), replacement.get("{}"))
    if replacement is None:
        given = f"{use.option.name} {value.text}" if value else use.option.name
        remarks.append(f"{given} is dropped: {use.option.remark or 'it has no counterpart'}")
        return []
    words: list[str | Word] = []
    for word in replacement:
        if "{}" not in word or value is None:
            words.append(word)
        elif value.dynamic and use.attached:
            raise NeedsStandInError(f"the value of {use.option.name} is unknown until it runs")
        elif word == "{}":
            words.append(value.text if use.attached else value)
        else:
            words += [word.removesuffix("={}"), value] if value.dynamic else [word.format(value.text)]
    return words


def _without_repeats(ported: Ported) -> Ported:
    """ncu rejects a repeated option; as in nvprof, the last one counts."""
    last = {words[0]: i for i, words in enumerate(ported.replacements) if words}
    ported.replacements = [
        words if words and last[words[0]] == i else [] for i, words in enumerate(ported.replacements)
    ]
    return ported


def _log_file(use: Use) -> list[str | Word]:
    assert use.value
    if use.value.text in _CHANNELS:
        return ["--log-file", _CHANNELS[use.value.text]]
    if re.search(r"%[phq%]", use.value.text):
        raise NeedsStandInError("ncu does not expand %p, %h or %q{} in --log-file, so processes would share one file")
    return _from_table(use, ("--log-file", "{}"), [])


def scopes(invocation: Invocation) -> list[Word | None]:
    """The --kernels that is in force at each option that asks for counters; None is every kernel."""
    found: dict[str | None, Word | None] = {}
    scope = None
    for use in invocation.uses:
        if use.option.name == "--kernels":
            scope = use.value
        elif use.option.name in COUNTER_OPTIONS:
            found[scope and scope.text] = scope
    return list(found.values())


def _kernel_filter(invocation: Invocation, remarks: list[str]) -> list[str]:
    """nvprof looks for a regular expression anywhere in the kernel's full name; ncu must be told both."""
    found = scopes(invocation)
    texts = [scope.text for scope in found if scope]
    if any(scope and scope.dynamic for scope in found):
        raise NeedsStandInError("the kernel filter is unknown until it runs")
    if len(found) > 1:
        remarks.append(
            "ncu has one kernel filter, so the metrics of all --kernels scopes are collected for the kernels of all"
        )
    elif not texts and invocation.all("--kernels"):
        remarks.append("--kernels is dropped: in nvprof it applies only to the --metrics and --events after it")
    if len(texts) < len(found) or not texts:
        return []
    paths = [parts if len(parts := text.split(":")) == 4 else ["", "", text, ""] for text in texts]
    context, stream, name, launch = (_either(column, part == 2) for part, column in enumerate(zip(*paths, strict=True)))
    form = "mangled" if re.match(r"\^?_Z", name) else "demangled"
    base = ["--kernel-name-base", form] if name else []
    pattern = f"regex:{name}" if name else ""
    if not (context or stream or launch) or ":" in name:
        return [*base, "-k", pattern] if name else []
    return [*base, "--kernel-id", f"{context}:{stream}:{pattern}:{launch}"]


def _either(patterns: Sequence[str], is_name: bool) -> str:
    """One field for several scopes. An empty field matches anything."""
    distinct = list(dict.fromkeys(patterns))
    if len(distinct) == 1:
        return distinct[0]
    return "|".join(distinct) if is_name and all(distinct) else ""
