"""A figure that the file prints goes before one that is worked out from coarser figures."""

import pytest
from printed import ncu_csv

import metricdb


def workload(busy, issued):
    return [("Issue Slots Busy", "%", busy), ("Issued Ipc Active", "inst/cycle", issued)]


def slots(write, *launches):
    (kernel,) = metricdb.convert(write(ncu_csv(*launches)), metrics="issue_slot_utilization").kernels
    return kernel.metrics["issue_slot_utilization"]


def test_the_files_own_share_of_issue_slots(write):
    """Four slots and an IPC of 0.05 would make it 1.25%."""
    value = slots(write, workload("1.14", "0.05"))
    assert value.avg == 1.14 and value.error < 0.25


def test_where_the_label_is_a_share_of_elapsed_cycles_it_does_not_stand_in(write):
    path = write(ncu_csv(workload("20.00", "2.00")))
    result = metricdb.convert(path, metrics="issue_slot_utilization,label:Issue Slots Busy")
    assert [value.avg for value in result.kernels[0].metrics.values()] == [50, 20]
    assert not result.unreadable


def test_each_launch_is_judged_by_itself(write):
    value = slots(write, workload("1.14", "0.05"), workload("20.00", "2.00"))
    assert (value.min, value.max, value.invocations) == (1.14, 50, 2)


def test_the_label_alone_does_not_say_which_cycles_it_means(write):
    path = write(ncu_csv([("Issue Slots Busy", "%", "20.00"), ("SM Busy", "%", "30.00")]))
    (kernel,) = metricdb.convert(path, metrics="issue_slot_utilization,label:Issue Slots Busy,label:SM Busy").kernels
    assert list(kernel.missing) == ["issue_slot_utilization"]
    assert [(value.avg, value.fidelity) for value in kernel.metrics.values()] == [
        (20, "approximate"),
        (30, "approximate"),
    ]


@pytest.mark.parametrize(
    ("name", "own", "others", "expected"),
    [
        (
            "achieved_occupancy",
            ("Achieved Occupancy", "%", "1.14"),
            [("Achieved Active Warps Per SM", "warp", "0.55")],
            0.0114,
        ),
        (
            "kernel_time",
            ("Duration", "us", "10.11"),
            [("sm__cycles_elapsed.avg", "cycle", 14000), ("sm__cycles_elapsed.avg.per_second", "Ghz", "1.38")],
            10.11e-6,
        ),
        (
            "dram_bandwidth",
            ("Memory Throughput", "Gbyte/s", "100.49"),
            [("dram__bytes.sum", "Mbyte", "1.00"), ("Duration", "us", "10.00")],
            100.49e9,
        ),
    ],
)
def test_other_figures_of_the_file(write, name, own, others, expected):
    (kernel,) = metricdb.convert(write(ncu_csv([*others, own])), metrics=name).kernels
    assert kernel.metrics[name].avg == pytest.approx(expected)
