"""Every option of nvprof 12.9, and what becomes of it under ncu and under nsys."""

from __future__ import annotations

from typing import NamedTuple

# The words that replace an option, with `{}` for its value; or, by value, such words.
Replacement = tuple[str, ...] | dict[str, tuple[str, ...]]


class Option(NamedTuple):
    """Where `ncu` or `nsys` is None the option is dropped, and `remark` says why. `special` ones have code."""

    name: str
    takes_value: bool
    ncu: Replacement | None = None
    nsys: Replacement | None = None
    remark: str = ""
    short: str | None = None
    special: bool = False


_TIMELINE = "it concerns the timeline, which nsys records and ncu does not"
_BUFFERS = "ncu and nsys size their own buffers"
_CPU = "CPU sampling is set up differently in nsys: see its --sample and --backtrace"
_NAMES = "name things with NVTX calls in the program instead"
_DEPENDENCIES = "neither ncu nor nsys has dependency analysis"
_ANALYSIS = ("--set", "full")


def _dropped(remark: str, *names: str, value: bool = True) -> list[Option]:
    return [Option(name, value, remark=remark) for name in names]


def _reported_by_nsys(report: str, *names: str) -> list[Option]:
    return [
        Option(name, False, remark=f"nsys prints this from its report: nsys stats --report {report}") for name in names
    ]


OPTIONS = [
    Option("--metrics", True, short="m", special=True),
    Option("--events", True, short="e", special=True),
    Option("--kernels", True, remark="nsys traces every kernel", special=True),
    Option("--log-file", True, remark="redirect nsys's standard output instead", special=True),
    Option(
        "--devices",
        True,
        {"all": (), "{}": ("--devices", "{}")},
        remark="nsys traces every device; set CUDA_VISIBLE_DEVICES",
    ),
    Option("--analysis-metrics", False, _ANALYSIS),
    Option("--source-level-analysis", True, ("--section", "SourceCounters"), short="a"),
    Option(
        "--aggregate-mode",
        True,
        {"on": ()},
        {"on": ()},
        "ncu gives no value for each instance, only .sum, .avg, .min and .max",
    ),
    Option("--csv", False, ("--csv",), remark="use nsys stats --format csv on the report"),
    Option(
        "--demangling", True, {"on": (), "off": ("--print-kernel-base", "mangled")}, {"on": ()}, "nsys demangles names"
    ),
    Option(
        "--event-collection-mode",
        True,
        {"kernel": ()},
        remark="ncu measures kernels only; nsys can sample the whole run with --gpu-metrics-devices",
    ),
    Option("--export-profile", True, ("-o", "{}"), ("-o", "{}"), short="o"),
    Option("--force-overwrite", False, ("-f",), ("--force-overwrite=true",), short="f"),
    Option("--import-profile", True, short="i", special=True),
    Option("--query-metrics", False, special=True),
    Option("--query-events", False, special=True),
    Option("--help", False, ("--help",), short="h"),
    Option("--version", False, ("--version",), short="V"),
    Option(
        "--print-gpu-trace", False, (), remark="nsys prints this from its report: nsys stats --report cuda_gpu_trace"
    ),
    Option("--print-summary", False, ("--print-summary", "per-kernel"), (), short="s"),
    Option("--print-summary-per-gpu", False, ("--print-summary", "per-gpu"), ()),
    Option("--print-gpu-summary", False, ("--print-summary", "per-kernel"), ()),
    Option("--print-api-summary", False, None, (), _TIMELINE),
    Option("--profile-child-processes", False, ("--target-processes", "all"), ()),
    Option(
        "--profile-all-processes", False, remark="ncu and nsys profile the program that they start, and its children"
    ),
    Option(
        "--profile-from-start",
        True,
        ("--profile-from-start", "{}"),
        {"on": (), "off": ("--capture-range=cudaProfilerApi", "--capture-range-end=repeat")},
    ),
    Option("--quiet", False, remark="redirect nsys's standard output instead", special=True),
    Option(
        "--replay-mode",
        True,
        {"kernel": ("--replay-mode", "kernel"), "application": ("--replay-mode", "application"), "disabled": ()},
        remark="ncu always replays when it needs more than one pass, and nsys never does",
    ),
    Option(
        "--timeout",
        True,
        None,
        ("--duration={}",),
        "ncu has no time limit: use --launch-count with --kill yes, or timeout(1)",
        "t",
    ),
    Option(
        "--normalized-time-unit",
        True,
        remark="ncu prints base units here; for nsys use nsys stats --timeunit",
        short="u",
    ),
    Option("--pc-sampling-period", True, remark="ncu picks its own; see its --warp-sampling-interval"),
    Option(
        "--skip-kernel-replay-save-restore",
        True,
        remark="ncu always restores memory; --replay-mode application avoids that cost",
    ),
    Option("--concurrent-kernels", True, {"off": ()}, {"on": ()}, "ncu always serialises kernels, and nsys never does"),
    Option("--track-memory-allocations", True, None, {"on": ("--cuda-memory-usage=true",), "off": ()}, _TIMELINE),
    Option(
        "--unified-memory-profiling",
        True,
        {"off": ()},
        {"off": (), "per-process-device": ("--cuda-um-cpu-page-faults=true", "--cuda-um-gpu-page-faults=true")},
        _TIMELINE,
    ),
    Option(
        "--profile-api-trace",
        True,
        {"none": ()},
        {"all": ()},
        "ncu traces no API calls, and nsys always traces them along with kernels",
    ),
    *_dropped(
        "ncu traces nothing; choose what nsys traces with its own --trace",
        "--trace",
        "--annotate-mpi",
        "--cpu-thread-tracing",
        "--openacc-profiling",
        "--openmp-profiling",
    ),
    *_dropped(_TIMELINE, "--kernel-latency-timestamps", "--openacc-summary-mode"),
    *_dropped("read clocks, power and temperature with nvidia-smi", "--system-profiling"),
    *_dropped("nsys sets its rate with --gpu-metrics-frequency", "--continuous-sampling-interval"),
    *_dropped(_BUFFERS, "--device-buffer-size", "--device-cdp-buffer-size", "--profiling-semaphore-pool-size"),
    *_dropped(_NAMES, "--context-name", "--process-name", "--stream-name"),
    *_dropped(_DEPENDENCIES, "--dependency-analysis", "--print-dependency-analysis-trace", value=False),
    *_dropped("use nvidia-smi topo -m", "--print-nvlink-topology", "--print-pci-topology", value=False),
    *_dropped(
        _CPU,
        "--cpu-profiling",
        *(
            f"--cpu-profiling-{what}"
            for what in (
                "explain-ccff",
                "frequency",
                "max-depth",
                "mode",
                "percentage-threshold",
                "scope",
                "show-ccff",
                "show-library",
                "thread-mode",
                "unwind-stack",
            )
        ),
    ),
    *_reported_by_nsys("cuda_api_trace", "--print-api-trace"),
    *_dropped(
        "trace with nsys --trace=openacc or openmp, and print with nsys stats",
        "--print-openacc-constructs",
        "--print-openacc-summary",
        "--print-openacc-trace",
        "--print-openmp-summary",
        value=False,
    ),
]

BY_NAME = {option.name: option for option in OPTIONS}
BY_LETTER = {option.short: option for option in OPTIONS if option.short}
# Any of these makes a run ncu's business rather than nsys's.
COUNTER_OPTIONS = ("--metrics", "--events", "--analysis-metrics", "--source-level-analysis")
