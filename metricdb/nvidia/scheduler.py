"""NVIDIA's pass scheduler, through the calls documented in nvperf_host.h and nvperf_cuda_host.h. Needs no GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from ctypes import addressof, c_char_p, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from functools import cache
from typing import Any, NamedTuple

from metricdb.model import is_replayed
from metricdb.nvidia import libraries

_ACTIVITY_KIND_PROFILER = 1
_TYPES = {"size": c_size_t, "ptr": c_void_p, "str": c_char_p, "u8": c_uint8, "u16": c_uint16, "u32": c_uint32}
# The fields of each call's parameter struct, after structSize and pPriv.
_CALLS = {
    "InitializeHost": "",
    "CUDA_MetricsEvaluator_CalculateScratchBufferSize": "chip:str availability:ptr bytes:size",
    "CUDA_MetricsEvaluator_Initialize": "scratch:ptr bytes:size chip:str availability:ptr image:ptr image_bytes:size"
    " evaluator:ptr",
    "MetricsEvaluator_ConvertMetricNameToMetricEvalRequest": "evaluator:ptr name:str request:ptr request_bytes:size",
    "MetricsEvaluator_GetMetricRawDependencies": "evaluator:ptr requests:ptr request_count:size request_bytes:size"
    " stride:size names:ptr count:size",
    "CUDA_RawMetricsConfig_Create_V2": "activity:u32 chip:str availability:ptr config:ptr",
    "RawMetricsConfig_BeginPassGroup": "config:ptr max_passes:size",
    "RawMetricsConfig_AddMetrics": "config:ptr requests:ptr count:size",
    "RawMetricsConfig_EndPassGroup": "config:ptr",
    "RawMetricsConfig_GenerateConfigImage": "config:ptr merge:u8",
    "RawMetricsConfig_GetNumPasses": "config:ptr pipelined:size isolated:size",
    "RawMetricsConfig_Destroy": "config:ptr",
}
_HEADER = "struct_size:size private:ptr "
_EVAL_REQUEST = "index:size type:u8 rollup:u8 submetric:u16"
_RAW_REQUEST = _HEADER + "name:str isolated:u8 keep_instances:u8"


class _RefusedError(Exception):
    pass


class _Struct(NamedTuple):
    """A ctypes class, and its size as NVIDIA counts it: without trailing padding."""

    type: Any
    size: int


@cache
def _struct(layout: str) -> _Struct:
    fields = [(name, _TYPES[kind]) for name, kind in (field.split(":") for field in layout.split())]
    struct = type("Struct", (ctypes.Structure,), {"_fields_": fields})
    last = getattr(struct, fields[-1][0])
    return _Struct(struct, last.offset + last.size)


class Scheduler:
    def __init__(self, chip: str, package: str, library: str) -> None:
        self.package, self._library, self._chip = package, ctypes.CDLL(library), chip.upper().encode()
        self._call("InitializeHost")
        size = self._call("CUDA_MetricsEvaluator_CalculateScratchBufferSize", chip=self._chip).bytes
        self._scratch = ctypes.create_string_buffer(size)
        self._evaluator = self._call(
            "CUDA_MetricsEvaluator_Initialize", scratch=addressof(self._scratch), bytes=size, chip=self._chip
        ).evaluator

    def passes(self, counters: Iterable[str]) -> int | None:
        """The passes that these counters need together, or None if the scheduler refuses one of them."""
        try:
            names = sorted(set(filter(is_replayed, counters)))
            return self._schedule(list(dict.fromkeys(raw for name in names for raw in self.raw_counters(name)))) or None
        except _RefusedError:
            return None

    def raw_counters(self, counter: str) -> list[bytes]:
        """Opaque ids of the hardware counts behind a counter."""
        struct, size = _struct(_EVAL_REQUEST)
        request = struct()
        shared = {"evaluator": self._evaluator, "request_bytes": size}
        self._call(
            "MetricsEvaluator_ConvertMetricNameToMetricEvalRequest",
            name=counter.encode(),
            request=addressof(request),
            **shared,
        )
        shared |= {"requests": addressof(request), "request_count": 1, "stride": ctypes.sizeof(struct)}
        names = (c_char_p * self._call("MetricsEvaluator_GetMetricRawDependencies", **shared).count)()
        self._call("MetricsEvaluator_GetMetricRawDependencies", names=addressof(names), count=len(names), **shared)
        return list(names)

    def _schedule(self, raw_counters: list[bytes]) -> int:
        struct, size = _struct(_RAW_REQUEST)
        requests = (struct * len(raw_counters))(*(struct(size, None, name, 1, 1) for name in raw_counters))
        config = self._call("CUDA_RawMetricsConfig_Create_V2", activity=_ACTIVITY_KIND_PROFILER, chip=self._chip).config
        try:
            self._call("RawMetricsConfig_BeginPassGroup", config=config)
            self._call("RawMetricsConfig_AddMetrics", config=config, requests=addressof(requests), count=len(requests))
            self._call("RawMetricsConfig_EndPassGroup", config=config)
            self._call("RawMetricsConfig_GenerateConfigImage", config=config)
            counts = self._call("RawMetricsConfig_GetNumPasses", config=config)
            return int(counts.pipelined + counts.isolated)
        finally:
            self._call("RawMetricsConfig_Destroy", config=config)

    def _call(self, function: str, **fields: object) -> Any:
        struct, size = _struct(_HEADER + _CALLS[function])
        parameters = struct(struct_size=size, **fields)
        if getattr(self._library, f"NVPW_{function}")(ctypes.byref(parameters)):
            raise _RefusedError(function)
        return parameters


@cache
def for_chip(chip: str) -> Scheduler | None:
    """None without the `passes` extra, or for a chip that the installed scheduler does not know."""
    package = libraries.CUPTI_12 if chip.startswith("gv") else libraries.CUPTI_13
    library = libraries.find(package, "lib/libnvperf_host.so", "bin/nvperf_host.dll", "bin/*/nvperf_host.dll")
    try:
        return Scheduler(chip, package, library) if library else None
    except (_RefusedError, OSError, AttributeError):
        return None
