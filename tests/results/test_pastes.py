"""Tables that people copied by hand, and nvprof's tables among those that are not read."""

import io
import re
import shutil
import sqlite3
import textwrap

import pytest
from conftest import FIXTURES, output_of
from printed import nvprof_csv

import metricdb

CASES = FIXTURES / "cases/readers"
NVPROF = """\
==7== Profiling result:
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
 GPU activities:   99.90%  999.00us         1  999.00us  999.00us  999.00us  step(float*)
                    0.10%  1.0000us         1  1.0000us  1.0000us  1.0000us  cudaFill
      API calls:   60.00%  6.0000ms         1  6.0000ms  6.0000ms  6.0000ms  cudaMalloc
                   40.00%  4.0000ms         2  2.0000ms  1.0000ms  3.0000ms  cudaMemcpy
"""
NSYS = (CASES / "cut_alike.txt").read_text()
NSYS_TRACE = """\
 Start (ns)  Duration (ns)  CorrId  GrdX  GrdY  GrdZ  Bytes (MB)  Strm   Name
 ----------  -------------  ------  ----  ----  ----  ----------  ----  -------
       1000           2000     121     4     1     1                 7  step()
"""
NCU = """\
  first(float *) (1, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 8.6
    Section: Command line profiler metrics
    --------------------- ----------- ------------
    Metric Name           Metric Unit Metric Value
    --------------------- ----------- ------------
    sm__cycles_active.sum       cycle          100
    sm__inst_executed.sum        inst          200
    --------------------- ----------- ------------
"""


def read(text):
    return metricdb.convert(io.StringIO(text))


def without_line(text, number):
    return "".join(line for index, line in enumerate(text.splitlines(keepends=True), 1) if index != number)


@pytest.mark.parametrize("text", [NVPROF, NSYS, NCU], ids=["nvprof", "nsys", "ncu"])
@pytest.mark.parametrize("change", [("^", "# "), ("^", "// "), ("^", "> "), ("^ +", "")], ids=str)
def test_a_table_in_a_comment_or_without_its_indent(text, change):
    assert read(re.sub(*change, text, flags=re.M) + "\n").rows() == read(text).rows()


def with_tab_stops(text):
    """As an editor with a tab of eight columns saves it."""
    pieces = re.findall(r".{1,8}|\n", text)
    return "".join(re.sub(" {2,}$", "\t", piece) if len(piece) == 8 else piece for piece in pieces)


loosely = pytest.mark.parametrize(
    "loosen",
    [lambda text: re.sub(" +", " ", text), lambda text: re.sub(" {2,}", "\t", text), with_tab_stops],
    ids=["single blanks", "tabs", "tab stops"],
)


@loosely
@pytest.mark.parametrize("text", [NVPROF, NSYS], ids=["nvprof", "nsys"])
def test_a_summary_that_lost_its_alignment(text, loosen):
    result = read(loosen(text))
    assert result.timings == read(text).timings and not result.warnings


@loosely
@pytest.mark.parametrize("options", ["", "--page raw", "--print-summary per-kernel", "--print-metric-name name"])
def test_ncus_pages_that_lost_their_alignment(ncu, shared, options, loosen):
    text = output_of(ncu, "-i", shared / "profiles/current/h100_sgemm_8192.ncu-rep", *options.split())
    whole, loose = (metricdb.convert(io.StringIO(form), metrics="all,overview") for form in (text, loosen(text)))
    assert len(whole.kernels[0].metrics) > 10
    assert loose.rows() == whole.rows() and loose.warnings == whole.warnings and not loose.truncated


@loosely
@pytest.mark.parametrize("text", [NCU, without_line(without_line(NCU, 3), 3)], ids=["header", "no header"])
def test_ncus_counters_that_lost_their_alignment(text, loosen):
    assert read(loosen(text)).kernels[0].metrics["ipc"].avg == 200 / 100


