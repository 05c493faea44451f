"""A result that `convert --format json` wrote, read back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from metricdb.errors import MetricDBError
from metricdb.results.records import NOT_IN_FILE, KernelResult, Value
from metricdb.results.result import Result
from metricdb.results.values.tally import tidy


def restore(fields: dict[str, Any], names: Sequence[str] | None) -> Result:
    """With `names`, only those."""
    try:
        result = TypeAdapter(Result).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise MetricDBError(f"it is not the JSON that `metricdb convert` writes: {place}: {first['msg']}") from None
    return replace(result, kernels=[_kernel(kernel, names) for kernel in result.kernels])


def _kernel(kernel: KernelResult, names: Sequence[str] | None) -> KernelResult:
    metrics = {name: _value(name, kernel.metrics[name]) for name in names or kernel.metrics if name in kernel.metrics}
    if names is None:
        return replace(kernel, metrics=metrics)
    missing = {name: kernel.missing.get(name, NOT_IN_FILE) for name in names if name not in metrics}
    return replace(kernel, metrics=metrics, missing=missing)


def _value(name: str, value: Value) -> Value:
    numbers = (value.min or 0, value.max or 0, value.avg, value.error)
    if not all(map(math.isfinite, numbers)) or value.invocations < 1:
        raise MetricDBError(f"{name} has a figure that is no number, or no invocations")
    low, high = (None if end is None else tidy(end) for end in (value.min, value.max))
    return replace(value, min=low, max=high, avg=tidy(value.avg))
