"""The stand-in from end to end. In ncu's place a launcher runs the program, and has the real ncu replay a report."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys

import pytest
from conftest import ROOT, executable, spawn

import metricdb

LAUNCHER = """\
#!{python}
import os, subprocess, sys
words = sys.argv[1:]
if "--log-file" not in words:
    os.execv({ncu!r}, ["ncu", *words])
log = words.index("--log-file")
report = words[words.index("-o") + 1]
child = subprocess.Popen(words[log + 2 :])
try:
    status = child.wait()
except KeyboardInterrupt:
    child.terminate()
    status = 130
with open(words[log + 1], "w") as file:
    print("==PROF== Connected to process 4242 (app)", os.environ.get("NCU_SAYS", ""), sep="\\n", file=file)
if "NCU_REPORT" in os.environ:
    open(report, "w").write(os.environ["NCU_REPORT"])
elif "NCU_SAYS" not in os.environ:
    subprocess.run([{ncu!r}, "--import", {sample!r}, "-f", "-o", report], check=True, stdout=subprocess.DEVNULL)
sys.exit(status)
"""


@pytest.fixture
def launcher(ncu, reports, tmp_path, monkeypatch):
    text = LAUNCHER.format(python=sys.executable, ncu=str(ncu), sample=str(reports["addConstDouble3"]))
    monkeypatch.setenv("METRICDB_NCU", str(executable(tmp_path / "launcher", text)))
    monkeypatch.setenv("METRICDB_ARCH", "sm_86")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(tmp_path)


def test_an_old_script_runs_unchanged(launcher, tmp_path):
    """With the shim exactly as the manual has it."""
    recipe = re.search(r"^printf .*nvprof.*$", (ROOT / "docs/migrate.md").read_text(), re.M)[0]
    script = f"""{recipe.replace("~/.local/bin", ".")}
echo fed | nvprof --metrics gld_transactions,ipc sh -c 'cat; echo "$LC_ALL" >&2; exit 7' 2> said.txt
echo "status $?"; awk '/ipc |gld_transactions/ {{print $NF}}' said.txt; head -1 said.txt"""
    path = f"{tmp_path}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path, "LC_ALL": "de_DE.UTF-8"}
    )
    assert done.stdout.splitlines() == ["fed", "status 7", "2359296", "0.131532", "de_DE.UTF-8"]
    assert not list(tmp_path.glob("metricdb-*"))


@pytest.mark.parametrize("options", [["--csv"], ["--print-gpu-trace"], ["--csv", "--print-gpu-trace"]], ids=str)
def test_a_log_file_with_placeholders(launcher, run, tmp_path, monkeypatch, options):
    monkeypatch.setenv("RANK", "3")
    done = run(
        "nvprof", *options, "--log-file", "m.%q{RANK}.%p.%h.%%", "-m", "ipc,inst_fp_32", "-e", "warps_launched", "true"
    )
    assert (done.status, done.out) == (0, "") and "inst_fp_32 has no value" in done.err
    (kernel,) = metricdb.convert(tmp_path / f"m.3.4242.{socket.gethostname()}.%").kernels
    assert {name: value.avg for name, value in kernel.metrics.items()} == {"warps_launched": 32768, "ipc": 0.131532}


def test_export_and_import(launcher, run):
    assert "Profiling result" not in run("nvprof", "-m", "ipc", "-o", "out.nvvp", "true").err
    assert "add -f" in run("nvprof", "-m", "ipc", "-o", "out.nvvp", "true").err
    assert (
        '"ipc","Executed IPC",0.131532' in run("nvprof", "-i", "out.nvvp", "--csv", "--log-file", "%1", "-m", "ipc").out
    )


def test_ctrl_c_reaches_the_program_and_what_was_profiled_is_printed(launcher):
    child = spawn(
        "nvprof",
        "-m",
        "ipc",
        "sh",
        "-c",
        "sleep 0.5; echo ready; exec sleep 60",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert child.stdout.readline() == "ready\n"
    child.send_signal(signal.SIGINT)
    said = child.communicate(timeout=30)[1]
    assert child.returncode == 130 and "0.131532" in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("variables", "arguments", "said"),
    [
        ({"METRICDB_NCU": "", "PATH": "/nowhere"}, ["true"], "install Nsight Compute"),
        ({"NCU_SAYS": "==ERROR== ERR_NVGPUCTRPERM - no"}, ["true"], "NVreg_RestrictProfilingToAdminUsers=0"),
        ({}, ["--arch", "V100", "true"], "too new for Volta: install Nsight Compute 2025.2"),
        ({"METRICDB_ARCH": ""}, ["true"], "--arch"),
        ({}, ["./absent"], "no such program"),
        ({}, ["--log-file", "%q{UNSET}", "true"], "UNSET is not set"),
        ({}, ["--log-file", "no/folder", "true"], "cannot write"),
        ({}, ["--metrix", "true"], "did you mean --metrics"),
        ({}, [], "no program"),
    ],
)
def test_each_failure_gets_its_fix_in_one_line(launcher, run, monkeypatch, variables, arguments, said):
    monkeypatch.setattr("metricdb.nvidia.ncu._USUAL_PLACES", ())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = run("nvprof", "-m", "ipc", *arguments)
    assert (done.status, done.err.count("\n")) == (2, 1) and said in done.err


def test_no_kernels(launcher, run, monkeypatch):
    monkeypatch.setenv("NCU_SAYS", "==WARNING== No kernels were profiled.")
    done = run("nvprof", "-m", "ipc", "true")
    assert done.status == 0 and done.err.endswith("No events/metrics were profiled.\n")


def test_a_result_that_cannot_be_converted_is_kept(launcher, run, monkeypatch, tmp_path):
    monkeypatch.setenv("NCU_REPORT", "garbage")
    done = run("nvprof", "-m", "ipc", "true")
    (kept,) = tmp_path.glob("metricdb-*/*.ncu-rep")
    assert done.status == 2 and str(kept) in done.err and kept.read_text() == "garbage"


def test_dry_run_needs_no_ncu_and_quotes_the_users_words(run):
    out = run(
        "nvprof", "--arch", "sm_120", "--dry-run", "--csv", "-m", "dram_read_bytes", "./a", "--help", "$(x) y"
    ).out
    assert shlex.split(out) == [*metricdb.command("dram_read_bytes", "sm_120"), "./a", "--help", "$(x) y"]
    assert run("nvprof", "--dry-run", "./a").out == "nsys profile --stats=true ./a\n"


@pytest.mark.parametrize(
    ("option", "there", "absent"),
    [("--query-metrics", "ipc", "nvlink_total_data_received"), ("--query-events", "warps_launched", "prof_trigger_00")],
)
def test_queries_answer_in_nvprofs_layout(run, write, option, there, absent):
    (listing,) = metricdb.ingest(write(run("nvprof", option, "--arch", "sm_89").out)).name_lists
    assert there in listing.known and absent not in listing.known and not listing.unknown
