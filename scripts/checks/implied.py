"""Counters that a report lacks, but whose values follow from what it holds. They let a check judge more formulas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

_OPCODES = {"hadd": "HADD2", "hmul": "HMUL2", "hfma": "HFMA2", "fadd2": "FADD2", "fmul2": "FMUL2", "ffma2": "FFMA2"}
_ELAPSED, _ACTIVE = ".avg.pct_of_peak_sustained_elapsed", ".avg.pct_of_peak_sustained_active"


def _never_executed(warps: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    for operation, opcode in _OPCODES.items():
        if warps and opcode not in warps:
            yield f"smsp__sass_thread_inst_executed_op_{operation}_pred_on.sum", 0


def _shares_of_other_cycles(held: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    """ncu defines the two shares as the same count over the unit's active cycles, and over all its cycles."""
    for name, share in held.items():
        unit = name.partition("__")[0]
        active, elapsed = held.get(f"{unit}__cycles_active.avg"), held.get(f"{unit}__cycles_elapsed.avg")
        if active and elapsed and name.endswith(_ELAPSED):
            yield name.replace(_ELAPSED, _ACTIVE), share * elapsed / active
        elif active and elapsed and name.endswith(_ACTIVE):
            yield name.replace(_ACTIVE, _ELAPSED), share * active / elapsed


def counters(held: Mapping[str, float], warps: Mapping[str, float]) -> dict[str, float]:
    """`warps` are the instructions by opcode."""
    return dict(_never_executed(warps)) | dict(_shares_of_other_cycles(held))
