"""The mappings against nvprof's own metric engine."""

import itertools
import re

import pytest
import volta
from conftest import claiming

import metricdb
from metricdb.curation.curated import Key
from metricdb.nvidia.engine import ANONYMOUS, Attribute, Engine, Property, is_volta_metric
from metricdb.recipes import expression

STATES = [volta.State(seed) for seed in range(60)]

# Metrics with public events that the end-to-end test leaves out.
LEFT_OUT = {
    "dram_utilization": "needs the device's rated memory bandwidth",
    "l2_utilization": "needs the device's number of L2 units",
    "sysmem_write_utilization": "needs the PCIe link's rate, and has no translation",
}
# These agree end to end, but only through an assumption in volta.py. So they prove scale and no more.
ASSUMED = {
    **{
        f"dram_{op}_{what}": "L2 misses are taken for DRAM sectors"
        for op in ("read", "write")
        for what in ("bytes", "throughput", "transactions")
    },
    **{
        f"l2_{op}_{what}": "atomics are taken to count as reads and as writes"
        for op in ("read", "write")
        for what in ("throughput", "transactions")
    },
    **{
        f"pcie_total_data_{way}": "a pulse has no ncu counterpart, and is taken for 512 bytes"
        for way in ("received", "transmitted")
    },
}
# Sums of unnamed events whose weights are not ours.
OTHER_WEIGHTS = {
    "flop_count_hp": "the engine weighs its three events alike; whether the FMA event is doubled already is open",
    "gld_requested_throughput": "the engine has an event for each access width, and ncu counts bytes",
    "gst_requested_throughput": "the engine has an event for each access width, and ncu counts bytes",
}
# For quotients of unnamed events: each of our counters, in order, as a sum of the events at these positions.
QUOTIENTS = {
    **{f"{what}_transactions_per_request": [[0, 1], [2]] for what in ("gld", "gst", "local_load", "local_store")},
    **{f"shared_{op}_transactions_per_request": [[0], [1]] for op in ("load", "store")},
    **{f"{space}_hit_rate": [[0], [1], [0, 2], [1, 3]] for space in ("global", "local")},
    "atomic_transactions_per_request": [[0, 1, 4], [2, 3, 5], [4], [5]],
    "eligible_warps_per_cycle": [[0, 1], [2]],
    "cf_fu_utilization": [[0], [1], [2]],
    "tex_utilization": [[1], [0], [2]],
}
KINDS = {
    "percent": {"percent"},
    "throughput": {"byte/s"},
    "level": {"level"},
    "uint64": {"inst", "flop", "transaction", "request", "byte", "warp"},
}


@pytest.fixture(scope="module")
def engine(passes_extra):
    return Engine()


@pytest.fixture(scope="module")
def metrics(engine):
    """Each Volta metric's id and event names. Xavier's ids come first, so GV100's replace them."""
    ids = sorted(filter(is_volta_metric, engine.metric_ids()), reverse=True)
    return {engine.metric_text(i): (i, [engine.event_name(event) for event in engine.events_of(i)]) for i in ids}


def public(metrics):
    return [name for name, (_, events) in metrics.items() if ANONYMOUS not in events]


def agrees(engine, metric, formula):
    tree = expression.parse(formula)
    for state in STATES:
        events = state.events()
        properties = {
            Property.SM_COUNT: volta.SMS,
            Property.WARPS_PER_SM: volta.WARP_SLOTS,
            Property.KERNEL_NANOSECONDS: state.nanoseconds,
        }
        theirs = engine.evaluate(metric[0], [events[name] for name in metric[1]], properties)
        ours = expression.evaluate(tree, {name: state.counter(name) for name in expression.counters(tree)})
        # The engine cuts a throughput to whole bytes a second.
        if ours != pytest.approx(theirs, rel=1e-9, abs=1 if "per_second" in formula else 1e-12):
            return False
    return True


def test_states_include_the_edge_cases():
    assert any(not any(state.sm_active) for state in STATES)
    assert any(0 in state.sm_active and any(state.sm_active) for state in STATES)
    assert any(state.sm_active[0] and not state.part["cycles_active"][1] for state in STATES)
    assert any(state.l2["tex_read"] == 0 and state.l2["other_read"] for state in STATES)


def test_every_metric_with_public_events_agrees(engine, metrics, corpus):
    tested = set(public(metrics)) - set(LEFT_OUT)
    assert set(LEFT_OUT) | set(ASSUMED) < set(public(metrics))
    assert [n for n in tested if not agrees(engine, metrics[n], metricdb.translate(n, "gv100").expression)] == []
    assert claiming(corpus, "engine") == tested - set(ASSUMED)
    assert len(tested) == 42


