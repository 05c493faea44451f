"""check and rewrite for the ncu that people have."""

import pytest
from conftest import FIXTURES

import metricdb

OLD, NEW = "dram__bytes_read.sum", "dram__bytes_op_read.sum"
SCRIPT = (FIXTURES / "cases/scripts/cuda_12_8.sh").read_text()


def test_a_script_that_works_with_cuda_12_8_passes_and_is_left_alone(run, write):
    path = write(SCRIPT, "job.sh")
    for extra in ([], ["--write"]):
        done = run("check", "--from", path, "--arch", "RTX 5090", "--ncu-version", "12.8", *extra)
        assert (done.status, done.err, path.read_text()) == (0, "", SCRIPT)


@pytest.mark.parametrize(("extra", "status"), [([], 1), (["--write"], 0)])
def test_without_the_option_a_remark_names_the_version_that_it_would_break(run, write, extra, status):
    done = run("check", "--from", write(SCRIPT, "job.sh"), "--arch", "RTX 5090", *extra)
    assert done.status == status
    assert done.err.count("with ncu 2025.1 (CUDA 12.8), use dram__bytes_read in place of dram__bytes_op_read") == 1


def test_a_name_that_is_ok_for_the_newest_ncu_has_the_remark_only_where_it_holds():
    found = metricdb.check(NEW, ["gb202", "gb207"])  # no ncu that knows gb207 has the old name
    assert [(each.status, bool(each.version_remark)) for each in found] == [("ok", True), ("ok", False)]


def test_a_newer_script_gets_the_older_name():
    done = metricdb.rename_counters(SCRIPT.replace(OLD, NEW), arch="RTX 5090", ncu_version="12.8")
    assert (done.text, done.complete) == (SCRIPT, True) and "not with the newest ncu" in done.remarks[0].text


def test_a_rename_to_a_deprecated_counter_says_how_it_differs():
    done = metricdb.rename_counters(
        "ncu --metrics sm__pipe_tensor_cycles_active_v2.avg ./app", arch="RTX 4090", ncu_version="12.4"
    )
    assert "_v2" not in done.text and "50%" in done.remarks[0].text


@pytest.mark.parametrize(
    ("name", "version", "said"),
    [
        ("sm__ops_path_tensor_src_fp8.sum", "12.1", "came with ncu 2023.2"),
        ("sass__inst_executed_register_spilling", "12.6", "came with ncu 2025.1"),
        ("pmsampling:sm__cycles_active.avg", "12.2", "ncu 2023.2 (CUDA 12.2) cannot sample it"),
    ],
)
def test_what_only_the_version_lacks_is_not_blamed_on_the_chip(name, version, said):
    (found,) = metricdb.check(name, "H100", ncu_version=version)
    assert (found.status, found.replacement) == ("missing", None) and said in found.note
    assert metricdb.check(name, "H100")[0].status == "ok"
    done = metricdb.rename_counters(f"ncu --metrics {name} ./app", arch="H100", ncu_version=version)
    assert not done.changed and not done.complete


def test_a_family_is_the_chips_that_the_version_knows():
    found = metricdb.check(OLD, "blackwell", ncu_version="12.8")
    assert {each.chip: each.status for each in found} == dict.fromkeys(["gb100", "gb202", "gb203", "gb205"], "ok")


def test_rewrite_names_the_versions_counters(run, write):
    line = "nvprof --metrics dram_read_bytes ./app"
    done = run("rewrite", write(line, "job.sh"), "--arch", "RTX 5090", "--ncu-version", "12.8")
    assert done.status == 0 and f" {OLD} " in done.out and "2025.1" not in done.err
    done = run("rewrite", "--arch", "RTX 5090", "--", line)
    assert f" {NEW} " in done.out and "with ncu 2025.1 (CUDA 12.8)" in done.err
    assert metricdb.rewrite_command(line, arch="RTX 5090", ncu_version="2025.1").text.count(OLD) == 1


@pytest.mark.parametrize("command", [["rewrite"], ["check", "--from"]])
def test_a_bad_version_changes_no_file(run, write, command):
    path = write(SCRIPT, "job.sh")
    done = run(*command, path, "--write", "--arch", "RTX 5090", "--ncu-version", "twelve")
    assert (done.status, path.read_text()) == (2, SCRIPT) and done.err.startswith("error: 'twelve' is no version")
