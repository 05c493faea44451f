"""What only nsys's export has: CUDA graphs, each process's GPUs, and nsys's own diagnostics."""

import io
import shutil
import sqlite3

import pytest
from conftest import FIXTURES

import metricdb

CASES = FIXTURES / "cases/readers"
OLD, NEW, GRAPH = CASES / "graph_old.sqlite", CASES / "graph_new.sqlite", "[CUDA graph 1]"
PROCESS, HELPER = 1 << 24, 2 << 24


@pytest.fixture
def changed(tmp_path):
    def copy(script, of=OLD):
        path = shutil.copyfile(of, tmp_path / "changed.sqlite")
        with sqlite3.connect(path) as db:
            db.executescript(script)
        return path

    return copy


def times(result):
    return {kernel.kernel: (kernel.invocations, kernel.value("kernel_time").total) for kernel in result.kernels}


def test_a_graph_has_a_timing_a_record_and_a_remark():
    result = metricdb.convert(OLD)
    assert result.timings[0] == metricdb.Timing("graph", GRAPH, 2, 1.0, 0.5, 0.5, 0.5)
    assert times(result) == {GRAPH: (2, 1.0), "clear(float*)": (1, 2e-6)}
    assert "--cuda-graph-trace=node" in result.warnings[0]
    assert [row["metric"] for row in result.rows() if row["kernel"] == GRAPH] == ["kernel_time"]


def test_a_graph_counts_however_the_launches_are_grouped(changed):
    assert times(metricdb.convert(OLD, total=True)) == {"(all kernels)": (3, pytest.approx(1.000002, rel=1e-9))}
    assert [k.launch for k in metricdb.convert(OLD, per_launch=True).kernels] == ["0", "100", "101"]
    chosen = metricdb.convert(OLD, kernel="graph")
    assert list(times(chosen)) == [timing.name for timing in chosen.timings] == [GRAPH]
    in_a_range = changed(
        "CREATE TABLE NVTX_EVENTS(start, end, eventType, text, globalTid);"
        f"INSERT INTO NVTX_EVENTS VALUES (9e9, 1e10, 59, 'decode', {PROCESS + 1})"
    )
    assert times(metricdb.convert(in_a_range, per_range=True))["decode"] == (1, 0.5)


@pytest.mark.parametrize("form", ["json", "nvprof", "nvprof-csv"])
@pytest.mark.parametrize("options", [[], ["--total"]], ids=str)
def test_a_slower_graph_fails_the_gate_against_any_baseline(run, write, form, options):
    saved = write(run("convert", OLD, "--format", form).out)
    assert metricdb.convert(saved).timings[0].type == "graph"
    assert [run("compare", saved, side, "--tolerance", "5", *options).status for side in (OLD, NEW)] == [0, 1]


@pytest.mark.parametrize("options", ["", "--print-gpu-trace", "--print-gpu-trace --csv", "--print-summary-per-gpu"])
def test_nvprofs_layouts_have_the_graph(run, options):
    done = run("nvprof", "-i", OLD, *options.split())
    assert "--cuda-graph-trace=node" in done.err and times(metricdb.convert(io.StringIO(done.err)))[GRAPH] == (2, 1.0)


def test_the_only_graph_pairs_under_another_id(changed):
    renumbered = changed("UPDATE CUPTI_ACTIVITY_KIND_GRAPH_TRACE SET graphId = 4")
    assert metricdb.compare(OLD, renumbered, tolerance=1).passed


def test_several_graphs_whose_ids_shift_pair_in_their_order(changed):
    old, new = (
        metricdb.convert(changed(f"UPDATE CUPTI_ACTIVITY_KIND_GRAPH_TRACE SET graphId = rowid + {shift}"))
        for shift in (7, 8)
    )
    found = metricdb.compare(old, new, kernel="graph")
    pairs = {(kernel.old_kernel, kernel.new_kernel) for kernel in found.kernels}
    assert pairs == {("[CUDA graph 8]", "[CUDA graph 9]"), ("[CUDA graph 9]", "[CUDA graph 10]")}
    assert "paired in their order" in found.warnings[-1]


def test_a_graph_whose_kernels_were_recorded_counts_once(changed):
    path = changed(
        "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD graphNodeId;"
        "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET graphNodeId = 9, correlationId = 100"
    )
    assert times(metricdb.convert(path))[GRAPH] == (1, 0.5)


def test_each_process_numbers_its_own_gpus(changed):
    path = changed(
        "CREATE TABLE TARGET_INFO_GPU(id, name); INSERT INTO TARGET_INFO_GPU VALUES (0, 'Small'), (1, 'Large');"
        "CREATE TABLE TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid);"
        "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 1), (1, 0, 2);"
        f"UPDATE CUPTI_ACTIVITY_KIND_GRAPH_TRACE SET globalPid = {HELPER}"
    )
    assert [kernel.device for kernel in metricdb.convert(path).kernels] == ["Small (0)", "Large (0)"]


DIAGNOSTICS = f"""
    DROP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE; CREATE TABLE DIAGNOSTIC_EVENT(severity, text, globalPid);
    INSERT INTO DIAGNOSTIC_EVENT VALUES (1, 'CUDA is fine.', {PROCESS}), (2, 'No CPU samples.', {PROCESS}),
        (2, 'Some CUDA events are lost.', {PROCESS}), (3, 'CUPTI did not start.', {HELPER});
"""


def test_diagnostics_of_the_processes_that_used_a_gpu_are_passed_on(changed):
    assert metricdb.convert(changed(DIAGNOSTICS)).warnings == ["nsys says: Some CUDA events are lost."]


def test_diagnostics_explain_an_empty_timeline(changed):
    path = changed(f"{DIAGNOSTICS} DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME")
    with pytest.raises(metricdb.MetricDBError, match=r"no kernels.*nsys says: CUPTI did not start"):
        metricdb.convert(path)


def test_a_real_report_of_a_driver_that_nsys_does_not_know(nsys, shared):
    (warning,) = metricdb.convert(shared / "profiles/timing/a100_nvtx.nsys-rep").warnings
    assert "driver version (12.2)" in warning
