import pytest
from conftest import FIXTURES, output_of, seed
from dumps import CUPTI, SMALL

import metricdb
from metricdb.ingestion.readers.detect import read_dump
from metricdb.support.inputs import open_input


def read(path):
    with open_input(path) as file:
        return read_dump(file)


def test_four_columns_with_wrapped_descriptions(write, resave):
    (dump,) = read(write(resave(SMALL)))
    assert (dump.chip, dump.product, bool(dump.gap)) == ("gx100", "Some GPU", True)
    assert [counter[:3] for counter in dump.counters.values()] == [
        ("dram__bytes_read", "Counter", "byte"),
        ("lts__t_sector_hit_rate", "Ratio", ""),
        ("sm__inst_executed", "Counter", "inst"),
        ("sm__cycles_active", "Counter", "cycle"),
    ]


@pytest.mark.parametrize("separator", ["\t", ";", ",", " "])
def test_a_cupti_log(write, resave, separator):
    (dump,) = read(write(resave(CUPTI.replace("\t", separator))))
    assert [(c.passes, c.method) for c in dump.counters.values()] == [(3, "HW"), (None, "HW"), (2, "SW")]
    assert "4 of 6" in dump.gap


def test_a_new_chip_answers_at_once(dump_of, run):
    path = dump_of("gx100", without=["pcie__read_bytes"], plus=["foo__bytes"])
    (report,) = metricdb.ingest(path, sm="13.0", like="ga102").catalogs
    assert (report.new, report.gone, report.source.complete) == (["foo__bytes"], ["pcie__read_bytes"], True)
    row = metricdb.translate("ipc", "sm_130")
    assert (row.chip, row.fidelity, row.passes, row.catalog) == ("gx100", "approximate", None, "#1 gx100.txt")
    assert row.expression == metricdb.translate("ipc", "ga102").expression
    assert not any(r.fidelity == "exact" for r in metricdb.plan("all,event:all,drgpu:all", "gx100").translations)
    assert metricdb.translate("pcie_total_data_received", "gx100").fidelity == "unavailable"
    assert metricdb.translate("register_per_thread", "gx100").expression == "launch__registers_per_thread"
    assert "sm__inst_executed.sum" in run("command", "ipc", "--arch", "gx100").out
    assert "passes unknown" in run("translate", "ipc", "--arch", "gx100").out
    assert "foo__bytes" in run("search", "foo").out
    assert "sm_130" in run("show", "foo__bytes").out
    assert "gx100" in run("chips").out


def test_a_new_chip_gets_renames(dump_of):
    metricdb.ingest(dump_of("gx200", like="gb202"))
    assert metricdb.translate("dram_read_bytes", "gx200").expression == "dram__bytes_op_read.sum"


def test_a_partial_dump_leaves_the_rest_unknown(write):
    metricdb.ingest(write(CUPTI))
    assert metricdb.translate("dram_read_bytes", "gx100").passes == 3
    assert metricdb.translate("ipc", "gx100").note.startswith("Unknown: the dump is partial")
    assert metricdb.check("sm__inst_executed.sum", "gx100")[0].status == "unknown"
    # The scheduler failed on this one.
    plan = metricdb.plan("dram_read_bytes,dram_write_bytes", "gx100")
    assert (plan.translations[1].passes, plan.passes.min, plan.passes.max, plan.passes.exact) == (None, 3, None, False)


def test_sources_are_never_blended(write):
    for name in ("sm__inst_executed", "sm__cycles_active"):
        metricdb.ingest(write(f"{name} Counter\n", f"{name}.txt"), chip="gx100")
    assert metricdb.translate("event:inst_executed", "gx100").expression
    assert metricdb.translate("ipc", "gx100").expression is None
    assert "no one ncu" in metricdb.plan("event:inst_executed,active_cycles", "gx100").remarks[0]


def test_bundled_facts_win_and_dumps_fill_gaps(dump_of):
    path = dump_of("ad102", like="ad102", without=["dram__bytes_read"], plus=["nvlrx__bytes"])
    (report,) = metricdb.ingest(path).catalogs
    assert [c.name for c in report.translations] == [
        "nvlink_receive_throughput",
        "nvlink_total_data_received",
        "Received Bytes",
        "Received Peak Utilization",
        "DCGM_FI_PROF_NVLINK_RX_BYTES",
    ]
    assert metricdb.translate("dram_read_bytes", "ad102").catalog is None
    filled = metricdb.translate("nvlink_total_data_received", "sm_89")
    assert (filled.fidelity, filled.catalog, filled.differs[0]) == ("exact", "#1 ad102.txt", "ad103")

    metricdb.ingest(path, prefer=True)
    assert metricdb.translate("dram_read_bytes", "ad102").fidelity == "unavailable"
    assert (metricdb.translate("ipc", "ad102").passes, len(metricdb.sources())) == (1, 1)
    metricdb.remove_sources(1)
    assert metricdb.translate("dram_read_bytes", "ad102").fidelity == "exact"


def test_a_preferred_partial_log_gives_its_passes_and_hides_nothing(write):
    (report,) = metricdb.ingest(write(CUPTI.replace("GX100", "GA102")), prefer=True).catalogs
    assert [(c.ours, c.theirs) for c in report.passes] == [(1, 3), (1, 2)] and report.gone == []
    assert metricdb.translate("dram_read_bytes", "ga102").passes == 3
    assert metricdb.translate("ipc", "ga102").catalog is None