@loosely
def test_a_wrapped_row_that_lost_its_alignment_is_reported(loosen):
    wrapped = "    sass__opcodes                inst  9 (FADD: 4;\n" + "FMUL: 5)\n".rjust(51)
    result = read(loosen(NCU.replace("    sm__inst", wrapped + "    sm__inst")))
    assert result.kernels[0].metrics["ipc"].avg == 2 and not result.truncated
    assert ["squeezed or made tabs" in warning for warning in result.warnings] == [True]


@loosely
def test_a_trace_that_lost_its_alignment_is_not_called_truncated(loosen):
    assert read(NSYS_TRACE).timings[0].total == 2e-6
    with pytest.raises(metricdb.MetricDBError, match="squeezed or made tabs"):
        read(loosen(NSYS_TRACE))


@loosely
@pytest.mark.parametrize("options", ["--print-gpu-trace", "--print-api-trace", "--print-gpu-trace -u us"])
def test_nvprofs_traces_that_lost_their_alignment_are_whole_or_refused(nvprof, shared, tmp_path, run, options, loosen):
    text = nvprof("-i", shutil.copy(shared / "profiles/timing/t4_vector_add.prof", tmp_path), *options.split())
    (path := tmp_path / "loose.txt").write_text(loosen(text))
    done = run("convert", path)
    is_refused = done.status == 2 and "squeezed or made tabs" in done.err
    assert is_refused or metricdb.convert(path) == read(text)


@loosely
def test_a_unit_that_lost_its_place_goes_to_no_other_metric(loosen):
    trace = """\
==7== Profiling result:
          Device   Context    Stream                Kernel        ipc  gld_throughput
                                                                                 GB/s
    Tesla V100 (0)         1         7             step(int)       2.00            5.00
"""
    assert read(trace).kernels[0].metrics["gld_throughput"].avg > 5e9
    with pytest.raises(metricdb.MetricDBError, match="squeezed or made tabs"):
        read(loosen(trace))


INDENTS = {"none": ("^ +", ""), "blanks": ("^", "    "), "a tab": ("^", "\t"), "tabs for blanks": ("^(    )+", "\t")}


@pytest.mark.parametrize("indent", INDENTS.values(), ids=INDENTS)
@pytest.mark.parametrize("options", ["--print-gpu-trace -u col", "--print-gpu-trace", "--print-api-trace"])
def test_nvprofs_traces_with_another_indent(nvprof, shared, tmp_path, options, indent):
    text = nvprof("-i", shutil.copy(shared / "profiles/timing/t4_vector_add.prof", tmp_path), *options.split())
    assert read(re.sub(*indent, text, flags=re.M)) == read(text)


def test_nsyss_kernels_under_reworded_headings_are_reported():
    result = read(" ** CUDA GPU Trace (cuda_gpu_trace):\n\n" + NSYS_TRACE.replace("Name", "What") + NVPROF)
    assert ["headings are not those" in warning for warning in result.warnings] == [True]


def test_nsyss_trace_without_its_indent():
    assert read(re.sub("^ +", "", NSYS_TRACE, flags=re.M)).timings[0].total == 2e-6


def test_the_runs_of_an_indented_log_stay_apart():
    result = read(textwrap.indent(NVPROF * 2, "    "))
    assert [(kernel.run, kernel.invocations) for kernel in result.kernels] == [(1, 1), (1, 1), (2, 1), (2, 1)]


def test_a_squeezed_table_that_is_cut():
    rows = " 1 ipc Executed IPC 2.000000 2.000000 2.000000\n 1 inst_executed Instructions Executed 10 1"
    result = read(f'Device "Tesla V100 (0)"\n Kernel: step(int)\n{rows}')
    assert result.truncated and list(result.kernels[0].metrics) == ["ipc"]


def test_old_ncus_text_squeezed_and_without_its_indent():
    lines = without_line(without_line(NCU, 3), 3).splitlines()
    lines[2] = lines[-1] = f"{'-' * 70} {'-' * 15} {'-' * 30}"
    assert read("".join(" ".join(line.split()) + "\n" for line in lines)).kernels[0].metrics["ipc"].avg == 2


