"""Which mentions of nvprof are calls, and that a rewritten script does what it did."""

import json
import subprocess

import pytest
from conftest import executable
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import metricdb

CALL = "nvprof -m ipc ./a"


def rewritten(text, name="a.sh"):
    return metricdb.rewrite(text, filename=name, arch="sm_86")


@pytest.mark.parametrize(
    "line",
    [
        "srun -J nvprof -N1 --gres=gpu:1 -l {}",
        "mpirun --mca btl self -x A --bind-to core -np $N {} : -np 1 {}",
        "sudo -Eu me A=1 env PATH=$PATH timeout -k 5 60 taskset -c 0-3 nice -n 5 {}",
        "conda run -n nvprof env -u X {}",
        "/usr/bin/time -f %e stdbuf -oL numactl -N 0 {}",
        "case $1 in nvprof|x) {};; (nvprof) ! time {};; esac",
        "x=$(case $1 in a) {};; esac)",
        "f() {{ {}; }}; function g {{ {}; }}",
        "diff <({}) x && [[ -n a || nvprof == $b ]]",
        'echo "nvprof says $({})"',
    ],
)
def test_a_call_behind_launchers_and_syntax(line):
    done = metricdb.rewrite(line.format(CALL, CALL), keep_output=True)
    assert (done.text, done.complete) == (line.format(*[f"metricdb {CALL}"] * 2), True)


@pytest.mark.parametrize(
    "line",
    [
        "srun -J nvprof ./app in.dat",
        "docker run --name nvprof cuda ./app",
        "conda install nvprof cuda",
        "sudo ln -s /usr/local/cuda/bin/nvprof /usr/bin/nvprof",
        "gcc -o nvprof a.c",
        "ps; grep ipc nvprof.log",
        "./a > nvprof # nvprof -m ipc ./a",
        "python -m metricdb nvprof -m ipc ./a",
    ],
)
def test_what_is_certainly_no_call_stays_without_a_word(line):
    assert (rewritten(line).text, rewritten(line).remarks) == (line, [])


@pytest.mark.parametrize(
    "line",
    [
        "timeout 60 python bench.py nvprof out.csv",
        "$PYTHON plot.py nvprof results.csv",
        "$CC -o nvprof a.c",
        "tools=(nvprof ncu)",
        f"srun --new-option {CALL}",
        f"srun $FLAGS {CALL}",
        f"mpirun -npernuma 2 {CALL}",
        f"docker run --entrypoint=sh cuda {CALL}",
        f"./{CALL}",
        f'echo "{CALL}" > job.sh',
        f"echo {CALL} | bash",
        f"{{ echo {CALL}; }} > job.sh",
        f"printf 'a\\n{CALL}' > job.sh",
        f'#SBATCH --wrap="{CALL}"',
        f'sbatch --wrap "{CALL}"',
        "${PROFILER:-nvprof} -m ipc ./a",
        f"echo ${{X:-$({CALL})}}",
        f"bash <<< '{CALL}'",
        f'nvprof() {{ echo "$@"; }}; {CALL}',
        f"ssh node {CALL}",
        f"docker run -it --rm --name nvprof --gpus all -v $PWD:/w cuda:11 {CALL}",
        f"sudo podman exec box env A=1 {CALL}",
        f"singularity exec --nv a.sif conda run -n nvprof {CALL}",
        f"mpirun -np 2 apptainer run a.sif {CALL}",
        f"enroot start --rw box {CALL}",
        f"srun --container-image=cuda {CALL}",
        f"srun --container-image cuda -n 1 {CALL}",
        "pkill nvprof",
        "sudo pkill -INT -f 'nvprof.*app'",
        "killall -q nvprof",
        "while pgrep -x nvprof; do sleep 1; done",
        "kill $(pidof nvprof)",
        "ps aux | grep '[n]vprof' | xargs kill",
        "ps -C nvprof",
        "ps -ef | awk '/nvprof/ {print $2}'",
    ],
)
def test_what_is_doubtful_stays_and_is_reported(line):
    done = rewritten(f"true\n{line}\n")
    assert not done.changed and {(remark.line, remark.unresolved) for remark in done.remarks} == {(2, True)}


@pytest.mark.parametrize("lookup", ["command -v", "which", "type -p", "hash"])
def test_a_test_for_nvprof_is_reported_as_one(lookup):
    done = rewritten(f"{lookup} nvprof || exit 1")
    assert not done.complete and ["looks for nvprof" in remark.text for remark in done.remarks] == [True]


@pytest.mark.parametrize("head", ["$(which nvprof)", "`which nvprof`", '"$(command -v nvprof)"'])
@pytest.mark.parametrize("launcher", ["", "sudo ", "mpirun -np 1 "])
def test_a_call_that_looks_nvprof_up_looks_its_successor_up(launcher, head):
    done = rewritten(f"{launcher}{head} --csv ./a")
    assert (done.text, done.complete) == (f'{launcher}"$(command -v metricdb)" nvprof --csv ./a', True)
    assert rewritten(done.text).remarks == []


def test_a_folder_that_is_dropped_is_named():
    (remark,) = rewritten(f"$CUDA/bin/{CALL}").remarks
    assert "$CUDA/bin/nvprof" in remark.text and "ncu must be on the PATH" in remark.text


def test_a_comment_in_backquotes_is_no_word():
    script = "nvprof \\\n `# it's nvprof` \\\n -m ipc `#b` ./a"
    done = rewritten(script)
    assert done.complete and done.text.startswith("ncu ") and "`# it's nvprof`" in done.text


@pytest.mark.parametrize("line", ["xargs -I{} nvprof -m {} ./a", "nvprof --devices $D -m ipc ./a"])
def test_a_value_that_is_filled_in_later_goes_to_the_stand_in(line):
    done = rewritten(line)
    assert (done.text, done.complete) == (line.replace("nvprof", "metricdb nvprof"), True)


