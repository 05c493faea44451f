"""The mappings on ncu's six sample reports (an RTX A4500), against answers worked out from their CUDA sources."""

import functools
import json
import sys

import pytest
from conftest import claiming, launches_in, output_of, seed
from truth import FIGURES, stored_values

import metricdb
from metricdb.nvidia import report

ELEMENTS = 2**20  # double3 values; addConstDouble has a thread for each of their doubles
CELLS = 8192**2  # floats of the transposed matrix
PIXELS = 1024**2
W = 32


def near(value, share=0.01):
    return pytest.approx(value, rel=share)


def transpose(ways):
    """Each float is loaded, put in shared memory, read back by column and stored. A warp moves 32 of them."""
    return {
        "global_load_requests": CELLS / W,
        "global_store_requests": CELLS / W,
        "gld_transactions": CELLS * 4 / 32,
        "gst_transactions": CELLS * 4 / 32,
        "l2_global_load_bytes": CELLS * 4,
        "l2_local_global_store_bytes": CELLS * 4,
        "l2_tex_read_transactions": near(CELLS * 4 / 32),
        "l2_tex_write_transactions": near(CELLS * 4 / 32),
        "dram_read_bytes": near(CELLS * 4),
        "dram_read_transactions": near(CELLS * 4 / 32),
        "shared_load_transactions": near(ways * CELLS / W, 0.02),
        "shared_load_transactions_per_request": near(ways, 0.02),
        "warp_execution_efficiency": 100,
        "flop_count_sp": 0,
    }


ANSWERS = {
    # A warp reads 32 consecutive doubles: 8 sectors.
    "addConstDouble": {
        "gld_transactions": 3 * ELEMENTS * 8 / 32,
        "gld_transactions_per_request": 8,
        "gst_transactions_per_request": 8,
        "flop_count_dp": near(3 * ELEMENTS, 1e-9),
        "flop_count_dp_add": near(3 * ELEMENTS, 1e-9),
    },
    # Each of three loads strides by 24 bytes, so a warp touches all of 32 * 24 / 32 sectors.
    "addConstDouble3": {
        "global_load_requests": 3 * ELEMENTS / W,
        "gld_transactions": 3 * ELEMENTS / W * 24,
        "gst_transactions": 3 * ELEMENTS / W * 24,
        "gld_transactions_per_request": 24,
        "flop_count_dp": near(3 * ELEMENTS, 1e-9),
        "dram_read_bytes": near(24 * ELEMENTS),
    },
    "transposeCoalesced": transpose(32) | {"event:shared_ld_bank_conflict": near(31 * CELLS / W)},
    "transposeNoBankConflicts": transpose(1),
    # Nine neighbours for each pixel; the image is read from DRAM once.
    "sobelFloat": {"global_load_requests": 9 * PIXELS / W, "dram_read_bytes": near(4 * PIXELS), "flop_count_dp": 0},
    "sobelDouble": {"global_load_requests": 9 * PIXELS / W, "dram_read_transactions": near(4 * PIXELS / 32)},
}
# The SASS opcodes that a report counts by another route than its counters.
OPCODES = {
    "flop_count_sp": {"FADD": 1, "FMUL": 1, "FFMA": 2},
    "flop_count_dp": {"DADD": 1, "DMUL": 1, "DFMA": 2},
    **{
        f"flop_count_{p}_{op.lower()}": {f"{letter}{op}": 1}
        for p, letter in (("sp", "F"), ("dp", "D"))
        for op in ("ADD", "MUL", "FMA")
    },
}
OPCODE_SCRIPT = """
import json, sys, ncu_report
metric = ncu_report.load_report(sys.argv[1])[0][0]["sass__thread_inst_executed_true_per_opcode"]
print(json.dumps({metric.correlation_ids().value(i): metric.value(i) for i in range(metric.num_instances())}))
"""


@functools.cache
def values(path):
    (kernel,) = metricdb.convert(path, metrics="all,event:shared_ld_bank_conflict").kernels
    return {name: value.avg for name, value in kernel.metrics.items()}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_from_the_sources(reports, name):
    assert {metric: values(reports[name])[metric.removeprefix("event:")] for metric in ANSWERS[name]} == ANSWERS[name]


