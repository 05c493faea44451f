"""What a program written against a release may rely on. scripts/contract.py recorded it from the released code."""

import dataclasses
import io
import sys
import typing

import pytest
from conftest import FIXTURES, ROOT, output_of

import metricdb

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(scope="module")
def facts(passes_extra):
    return set(output_of(sys.executable, ROOT / "scripts/contract.py").splitlines())


def test_every_released_name_parameter_flag_field_and_column_still_holds(facts):
    released = (FIXTURES / "contract.txt").read_text().splitlines()
    assert len(released) > 1200
    assert [fact for fact in released if fact not in facts] == []


def test_every_record_that_a_function_returns_is_exported(facts):
    returned = {fact.split()[1].partition(".")[0] for fact in facts if fact.startswith("field ")}
    assert len(returned) >= 29 and returned <= set(metricdb.__all__)
    assert all(dataclasses.is_dataclass(getattr(metricdb, name)) for name in returned)


def test_closed_sets_are_literal_types():
    fidelities = ("exact", "approximate", "unavailable")
    for record in (metricdb.Translation, metricdb.Value, metricdb.Change, metricdb.TranslationChange):
        assert typing.get_args(typing.get_type_hints(record)["fidelity"]) == fidelities
    assert typing.get_args(metricdb.Method) == ("HW", "SW", "HW+SW")
    assert typing.get_type_hints(metricdb.Finding)["status"] == metricdb.CheckStatus


def test_a_users_program_passes_strict_mypy_and_a_wrong_fidelity_does_not(write):
    from mypy import api

    uses = "".join(f"metricdb.{name}\n" for name in metricdb.__all__)
    wrong = 'plan: metricdb.Plan = metricdb.plan("ipc")\nplan.translations[0].fidelity == "close"\n'
    path = write(f"import metricdb\n{uses}{wrong}", "user.py")
    said, _, _ = api.run(
        ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache"), str(path)]
    )
    assert said.count("error:") == 1 and "Non-overlapping equality check" in said


def test_a_command_given_as_a_string_is_split_as_a_shell_does():
    words = ["./my app", "-n", "3"]
    assert metricdb.command("ipc", "sm_86", app="'./my app' -n 3")[-3:] == words
    assert list(metricdb.plan("ipc", "sm_86", app='"./my app" -n 3').command[-3:]) == words
    line = metricdb.rewrite_command("nvprof -m ipc './my app' -n 3", arch="sm_86")
    assert line == metricdb.rewrite_command(["nvprof", "-m", "ipc", *words], arch="sm_86")
    with pytest.raises(metricdb.MetricDBError, match="No closing quotation"):
        metricdb.command("ipc", "sm_86", app="./app 'oops")


OPENERS = {
    "binary": lambda path: path.open("rb"),
    "text": lambda path: path.open(),
    "bytes in memory": lambda path: io.BytesIO(path.read_text().encode("utf-16")),
    "text in memory": lambda path: io.StringIO(path.read_text()),
}


@pytest.mark.parametrize("opened", OPENERS.values(), ids=OPENERS)
def test_readers_take_file_objects_and_leave_them_open(opened, write, tmp_path):
    with opened(EXAMPLES / "ncu.csv") as file:
        assert metricdb.convert(file).kernels[0].metrics["ipc"].avg == 0.5 and not file.closed
    with opened(EXAMPLES / "nvprof.csv") as old, opened(EXAMPLES / "ncu.csv") as new:
        assert metricdb.compare(old, new).kernels[0].metrics[0].old == 0.48
    with opened(write("ipc\nsm_efficiency\n")) as file:
        assert metricdb.read_names(file) == ["ipc", "sm_efficiency"]
    with opened(write("Chip gx100\nsm__inst_executed Counter\n")) as file:
        assert metricdb.ingest(file).catalogs[0].source.metrics == 1
    with opened(write("{{ rows[0].name }}", "page.md.j2")) as file:
        (page,) = metricdb.docs(tmp_path / "site", metrics="ipc", arch="sm_86", template=file)
    assert page.read_text() == "ipc\n"


def types_in(data):
    inner = [*data, *data.values()] if isinstance(data, dict) else data if isinstance(data, list | tuple) else []
    return {type(data)}.union(*map(types_in, inner))


@pytest.mark.parametrize("function", [metricdb.convert, metricdb.roofline, metricdb.explain])
@pytest.mark.parametrize("example", ["ncu.csv", "nvprof.csv", "roofline.csv"])
def test_asdict_gives_only_the_built_in_types_that_strict_serialisers_take(function, example):
    record = function(EXAMPLES / example)
    assert record.kernels
    assert types_in(dataclasses.asdict(record)) <= {dict, list, tuple, str, int, float, bool, type(None)}


def test_an_error_carries_its_file(write):
    path = write("a,b\n1,2\n")
    with pytest.raises(metricdb.MetricDBError) as raised:
        metricdb.convert(path)
    assert raised.value.file == str(path) and str(raised.value).count(str(path)) == 1


def test_a_file_object_that_cannot_be_read_gets_a_message(write):
    with write("x").open("w") as file, pytest.raises(metricdb.MetricDBError, match="cannot read"):
        metricdb.convert(file)
    with pytest.raises(metricdb.MetricDBError, match="cannot read"):
        metricdb.convert(file)
