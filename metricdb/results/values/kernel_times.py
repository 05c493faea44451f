"""`kernel_time` from a file's timings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from metricdb.results.kernel_names import pair_names
from metricdb.results.readers.base import UNKNOWN_DEVICE
from metricdb.results.records import KERNEL_TIME, KernelResult, Value
from metricdb.results.timelines.totals import SingleLaunch, Total, Totals, merged, seconds
from metricdb.results.values.tally import is_notable


def _value(total: Total) -> Value:
    error, mean = total.error / total.calls, total.sum / total.calls
    low, high = seconds(total.low), seconds(total.high)
    return Value(
        low, high, seconds(mean), "s", rounded=is_notable(error, mean), error=seconds(error), invocations=total.calls
    )


def kernels_of(
    totals: Totals, wanted: Sequence[str] | None, run_of: dict[tuple[str | None, int], int]
) -> list[KernelResult]:
    """For a file of timings only: a record for each kernel, or for each launch if those were kept."""
    missing = {name: "the file holds timings only" for name in wanted or () if name != KERNEL_TIME}
    whole = [
        SingleLaunch(timed, total, None, None, None) for timed, total in totals.of.items() if timed.type == "kernel"
    ]
    return [
        KernelResult(
            device=timed.device or UNKNOWN_DEVICE,
            kernel=timed.name,
            invocations=total.calls,
            metrics={KERNEL_TIME: _value(total)} if wanted is None or KERNEL_TIME in wanted else {},
            missing=missing,
            run=run_of.get((timed.rank, timed.run), timed.run),
            launch=launch,
            context=context,
            stream=stream,
            rank=timed.rank if run_of else None,
        )
        for timed, total, launch, context, stream in totals.launches or whole
    ]


def with_times(kernels: list[KernelResult], totals: Totals) -> list[KernelResult]:
    """Records of metrics that lack `kernel_time` get it from the same file's timings, over all its runs."""
    times = merged((timed.name, total) for timed, total in totals.of.items() if timed.type == "kernel")
    twins = pair_names(list(dict.fromkeys(kernel.kernel for kernel in kernels)), list(times), {})

    def timed(kernel: KernelResult) -> KernelResult:
        if KERNEL_TIME not in kernel.missing or kernel.kernel not in twins or kernel.launch:
            return kernel
        missing = {name: why for name, why in kernel.missing.items() if name != KERNEL_TIME}
        return replace(
            kernel, metrics=kernel.metrics | {KERNEL_TIME: _value(times[twins[kernel.kernel]])}, missing=missing
        )

    return list(map(timed, kernels))
