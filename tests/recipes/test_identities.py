"""The identities of data/nvidia/identities.toml and the labels of data/nvidia/labels.toml, against real reports."""

import csv
import dataclasses
import re
import statistics
from collections import defaultdict

import pytest
from conftest import launches_in, output_of
from printed import ncu_csv

import metricdb
from metricdb.recipes import expression
from metricdb.recipes.derivation import Deriver

BYTES_PER_SECTOR = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld"
PEAK = "pct_of_peak_sustained"
HOPPER_MATRIX = "sm__pipe_tensor_type_hmma_hgmma_qgmma_imma_igmma_bmma_bgmma_cycles_active"
BULK_COPIES = [
    "l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld",
    *(f"l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_{op}" for op in ("st", "red")),
]


def with_instances(launch):
    """The number of a unit's instances is any of its sums over the average."""
    counters = {name: value for name, value in launch.items() if re.fullmatch(r"[a-z0-9]+__[\w.]+", name)}
    for name, total in launch.items():
        found = re.fullmatch(r"((sm|smsp|l1tex)__\w+)\.sum", name)
        if found and (average := launch.get(f"{found[1]}.avg")):
            counters[f"{found[2]}__instances"] = round(total / average)
    return counters


def held_sides(identities, counters):
    """Each use of an identity whose two sides the launch holds."""
    for name in counters:
        for found in identities.alternatives(name):
            if all(need in counters for need in expression.counters(found.tree)):
                yield found.identity, name, found.tree


def derived_sides(corpus, name, counters, known):
    """The example's two sides, each from other counters of the launch by the other exact identities."""
    identities, row = corpus.curated.identities, corpus.curated.identities_file.identities[name]
    example = row.example or row.counter
    others = [other for other in identities.identities if other.name != name and not other.note]
    if name not in known:
        (formula,) = [found.tree for found in identities.alternatives(example) if found.identity == name]
        deriver = Deriver(dataclasses.replace(identities, identities=others), [], corpus.harvested.base_names)
        deriver.want([expression.parse(example), formula])
        known[name] = deriver, formula
    deriver, formula = known[name]
    solution = deriver.solve(dict.fromkeys(sorted(counters), 0))
    left, right = solution.derive(expression.parse(example)), solution.derive(formula)
    if left and right:
        ours, theirs = set(expression.counters(left.tree)), set(expression.counters(right.tree))
        if ours - theirs and theirs - ours:  # otherwise one side is only the other, turned around
            yield name, left.tree, right.tree


@pytest.fixture(scope="module")
def all_reports(real_reports, shared):
    return real_reports | {path.stem: path for path in sorted((shared / "profiles/current").iterdir())}


@pytest.fixture(scope="module")
def gaps(corpus, all_reports):
    """By identity: how far its two sides are apart, as a share of the larger, wherever a report gives both."""
    found, derivers = defaultdict(list), {}
    for path in all_reports.values():
        for counters in map(with_instances, launches_in(path)[:3]):
            sides = list(held_sides(corpus.curated.identities, counters))
            for name in corpus.curated.identities_file.identities:
                sides += derived_sides(corpus, name, counters, derivers)
            for name, *trees in sides:
                left, right = (expression.evaluate(tree, counters) for tree in trees)
                if left or right:
                    found[name].append(abs(left - right) / max(left, right))
    return found


def test_report_evidence_is_claimed_where_a_report_gives_both_sides(corpus, gaps):
    rows = corpus.curated.identities_file.identities
    assert {name for name, row in rows.items() if row.evidence == "report"} == set(gaps)


def test_an_identity_without_a_note_holds_in_real_reports(corpus, gaps):
    """To the last digit as a rule. Where the sides come from different passes they may differ a little."""
    rows = corpus.curated.identities_file.identities
    exact = {name: found for name, found in gaps.items() if not rows[name].note}
    assert {name: max(found) for name, found in exact.items() if max(found) > 0.02} == {}
    assert {name: found for name, found in exact.items() if statistics.median(found) > 1e-4} == {}


