"""Finding names by people's words, and the evidence as people read it."""

import pytest

import metricdb


def found(words, gpu=None):
    return [match.name for match in metricdb.search(words, gpu)]


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("spill", "spill_instructions"),
        ("Register spills", "spill_instructions"),
        ("wgmma", "tensor_flops"),
        ("tcgen05", "tensor_flops"),
        ("MFU", "flop_rate"),
        ("mfu bf16", "peak_tensor_flops_bf16"),
        ("speed-of-light", "compute_of_peak"),
        ("bank conflicts", "shared_bank_conflicts"),
        ("uncoalesced", "gld_efficiency"),
        ("tensor cores", "tensor_active"),
        ("tail effect", "waves"),
        ("ipc", "ipc"),
    ],
)
def test_peoples_words_find_the_name_that_answers_them(words, first):
    assert found(words)[0] == found(words, "B200")[0] == first


def test_words_find_only_the_chosen_gpus_counters():
    assert "sm__ops_path_tensor_op_hgmma_src_fp16" in found("wgmma", "H100")
    assert "sm__ops_path_tensor_op_utchmma_src_bf16_dst_fp32" in found("tcgen05", "B200")
    assert [name for name in found("tcgen05", "H100") + found("wgmma", "B200") if "__" in name] == []


@pytest.mark.parametrize("words", ["bank conflict", "stall", "dram throughput", "fp4", "replay"])
@pytest.mark.parametrize("gpu", ["A100", "B200"])
def test_what_works_on_the_gpu_comes_first(words, gpu):
    lacking = [match.fidelity == "unavailable" for match in metricdb.search(words, gpu) if match.fidelity]
    assert lacking and lacking == sorted(lacking)


def test_evidence_is_one_short_line(run):
    lines = run("translate", "all", "event:all", "portable:all", "label:all", "--arch", "B200").out.splitlines()
    at = [number for number, line in enumerate(lines) if line.startswith("  Evidence: ")]
    assert len(at) > 300 and not any(lines[number + 1].startswith("    ") for number in at)
    assert not any("unchecked" in line for line in lines)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("shared_replay_overhead", None),
        ("pipe_ipa", "not yet checked against a measurement"),
        ("l2_tex_write_hit_rate", "checked against measurements on ga102"),
        ("Received Bytes", "as in ncu's sections; not yet checked against a measurement"),
    ],
)
def test_evidence_says_whether_a_measurement_backs_it(run, name, said):
    lines = run("translate", name, "--arch", "H100").out.splitlines()
    assert [line.partition(": ")[2] for line in lines if "Evidence:" in line] == ([said] if said else [])
