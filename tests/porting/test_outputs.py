"""A script that reads nvprof's table of metrics still gets that table."""

import json
import subprocess

import pytest
from conftest import executable

import metricdb

CALL = "nvprof -m ipc"
READ = [
    "@ true 2>&1 | grep ipc",
    "@ true |& tee log | awk '/ipc/'",
    "@ true 2>&1 | tee log > /dev/null; grep ipc log",
    "@ true 2>&1 |\n grep ipc",
    "@ --log-file %1 true | grep ipc",
    "@ --log-file a.csv true; grep ipc < a.csv",
    "@ --log-file 'a b.csv' true; grep ipc 'a b.csv'",
    'x=$(@ true 2>&1); echo "$x" | grep ipc',
    "@ true 2> log\ncat log | grep ipc",
    "@ true &> log; grep ipc log",
    'L=log; @ true > "$L" 2>&1; grep ipc ${L}',
    "for n in 1 2; do @ true 2> out_$n.txt; done; grep ipc *.txt",
    "n=1; @ true 2> out_$n.txt; grep ipc out_1.txt",
    "@ true 2> out_1; grep ipc out_*",
    "mkdir logs\n@ true 2> logs/a; grep -r ipc logs/",
    "for n in 1 2; do @ true; done 2>&1 | grep ipc",
    "{ @ true 2>&1; } > log; grep ipc log",
    "f() { @ true; }; g() { f; }; g 2>&1 | grep ipc",
    "f() { @ true; } 2> log; f; grep ipc log",
    "exec 2> log; @ true; grep ipc log",
    "@ true 2> >(grep ipc)",
    "while read name _; do echo $name; done < <(@ true 2>&1)",
]
UNREAD = [
    "@ true",
    "@ true | grep result",
    "x=$(@ true); echo $x",
    "@ true > out 2> log; grep result out",
    "@ true 2>&1 | tee -a log",
    "@ true 2> /dev/null; ls > /dev/null; cat /dev/null",
    'rm -f log\n@ true 2>> log\n@ true 2>> log\necho "see log"\n# log',
    "@ --log-file a.csv true\nmetricdb convert a.csv",
    '@ true > "$LOG" 2>&1',
    "f() { @ true; f; }; f | grep result",
]
NVPROF = """#!/bin/sh
while [ $# -gt 0 ]; do [ "$1" = --log-file ] && log=$2; shift; done
case $log in "") echo ipc 2 >&2;; %1) echo ipc 2;; *) echo ipc 2 > "$log";; esac
"""


@pytest.mark.parametrize("script", READ)
def test_a_table_that_is_read_comes_from_the_stand_in(tmp_path, script):
    done = metricdb.rewrite(script.replace("@", CALL), arch="sm_86")
    assert (done.text, done.complete) == (script.replace("@", f"metricdb {CALL}"), True)
    executable(tmp_path / "metricdb", NVPROF)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    assert b"ipc" in subprocess.check_output(["bash", "-c", done.text], cwd=tmp_path, env=environment)


@pytest.mark.parametrize("script", UNREAD)
def test_a_table_that_is_only_shown_or_kept_comes_from_ncu(script):
    done = metricdb.rewrite(script.replace("@", CALL), arch="sm_86")
    assert done.complete and "nvprof" not in done.text


@pytest.mark.parametrize(
    ("recipe", "is_read"),
    [("2> $(LOG)\n\tgrep ipc $(LOG)", True), ("2> $@", True), ("2> $(LOG)\nclean:\n\trm -f $(LOG)", False)],
)
def test_make_reads_a_log_on_another_line(recipe, is_read):
    done = metricdb.rewrite(f"a:\n\t{CALL} ./a {recipe}\n", filename="Makefile", arch="sm_86")
    assert ("metricdb nvprof" in done.text) == is_read


@pytest.mark.parametrize(
    ("sources", "is_read"),
    [
        (["!@ --log-file a.csv ./a\n", 'pandas.read_csv("a.csv")'], True),
        (["lines = !@ ./a"], True),
        (["%%capture got\n!@ ./a"], True),
        (["!@ --log-file a.csv ./a\n", "print(1)"], False),
    ],
)
def test_a_notebook_reads_a_table_in_python(sources, is_read):
    cells = [{"cell_type": "code", "source": [source.replace("@", CALL)]} for source in sources]
    done = metricdb.rewrite(json.dumps({"cells": cells, "nbformat": 4}), arch="sm_86")
    assert done.changed and ("metricdb nvprof" in done.text) == is_read
