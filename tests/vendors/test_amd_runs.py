"""Lines for rocprofv3, against the blocks' limits, which are worked out here from the counters' names alone."""

import json
import random
import shlex
from collections import Counter

import pytest

import metricdb

LIMITS = {"SQ": 8, "SPI": 6, "TCC": 4, "TCP": 4, "TCA": 4, "TA": 2, "TD": 2, "CPC": 2, "CPF": 2, "GRBM": 2}
CHIPS = ["gfx908", "gfx90a", "gfx942", "gfx950"]


def fits(counters):
    raw = {name.removesuffix("_sum") for name in counters}
    taken = Counter(name.partition("_")[0].replace("SQC", "SQ") for name in raw)
    return all(number <= LIMITS[block] for block, number in taken.items())


def asked(row):
    return {name for name in row.counters if "__" not in name}


def after_pmc(command):
    return command[command.index("--pmc") + 1 : command.index("--output-format")]


@pytest.mark.parametrize("product", ["MI250X", "MI300X", "MI355X"])
def test_a_roofline_takes_two_runs(product):
    found = metricdb.plan("roofline", product, app="./app 1")
    assert found.command is None and found.passes == metricdb.Passes(2, 2, True)
    assert all(row.expression for row in found.translations)
    assert [run.command[-5:] for run in found.runs] == [("-d", f"counters/pmc_{n}", "--", "./app", "1") for n in (1, 2)]
    for name in ("dram_read_bytes", "dram_write_bytes", "l2_bytes", "fp16_flops", "fp32_flops", "fp64_flops"):
        assert any(asked(metricdb.translate(name, product)) <= set(run.counters) for run in found.runs)


@pytest.mark.parametrize("chip", CHIPS)
def test_any_names_give_runs_that_fit_and_keep_formulas_whole(chip):
    rows = metricdb.plan("all,portable:all,rocprof:all", chip).translations
    # These few are worked out by the profiler, and take the slots of other counters.
    plain = [row for row in rows if row.expression and all(name.removesuffix("_sum").isupper() for name in asked(row))]
    plain = [row for row in plain if row.name != "SE_NUM"]
    formulas, draw = [row for row in plain if len(asked(row)) > 1], random.Random(chip)
    for size in (1, 2, 3, 5, 8, 12, 30):
        chosen = [*draw.sample(formulas, size), *draw.sample(plain, size)]
        runs = metricdb.plan([f"{row.source}:{row.name}" for row in chosen], chip).runs
        assert all(fits(run.counters) and after_pmc(run.command) == run.counters for run in runs)
        assert {name for run in runs for name in run.counters} == {name for row in chosen for name in asked(row)}
        for row in chosen:
            if fits(asked(row)) and not all("MOPS" in name for name in asked(row)):
                assert any(asked(row) <= set(run.counters) for run in runs), row.name


@pytest.mark.parametrize("chip", CHIPS)
def test_a_names_passes_are_the_runs_that_it_gets(chip):
    for row in metricdb.plan("portable:all", chip).translations:
        assert metricdb.plan(row.name, chip).passes.min == row.passes, row.name


def test_reads_and_writes_take_two_runs_from_gfx942_on():
    assert [len(metricdb.plan("FETCH_SIZE,WRITE_SIZE", chip).runs) for chip in CHIPS] == [1, 1, 2, 2]
    assert metricdb.command("FETCH_SIZE,WRITE_SIZE", "MI250X")[:2] == ["rocprofv3", "--pmc"]
    with pytest.raises(metricdb.MetricDBError, match=r"\.runs"):
        metricdb.command("FETCH_SIZE,WRITE_SIZE", "MI300X")


def test_a_name_that_the_profiler_works_out_takes_its_counters_slots():
    # MemUnitBusy reads TA_TA_BUSY, and TA holds two.
    assert len(metricdb.plan("MemUnitBusy,TA_TA_BUSY_sum,TA_FLAT_WAVEFRONTS_sum", "MI210").runs) == 1
    assert len(metricdb.plan("MemUnitBusy,TA_TOTAL_WAVEFRONTS_sum,TA_FLAT_WAVEFRONTS_sum", "MI210").runs) == 2


