"""The tables of `nsys stats`, alone and together. The real nsys prints them, and its export has the right answers."""

import io
import shutil
import sqlite3
from itertools import permutations

import pytest
from conftest import FIXTURES, output_of

import metricdb

CASES = FIXTURES / "cases/readers"
OF_KERNELS = [
    *("cuda_gpu_kern_sum", "cuda_gpu_kern_sum:base", "cuda_gpu_kern_sum:mangled", "cuda_gpu_kern_gb_sum"),
    *("cuda_gpu_sum", "cuda_api_gpu_sum", "cuda_gpu_trace", "cuda_kern_exec_sum", "cuda_kern_exec_trace"),
]
OF_OTHERS = ["cuda_api_sum", "cuda_api_trace", "cuda_gpu_mem_time_sum", "nvtx_sum", "nvtx_pushpop_sum"]
NOT_READ = [
    *("osrt_sum", "cuda_gpu_mem_size_sum", "nvtx_kern_sum", "nvtx_gpu_proj_sum", "nvtx_gpu_proj_trace"),
    "nvtx_pushpop_trace",
]
SUMMARY = "Time (%),Total Time (ns),{},Avg (ns),Min (ns),Max (ns),{}\n"


@pytest.fixture
def export(nsys, shared, tmp_path):
    """The first 20 of a real run's launches, in two NVTX ranges."""
    path = tmp_path / "run.sqlite"
    output_of(nsys, "export", "-t", "sqlite", "-o", path, shared / "profiles/timing/a100_nvtx.nsys-rep")
    with sqlite3.connect(path) as db:
        later = "SELECT correlationId FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE rowid > 20"
        db.execute(f"DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE correlationId IN ({later})")
        db.execute("DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE rowid > 20")
    return path


def read(text, **options):
    return metricdb.convert(io.StringIO(text), **options)


def work(result, kind):
    found = [timing for timing in result.timings if timing.type == kind]
    return sum(timing.calls for timing in found), sum(timing.total for timing in found)


@pytest.mark.parametrize("form", ["column", "table", "csv", "tsv", "json"])
def test_any_tables_of_one_run_count_each_launch_once(nsys, export, form):
    reports = [*OF_KERNELS, *OF_OTHERS, *NOT_READ]
    printed = output_of(nsys, "stats", "--report", ",".join(reports), "--format", form, export)
    tables = dict(zip(reports, (text.partition("\n")[2] for text in printed.split("Processing [")[1:]), strict=True))
    with sqlite3.connect(export) as db:
        calls, total = db.execute("SELECT count(*), sum(end - start) / 1e9 FROM CUPTI_ACTIVITY_KIND_KERNEL").fetchone()
    for names in [reports, *([name] for name in OF_KERNELS), *permutations(reports, 2)]:
        if not set(names).isdisjoint(OF_KERNELS):
            result = read("".join(tables[name] for name in names))
            assert work(result, "kernel") == (calls, pytest.approx(total, rel=1e-4)), names
            assert not result.warnings and {timing.run for timing in result.timings} == {1}, names
    whole, twice = metricdb.convert(export), read(printed * 2)
    for kind in ("kernel", "memcpy", "api", "range"):
        assert work(read(printed), kind) == pytest.approx(work(whole, kind))
        assert work(twice, kind)[0] == 2 * work(whole, kind)[0]
    assert len(read(printed, per_launch=True).kernels) == calls
    for name in NOT_READ:
        with pytest.raises(metricdb.MetricDBError, match="cuda_gpu_sum") as refused:
            read(tables[name])
        assert "truncated" not in str(refused.value)


def sizes(result):
    return {timing.name: timing.bytes for timing in result.timings if timing.type == "memcpy"}


def test_sizes_are_given_unless_rounding_hides_them(nsys, export):
    def printed(reports, form):
        return sizes(read(output_of(nsys, "stats", "--report", reports, "--format", form, export)))

    ten_floats = {"[CUDA memcpy HtoD]": 80, "[CUDA memcpy DtoH]": 40}  # two vectors in, and their sum out
    assert sizes(metricdb.convert(export)) == ten_floats
    for reports in ("cuda_gpu_trace", "cuda_gpu_mem_size_sum,cuda_gpu_mem_time_sum"):
        assert printed(reports, "csv:mem=B") == ten_floats
        assert printed(reports, "column") == dict.fromkeys(ten_floats)


def test_the_sizes_of_unified_memory(shared):
    export, text = (metricdb.convert(shared / f"profiles/timing/rtx3070_unified_memory.{e}") for e in ("sqlite", "txt"))
    assert list(sizes(export).values()) == [2**27] * 2 and list(sizes(text).values()) == [134_218_000] * 2


@pytest.mark.parametrize("options", ["", "--csv", "-u us"])
def test_nvprofs_trace_has_the_sizes_of_its_timeline(nvprof, shared, tmp_path, options):
    path = shutil.copy(shared / "profiles/timing/t4_vector_add.prof", tmp_path)
    expected = sizes(metricdb.convert(path))
    assert all(expected.values())
    assert sizes(read(nvprof("-i", path, "--print-gpu-trace", *options.split()))) == pytest.approx(expected, rel=1e-3)


