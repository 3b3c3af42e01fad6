"""`jitlens report --html`, as headless Chromium shows it."""

import json
import os
import sys

import pytest
from browser import Browser, find_program
from harness import SOURCE, TOOL, toolkit_library
from scripted import use
from snapshots import TRITON, fill
from written_logs import MS, compiled, driver, load, lookup, process, write

pytestmark = pytest.mark.extended

START_US = 1_790_000_000_000_000
SUBJECTS = "tr.event button"


@pytest.fixture(scope="module")
def program():
    found = find_program()
    if not found:
        assert not os.environ.get("JITLENS_TEST_NEED_BROWSER"), "no browser was found"
        pytest.skip("needs Chromium or Chrome, and not as a snap")
    return found


@pytest.fixture(scope="module")
def browser(program, tmp_path_factory):
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(box, browser):
    """Opens the page of the box's logs. Whatever the test does there must raise no complaint."""
    path = box.root / "report.html"

    def open_page(*filters, **options):
        box.tool("report", "--html", path, box.logs, *filters)
        browser.open(path, **options)
        return browser

    yield open_page
    assert browser.complaints() == []
    assert browser.requests() == [path.as_uri()]


def three_compiles(box):
    """Back to back, over one second."""
    spans_ms = {"first.cu": (0, 300), "second.cu": (300, 500), "third.cu": (800, 200)}
    records = [
        compiled(n, name=name, start_us=START_US + at * 1000, elapsed_ns=took * MS)
        | {"options": [f"-DSTEP={n}"]}
        for n, (name, (at, took)) in enumerate(spans_ms.items(), 1)
    ]
    write(box, process(), *records)


def details(page):
    return dict(zip(page.texts("tr.detail dt"), page.texts("tr.detail dd"), strict=True))


def test_a_snapshot_has_its_figures(box, show):
    three_compiles(box)
    fill(box.home / TRITON, {"a": "", "b": ""})
    box.tool("run", "--snapshot", "<b>job", "true")
    restored, saved = show().texts("#figures .figure")[-2:]
    assert "nothing was saved under this name" in restored
    assert "2 files" in saved and "<b>job" in saved


def test_a_wait_is_not_drawn_as_a_hit(box, show):
    hit = {"cache": "hit", "start_us": START_US, "elapsed_ns": 900 * MS}
    write(box, process(), compiled(1, **hit), compiled(2, waited_ns=890 * MS, **hit))
    assert sorted(show().texts("tr.event .tag")) == ["Compile, hit", "Compile, waited"]


def test_failed_load_shows_its_finding_entries_and_stack(host, images, show):
    host.run(f"{use(images.fatbin(sass=[90]))} {use(images.fatbin(sass=[75, 80]))}")
    page = show()
    assert page.texts("h1") == ["1 call failed"]
    assert page.texts("tr.event .tag") == ["No binary", "SASS"]

    page.click("tr.event")
    shown = details(page)
    assert "sm_75" in shown["Entries"]
    assert shown["Reason"].startswith("no_matching_entry: ")
    assert "main (" in shown["Stack"]

    finding = host.box.report()["findings"][0]
    assert page.texts(".finding .title")[0] == finding["title"]
    assert page.texts(".finding:first-child li") == finding["evidence"]
    page.call(
        "Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"]
    )
    page.click(".remedy button")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "sm_90" in copied
    assert copied == page.texts(".remedy pre")[0]


def test_real_compiles_show_options_miss_cause_and_saving(box, show):
    for value in (1, 2, 2):
        job = {"name": "k.cu", "source": "__global__ void k() {}", "options": [f"-DTILE={value}"]}
        script = SOURCE / "tests/hosts/nvrtc_jobs.py"
        box.run(sys.executable, script, toolkit_library("nvrtc"), json.dumps(job), fake=False)
    page = show()
    assert sorted(page.texts("tr.event .tag")) == ["Compile", "Compile", "Compile, hit"]
    assert page.texts(".figure .note")[:2] == ["2 misses", "1 hit, against cold compiles"]
    page.type("#search", "-dtile=2 MISS")
    page.press(SUBJECTS, "Enter")
    assert details(page)["Options"] == "-DTILE=2"
    assert details(page)["Missed because"].startswith("option: ")


def test_search_and_sort(box, show):
    three_compiles(box)
    page = show()
    assert page.texts(SUBJECTS) == ["second.cu", "first.cu", "third.cu"]
    page.press("th.subject button", "Enter")
    assert page.texts(SUBJECTS) == ["first.cu", "second.cu", "third.cu"]
    page.click("th.subject button")
    assert page.texts(SUBJECTS) == ["third.cu", "second.cu", "first.cu"]
    page.type("#search", " step=2 ")
    assert page.texts(SUBJECTS) == ["second.cu"]
    page.type("#search", "absent")
    assert page.texts("#count") == ["No event on this page matches."]