def test_needed_names_are_in_the_first_run():
    for needed in ("FETCH_SIZE", "WRITE_SIZE"):
        assert needed in metricdb.plan("FETCH_SIZE,WRITE_SIZE", "MI300X", need=needed).runs[0].names
    with pytest.raises(metricdb.MetricDBError, match="need 2 passes together"):
        metricdb.plan("l2_bytes", "MI300X", need="dram_bytes")


def test_names_without_counters_need_only_a_trace():
    (only,) = metricdb.plan("kernel_time,peak_fp64_flops", "MI300X").runs
    assert only.passes == 0 and "--kernel-trace" in only.command and "--pmc" not in only.command
    assert metricdb.command("stall_sync", "MI300X") is None


def test_the_users_own_options_replace_ours():
    line = metricdb.command("SQ_WAVES", "MI300X", app="--output-directory=out -o x -f json -- ./app -d 1 -- 2")
    assert shlex.join(line) == "rocprofv3 --pmc SQ_WAVES -d out/pmc_1 -o x -f json -- ./app -d 1 -- 2"
    for app, message in (("-T ./app", "second `--`"), ("--pmc A -- ./app", "leave --pmc out"), ("-d -- a", "a folder")):
        with pytest.raises(metricdb.MetricDBError, match=message):
            metricdb.command("SQ_WAVES", "MI300X", app=app)


def test_the_command_line_prints_every_run(run):
    lines = run("command", "dram_bytes", "--arch", "MI300X", "--", "./app").out.splitlines()
    passes = run("command", "dram_bytes", "--arch", "MI300X", "--for", "pmc").out.splitlines()
    assert [f"pmc: {' '.join(after_pmc(line.split()))}" for line in lines] == passes and len(lines) == 2
    assert len(json.loads(run("translate", "dram_bytes", "--arch", "MI300X", "--format", "json").out)["runs"]) == 2
    assert "cannot collect these in one run" in run("command", "dram_bytes", "--arch", "MI300X", "--for", "list").err
    for arch, tool in (("MI300X", "ncu"), ("MI300X", "papi"), ("H100", "pmc"), ("H100", "rocprofv3")):
        assert "the tools are" in run("command", "dram_bytes", "--arch", arch, "--for", tool).err


@pytest.mark.parametrize(
    "text",
    [
        "# two passes\npmc : FETCH_SIZE WRITE_SIZE\npmc: TCC_HIT[0] TCC_HIT[1] L2CacheHit\ngpu: 0\n",
        'jobs:\n  - pmc: ["FETCH_SIZE",\n    "WRITE_SIZE"]\n  - pmc: [TCC_HIT, L2CacheHit]\n',
        "cd a\nrocprofv3 --pmc FETCH_SIZE \\\n WRITE_SIZE -d out -- ./a\nrocprofv3 --pmc TCC_HIT,L2CacheHit -- ./a\n",
    ],
)
def test_check_finds_a_pass_that_is_too_large_and_a_name_that_is_gone(write, text):
    path = write(text, "passes.txt")
    assert not any(finding.failed for finding in metricdb.check(arch="MI250X", files=path))
    overfull, gone = [finding for finding in metricdb.check(arch="MI300X", files=path) if finding.failed]
    assert (overfull.status, overfull.line) == ("overfull", 2) and "5 of TCC" in overfull.note
    assert (gone.name, gone.status) == ("L2CacheHit", "missing") and "TCC_MISS_sum" in gone.replacement


def test_check_wants_the_very_spelling():
    found = metricdb.check("sq_waves,TCC_EA_RDREQ_sum,TCC_HIT[3],ipc", ["MI300X"])
    assert [(each.status, each.replacement) for each in found[:3]] == [
        ("missing", "SQ_WAVES"),
        ("missing", "TCC_EA0_RDREQ_sum"),
        ("ok", None),
    ]
    assert found[3].status == "legacy"


@pytest.mark.parametrize(("folder", "chip"), list(zip(["mi100", "mi200", "mi300x", "mi350"], CHIPS, strict=True)))
def test_amds_own_passes_fit(shared, folder, chip):
    found = metricdb.check(arch=chip, files=sorted((shared / "amd/definitions/passes" / folder).glob("*.txt")))
    statuses = Counter(finding.status for finding in found)
    assert not statuses["overfull"] and statuses["ok"] > 0.85 * len(found) > 50
