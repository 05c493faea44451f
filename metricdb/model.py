"""What every layer shares: chips, fidelities, and the facts that a counter's name gives away."""

from __future__ import annotations

from dataclasses import dataclass

TYPE_CHECKING = False  # importing typing would slow every lookup's start
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Final, Literal

    Fidelity = Literal["exact", "approximate", "unavailable"]
    Method = Literal["HW", "SW", "HW+SW"]
else:

    def __getattr__(name: str) -> object:
        """The two types above, for a program that asks for them as it runs."""
        if name not in ("Fidelity", "Method"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from typing import Literal

        return Literal[FIDELITIES if name == "Fidelity" else METHODS]


EXACT: Final = "exact"
APPROXIMATE: Final = "approximate"
UNAVAILABLE: Final = "unavailable"
FIDELITIES: Final = (EXACT, APPROXIMATE, UNAVAILABLE)
METHODS: Final = ("HW", "SW", "HW+SW")
METHOD_NAMED: dict[str, Method] = {method: method for method in METHODS}
VENDORS: Final = ("nvidia", "amd")  # each has a folder in data/ and a package in metricdb/vendors
DEFAULT_VENDOR: Final = VENDORS[0]
COUNTERS = "ncu"  # the vocabulary of ncu's own names
COUNTERS_TOPIC = "counters"  # of the names that a profiler counts, and that nobody works out from others
REASONING = "reasoning"
EVIDENCE = {
    "report": "real reports",
    "paired": "runs under both tools",
    "gpu": "a GPU run",
    "logs": "relations in nvprof's logs",
    "engine": "nvprof's engine (the arithmetic)",
    "engine-scale": "nvprof's engine (scale and weights only)",
    "engine-events": "nvprof's engine (shared events)",
    "section": "ncu's own sections",
    "definition": "the vendor's own definition",
    "guide": "NVIDIA's guide",
    "guide-counters": "NVIDIA's guide (the counters only)",
    REASONING: "reasoning alone (unchecked)",
}


@dataclass(frozen=True)
class Chip:
    """A GPU's die. `sm` is its compute capability, such as 86. It is not `curated` if only a user's dump knows it."""

    name: str
    sm: int | None
    family: str | None
    products: tuple[str, ...] = ()
    curated: bool = True
    vendor: str = DEFAULT_VENDOR

    @property
    def arch(self) -> str:
        """`sm_86`, or the chip's name where it has no known compute capability."""
        return f"sm_{self.sm}" if self.sm else self.name


def base_name(counter: str) -> str:
    return counter.partition(".")[0]


def is_replayed(counter: str) -> bool:
    """False for what ncu knows without reading a counter: launch, occupancy and device figures."""
    return not counter.startswith(("launch__", "device__")) and "__maximum_warps" not in counter


def is_source_metric(counter: str) -> bool:
    """True for what ncu counts for each instruction, with patches of its own. It replays the kernel for these."""
    return counter.startswith(("sass__", "derived__"))


def is_scheduled(counter: str) -> bool:
    """Whether NVIDIA's scheduler, and so any tool but ncu, can know it. Only such counters take a suffix."""
    return is_replayed(counter) and not is_source_metric(counter)


def method_of(counters: Iterable[str]) -> Method | None:
    """Counters are collected by patching the kernel (SW) if their name contains `sass`, as are source metrics."""
    patched = {"sass" in name or is_source_metric(name) for name in counters if is_replayed(name)}
    if len(patched) == 2:
        return "HW+SW"
    if not patched:
        return None
    return "SW" if patched.pop() else "HW"


def pass_key(counters: Iterable[str]) -> str:
    """The key under which the passes of a set of counters are stored."""
    return ",".join(sorted(set(filter(is_replayed, counters))))


_ASCII_WORDS = "".join(letter if letter.isalnum() else " " for letter in map(chr, range(128)))


def lookup_key(name: str) -> str:
    """One key for a name however it was typed: `Branch Efficiency(%)` and `--branch_efficiency` meet here."""
    text = name.casefold().replace("\u03bc", "u").replace("(%)", "").replace("(bytes/sec)", "")
    before, bracket, after = text.partition("[")  # VSE numbers its experiments: "Occupancy [0]: ..."
    if bracket and after.partition("]")[0].isdigit():
        text = before + after.partition("]")[2]
    if text.isascii():  # the same, for the thousands of names in a report
        return "_".join(text.translate(_ASCII_WORDS).split())
    return "_".join("".join(letter if letter.isalnum() else " " for letter in text).split())


def capability(text: str) -> int | None:
    """86 for `sm_86`, `sm_86a`, `compute_86`, `8.6` and the like."""
    digits = text.strip().lower()
    for prefix in ("sm", "compute", "cc"):
        digits = digits.removeprefix(prefix)
    digits = digits.lstrip(" _-").removesuffix("a").removesuffix("f")
    major, dot, minor = digits.partition(".")
    digits = major + minor if dot and len(minor) == 1 else digits
    return int(digits) if digits.isascii() and digits.isdigit() and 2 <= len(digits) <= 3 else None
