"""Filters, checks, the trace, colour and `jitlens diff`."""

import json
import os
import pty
import shlex

import pytest
from harness import HOSTS
from scripted import fields, use
from written_logs import MS, SASS_80, compiled, driver, load, lookup, process, screen, write

HOSTILE = "\x1b[2J</script><b>\n\x9b%s"


@pytest.fixture
def ranks(box):
    for rank in range(3):
        write(
            box,
            process(10 + rank, rank=rank, host=f"node{rank // 2}"),
            driver(),
            load(1, tid=5, start_us=100),
            lookup("_Z5scalePf", start_us=2000),
            load(2, "ptx_jit", owner="/opt/app", cache="miss", elapsed_ns=(rank + 1) * 100 * MS),
            compiled(3, cache="hit"),
            name=f"{rank}.jsonl",
        )
    return box


def test_ranks_are_merged(ranks):
    text = screen(ranks)
    assert "3 processes, 3 ranks on 2 hosts" in text
    assert "Slowest rank 2 on node1" in text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--rank 0,2 --kind load --verdict PTX-JIT", [(0, 2), (2, 2)]),
        ("--host node1 --library fft", [(2, 1)]),
        ("--pid 11 --kernel scale(*", [(1, 1)]),
        ("--rank 1-2 --cache hit", [(1, 3), (2, 3)]),
        ("--min-time 250ms", [(2, 2)]),
    ],
)
def test_filters(ranks, arguments, expected):
    report = json.loads(ranks.tool("report", "--json", *arguments.split()).stdout)
    assert fields(report["events"], "rank", "id") == expected
    assert report["summary"]["events"] == len(expected)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--fail-on no_binary,jit_failed", 0),
        ("--fail-on ptx_jit", 1),
        ("--fail-on MISS", 1),
        ("--fail-on miss --library fft", 0),
        ("--fail-on mis", 2),
        ("--fail-on miss --rank 9", 2),
    ],
)
def test_fail_on(ranks, arguments, status):
    assert bool(ranks.tool("report", *arguments.split(), status=status).stderr) == bool(status)


def test_run_fails_on_a_miss_and_then_passes(box, images):
    for status in (1, 0):
        box.tool("run", "--fail-on=miss", HOSTS / "host", *use(images.ptx()).split(), status=status)


def test_readonly_look_up_in_vain_fails_on_miss(box, images):
    run = ["run", "--mode=readonly", "--fail-on=miss", HOSTS / "host", *use(images.ptx()).split()]
    assert "--fail-on miss: 1 event" in box.tool(*run, status=1).stderr


def test_empty_log_passes_no_check(box):
    write(box)
    assert "no log to check" in box.tool("report", "--fail-on=error", status=2).stderr


def test_filtered_processes_are_counted(ranks):
    assert "only 1 of 3 processes count" in ranks.tool("report", "--rank=1").stdout


def test_pointer_to_more_leads_to_the_same_run(box, images):
    old = images.fatbin(sass=[75, 80, 86])
    summary = box.tool("run", "--log-dir=it's here", HOSTS / "host", *use(old).split()).stderr
    assert '-DCMAKE_CUDA_ARCHITECTURES="75-real;80-real;86-real;90-real"' in summary
    _, *arguments = shlex.split(summary.split("This run")[1])
    assert "has no code for this GPU" in box.tool(*arguments, "--findings").stdout
    assert "this command with --findings" in box.tool(*arguments).stdout


def test_trace_has_a_track_for_each_process(ranks):
    ranks.tool("report", "--trace", "trace.json")
    events = json.loads((ranks.root / "trace.json").read_text())["traceEvents"]
    assert [row["args"]["name"][:6] for row in events if row["ph"] == "M"] == [
        f"rank {rank}" for rank in range(3)
    ]
    first = next(row for row in events if row["ph"] == "X")
    assert fields([first], "name", "ts", "dur", "tid") == [("sass libfft.so", 100, 1000, 5)]
    assert first["args"]["kernels"] == ["scale(float*)"]
    assert first["args"]["lookups_ns"] == 2 * MS


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": 1}, False)])
def test_colour_only_on_a_terminal(ranks, env, coloured):
    assert "\x1b" not in ranks.tool("report").stdout
    ours, theirs = pty.openpty()
    ranks.tool("report", stdout=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)


def test_hostile_names_stay_text_in_every_format(box):
    write(box, process(1, "old"), load(), name="old.jsonl")
    failure = load(1, "no_binary", owner=HOSTILE, deferred=True, entries=[SASS_80])
    stack = [{"object": HOSTILE, "address": 1}]
    write(box, process(argv=[HOSTILE]), failure, lookup(HOSTILE, 1, 209, stack=stack))
    for command in ("report --findings", "diff"):
        text = box.tool(*command.split()).stdout
        assert all(line.isprintable() for line in text.split("\n"))
        assert "<b>\\x0a" in text
    for command in ("report --trace -", "diff --json"):
        text = box.tool(*command.split()).stdout
        assert "\x1b" not in text
        assert json.dumps(HOSTILE)[1:-1] in json.dumps(json.loads(text))


def test_diff_of_a_cold_and_a_warm_run(box, images):
    for _ in range(2):
        box.tool("run", HOSTS / "host", *use(images.ptx()).split())
    text = " ".join(box.tool("diff").stdout.split())
    assert "ptx_jit 1 1 hits 0 1 +1 misses 1 0 -1" in text
    assert "host hits 0 1 +1" in text
    cold, warm = (row["run"] for row in box.records("process"))
    [change] = json.loads(box.tool("diff", "--json", warm, cold).stdout)["changes"]
    assert (change["before"]["cache"]["hit"], change["after"]["cache"]["miss"]) == (1, 1)


def test_diff_matches_libraries_by_file_name_and_shows_circumstances(box):
    before = write(box, process(), driver(), load(owner="/a/libfft.so"))
    after = write(box, process(), driver(CUDA_X="1"), load(owner="/b/libfft.so"), name="b.jsonl")
    text = box.tool("diff", before, after).stdout
    assert "none -> CUDA_X=1" in text
    assert text.endswith("No library or compiler differs.\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "fewer than two runs"), (["r1"], "give two runs"), (["r1", "r2"], "'r2' is neither")],
)
def test_diff_refuses_what_it_cannot_compare(box, arguments, message):
    write(box, process(), load())
    assert message in box.tool("diff", *arguments, status=2).stderr


def test_diff_tells_what_makes_a_side_incomparable(box):
    before = write(box, process(), load(), {"kind": "truncated"})
    write(box, process(8, "r2"), load(pending=True), name="b.jsonl")
    text = box.tool("diff", before, box.logs).stdout
    for gap in ["before: a log hit its size cap", "after: a call never", "after: several runs"]:
        assert gap in text


def test_trace_shows_a_lookup_of_no_kernel(box):
    slow = lookup(None, api="cuLibraryGetModule", start_us=5)
    write(box, process(), load(1, "ptx_jit", deferred=True), slow)
    slices = json.loads(box.tool("report", "--trace", "-").stdout)["traceEvents"]
    assert [each["ts"] for each in slices if each["name"] == "cuLibraryGetModule"] == [5, 2005]


@pytest.mark.parametrize("option", ["--html", "--trace"])
def test_a_full_disk_is_named(box, option):
    write(box, process(), load(1))
    assert "No space left" in box.tool("report", option, "/dev/full", status=2).stderr
