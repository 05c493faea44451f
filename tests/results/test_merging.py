"""Several files as runs of one program."""

import io

import pytest
from printed import ncu_csv, nvprof_csv

import metricdb


def instructions(*counts, **options):
    return ncu_csv(*([("sm__inst_executed.sum", "inst", count)] for count in counts), **options)


def cycles(*counts, **options):
    return ncu_csv(*([("sm__cycles_active.sum", "cycle", count)] for count in counts), **options)


def merged(*texts, **options):
    return metricdb.convert(map(io.StringIO, texts), **options)


def test_a_metrics_counters_may_come_from_different_files_and_locales(run, write):
    files = write(instructions("1,000,000", "9,000,000"), "a.csv"), write(cycles("2.000.000", "3.000.000"), "b.csv")
    done = run("convert", *files, "-m", "ipc", "--format", "json")
    (kernel,) = done.json["kernels"]
    assert (done.status, done.err, kernel["invocations"]) == (0, "", 2)
    assert [kernel["metrics"]["ipc"][figure] for figure in ("min", "max", "avg")] == [0.5, 3, 1.75]
    assert [k.metrics["ipc"].avg for k in metricdb.convert(files, per_launch=True).kernels] == [0.5, 3]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (cycles("2"), "has 1 launches and not 2"),
        (cycles("2", "2", kernel="other(int)"), "is not in the others"),
        (cycles("2", "2", cc="9.0"), "ran on sm_90"),
        (cycles("2", "2").replace('"1","1","0","8.6"', '"1","64","0","8.6"'), "other sizes"),
        (nvprof_csv(("axpy(float*, int)", "inst_issued", "4")), "measured with nvprof"),
    ],
    ids=range(5),
)
def test_launches_that_do_not_match_are_not_merged(second, said):
    result = merged(instructions("1", "1"), second)
    assert [kernel.run for kernel in result.kernels] == [1, 2] and not any("ipc" in k.metrics for k in result.kernels)
    assert any("do not match" in text and said in text for text in result.warnings)


def test_a_counter_in_both_files_comes_from_the_first_with_a_word_if_they_differ():
    assert merged(instructions("100"), instructions("101")).warnings == []
    result = merged(instructions("100"), instructions("200"))
    assert result.kernels[0].metrics["inst_executed"].avg == 100 and "first file" in result.warnings[0]
    assert merged(instructions("n/a"), instructions("200")).kernels[0].metrics["inst_executed"].avg == 200


def test_nvprofs_runs_merge_too():
    (kernel,) = merged(nvprof_csv(("k", "ipc", "0.5")), nvprof_csv(("k", "sm_efficiency", "9.5%"))).kernels
    assert ({name: value.avg for name, value in kernel.metrics.items()}, kernel.invocations) == (
        {"ipc": 0.5, "sm_efficiency": 9.5},
        1,
    )


def test_a_report_merges_with_a_table(reports):
    table = ncu_csv(
        [("smsp__thread_inst_executed_pipe_xu_pred_on.sum", "inst", "7")],
        kernel="Sobel",
    )
    (kernel,) = metricdb.convert(
        [reports["sobelFloat"], io.StringIO(table.replace('"1","1","0","8.6"', '"256","4096","0","8.6"'))]
    ).kernels
    assert (kernel.metrics["flop_count_sp_special"].avg, kernel.metrics["global_load_requests"].avg) == (
        7,
        9 * 1024**2 / 32,
    )


def test_a_bad_file_among_several_is_named(run, write):
    done = run("convert", write(instructions("1"), "a.csv"), write("hello\n", "b.csv"))
    assert done.status == 2 and "b.csv: no results" in done.err