def test_an_identity_with_a_note_is_near_in_some_launch(corpus, gaps):
    rough = {name: found for name, found in gaps.items() if corpus.curated.identities_file.identities[name].note}
    assert len(rough) >= 6 and all(min(found) < 0.001 for found in rough.values())


def imagined_launch():
    """Ten SMs run 20 blocks of 100 threads for 1,000 cycles of 2 ns, active in 800. By ncu's rules for suffixes."""
    launch = {"launch__sm_count": 10, "device__attribute_multiprocessor_count": 10, "launch__grid_size": 20}
    launch |= {"launch__block_size": 100, "device__attribute_max_warps_per_multiprocessor": 64}
    launch |= {"gpu__time_duration.sum": 2000, "gpc__cycles_elapsed.max": 1000}

    def count(base, total, peak=1):
        unit = base.partition("__")[0]
        instances = launch[f"{unit}__instances"] = {"smsp": 40, "lts": 8, "dram": 4}.get(unit, 10)
        for rollup, value, most in (("sum", total, peak * instances), ("avg", total / instances, peak)):
            name = f"{base}.{rollup}"
            launch.update({name: value, f"{name}.per_second": value / 2e-6, f"{name}.peak_sustained": most})
            for which, cycles in (("active", 800), ("elapsed", 1000)):
                launch[f"{name}.per_cycle_{which}"] = value / cycles
                launch[f"{name}.peak_sustained_{which}"] = most * cycles
                launch[f"{name}.{PEAK}_{which}"] = 100 * value / (most * cycles)

    for unit, instances in (("sm", 10), ("smsp", 40)):
        count(f"{unit}__cycles_active", 800 * instances)
        count(f"{unit}__cycles_elapsed", 1000 * instances)
        for name, total, peak in (("inst_executed", 6000, 40), ("inst_issued", 6400, 40), ("warps_active", 96000, 640)):
            count(f"{unit}__{name}", total, peak / instances)
    totals = {"smsp__issue_active": 6400, "smsp__warps_launched": 80, "smsp__thread_inst_executed": 144000}
    totals |= {"smsp__warps_issue_stalled_wait": 24000, "smsp__warps_eligible": 9000}
    totals |= {"dram__bytes_read": 9600, "dram__sectors_read": 300, "lts__t_sectors": 700}
    totals |= {"dram__bytes_write": 400, "dram__bytes": 10000}
    totals |= {f"sm__ops_path_tensor_src_fp8{k}": n for k, n in (("", 9), ("_sparsity_off", 5), ("_sparsity_on", 4))}
    totals |= {"lts__t_sectors_lookup_hit": 400, "lts__t_sectors_lookup_miss": 300, "lts__t_sectors_op_atom": 50}
    totals |= {"lts__t_sectors_op_atom_dot_alu": 30, "lts__t_sectors_op_atom_dot_cas": 20}
    totals |= {f"l1tex__t_{what}_pipe_lsu_mem_global_op_ld": n for what, n in (("sectors", 640), ("requests", 160))}
    totals |= {
        f"smsp__{sass}inst_executed_op_{space}_ld": 160 for sass in ("", "sass_") for space in ("global", "shared")
    }
    totals |= {"sm__inst_executed_pipe_fp64": 500, "sm__pipe_fp64_cycles_active": 500}
    kinds = [f"lsu_mem_global_op_{op}" for op in ("st", "atom", "red")] + ["lsu_mem_local_op_ld", "lsu_mem_local_op_st"]
    kinds += ["tex_mem_texture", *(f"tex_mem_surface_op_{op}" for op in ("ld", "st", "atom", "red"))]
    totals |= {f"l1tex__t_sectors_pipe_{kind}": 10 for kind in kinds} | {"l1tex__t_sectors": 740}
    totals |= {"dram__cycles_active": 1400, "l1tex__throughput": 3000, "l1tex__t_bytes": 23680}
    totals |= dict.fromkeys(BULK_COPIES, 0) | {"sm__pipe_tensor_op_dmma_cycles_active": 100, HOPPER_MATRIX: 600}
    totals |= {"sm__pipe_tensor_cycles_active": 700, "sm__pipe_tensor_cycles_active_v2": 700}
    for base, total in totals.items():
        count(base, total)
    return launch | {
        f"dram__throughput.avg.{PEAK}_elapsed": 35,
        f"gpu__dram_throughput.avg.{PEAK}_elapsed": 35,
        "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio": 4,
        "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio": 3.75,
        "smsp__warp_issue_stalled_wait_per_warp_active.pct": 25,
        "smsp__thread_inst_executed_per_inst_executed.ratio": 24,
        "smsp__thread_inst_executed_per_inst_executed.pct": 75,
        "smsp__average_inst_executed_per_warp.ratio": 75,
        **dict.fromkeys(["sass__inst_executed_register_spilling_mem_local", "derived__local_spilling_requests"], 12),
        **{f"{BYTES_PER_SECTOR}.{suffix}": value for suffix, value in (("ratio", 8), ("max_rate", 32), ("pct", 25))},
    }


