"""What ncu prints for the line of `plan --pm-sampling`."""

import io

import pytest
from conftest import launches_in
from printed import ipc, ncu_csv

import metricdb


def sampled(rows):
    return [(f"pmsampling:{name}", unit, value) for name, unit, value in rows]


def converted(rows, metrics, cc="9.0"):
    return metricdb.convert(io.BytesIO(ncu_csv(rows, cc=cc).encode()), metrics=metrics).kernels[0]


@pytest.mark.parametrize("cell", ["300", "300 (100; 200; 0)"])
def test_samples_give_an_approximate_value(cell):
    value = converted(sampled(ipc(cell, 100)), "ipc").metrics["ipc"]
    assert (value.avg, value.fidelity) == (3, "approximate") and "samples" in value.note


def test_samples_and_a_whole_kernels_count_make_no_quotient():
    cycles, instructions = ipc(300, 100)
    assert "ipc" in converted([cycles, *sampled([instructions])], "ipc").missing
    value = converted([*sampled(ipc(300, 100)), *ipc(200, 100)], "ipc").metrics["ipc"]
    assert (value.avg, value.fidelity) == (2, "exact")


def test_the_sum_of_a_rates_samples_is_no_rate():
    rate = ("dram__bytes.sum.per_second", "Tbyte/s", "4.19")
    assert "ncu adds up the samples of a rate" in converted(sampled([rate]), "dram_bandwidth").missing["dram_bandwidth"]
    rows = [*sampled([rate, ("dram__bytes.sum", "byte", 500)]), ("gpu__time_duration.sum", "ns", 1000)]
    assert converted(rows, "dram_bandwidth").metrics["dram_bandwidth"].avg == 5e8


@pytest.mark.parametrize(("gpu", "cc"), [("H100", "9.0"), ("RTX 5090", "12.0")])
def test_the_line_that_plan_gives_is_read(passes_extra, gpu, cc):
    names = "ipc,dram_read_bytes,achieved_occupancy,l2_hit_rate,stall_sync,kernel_time"
    (run,) = metricdb.plan(names, gpu, pm_sampling=True).runs
    counters = run.command[run.command.index("--metrics") + 1].split(",")
    kernel = converted([(counter, "", 50) for counter in counters], names, cc)
    assert {name: value.fidelity for name, value in kernel.metrics.items()} == dict.fromkeys(
        names.split(","), "approximate"
    )


def test_a_real_report_bears_out_what_we_say_of_samples(reports, shared):
    (launch,) = launches_in(shared / "profiles/current/rtx5090_attention.ncu-rep")

    def ratio(counter):
        (name,) = (name for name in launch if name.replace("_realtime", "") == f"pmsampling:{counter}")
        return launch[name] / launch[counter]

    assert ratio("lts__t_sectors.sum") == pytest.approx(1, rel=0.01)
    assert ratio("lts__t_sectors.avg.pct_of_peak_sustained_elapsed") == pytest.approx(0.5, abs=0.05)
    assert ratio("dram__bytes.sum.per_second") > 40