def test_a_grid_with_more_tabs_than_bars():
    header = "| Time (%) | Total Time (ns) | Instances | Avg (ns) | Min (ns) | Max (ns) |" + "\t" * 20 + "Name |\n"
    assert read(header + "|\t100.0 |\t\t30 |\t2 |\t15.0 |\t10 |\t20 | step() |\n").timings[0].total == 30e-9


def test_a_gpu_keeps_its_timings_below_the_unified_memory_of_another():
    table = "".join(NVPROF.splitlines(keepends=True)[1:3])
    paging = '==7== Unified Memory profiling result:\nDevice "Tesla T4 (0)"\n   Count  Avg Size  Total Time  Name\n'
    result = read(f'==7== Device "Tesla T4 (0)"\n{table}{paging}==7== Device "Tesla K80 (1)"\n{table}')
    assert [kernel.device for kernel in result.kernels] == ["Tesla T4 (0)", "Tesla K80 (1)"]


def test_calls_that_lost_their_first_row_are_no_kernels():
    found = [(timing.type, timing.name) for timing in read(without_line(NVPROF, 5)).timings]
    assert found == [("kernel", "step(float*)"), ("kernel", "cudaFill"), ("api", "cudaMemcpy")]


@pytest.mark.parametrize(
    "text",
    [
        without_line(NSYS, 4) + NVPROF,
        without_line(NVPROF, 2) + NSYS,
        re.sub(r'"Device".*\n', "", nvprof_csv(("first(int)", "ipc", "2.0"))) + NVPROF,
        NCU + without_line(NCU, 5) + NCU,
    ],
    ids=["nsys", "nvprof", "nvprof-csv", "ncu"],
)
def test_a_table_that_lost_its_header_is_reported(text):
    result = read(text)
    assert not result.truncated and any("header" in warning for warning in result.warnings)


def test_ncus_headings_without_any_table():
    with pytest.raises(metricdb.MetricDBError, match="headings but no metrics"):
        read("[10] app@host\n" + NCU.splitlines(keepends=True)[0])


@pytest.mark.parametrize(
    "options",
    [
        "--csv",
        "--dependency-analysis",
        "--dependency-analysis --csv",
        "--dependency-analysis --print-dependency-analysis-trace",
        "--dependency-analysis --print-dependency-analysis-trace --csv",
        "--print-summary-per-gpu",
    ],
)
@pytest.mark.parametrize("name", ["gtx1080_unified_memory.prof", "titanv_streams.nvvp"])
def test_nvprofs_other_tables_change_nothing(nvprof, shared, tmp_path, name, options):
    path = shutil.copy(shared / "profiles/timing" / name, tmp_path)
    printed, whole = read(nvprof("-i", path, *options.split())), metricdb.convert(path)
    expected = [(t.type, t.calls) for t in whole.timings if t.type != "api" or "per-gpu" not in options]
    assert sorted((t.type, t.calls) for t in printed.timings) == sorted(expected) and not printed.warnings


def test_a_launch_that_ends_before_it_starts(run, tmp_path):
    path = shutil.copyfile(CASES / "graph_old.sqlite", tmp_path / "run.sqlite")
    with sqlite3.connect(path) as db:
        db.execute("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = 5000, end = 0")
    done = run("convert", path)
    assert done.status == 1 and "ends before it starts" in done.err


@pytest.mark.parametrize("events_first", [True, False])
def test_metrics_and_events_do_not_take_each_others_header(events_first):
    start, row = '"Device","Kernel","Invocations",', '"Tesla V100 (0)","k(int)",2,'
    events = [f'{start}"Event Name","Min","Max","Avg","Total"', f'{row}"warps_launched",10,30,20,40']
    metrics = [f'{start}"Metric Name","Metric Description","Min","Max","Avg"', f'{row}"ipc","Executed IPC",1,3,2']
    first, second = (events, metrics) if events_first else (metrics, events)
    result = read("\n".join([*first, second[1], ""]))
    assert [value.avg for value in result.kernels[0].metrics.values()] == [20 if events_first else 2]
    assert "no header" in result.warnings[0]
