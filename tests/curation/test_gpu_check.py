import shutil

import gpu_check
import pytest
from conftest import claiming

import metricdb
from metricdb.nvidia import scheduler

RUNS = sorted(gpu_check.FIXTURES.glob("*.csv"))


@pytest.mark.optional
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
def test_the_kernels_compile(tmp_path, arch):
    gpu_check.compile_kernels(tmp_path / "kernels", arch)
    assert all(name.encode() in (tmp_path / "kernels").read_bytes() for name in gpu_check.ANSWERS)


def test_saved_runs_give_the_known_answers_and_only_they_are_gpu_evidence(corpus):
    outcomes = [outcome for run in RUNS for outcome in gpu_check.judge(run, run.stem)]
    assert [outcome for outcome in outcomes if not outcome.right] == []
    assert bool(claiming(corpus, "gpu")) == bool(RUNS)


def test_the_judge_tells_right_from_wrong_and_from_absent(write):
    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    rows = [f"0,strided(float *),{sectors},sector,{32 * 8192}", f"1,misaligned(float *),{sectors},sector,{4 * 8192}"]
    made_up = write("\n".join(["ID,Kernel Name,Metric Name,Metric Unit,Metric Value", *rows, ""]))
    outcomes = {(o.kernel, o.name): o for o in gpu_check.judge(made_up, "sm_90")}
    assert [key for key, outcome in outcomes.items() if outcome.right] == [("strided", "gld_transactions")]
    assert outcomes["misaligned", "gld_transactions"].value == 4 * 8192


def test_the_checks_ncu_line_can_be_scheduled(passes_extra):
    plan = metricdb.plan(gpu_check.NAMES, "H100")
    assert all(row.counters for row in plan.translations) and scheduler.for_chip("gh100").passes(plan.counters)