def test_make_targets_and_programs():
    done = rewritten(".PHONY: nvprof\nnvprof: app\n\t$(MAKE) nvprof x\n", "Makefile")
    assert not done.changed and [remark.line for remark in done.remarks] == [3]


@pytest.mark.parametrize("name", ["a.py", "a.bat", "a.ps1", "CMakeLists.txt"])
def test_other_languages_are_pointed_to_the_shim(name):
    (remark,) = rewritten(f"# nvprof\nrem nvprof\n{CALL}\n", name).remarks
    assert remark.line == 3 and "metricdb shim" in remark.text


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("{}", False),
        ("a | {} < in && b > c", False),
        ("for n in 1; do {}; done; b | c", False),
        ("{} 2> t", True),
        ("{} | tee t", True),
        ("x=$({})", True),
        ("if a; then for n in 1; do {}; done; fi 2>&1 | b", True),
        ("(cd x; {}) &> t", True),
        ("f()\n{{\n{}\n}}", True),
        ("exec 2> t\n{}", True),
        ("#SBATCH -o t\n{}", True),
    ],
)
def test_a_timing_call_goes_to_the_stand_in_if_its_output_is_kept(script, kept):
    done = rewritten(script.format("nvprof ./a"))
    assert ("metricdb nvprof ./a" in done.text, "nsys profile" in done.text) == (kept, not kept)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook_changes_only_in_its_calls(indent):
    def notebook(call, timing):
        sources = [
            ["!nvcc é\U0001f600.cu\n", f"  !{call} \\\n", "  x\n"],
            f"%%bash\n{call}\n",
            [f"lines = !{timing} ./a"],
            [f"!{timing} -m {{names}} ./a"],
        ]
        cells = [{"cell_type": "code", "outputs": [{"text": [CALL]}], "source": source} for source in sources]
        prose = {"cell_type": "markdown", "source": [f"!{CALL}"]}
        return json.dumps({"cells": [prose, *cells], "nbformat": 4}, indent=indent)

    done = rewritten(notebook(CALL, "nvprof"), "lab.ipynb")
    assert done.complete and done.text == notebook(rewritten(CALL).text, "metricdb nvprof")


def test_the_rest_of_a_notebook_is_reported_by_cell(run, write):
    sources = (f"os.system('{CALL}')", f"%%writefile a.sh\n{CALL}", f'text = """\n!{CALL}\n"""')
    cells = [{"cell_type": "code", "source": [source]} for source in sources]
    done = run("rewrite", write(json.dumps({"cells": cells}), "a.ipynb"))
    assert done.status == 1 and all(f"unresolved: cell {number}" in done.err for number in (1, 2, 3))
    assert "not a whole notebook" in run("rewrite", write('{"cells": [', "b.ipynb")).err


# It stands in for a profiler: it runs the program, and prints a table where the real one would.
PROFILER = """#!/bin/sh
where={}
while [ "$1" != ./app ]; do [ "$1" = --log-file ] && where=$2; shift; done
"$@"; status=$?
case $where in stdout|%1) echo TABLE;; stderr|%2) echo TABLE >&2;; *) echo TABLE > "$where";; esac
exit $status
"""
CALLS = st.builds(
    "{}nvprof {} ./app {}".format,
    st.sampled_from(["", "env A=1 ", "timeout 9 ", "B=nvprof.log ", "nice -n 1 "]),
    st.sampled_from(["-m ipc", "--csv \\\n -e branch", "-m ipc --log-file t.log", "--log-file %1 -m ipc", "--csv"]),
    st.sampled_from(["", "'a b' -m 3", '"$X"', "fail", "nvprof.txt"]),
)
AROUND = [
    "{} > o.txt",
    "{} 2>> e.txt",
    "{} 2>&1 > /dev/null | sort",
    "{} &> both.txt",
    "{{ {}\n}} 2> group.txt",
    "( {}\n) | cat > piped.txt",
    "for X in 1 '2 3'; do {}\ndone",
    'x=$( {}\n); echo "got $x"',
    "if {}\nthen echo yes; fi",
    "f() {{ {}\n}}; f 2> function.txt",
    "exec 2> all.txt; {}",
    "case a in nvprof) :;; a) {}\n;; esac",
]
SCRIPTS = st.recursive(CALLS, lambda inner: st.builds(str.format, st.sampled_from(AROUND), inner), max_leaves=4)


def outcome(script, folder, tools):
    folder.mkdir()
    executable(folder / "app", '#!/bin/sh\nprintf "[%s]" "$A" "$@"; echo; echo app >&2; [ "$1" != fail ]\n')
    environment = {"PATH": f"{tools}:/usr/bin:/bin"}
    done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, env=environment)
    return done.returncode, done.stdout, done.stderr, {path.name: path.read_bytes() for path in folder.iterdir()}


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(SCRIPTS, min_size=1, max_size=3).map("\n".join))
def test_a_script_runs_the_same_programs_with_the_same_streams_and_files(tmp_path_factory, script):
    top = tmp_path_factory.mktemp("run")
    for name, stream in {"nvprof": "stderr", "metricdb": "stderr", "ncu": "stdout"}.items():
        executable(top / name, PROFILER.format(stream))
    done, before = rewritten(script), outcome(script, top / "before", top)
    (top / "nvprof").unlink()
    assert done.complete and outcome(done.text, top / "after", top) == before


def test_a_command_in_a_files_place_is_pointed_to_the_dashes(run):
    done = run("rewrite", "nvprof", "./app")
    assert done.status == 2 and "metricdb rewrite -- nvprof ./app" in done.err
