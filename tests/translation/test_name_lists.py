"""The names in a file, as `--from` finds them."""

import pytest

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
