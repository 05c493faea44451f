"""The HTML page, in a real browser."""

import os
import random
import shutil
from urllib.parse import quote

import pytest
from conftest import need

import metricdb
from metricdb.translation.view import current

PHONE = {"viewport": {"width": 360, "height": 700}}
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = need(os.environ.get("METRICDB_CHROMIUM") or shutil.which("chromium"), "chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def site():
    return {}


@pytest.fixture
def visit(browser, site, tmp_path_factory):
    if not site:
        site["index"] = metricdb.docs(tmp_path_factory.mktemp("site"))[-1]
        assert site["index"].stat().st_size < 2_000_000
    problems, contexts = [], []

    def open_page(fragment="", index=site["index"], **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request))
        page.goto(index.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def shown(page):
    return page.eval_on_selector_all("#rows > li", "items => items.map(item => item.id)")


def ticked(page):
    return page.eval_on_selector_all("#rows input:checked", "boxes => boxes.map(box => box.parentNode.id)")


def in_view(page, selector):
    box, controls = page.locator(selector).first.bounding_box(), page.locator("#controls").bounding_box()
    return controls["y"] + controls["height"] - 1 <= box["y"] < page.viewport_size["height"] - 60


@pytest.mark.parametrize(
    "pasted",
    [
        "ipc, dram_read_bytes,gld_eficiency",
        "ipc dram_read_bytes gld_eficiency",
        "srun -m block nvprof --csv -m ipc --metrics=dram_read_bytes,gld_eficiency python -m train",
    ],
)
def test_a_pasted_list_is_ticked_in_one_step(visit, pasted):
    page = visit()
    page.fill("#search", pasted)
    assert shown(page) == ["nvprof:ipc", "nvprof:dram_read_bytes"]
    assert 'Unknown name: "gld_eficiency"' in page.inner_text("#messages")
    page.click("#messages >> text=gld_efficiency")
    page.click("text=Tick all 3")
    assert page.input_value("#command") == " ".join(metricdb.command("ipc,dram_read_bytes,gld_efficiency", "86"))


def test_a_pasted_ncu_line_moves_to_the_chosen_gpu(visit):
    page = visit("#RTX 5090")
    page.fill("#search", 'ncu --metrics "dram__bytes_read.sum.per_second,\\ sm__ops_path_tensor_src_fp8.sum" ./app')
    page.click("text=Tick all 2")
    names = "dram__bytes_read.sum.per_second,sm__ops_path_tensor_src_fp8.sum"
    assert page.input_value("#command") == " ".join(metricdb.command(names, "120"))
    page.fill("#search", "nvprof -e inst_executed ./app")
    assert shown(page) == ["event:inst_executed"]
    page.fill("#search", "nvprof ./app")
    assert "names no metric" in page.inner_text("#messages")


def test_a_search_finds_the_row_or_suggests_it(visit):
    page = visit()
    for typed, row in {
        "brach_efficiency": "nvprof:branch_efficiency",
        "flops_dp": "nvprof:flop_count_dp",
        "branch-efficiency": "nvprof:branch_efficiency",
        "event:inst_executed": "event:inst_executed",
        "Compute (SM) Throughput": "label:Compute (SM) Throughput",
        "DCGM_FI_PROF_SM_UTIL_RATIO": "dcgm:DCGM_FI_PROF_SM_ACTIVE",
    }.items():
        page.fill("#search", typed)
        assert shown(page)[0] == row
        assert ("Did you mean" in page.inner_text("#messages")) == typed.startswith("brach")


def test_a_counter_finds_its_users_and_its_name_here(visit):
    page = visit("#RTX 5090")
    page.fill("#search", "dram__bytes_read.sum")
    assert "dram__bytes_op_read.sum" in page.inner_text("#rows li code") and "nvprof:dram_read_bytes" in shown(page)
    page.fill("#search", "smsp__inst_executed.avg.per_cycle_active")  # the guide's
    assert "nvprof:ipc" in shown(page)
    page.fill("#search", "l1tex__t_sector_hit_rate")  # in a note
    assert "nvprof:tex_cache_hit_rate" in shown(page)


def test_the_page_reads_gpus_names_and_counters_as_the_command_line_does(visit):
    page, bundled = visit(), current().bundled

    def chip_of(text):
        try:
            return metricdb.chips(text)[0].name
        except metricdb.UnknownArchError:
            return None

    gpus = [*page.eval_on_selector_all("#gpus option", "all => all.map(option => option.value)"), "8.6", "sm_90a"]
    gpus += [
        "3090",
        "NVIDIA GeForce RTX 3080 Laptop GPU",
        "rtx3060ti",
        "Ada Lovelace",
        "GTX 1080",
        "sm_61",
        "sm_101",
        "?",
    ]
    assert {name for chip in metricdb.chips() for name in chip.products} <= set(gpus)
    assert page.evaluate("all => all.map(text => findGpu(text).chip?.name ?? null)", gpus) == list(map(chip_of, gpus))

    names = [text for m in bundled.mappings for text in (m.name.upper(), *bundled.aliases_of(m))]
    expected = [f"{row.source}:{row.name}" for row in (metricdb.translate(name, "86") for name in names)]
    assert page.evaluate("all => all.map(text => findRow(text)?.id)", names) == expected

    draw, bases = random.Random(1), sorted(base for base, kind in bundled.metric_types.items() if kind == "Counter")
    bases = [base for base in bases if not base.startswith(("launch", "device")) and "maximum_warps" not in base]
    chosen = draw.sample(bases, 100) + draw.sample([b for b in bases if "tensor" in b or "dram" in b], 200)
    suffixes = ["sum", "sum.per_second", "avg.pct_of_peak_sustained_active"]
    pairs = [[f"{base}.{draw.choice(suffixes)}", draw.choice(["ga100", "gh100", "gb100", "gb202"])] for base in chosen]
    script = "all => all.map(([name, gpu]) => findRow(name).on(findGpu(gpu).chip).expression ?? null)"
    assert page.evaluate(script, pairs) == [metricdb.translate(*pair).expression for pair in pairs]


def test_a_typed_product_is_chosen_and_called_by_its_name(visit):
    page = visit()
    page.click("#chip")
    page.keyboard.type("rtx 4070 ti super")
    assert "on RTX 4070 Ti SUPER (ad103, sm_89)" in page.inner_text("#count")
    page.fill("#chip", "GTX 1080")
    page.keyboard.press("Tab")
    assert "Keep using nvprof" in page.inner_text("#problem") and page.input_value("#chip") == "RTX 4070 Ti SUPER"


def test_the_address_keeps_gpu_search_and_ticks(visit):
    page = visit()
    page.fill("#chip", "H100")
    page.fill("#search", "hit rate")
    for row in ("nvprof:global_hit_rate", "label:L1/TEX Hit Rate"):
        page.check(f'[id="{row}"] input')

    def state(page):
        return page.input_value("#chip"), page.input_value("#search"), ticked(page), page.input_value("#command")

    before = state(page)
    assert state(visit("#" + page.url.partition("#")[2])) == before
    page.reload()
    assert state(page) == before
    page.evaluate("location.hash = '#T4/ipc'")
    page.check("li.linked input")
    page.go_back()
    assert state(page) == before
    page.goto("about:blank")
    page.go_back()
    assert state(page) == before


def test_a_link_gives_the_right_row_or_a_message(visit):
    for fragment in (
        "#GB202/DRAM_READ_BYTES",
        f"#{quote('GeForce RTX 5090')}/nvprof%3Adram_read_bytes",
        "#sm_120/dram__bytes_read.sum",
    ):
        page = visit(fragment)
        assert page.inner_text("li.linked code") == "dram__bytes_op_read.sum" and in_view(page, "li.linked")
    page.fill("#search", "stall")
    page.evaluate("location.hash = '#gb202/ipc'")
    assert page.inner_text("li.linked a") == "ipc" and in_view(page, "li.linked")
    for fragment, said in (
        ("#gz999/ipc", 'no GPU "gz999"'),
        ("#h100/nothing_at_all%", "is unknown"),
        ("#?tick=zz", "zz"),
    ):
        page = visit(fragment)
        assert said in page.inner_text("#problem")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_the_result_is_in_view_after_each_change(visit, options):
    page = visit("#T4", **options)
    page.evaluate("scrollTo(0, 30000)")
    top = "[...document.querySelectorAll('#rows > li')].find(item => item.getBoundingClientRect().bottom > 120).id"
    reading = page.evaluate(top)
    page.fill("#chip", "RTX 2070")
    assert page.evaluate(top) == reading
    page.fill("#search", "t")
    assert in_view(page, "#rows li")
    page.click("#coverage summary")
    page.click('[aria-label^="stalls on sm_120"]')
    assert in_view(page, "#rows li") and in_view(page, ".pill") and page.input_value("#chip") == "RTX 2070"
    assert "nvprof:stall_sync" in shown(page) and "nvprof:ipc" not in shown(page)
    page.fill("#search", "flops_dp")
    assert "which hides" in page.inner_text("#messages")
    page.click(".pill")
    assert shown(page)[0] == "nvprof:flop_count_dp"


def test_the_fidelity_filter_shows_what_a_gpu_cannot_give(visit):
    page = visit("#Orin")
    page.select_option("#fidelity", "unavailable")
    page.select_option("#source", "portable")
    lacking = [f"portable:{row.name}" for row in metricdb.plan("portable:all", "Orin").translations if not row.counters]
    assert shown(page) == lacking and "portable:dram_bytes" in lacking


def test_the_ticked_list_by_keyboard(visit):
    page = visit("#gb202/stall_sync", **CLIPBOARD)
    for key in ("Space", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()") == " ".join(metricdb.command("stall_sync", "gb202"))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector(".link:has-text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()").endswith("index.html#gb202/nvprof:stall_sync")
    for key in ("/", "Tab", "Tab", "Tab", "Tab", "Enter"):  # the GPU, Copy, the count, and the first name's button
        page.keyboard.press(key)
    assert ticked(page) == [] and page.is_hidden("#basket")


def test_on_a_phone_in_the_dark(visit):
    page = visit("#ga10b/event:warps_launched?tick=ipc,dram_read_bytes", color_scheme="dark", **PHONE)
    assert page.locator("#basket").bounding_box()["height"] < 70 and in_view(page, "li.linked")
    page.click("#toggle")
    assert "Unavailable on this GPU: dram_read_bytes" in page.inner_text("#picked")
    assert page.inner_text("#convert") == "metricdb convert FILE --metrics ipc"
    page.click('[aria-label="Remove dram_read_bytes"]')
    assert page.inner_text("#toggle") == "1 ticked"
    page.click("#toggle")
    page.click("#coverage summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 26)"


def test_terms_are_explained_where_they_appear(visit):
    page = visit("#h100/dram_utilization")
    assert "scale of 0 to 10" in page.inner_text("li.linked")
    for term, said in (("pass", "runs a kernel again"), ("HW", "hardware counters"), ("Evidence", "checks")):
        page.click(f"li.linked abbr:has-text('{term}')")
        assert said in page.inner_text("li.linked .about")


def test_ingested_text_stays_text(visit, write, tmp_path):
    hostile = "<img src=x onerror=alert(1)>.txt"
    header = "Device </script><img src=x onerror=alert(1)> (GX100)\n"
    metricdb.ingest(write(f"{header}sm__inst_executed Counter\nsm__cycles_active Counter\n", hostile))
    page = visit("#gx100/ipc?q=<img src=x>,ipc", metricdb.docs(tmp_path / "site", arch="gx100")[-1])
    assert hostile in page.inner_text("li.linked") and "</script><img" in page.inner_text("#count")
    assert page.locator("img").count() == 0