def test_every_identity_holds_for_an_imagined_launch(corpus):
    launch = imagined_launch()
    for name, row in corpus.curated.identities_file.identities.items():
        example = row.example or row.counter
        (formula,) = [found.tree for found in corpus.curated.identities.alternatives(example) if found.identity == name]
        expected = expression.evaluate(expression.parse(example), launch)
        assert expected and expression.evaluate(formula, launch) == pytest.approx(expected), name


def test_hits_and_misses_make_a_value_approximate(write):
    rows = [(f"lts__t_sectors_srcunit_tex_op_read_lookup_{what}.sum", "sector", "50") for what in ("hit", "miss")]
    value = metricdb.convert(write(ncu_csv(rows))).kernels[0].metrics["l2_tex_read_transactions"]
    assert (value.avg, value.fidelity) == (100, "approximate") and "need not add up" in value.note


def test_each_label_stands_for_the_counter_that_ncu_names(corpus, ncu, all_reports):
    named = defaultdict(set)
    for path in all_reports.values():
        printed = output_of(
            ncu, "--import", path, "--csv", "--print-details", "all", "--print-metric-name", "label-name"
        )
        before = ""
        for row in csv.DictReader(printed.splitlines()):
            if found := re.fullmatch(r"(.+) \((\w+__[\w.]+)\)", row["Metric Name"] or ""):
                text = found[1].lower()
                for spelling in (text, f"{text} [{row['Metric Unit']}]", f"{text} [after {before}]"):
                    named[spelling].add(found[2])
                before = text
    labels = corpus.curated.labels
    # In one table, ncu heads the columns of an average, a minimum, a maximum and a sum with one label.
    named["sm active cycles"] -= {f"sm__cycles_active.{rollup}" for rollup in ("min", "max", "sum")}
    # One section prints the spills through a derived metric that only passes the counter on.
    named["local memory spilling requests"] -= {"derived__local_spilling_requests"}
    named["shared memory spilling requests"] -= {"derived__shared_spilling_requests"}
    # From Hopper on, two labels stand for their counter's new name, which a rename gives.
    named.update({text: {name.replace("_mem_lgds.", "_mem_lg.") for name in names} for text, names in named.items()})
    assert {text: named[text] for text in labels if named[text] - {labels[text].counter}} == {}
    # These reports do not print the labels of other chips, sections and versions of ncu.
    assert {text for text in labels if not named[text]} == {
        *(f"{way} {what}" for way in ("received", "transmitted") for what in ("bytes", "overhead bytes", "bandwidth")),
        *(f"memory throughput {which}" for which in ("(memory workload analysis)", "[byte/s]")),
        "l1 hit rate",
        "sm_count",
        "compute (sm)",
        "sol dram",
    }