def test_timeline_hovers_zooms_pans_and_opens_a_row(box, show):
    three_compiles(box)
    page = show()
    right_end = {"across": 0.95, "down": 0.72}

    def at_right_end():
        page.hover("#timeline", **right_end)
        return page.texts("#tooltip .code")

    assert at_right_end() == ["third.cu"]
    page.press("#timeline", "+")
    assert at_right_end() == ["second.cu"]
    page.press("#timeline", "ArrowRight")
    assert at_right_end() == ["third.cu"]
    page.click("#timeline", **right_end)
    assert details(page)["Options"] == "-DSTEP=3"


def test_mangled_kernel_is_shown_and_found_demangled(box, show):
    write(box, process(), load(), lookup("_Z5scaleIfEvPT_"), load(2))
    page = show()
    page.type("#search", "scale<float>")
    [subject] = page.texts(SUBJECTS)
    assert "scale<float>" in subject


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("</script><b>x", "</script><b>x"),
        ("<!--<script>", "<!--<script>"),
        ("\"'><b onclick=f()>&amp;@SCRIPT@", "\"'><b onclick=f()>&amp;@SCRIPT@"),
        ("a\u2028b\u202ec", "a\\u2028b\\u202ec"),
        ("\x1b[31mred\n", "\\x1b[31mred\\x0a"),
        ("__proto__", "__proto__"),
    ],
)
def test_hostile_name_stays_text(box, show, name, shown):
    stack = [{"object": name, "address": 1}]
    write(
        box,
        process(argv=[name], exe=name, host=name),
        driver(CUDA_CACHE_PATH=name),
        load(owner=name, predicted="no_binary", deferred=True),
        lookup(name, result=209, stack=stack),
        compiled(2, name=name, options=[name], cache="miss", miss={"cause": name, "detail": name}),
    )
    page = show()
    assert page.texts(SUBJECTS) == [shown, shown]
    page.click("tr.event:last-child")
    assert details(page)["Options"] == shown
    page.click("tr.event")
    assert details(page)["Library"] == shown
    assert page.evaluate("[document.scripts.length, document.querySelector('b')]") == [2, None]


def test_fields_of_the_wrong_type_break_nothing(box, show):
    odd = {"entries": [None, 3], "options": "x", "stack": [7], "inputs": {}, "miss": 4, "api": []}
    write(box, process(rank={}, exe=5), load(start_us="soon", **odd), b"{cut\n")
    page = show()
    page.click("tr.event")
    assert details(page)["Library"] == "/opt/libfft.so"
    assert "a.jsonl, byte " in page.texts("#gaps")[0]


def test_large_run_keeps_exact_totals_and_the_weightiest_events(box, show):
    loads = [
        load(n, start_us=START_US + n, elapsed_ns=(n * 7919 % 30_000) * 1000, owner=f"/lib{n}.so")
        for n in range(1, 30_000)
    ]
    write(box, process(), *loads, compiled(30_000, name="broken.cu", result=6, elapsed_ns=1))
    page = show()
    assert "5,000 of 30,000 events" in page.texts("#selection")[0]
    assert page.texts(".figure .value")[2:] == ["1", "29,999"]
    assert page.texts(SUBJECTS)[0] == "broken.cu"
    page.click("#next")
    assert page.texts("#count") == ["51\N{EN DASH}100 of 5,000 events"]
    kept_us = page.evaluate("report.events.slice(1).map(({event}) => event.elapsed_ns / 1000)")
    assert kept_us == list(range(29_999, 25_000, -1))
    assert (box.root / "report.html").stat().st_size < 3_000_000


def test_no_events_is_said_plainly(box, show):
    box.logs.mkdir()
    assert show().texts("h1") == ["There is no log"]
    write(box, process())
    page = show()
    assert page.texts("h1") == ["No GPU code was loaded or compiled"]
    assert page.texts("#empty")
    assert not page.texts(".figure")


def test_filtered_page_says_so(box, show):
    write(box, process(), load(1), load(2, "no_binary", result=209))
    page = show("--verdict=sass")
    assert "Every load" not in page.texts("h1")[0]
    assert page.texts("#gaps li") == ["Filters left 1 event out of this page and its totals."]
    page = show("--kind=link")
    assert page.texts("h1") == ["No event passes the filters"]
    assert not page.texts("#empty")


def test_failed_load_is_named_by_the_kernel_that_failed(box, show):
    lookups = [lookup("absent", result=500), lookup("_Z1kPi", result=209)]
    write(box, process(), load(deferred=True), *lookups)
    assert show().texts(SUBJECTS) == ["k(int*) +1"]


def test_page_follows_the_colour_scheme_and_fits_a_phone(box, show):
    write(box, process(argv=["x" * 300]), compiled(1, name="y" * 300, options=["z" * 300]))
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = show(scheme=scheme, width=360)
        page.click("tr.event")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_picture_script_writes_a_png(box, program):
    three_compiles(box)
    picture = box.root / "picture.png"
    env = {"JITLENS": TOOL, "BROWSER": program, "TMPDIR": None}  # Too long for a socket.
    box.run(SOURCE / "scripts/picture", box.logs, picture, preload=False, env=env)
    assert picture.read_bytes().startswith(b"\x89PNG")
