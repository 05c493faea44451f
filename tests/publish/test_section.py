"""The section and the rule that `export --format section` writes for ncu."""

import json
import subprocess
import sys

import pytest
from conftest import output_of

import metricdb

# Runs the rule as ncu does. NVIDIA's report reader has the same calls as the NvRules inside ncu.
DRIVER = """
import json, runpy, sys, types
import ncu_report
sys.modules["metricdb"] = None
rules = sys.modules["NvRules"] = types.ModuleType("NvRules")
rule, report = runpy.run_path(sys.argv[1]), ncu_report.load_report(sys.argv[2])
for action in report.range_by_idx(0):
    said = []
    frontend = types.SimpleNamespace(message=said.append, generate_table=lambda _, header, rows: said.append(rows))
    ranges = types.SimpleNamespace(action_by_idx=lambda _: action)
    rules.get_context = lambda _: types.SimpleNamespace(range_by_idx=lambda _: ranges, frontend=lambda: frontend)
    rule["apply"](None)
    print(json.dumps(said))
"""


@pytest.mark.parametrize(("tool", "arch"), [("ncu", "sm_86"), ("ncu", "sm_120"), ("volta_ncu", "sm_70")])
def test_the_real_ncu_lists_the_section_its_counters_and_the_rule(request, run, tmp_path, tool, arch):
    ask = [request.getfixturevalue(tool), "--section-folder", tmp_path]
    assert run("export", "--format", "section", "--arch", arch, "--out", tmp_path).status == 0
    sections = output_of(*ask, "--list-sections")
    assert "nvprof metrics" in sections and "ERROR" not in sections and "WARNING" not in sections
    assert "NvprofMetricsRule" in output_of(*ask, "--list-rules")
    listed = set(output_of(*ask, "--list-metrics", "--section", "NvprofMetrics").split())
    assert listed >= set(metricdb.plan("all", arch).counters)  # ncu adds the other roll-ups


@pytest.mark.parametrize(
    ("name", "arch"),
    [("sobelFloat", "ga102"), ("t4_wmma_gemm_4096", "tu104"), ("a100_silu_8192", "ga100"), ("h100_silu_8192", "gh100")],
)
def test_the_rule_gives_converts_values_on_real_reports(real_reports, tmp_path, name, arch):
    names = "all,portable:all"
    metricdb.export(tmp_path, "section", arch=arch, metrics=names)
    command = [sys.executable, "-c", DRIVER, tmp_path / "NvprofMetrics.py", real_reports[name]]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    kernels = metricdb.convert(real_reports[name], metrics=names, per_launch=True).kernels
    for line, kernel in zip(printed, kernels, strict=True):
        message, rows = json.loads(line)
        ours = {row[0]: float(row[1]) for row in rows}
        assert len(ours) > 30 and ours == pytest.approx({name: kernel.metrics[name].avg for name in ours}, rel=1e-8)
        assert all(f"{row[0]} = {row[1]}" in message for row in rows) and "Not collected: " in message


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["-a", "86"], "needs a folder"),
        (["-a", "86", "-a", "90", "--out", "x"], "for one GPU"),
        (["-a", "87", "--out", "x", "dram_read_bytes"], "none of these names"),
    ],
)
def test_what_cannot_be_a_section(run, options, said):
    done = run("export", "--format", "section", *options)
    assert done.status == 2 and said in done.err
