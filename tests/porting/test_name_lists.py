"""The names in a file, as `--from` finds them."""

import io
import re

import pytest
from conftest import FIXTURES

import metricdb

LISTS = {
    "lines": "ipc\n# a comment\nGlobal Load Transactions\n\nsm_efficiency  # another\n",
    "commas": "ipc, gld_transactions,sm_efficiency\n",
    "column": "Metric\n- ipc\n- gld_transactions\n- sm_efficiency\n",
    "shell": "#!/bin/sh\npython -m venv x\nnvprof -m ipc,\\\ngld_transactions --metrics=sm_efficiency ./app -m 3\n",
    "variable": 'LIST="ipc,gld_transactions sm_efficiency"\ngit branch\nnvprof --metrics "$LIST" ./app\n',
    "python": 'names = ["ipc", "gld_transactions"]\nnames += ["sm_efficiency"]\n',
    "python-call": 'run(["nvprof", "--metrics", "ipc,gld_transactions", "-m", "sm_efficiency", "./app"])\n',
}


@pytest.mark.parametrize("kind", LISTS)
def test_names_from_a_file(run, write, resave, kind):
    text = LISTS[kind].replace(",\\\n", ",") if resave("\n") == b"\n\n" else LISTS[kind]
    rows = run("translate", "--from", write(resave(text)), "-a", "86", "--format", "json").json["translations"]
    assert [row["name"] for row in rows] == ["ipc", "gld_transactions", "sm_efficiency"]


@pytest.mark.parametrize("text", ["ipc\ngld_eficiency\n", "nvprof --metrics ipc,gld_eficiency ./a\n"])
def test_a_typo_in_a_file_is_not_dropped(run, text):
    done = run("translate", "--from", "-", "-a", "86", stdin=text)
    assert done.status == 2 and "Did you mean gld_efficiency" in done.err


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "empty"),
        (b"\0\1\2\0\0", "binary"),
        ("ipc\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"Dear diary,\n", "no metric names"),
        (b"x" * 5 * 2**20, "limit of 4 MB"),
    ],
    ids=range(6),
)
def test_a_file_without_names(run, write, content, said):
    done = run("translate", "--from", write(content), "-a", "86")
    assert done.status == 2 and said in done.err


SCRIPTS = FIXTURES / "cases/scripts"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("two_calls.py", ["ipc", "achieved_occupancy"]),
        ("cupti.c", ["ipc", "gld_efficiency", "event:inst_executed", "event:active_warps"]),
        ("papi.c", ["flop_count_dp", "event:inst_executed", "event:elapsed_cycles_sm", "dram__bytes_read.sum"]),
    ],
)
def test_names_in_programs(name, expected):
    assert metricdb.read_names(SCRIPTS / name) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nvprof -m ipc ./a -e x && nvprof --csv --log-file f -e branch b -m 2\n", ["ipc", "event:branch"]),
        (
            "nvprof -m ipc ./a && ncu --metrics dram__bytes.sum ./b; nvprof -m cf_issued c",
            ["ipc", "dram__bytes.sum", "cf_issued"],
        ),
        ('names = ["ipc"]\nfor sm_efficiency, kernel_name in rows:\n    r["Duration"] + r["gld_efficiency"]', ["ipc"]),
        ('sm_efficiency=3\nEVENTS=(\n inst_executed\n)\nnvprof -e $EVENTS a "$sm_efficiency"', ["event:inst_executed"]),
        ('add("cuda:::dram__bytes.per_second:stat=sum:device=0");', ["dram__bytes.sum.per_second"]),
    ],
)
def test_only_what_is_there(text, expected):
    assert metricdb.read_names(io.StringIO(text)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "variables.sh",
            ["sm__inst_executed.avg.per_cycle_active", "sm__warps_active.avg.pct_of_peak_sustained_active"],
        ),
        ("column_names.py", ["sm__cycles_active.avg"]),
        ("regex.sh", [r"regex:dram__bytes_.*\.sum$", r"regex:lts__t_sectors_op_[a-z]+\.sum$"]),
    ],
)
def test_check_takes_only_counters_and_whole_patterns(run, name, expected):
    done = run("check", "--from", SCRIPTS / name, "-a", "86", "--format", "json")
    assert (done.status, [finding["name"] for finding in done.json["findings"]]) == (0, expected)