@pytest.mark.parametrize("name", ["sobelFloat", "sobelDouble"])
def test_flops_equal_the_opcode_counts(reports, name):
    counts = json.loads(output_of(sys.executable, "-c", OPCODE_SCRIPT, reports[name]))
    for metric, weights in OPCODES.items():
        assert values(reports[name])[metric] == near(sum(counts.get(op, 0) * w for op, w in weights.items()), 1e-9)


def test_report_evidence_is_what_is_checked(corpus):
    assert claiming(corpus, "report") == {name for answers in ANSWERS.values() for name in answers} | set(OPCODES)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_full_report_yields_most_names(reports, shared, name):
    found = values(reports[name])
    assert len(set(found) & set(metricdb.read_names(seed(shared, 0)))) >= 115
    assert sum(value for metric, value in found.items() if metric.startswith("stall_")) == pytest.approx(100)
    assert found["issue_slot_utilization"] == near(25 * found["issued_ipc"], 1e-4)


@pytest.mark.parametrize("name", ANSWERS)
def test_figures_that_ncu_itself_gives(reports, name):
    truth = stored_values(launches_in(reports[name])[0])
    assert len(truth) == len(FIGURES)
    assert {metric: values(reports[name])[metric] for metric in truth} == pytest.approx(truth)


LAYOUTS = {
    "raw-csv": (["--page", "raw", "--csv"], 115),
    "raw-csv-base": (["--page", "raw", "--csv", "--print-units", "base"], 115),
    "raw-text": (["--page", "raw"], 115),
    "details-csv": (["--csv"], 15),
    "details-text": ([], 15),
    "details-names": (["--print-metric-name", "name"], 15),
    "details-both": (["--print-metric-name", "label-name", "--csv"], 15),
    "details-all": (["--print-details", "all"], 15),
    "summary-text": (["--print-summary", "per-kernel"], 15),
    "summary-csv": (["--print-summary", "per-kernel", "--csv", "--page", "raw"], 115),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["addConstDouble3", "sobelDouble"])
def test_every_layout_agrees_with_the_report_within_its_stated_rounding(ncu, reports, write, name, layout):
    options, fewest = LAYOUTS[layout]
    result = metricdb.convert(write(output_of(ncu, "--import", reports[name], *options)))
    (kernel,) = result.kernels
    assert len(kernel.metrics) >= fewest
    assert not result.warnings
    truth = stored_values(launches_in(reports[name])[0])
    assert len(truth.keys() & kernel.metrics.keys()) >= 7
    for metric in truth.keys() & kernel.metrics.keys():
        value = kernel.metrics[metric]
        assert value.avg == pytest.approx(truth[metric], rel=1e-9, abs=value.error), metric


def test_a_report_is_read_through_ncu_without_the_extra(ncu, reports, monkeypatch):
    truth = stored_values(launches_in(reports["sobelFloat"])[0])
    monkeypatch.setattr(report, "available", lambda: False)
    monkeypatch.setenv("METRICDB_NCU", str(ncu))
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    (kernel,) = metricdb.convert(reports["sobelFloat"]).kernels
    assert kernel.device == "NVIDIA RTX A4500 (0)"
    assert len(kernel.metrics) >= 115
    for name, expected in truth.items():
        assert kernel.metrics[name].avg == pytest.approx(expected, abs=kernel.metrics[name].error), name


def test_a_report_without_any_reader_names_both(reports, run, monkeypatch):
    monkeypatch.setattr(report, "available", lambda: False)
    monkeypatch.setenv("METRICDB_NCU", "/no/ncu")
    done = run("convert", reports["sobelFloat"])
    assert done.status == 2 and "`report` extra" in done.err and "ncu on PATH" in done.err


@pytest.mark.parametrize("share", [0.0001, 0.5, 0.9985])
def test_a_truncated_report_is_reported(reports, run, write, share, monkeypatch):
    monkeypatch.setenv("METRICDB_NCU", "/no/ncu")
    data = reports["sobelFloat"].read_bytes()
    done = run("convert", write(data[: int(len(data) * share)], "cut.ncu-rep"))
    assert done.status and "truncated" in done.err


def test_a_report_on_standard_input_and_its_note_on_branches(reports, run):
    done = run("convert", "-", "-m", "branch_efficiency", stdin=reports["addConstDouble3"].read_bytes())
    assert done.status == 0 and "without branches reads 0" in done.out
