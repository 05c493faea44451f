"""The build against deliberately changed data."""

import json
import re
import shutil
import sys

import jsonschema
import pytest
from conftest import ROOT, output_of

import metricdb
from metricdb.curation.build import build

EXECUTION = "mappings/nvprof/execution.toml"
IPC = 'expression = "sm__inst_executed.sum / sm__cycles_active.sum"\nfidelity = "exact"\n'
LAST = """\

[[issue_slots.recipes]]
expression = "sm__inst_issued.sum"
fidelity = "exact"

[sm_efficiency]"""
BREAKAGES = {
    "no catalogue has sm__inst_exec.sum": (EXECUTION, "sm__inst_executed.sum /", "sm__inst_exec.sum /"),
    "no catalogue has sm__inst_executed.pct": (EXECUTION, "sm__inst_executed.sum /", "sm__inst_executed.pct /"),
    "issue_slots: recipe 2 wins on no chip": (EXECUTION, "\n[sm_efficiency]", LAST),
    "an approximate recipe needs a note": (
        EXECUTION,
        'active / 100"\nfidelity = "exact"',
        'active / 100"\nfidelity = "approximate"',
    ),
    "is not in fraction": (EXECUTION, "_active / 100", "_active"),
    "is not in byte/s": ("mappings/nvprof/l2.toml", '"32 * lts__t_sectors_srcunit', '"lts__t_sectors_srcunit'),
    "passes are stale": (
        EXECUTION,
        "sm__inst_issued.sum / sm__cycles_active.sum",
        "sm__inst_issued.sum / sm__cycles_elapsed.sum",
    ),
    "no catalogue has gpu__time.sum": ("nvidia/vendor.toml", "gpu__time_duration", "gpu__time"),
    "differs from the guide without a reason": ("nvidia/guide/differences.toml", '["ipc", ', "["),
    "ipc refers to itself": (EXECUTION, "sm__inst_executed.sum / sm__cycles_active.sum", "2 * ipc"),
    "neither a counter": (EXECUTION, "sm__inst_executed.sum /", "nothing /"),
    "fidelity: Input should be": (EXECUTION, IPC, IPC.replace("exact", "close")),
    "would name both": ("mappings/nvprof/floating_point.toml", '"flops_sp"', '"flops_dp"'),
    "applies nowhere": ("nvidia/caveats.toml", '["nvl?x__*", "pcie__*"]', '["usb__*"]'),
    "links no two counters": ("nvidia/renames.toml", '"dram__*_op_read"', '"dram__*_op_reed"'),
    "has no mapping": (EXECUTION, "issue_slots", "issue_slits"),
    "sectors_from_bytes: dram__bytes_read.sum is not in the unit": (
        "nvidia/identities.toml",
        "{total_or_rate} / 32",
        "{total_or_rate}",
    ),
    "no catalogue has launch__sm_number": ("nvidia/identities.toml", "launch__sm_count", "launch__sm_number"),
    "a placeholder is undefined": (
        "nvidia/identities.toml",
        '"smsp__{additive}{total}"\nexample',
        '"smsp__{addend}"\nexample',
    ),
    "it needs an example": ("nvidia/identities.toml", 'example = "lts__t_sectors_op_atom.sum"', ""),
    "in each of its families": ("nvidia/identities.toml", '_per_warp_active.pct",', '_per_warp.pct",'),
    "no catalogue has dram__bites.sum": ("nvidia/labels.toml", "dram__bytes", "dram__bites"),
    "per_second is not in cycle": ("nvidia/labels.toml", 'unit = "byte/s"', 'unit = "cycle"'),
    "links no counters": ("nvidia/replacements.toml", '"sm__ctas_active"', '"sm__ctas_idle"'),
    "ctx__* matches no counter": ("nvidia/absences.toml", "ctc__*", "ctx__*"),
    "l3_bytes is no metric": ("groups.toml", '"l2_bytes"', '"l3_bytes"'),
    "flop_count_qp is no metric": ("nvidia/from_nvprof.toml", '"flop_count_hp"', '"flop_count_qp"'),
    "shared_lode_* matches no metric": ("nvidia/comparability.toml", "shared_load_*", "shared_lode_*"),
    "volta is no retired family": ("nvidia/comparability.toml", '"pascal"', '"volta"'),
    "has this name already": (
        "vocabularies.toml",
        'events", caveats = true, repeats_names = true',
        'events", caveats = true',
    ),
    "its folder is no vocabulary": ("vocabularies.toml", "\ndrgpu =", "\n# drgpu ="),
    "mappings/more holds no mappings": ("vocabularies.toml", "\ndrgpu =", '\nmore = { title = "More" }\ndrgpu ='),
}


@pytest.mark.parametrize("complaint", BREAKAGES)
def test_the_build_refuses_broken_data(tmp_path, complaint):
    file, old, new = BREAKAGES[complaint]
    path = shutil.copytree(ROOT / "data", tmp_path / "data") / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(metricdb.MetricDBError, match=re.escape(complaint)) as raised:
        build(tmp_path / "data", tmp_path / "out.sqlite")
    (line,) = [line for line in str(raised.value).splitlines() if complaint in line][:1]
    assert re.match(r"\s*\S*(\.toml|\.tsv|mappings/nvprof): ", line)
    assert not (tmp_path / "out.sqlite").exists()


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, and a function that runs its command line."""
    for folder in ("data", "metricdb"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return lambda *arguments: output_of(sys.executable, "-m", "metricdb", *arguments, cwd=tmp_path)


def test_a_checkout_with_a_changed_counter_set_answers_with_unknown_passes(checkout, tmp_path):
    _, old, new = BREAKAGES["passes are stale"]
    path = tmp_path / "data" / EXECUTION
    path.write_text(path.read_text().replace(old, new))
    said = checkout("translate", "issued_ipc", "ipc", "--arch", "sm_86")
    assert new in said and said.count("passes unknown") == 1 and "1 pass, HW" in said


def test_a_vocabulary_is_one_row_and_one_folder(checkout, tmp_path):
    with (tmp_path / "data/vocabularies.toml").open("a") as table:
        table.write('course = { title = "A course" }\n')
    (tmp_path / "data/mappings/course").mkdir()
    (tmp_path / "data/mappings/course/week1.toml").write_text(
        '[pace]\nsummary = "x"\nunit = "inst/cycle"\nrecipes = [{ expression = "ipc", fidelity = "exact" }]\n'
    )
    (tmp_path / "names.py").write_text('names = ["course:pace"]\n')
    for given in (["pace"], ["course:pace"], ["course:all"], ["--from", "names.py"]):
        (row,) = json.loads(checkout("translate", *given, "--arch", "sm_86", "--format", "json"))["translations"]
        assert (row["source"], row["expression"]) == ("course", "sm__inst_executed.sum / sm__cycles_active.sum")
    exported = json.loads(checkout("export", "--arch", "sm_90"))
    jsonschema.validate(exported, json.loads((ROOT / "docs/export.schema.json").read_text()))
    assert exported["metrics"][-1]["source"] == "course"
    checkout("docs", "--out", "site", "--arch", "sm_90")
    assert "pace" in (tmp_path / "site/sm_90/course.md").read_text()