def test_a_result_gives_its_own_metrics_only(shared):
    log = shared / "samples/nvprof_out/gt650m_old_text.txt"
    assert metricdb.read_names(log) == list(dict.fromkeys(re.findall(r"(?m)^ +\d+ +([a-z]\w+) ", log.read_text())))
    profile = shared / "samples/binary/gtx980_metrics.nvprof"
    assert set(metricdb.read_names(profile)) == {n for k in metricdb.convert(profile).kernels for n in k.metrics}


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ('C="SQ_WAVES VALUBusy"\nrocprofv3 --pmc $C -- ./app\n', "$C"),
        ('for c in VALUBusy; do rocprofv3 --pmc SQ_WAVES "${c}" -- ./app; done\n', "${c}"),
        ("rocprofv3 --pmc SQ_WAVES VALUBusy $(cat more) -- ./app\n", "$(cat more)"),
        ('import os\nC = ["SQ_WAVES", "VALUBusy"]\nos.system(f"rocprofv3 --pmc {C[0]} -- ./app")\n', "{C[0]}"),
        ('counters = [\n    "SQ_WAVES",\n    "VALUBusy",\n]\ntitle = "Wavefronts"\n', None),
        ("jobs:\r\n  - pmc:\r\n      - SQ_WAVES  # first\r\n  - pmc: [VALUBusy]\r\n", None),
        ("jobs:\n  - pmc:\n      - SQ_WAVES\n      - 'VALUBusy'\n  - kernel_include_regex: gemm\n", None),
    ],
)
def test_amds_names_in_scripts_and_what_stays_unread(run, text, unread):
    done = run("translate", "--from", "-", "-a", "MI300X", "--format", "json", stdin=text)
    assert [row["name"] for row in done.json["translations"]] == ["SQ_WAVES", "VALUBusy"]
    assert (f"not read as names: {unread}" in done.err) if unread else "not read" not in done.err


def test_the_names_of_amds_results_are_their_counters(run, shared):
    (passed,) = (shared / "amd/results/rocprofv3/copy1GiB-mi300x/pmc3").glob("*/*counter_collection.csv")
    done = run("command", "--from", passed, "-a", "MI300X")
    assert done.out.startswith("rocprofv3 --pmc TCC_HIT_sum TCC_MISS_sum --") and not done.err
    assert metricdb.read_names(shared / "amd/results/legacy/rocprof_v1_fetch_size.csv") == ["FETCH_SIZE"]
    workload = shared / "amd/results/compute/vcopy-mi350-2026/results_pmc_perf_SQ_INST_LEVEL_LDS_ACCUM.csv"
    assert "TCC_EA0_RDREQ_32B_sum" in metricdb.read_names(workload)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('m = ["Duration", "SM Frequency", "dram__bytes.sum"]', ["dram__bytes.sum", "Duration", "SM Frequency"]),
        ('m = (\n  "SM Frequency",\n  "Compute (SM) Throughput",\n)', ["SM Frequency", "Compute (SM) Throughput"]),
        ('table = rows[["Kernel Name", "Duration"]]\nm = ["dram__bytes.sum"]', ["dram__bytes.sum"]),
        ('title("SM Frequency")\nm = ["dram__bytes.sum"]', ["dram__bytes.sum"]),
    ],
)
def test_labels_count_in_a_list_of_names_and_nowhere_else(text, expected):
    assert metricdb.read_names(io.StringIO(text)) == expected
