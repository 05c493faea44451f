"""The store loses nothing, whatever happens to a write or to the file."""

import resource
import signal
import sqlite3
import subprocess
import sys

import pytest
from conftest import FIXTURES, spawn
from dumps import CUPTI, SMALL

import metricdb
from metricdb.store import migrations, reading


@pytest.fixture
def filled(write, home):
    metricdb.ingest(write(CUPTI, "first.txt"))
    return home / "store.sqlite"


def test_a_kill_in_mid_write_loses_nothing(filled, dump_of):
    before = filled.read_bytes()
    script = """
import os, signal, sys, metricdb
from metricdb.store import writing
writing.replace = lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL)  # the rows are in, but not committed
metricdb.ingest(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, dump_of("gx200")]).returncode == -signal.SIGKILL
    assert filled.read_bytes() == before
    metricdb.ingest(dump_of("gx200"))
    assert [source.chip for source in metricdb.sources()] == ["gx100", "gx200"]
    assert sorted(path.name for path in filled.parent.iterdir()) == ["store.sqlite", "store.sqlite.lock"]


def test_a_full_disk_loses_nothing(filled, dump_of):
    before = filled.read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 8192,) * 2)

    child = spawn("ingest", dump_of("gx200"), stderr=subprocess.PIPE, preexec_fn=limit)
    said = child.communicate()[1]
    assert child.returncode == 2 and said.startswith(f"error: cannot write {filled}") and said.count("\n") == 1
    assert filled.read_bytes() == before and not list(filled.parent.glob(".*"))


def test_ingests_at_once_all_land(dump_of):
    chips = [f"gx10{i}" for i in range(4)]
    children = [spawn("ingest", path, stdout=subprocess.DEVNULL) for path in list(map(dump_of, chips))]
    assert [child.wait() for child in children] == [0] * 4
    assert sorted(source.chip for source in metricdb.sources()) == chips


def make_newer(path):
    with sqlite3.connect(path) as db:
        db.execute("PRAGMA user_version = 99")


def lose_rows(path):
    with sqlite3.connect(path) as db:
        db.execute("DELETE FROM counters")


DAMAGE = {
    "newer metricdb": make_newer,
    "not a database": lambda path: path.write_bytes(b"junk" * 999),
    "malformed": lambda path: path.write_bytes(path.read_bytes()[:-5000]),
    "not a metricdb store": lambda path: path.write_bytes(b""),
    "lost rows": lose_rows,
}


@pytest.mark.parametrize("said", DAMAGE)
def test_an_unreadable_store_is_named_and_left_alone(filled, run, write, said):
    DAMAGE[said](filled)
    before = filled.read_bytes()
    lookup, change = run("translate", "ipc", "--arch", "sm_86"), run("ingest", write(SMALL))
    assert (lookup.status, change.status) == (0, 2) and "sm__inst_executed.sum" in lookup.out
    assert all(said in done.err and str(filled) in done.err for done in (lookup, change))
    assert filled.read_bytes() == before


@pytest.fixture
def version_1(home):
    home.mkdir()
    (home / "store.sqlite").write_bytes((FIXTURES / "store-v1.sqlite").read_bytes())
    return home / "store.sqlite"


def check_version_1():
    assert [(s.id, s.chip, s.tool, s.sm, s.preferred) for s in metricdb.sources()][:2] == [
        (1, "gx100", "ncu", 130, False),
        (2, "gx100", "cupti", 130, True),
    ]
    assert metricdb.translate("ipc", "Some GPU").expression == "sm__inst_executed.sum / sm__cycles_active.sum"
    assert metricdb.translate("dram_read_bytes", "sm_130").passes == 3


def test_a_version_1_store_opens(version_1):
    check_version_1()


def test_a_later_format_migrates_it(version_1, monkeypatch, dump_of):
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "ALTER TABLE sources ADD COLUMN later TEXT"])
    before = version_1.read_bytes()
    check_version_1()
    assert version_1.read_bytes() == before
    metricdb.ingest(dump_of("gx200"))
    check_version_1()
    assert reading.Store(str(version_1)).version == len(migrations.STEPS)