def test_several_chips_standard_input_listing_and_removal(run, dump_of, home):
    both = dump_of("gx100").read_text() + dump_of("gx200").read_text()
    assert "dry run" in run("ingest", "-", "--dry-run", stdin=both).err and not home.exists()
    for _ in range(2):
        assert run("ingest", "-", stdin=both).status == 0
    assert [(s["id"], s["chip"]) for s in run("sources", "--format", "json").json["sources"]] == [
        (1, "gx100"),
        (2, "gx200"),
    ]
    assert run("sources", "--remove", 1, "--remove", 9).status == 2 and len(metricdb.sources()) == 2
    assert "gx100" not in run("sources", "--remove", 1).out
    assert run("translate", "ipc", "--arch", "gx100").status == 2


def test_a_cut_copy_does_not_replace_the_whole_dump(dump_of):
    path = dump_of("gx100")
    metricdb.ingest(path)
    path.write_text(path.read_text()[:50_000])
    assert "ends before" in metricdb.ingest(path).catalogs[0].source.gap
    assert [(dump.id, dump.complete) for dump in metricdb.sources()] == [(1, True), (2, False)]
    assert metricdb.translate("ipc", "gx100").expression == "sm__inst_executed.sum / sm__cycles_active.sum"


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("dram__bytes Counter byte\n", [], "--chip"),
        (SMALL, ["--chip", "ga102"], "header says gx100"),
        (SMALL, ["--sm", "fast"], "--sm takes"),
        (SMALL.replace("GX100", "GA102"), ["--sm", "90"], "ga102 is sm_86"),
        (SMALL.replace("GX100", "GP104"), [], "Pascal"),
        ("Chip ga102\n", [], "truncated"),
        ("==ERROR== Driver could not be loaded.\n", [], "Driver could not"),
        ("==7== NVPROF is profiling process 7\n", [], "metricdb convert"),
        ("hello\n", [], "not the output of"),
    ],
)
def test_a_bad_file_stores_nothing_not_even_the_good_one(run, write, home, text, options, said):
    good = [] if options else [write(CUPTI, "good.txt")]
    done = run("ingest", *good, write(text), *options)
    assert (done.status, done.err.count("\n")) == (2, 1) and said in done.err
    assert not home.exists()


def test_nvprofs_names_are_reported_and_not_stored(run, write, resave, home):
    text = "Available Metrics:\n  Name   Description\nDevice 0 (K40):\n    ipc:  one\n\n  made_up:  two\n"
    (listing,) = run("ingest", write(resave(text)), "--format", "json").json["name_lists"]
    assert (listing["device"], listing["known"], listing["unknown"]) == ("K40", ["ipc"], ["made_up"])
    assert not home.exists()


REAL = {
    "metrics_properties_of_RTX3090.log": ("ga102", 1739, True),
    "ncu_query_GA102_two_column.txt": ("ga102", 1789, True),
    "ncu_query_four_column_no_header.txt": ("ga102", 2868, False),
}


def test_every_real_dump(shared, write, resave):
    for path in (shared / "samples" / "dumps").iterdir():
        saved = write(resave(path.read_text()))
        if "GP104" in path.name:
            with pytest.raises(metricdb.MetricDBError, match="Pascal"):
                metricdb.ingest(saved)
        elif path.name in REAL:
            (dump,) = read(saved)
            assert (dump.chip or "ga102", len(dump.counters), not dump.gap) == REAL[path.name]
        else:
            (listing,) = metricdb.ingest(saved).name_lists
            assert (len(listing.known), listing.unknown) == (path.read_text().count(":  "), [])


def test_the_cut_log_is_called_incomplete(shared, run):
    done = run("ingest", seed(shared, 2))
    assert done.status == 0 and "incomplete" in done.out and "996 of 6780" in done.out


@pytest.mark.parametrize(
    ("options", "complete"),
    [
        (["--chips", "tu116,ga10b"], True),
        (["--chips", "tu116", "--query-metrics-mode", "suffix", "--metrics", "dram__bytes"], False),
    ],
)
def test_what_the_real_ncu_prints(ncu, write, options, complete):
    reports = metricdb.ingest(write(output_of(ncu, "--query-metrics", *options)), dry_run=True).catalogs
    assert {r.source.chip for r in reports} == set(options[1].split(","))
    assert all((r.source.complete, r.new, r.gone, r.translations) == (complete, [], [], []) for r in reports)


def test_from_ncu(volta_ncu, passes_extra, monkeypatch, run):
    monkeypatch.setenv("METRICDB_NCU", str(volta_ncu))
    (report,) = metricdb.ingest(from_ncu=True, chip="gv11b", prefer=True).catalogs
    assert (report.source.complete, report.passes, report.translations) == (True, [], [])
    row = metricdb.translate("stall_sync", "gv11b")
    assert "2025.2" in row.catalog and row.passes > 1
    assert "does not know gx100" in run("ingest", "--from-ncu", "--chip", "gx100").err


@pytest.mark.parametrize("dump", [SMALL, CUPTI], ids=["ncu", "cupti"])
def test_a_note_above_the_header_is_no_dump(write, dump):
    (plain,) = read(write(dump))
    assert read(write(f"look at this one later:\nsm__cycles_elapsed\nlts__t_bytes.sum 3 HW\n\n{dump}")) == [plain]
    (report,) = metricdb.ingest(FIXTURES / "cases/results/dump_with_note.txt").catalogs
    assert (report.source.chip, report.source.metrics) == ("ad102", 3)


def test_a_preferred_partial_dump_changes_no_note(dump_of, write):
    before = metricdb.plan("all,event:all", "ga102").translations
    rows = dump_of("ga102").read_text().splitlines(True)
    metricdb.ingest(
        write("".join(row for row in rows if "smsp__inst_executed_op" not in row)), prefer=True, complete=False
    )
    after = metricdb.plan("all,event:all", "ga102").translations
    assert metricdb.translate("gld_transactions", "ga102").catalog
    assert [(row.fidelity, row.note) for row in after] == [(row.fidelity, row.note) for row in before]
