"""A roofline as a picture, with matplotlib."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from metricdb.analysis.kernel_roofline import KernelRoofline
from metricdb.errors import MetricDBError
from metricdb.support.outputs import replacing
from metricdb.support.tables import printable, with_prefix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = ("png", "svg", "pdf")
MOST_KERNELS = 10  # for each GPU: one for each colour
_LEVELS = {"dram": ("DRAM", "o"), "l2": ("L2", "s"), "l1": ("L1", "^")}
_ROOF, _LONGEST_NAME = "0.35", 60


class _Ceilings(NamedTuple):
    slopes: dict[str, float]  # bytes a second, by level
    roofs: dict[str, float]  # FLOPs a second, by kind of work


def draw(kernels: Sequence[KernelRoofline], path: str) -> None:
    """A panel for each GPU, with the kernels that take the most time on it."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise MetricDBError("a picture's name must end in .png, .svg or .pdf", file=path)
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise MetricDBError("drawing needs matplotlib: pip install 'metricdb[plot]'") from None
    by_device = defaultdict(list)
    for kernel in sorted(kernels, key=lambda kernel: -(kernel.time or 0) * kernel.invocations):
        if kernel.rate and kernel.intensity:
            by_device[kernel.device].append(kernel)
    if not by_device:
        raise MetricDBError("there is nothing to draw: no kernel has a time, some FLOPs and some traffic")
    figure = Figure(figsize=(8, 6.2 * len(by_device)), layout="constrained")
    ceilings: dict[Axes, _Ceilings] = {}
    for axes, (device, found) in zip(
        figure.subplots(len(by_device), squeeze=False).flat, by_device.items(), strict=True
    ):
        some = f": the {MOST_KERNELS} longest of {len(found)} kernels" if len(found) > MOST_KERNELS else ""
        axes.set_title(printable(device) + some, parse_math=False)
        ceilings[axes] = _panel(axes, found[:MOST_KERNELS])
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a kernel's name may have letters that the font lacks
        figure.draw_without_rendering()  # the layout decides the angle of the slopes' labels
        for axes, (slopes, roofs) in ceilings.items():
            _ceilings(axes, slopes, roofs)
        figure.savefig(scratch, format=kind, dpi=110)


def _panel(axes: Axes, kernels: Sequence[KernelRoofline]) -> _Ceilings:
    # Clocks differ a little between kernels, so each ceiling is drawn at the median.
    keys = dict.fromkeys(key for kernel in kernels for key in kernel.peak)
    peaks = {key: median(kernel.peak[key] for kernel in kernels if key in kernel.peak) for key in keys}
    levels = [level for level in _LEVELS if any(level in kernel.intensity for kernel in kernels)]
    slopes = {level: peaks[level] for level in levels if level in peaks}
    roofs = {kind: peak for kind, peak in peaks.items() if any(kernel.flops.get(kind) for kernel in kernels)}
    xs = [x for kernel in kernels for x in kernel.intensity.values()]
    xs += [roof / slope for roof in roofs.values() for slope in slopes.values()]
    left, right = min(xs) / 8, max(xs) * 8
    rates = [*(kernel.rate or 0 for kernel in kernels), *roofs.values()]
    bottom, top = min([*rates, *(slope * left * 4 for slope in slopes.values())]) / 4, max(rates) * 3
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, top))
    axes.set(xlabel="Arithmetic intensity (FLOPs per byte)", ylabel="FLOPs per second")
    axes.grid(color="0.92")
    for number, kernel in enumerate(kernels):
        for level, intensity in kernel.intensity.items():
            axes.plot(intensity, kernel.rate or 0, _LEVELS[level][1], color=f"C{number}", markeredgecolor="white", ms=9)
        name = printable(kernel.kernel).replace("$", r"\$").lstrip("_")
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3].rstrip("\\") + "..."
        axes.plot([], [], linewidth=6, color=f"C{number}", label=name)
    for level in levels:
        axes.plot([], [], _LEVELS[level][1], color=_ROOF, label=f"against the traffic of {_LEVELS[level][0]}")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False, fontsize="small")
    worked = {kind for kernel in kernels for kind, count in kernel.flops.items() if count}
    if absent := sorted({*worked, *levels} - set(peaks)):
        axes.text(
            0.99, 0.01, f"Ceilings missing: {', '.join(absent)}", ha="right", va="bottom", transform=axes.transAxes
        )
    return _Ceilings(slopes, roofs)


def _ceilings(axes: Axes, slopes: dict[str, float], roofs: dict[str, float]) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    for level, slope in slopes.items():
        end = max(roofs.values(), default=top) / slope
        axes.plot([left, end], [left * slope, end * slope], color=_ROOF, linewidth=1.2)
        at = max(left, bottom / slope) * 1.25
        axes.text(
            at,
            at * slope * 1.06,
            f"{_LEVELS[level][0]} {with_prefix(slope, 'B/s')}",
            rotation=_angle(axes),
            rotation_mode="anchor",
            va="bottom",
            fontsize="small",
        )
    for kind, roof in roofs.items():
        axes.plot([roof / max(slopes.values()) if slopes else left, right], [roof, roof], color=_ROOF, linewidth=1.2)
        name = kind.upper() if kind.startswith("fp") else kind.title()
        axes.text(right / 1.1, roof * 1.08, f"{name} {with_prefix(roof, 'FLOP/s')}", ha="right", fontsize="small")


def _angle(axes: Axes) -> float:
    """On logarithmic axes every slope has the same one."""
    (x0, y0), (x1, y1) = axes.transData.transform([(1, 1), (10, 10)])
    return math.degrees(math.atan2(y1 - y0, x1 - x0))