def test_an_old_trace_in_a_german_locale(write, resave):
    result = metricdb.convert(write(resave((CASES / "old_trace.txt").read_text())))
    assert [(t.type, t.calls, t.total, t.bytes) for t in result.timings] == [
        ("memcpy", 1, 1e-3, 5_000_000),
        ("kernel", 1, 50e-6, None),
    ]
    assert not result.warnings


def test_a_paste_of_an_old_summary_that_lost_its_alignment():
    result = read(
        "Time(%)  Total Time  Operations     Average   Minimum   Maximum  Name\n"
        "-------  ----------  ----------  ----------  --------  --------  ------------------\n"
        "100.0 3000 2 1500.0 1000 2000 [CUDA memcpy HtoD]\n\n"
        "CUDA Memory Operation Statistics (KiB)\n\n"
        "   Total  Operations   Average     Minimum   Maximum  Name\n"
        "--------  ----------  --------  ----------  --------  ------------------\n"
        "     8.0           2       4.0       4.000       4.0  [CUDA memcpy HtoD]\n"
    )
    assert result.timings == [metricdb.Timing("memcpy", "[CUDA memcpy HtoD]", 2, 3e-6, 1.5e-6, 1e-6, 2e-6, 1, 8192)]


def test_mpi_and_openmp_are_no_kernels():
    result = read(
        SUMMARY.format("Instances", "Name") + "100.0,10,1,10.0,10,10,k()\n"
        + SUMMARY.format("Instances", "Source,Name") + "100.0,99,1,99.0,99,99,collectives,MPI_Barrier\n"
        + SUMMARY.format("Count", "Name") + "100.0,99,1,99.0,99,99,Parallel Region\n"
    )  # fmt: skip
    assert [timing.name for timing in result.timings] == ["k(void)"] and not result.warnings


def test_tables_say_that_they_may_lack_graphs():
    (warning,) = read(SUMMARY.format("Num Calls", "Name") + "100.0,10,1,10.0,10,10,cudaGraphLaunch_v10000\n").warnings
    assert "--cuda-graph-trace=node" in warning


def test_a_shortened_trace_yields_to_the_summary():
    trace = "Start (ns),Duration (ns),CorrId,Name\n5,10,1,k()\n"
    result = read(trace + SUMMARY.format("Instances", "Name") + "100.0,30,3,10.0,10,10,k\n")
    assert work(result, "kernel") == (3, 30e-9) and "1 and 3" in result.warnings[0]


def test_a_cut_table_is_still_called_truncated():
    assert read((CASES / "cut_alike.txt").read_text().rpartition("1000.0    1000.0")[0]).truncated


def test_a_trace_with_none_in_its_empty_cells():
    result = read(
        "Start (ns),Duration (ns),CorrId,GrdX,Bytes (B),DstMemKd,Name\n"
        "1,30,1,None,40,Device,[CUDA memcpy HtoD]\n"
        "2,20,2,8,None,None,k\n"
    )
    assert [(t.type, t.total, t.bytes) for t in result.timings] == [("memcpy", 30e-9, 40), ("kernel", 20e-9, None)]


@pytest.mark.parametrize(
    "reports", ["cuda_gpu_kern_sum:nvtx-name,cuda_gpu_sum", "cuda_gpu_sum,cuda_gpu_trace:nvtx-name"]
)
def test_a_table_of_kernels_in_ranges_yields_to_a_plain_one(nsys, export, reports):
    printed = read(output_of(nsys, "stats", "--report", reports, export))
    assert [kernel.invocations for kernel in printed.kernels] == [20]
    assert metricdb.compare(printed, export, tolerance=0).passed


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("column:dur=us:nohdrunit", "no unit"),
        ("csv:nohdrunit", "no unit"),
        ("column:nohdr", "no header"),
        ("csv:nohdr", "no header"),
        ("table:nohdr", "no header"),
        ("column:8:6", "headings were cut"),
    ],
)
def test_a_table_whose_columns_are_unclear_is_reported(nsys, export, form, said):
    for report in ("cuda_gpu_kern_sum", "cuda_gpu_mem_time_sum", "cuda_gpu_trace")[: 2 if "8" in form else 3]:
        printed = output_of(nsys, "stats", "--report", report, "--format", form, export)
        with pytest.raises(metricdb.MetricDBError, match=said):
            read(printed)
        result = read(SUMMARY.format("Instances", "Name") + "100.0,10,1,10.0,10,10,k\n" + printed)
        assert [(t.name, t.total) for t in result.timings] == [("k", 10e-9)] and said in result.warnings[0]


def test_times_that_were_rounded_to_nothing(nsys, export):
    printed = output_of(nsys, "stats", "--report", "cuda_gpu_kern_sum", "--timeunit", "sec", export)
    assert "read 0" in read(printed).warnings[0]
