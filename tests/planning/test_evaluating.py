import math

import numpy
import pytest
from conftest import launches_in

import metricdb


def test_a_real_launchs_counters_give_ncus_own_figures(reports):
    (launch,) = launches_in(reports["addConstDouble3"])
    values = metricdb.plan("kernel_time,L2 Hit Rate,start_time,dram__bytes_read.sum", "sm_86").evaluate(launch)
    assert values == pytest.approx(
        {
            "kernel_time": launch["gpu__time_duration.sum"] / 1e9,
            "l2_hit_rate": launch["lts__t_sector_hit_rate.pct"],
            "dram__bytes_read.sum": launch["dram__bytes_read.sum"],
        }
    )


@pytest.mark.parametrize("lacking", [{}, {"dram__bytes.sum": math.nan}], ids=str)
def test_a_counter_without_a_value_is_never_taken_for_zero(lacking):
    plan = metricdb.plan("ipc,dram_bytes", "sm_86")
    counters = {"sm__inst_executed.sum": 6, "sm__cycles_active.sum": 4, **lacking}
    with pytest.raises(metricdb.MetricDBError, match=r"dram_bytes needs a value for dram__bytes\.sum"):
        plan.evaluate(counters)
    assert plan.evaluate(counters, partial=True) == {"ipc": 1.5}


def test_counters_that_are_all_zero():
    plan = metricdb.plan("branch_efficiency,arithmetic_intensity", "sm_86")
    values = plan.evaluate(dict.fromkeys(plan.counters, 0))
    assert values["branch_efficiency"] == 100 and math.isnan(values["arithmetic_intensity"])


def test_integers_of_a_fixed_width_do_not_wrap_around():
    plan = metricdb.plan("flop_count_sp", "sm_86")
    plain = plan.evaluate(dict.fromkeys(plan.counters, 2**30))
    assert plan.evaluate(dict.fromkeys(plan.counters, numpy.int32(2**30))) == plain == {"flop_count_sp": 4 * 2**30}


def test_only_the_plans_own_counters_must_be_numbers():
    plan = metricdb.plan("dram_bytes", "sm_86")
    assert plan.evaluate({"kernel": "gemm", "dram__bytes.sum": 64}) == {"dram_bytes": 64}
    with pytest.raises(metricdb.MetricDBError, match=r"dram__bytes\.sum must be one number, and is \[1, 2\]"):
        plan.evaluate({"dram__bytes.sum": [1, 2]})