def test_the_same_check_fails_nvidias_formulas(engine, metrics, corpus):
    def right(name):
        formula = corpus.curated.guide["nvprof", name]
        has_suffix = formula and "." in formula
        return has_suffix and agrees(engine, metrics[name], formula)

    wrong = {name for name in set(public(metrics)) - set(LEFT_OUT) if not right(name)}
    assert wrong >= {
        "ipc",
        "sm_efficiency",
        "achieved_occupancy",
        "l2_read_throughput",
        "l2_tex_read_hit_rate",
        "inst_executed_shared_atomics",
    }
    assert not wrong & {"inst_executed", "inst_per_warp", "shared_load_transactions", "l2_tex_read_transactions"}
    assert len(wrong) == 21


def test_sibling_events_sum_to_the_total():
    state = STATES[1]
    families = {}
    for name, count in state.events().items():
        row = metricdb.translate(f"event:{name}", "gv100")
        ours = row.evaluate({counter: state.counter(counter) for counter in row.counters})
        families.setdefault(re.sub(r"subp\d", "subp", name), []).append((ours, count))
    for name, pairs in families.items():
        assert sum(ours for ours, _ in pairs) == pytest.approx(sum(count for _, count in pairs)), name


def test_units_fit_the_engines_value_kinds(engine):
    for identifier in engine.metric_ids():
        name, kind = engine.metric_text(identifier), engine.value_kind(identifier)
        unit = metricdb.translate(name, "gv100").unit
        assert unit in KINDS[kind] if kind in KINDS else unit not in set().union(*KINDS.values()), name


def test_own_labels_have_as_many_words_as_nvprofs(engine, corpus):
    """Scripts cut nvprof's text rows at blanks."""
    for identifier in sorted(engine.metric_ids()):
        mapping = corpus.curated.mappings["nvprof", engine.metric_text(identifier)]
        has_volta_id = corpus.in_all(Key("nvprof", engine.metric_text(identifier)))
        if mapping.label and is_volta_metric(identifier) == has_volta_id:
            assert len(mapping.label.split()) == len(engine.metric_text(identifier, Attribute.LABEL).split()), (
                mapping.label
            )


def engine_weights(engine, metric):
    size = len(metric[1])
    units = ([int(i == j) for j in range(size)] for i in range(size))
    return [engine.evaluate(metric[0], counts, {Property.KERNEL_NANOSECONDS: 10**9}) for counts in units]


def our_weights(row):
    """What one event's worth of each counter adds. Bytes come in sectors, or on NVLink in steps of 16."""
    step = {c: 1 if "_bytes" not in c else 16 if c.startswith("nvl") else 32 for c in row.counters}
    return [row.evaluate({other: step[c] * (other == c) for other in row.counters}) for c in row.counters]


def scale_checks(engine, metrics):
    """For each metric with unnamed events whose weights the engine can show: its name, and whether they are ours."""
    for name, metric in metrics.items():
        row = metricdb.translate(name, "gv100")
        if ANONYMOUS not in metric[1] or not row.expression or name in OTHER_WEIGHTS:
            continue
        if engine.value_kind(metric[0]) in ("uint64", "throughput"):
            yield name, set(engine_weights(engine, metric)) == set(our_weights(row))
        elif name.startswith("stall_"):
            yield name, sorted(engine_weights(engine, metric)) == sorted(our_weights(row))
        elif name in QUOTIENTS:
            draws = itertools.product((700, 4900), (300, 4100), (9000, 31000), (500,), (1100,), (130,))
            for counts in (counts[: len(metric[1])] for counts in draws):
                values = {c: sum(counts[i] for i in at) for c, at in zip(row.counters, QUOTIENTS[name], strict=True)}
                yield name, row.evaluate(values) == pytest.approx(engine.evaluate(metric[0], counts, {}))
        elif name.startswith("nvlink_overhead"):
            ours = row.evaluate(dict(zip(row.counters, (1000 - 300, 1000), strict=True)))
            yield name, ours == pytest.approx(engine.evaluate(metric[0], [1000, 300], {}))
        elif name in ("flop_sp_efficiency", "flop_dp_efficiency"):
            # 1000 cycles on each of 10 SMs that can each do 32 FMAs a cycle.
            peak = dict.fromkeys((Property.FLOP_SP_PER_CYCLE, Property.FLOP_DP_PER_CYCLE), 2 * 32 * 10)
            ours = row.evaluate(dict(zip(row.counters, (700, 1900, 9000, 32 * 10 * 1000), strict=True)))
            yield (
                name,
                ours
                == pytest.approx(engine.evaluate(metric[0], [700, 1900, 9000, 10_000], peak | {Property.SM_COUNT: 10})),
            )


def test_scale_and_weights_of_metrics_with_unnamed_events(engine, metrics, corpus):
    checks = list(scale_checks(engine, metrics))
    assert [name for name, right in checks if not right] == []
    assert claiming(corpus, "engine-scale") == {name for name, _ in checks} | set(ASSUMED)


def test_level_rounds_as_the_engine_does(engine, metrics):
    for used in (0, 1, 999, 1000, 1001, 3000, 7000, 9001, 10_000):
        theirs = engine.evaluate(metrics["shared_utilization"][0], [used, 0, 10_000], {})
        assert expression.evaluate(expression.parse("level(100 * a / b)"), {"a": used, "b": 10_000}) == theirs
