"""`jitlens report` on logs written here, so that each case of the format can be reached."""

import json
import os
import random

import pytest
from written_logs import (
    MS,
    PTX_80,
    SASS_80,
    bypass,
    compiled,
    driver,
    encode,
    load,
    lookup,
    process,
    screen,
    write,
)

STACK = [{"object": "/opt/app", "build_id": "ab", "address": 2**47, "unresolved": "file_missing"}]


def only_event(box, *records):
    write(box, process(), *records)
    [event] = box.events()
    return event


def assert_has(actual, **expected):
    assert {name: actual.get(name, "absent") for name in expected} == expected


def refuse_duplicates(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def strict_json(run):
    return json.loads(run.stdout.encode(), object_pairs_hook=refuse_duplicates)


def test_every_field_passes_through_exactly(box):
    record = load(
        stack=STACK, future={"a": ['},"\\', -0.5, 2**53 - 1, None], "reason": 1}, note="é\n"
    )
    write(box, process(), record, {"kind": "future"})
    [event] = strict_json(box.tool("report", "--json"))["events"]
    assert_has(event, **record, pid=7, reason=None, kernels=[], observed=True, load_ns=MS)


def test_every_kind_has_the_common_fields(box):
    write(box, process(), {"kind": "register", "kernels": 4}, {"kind": "link", "id": 1})
    register, link = box.events()
    assert_has(register, kind="register", cache="none", owner=None, reason=None, kernels=4)
    assert_has(link, kind="link", cache="none", pid=7)


def test_processes_carry_driver_and_devices(box):
    write(box, process(rank=3), driver(CUDA_CACHE_DISABLE="1"))
    write(box, process(8), compiled(1), name="b.jsonl")
    report = box.report()
    first, second = report["processes"]
    assert report["schema"] == 1
    assert_has(first, pid=7, rank=3, devices=driver()["devices"], truncated=False)
    assert_has(first["driver"], version=13000, environment={"CUDA_CACHE_DISABLE": "1"})
    assert_has(second, pid=8, driver=None, devices=[])


def test_lookups_fold_into_their_load(box):
    missing = lookup("b", result=500, more_kernels=True)
    event = only_event(box, load(deferred=True), lookup("a"), missing)
    assert_has(event, kernels=["a", "b"], elapsed_ns=5 * MS, load_ns=MS, more_kernels=True)
    assert_has(event, result=0, verdict="sass", observed=True, failed_kernel="absent")


def test_first_deferred_error_decides(box):
    lookups = [lookup("a", result=500), lookup("b", result=222, stack=STACK), lookup("c", 1, 209)]
    event = only_event(box, bypass(deferred=True, stack=[]), *lookups)
    assert_has(event, result=222, failed_kernel="b", stack=STACK, driver_jit="unknown")
    assert_has(event, verdict="jit_failed", reason="ptx_too_new", bypass_reason="observe_mode")
    assert_has(event, predicted="ptx_jit", observed=True, contradicted=True)
    assert box.report()["summary"]["bypasses"][0]["reason"] == "observe_mode"
    assert "1 load predicted as ptx_jit, but the driver gave jit_failed" in screen(box)


@pytest.mark.parametrize(
    ("own", "lookups", "expected", "compiling_ns"),
    [
        ("cached", [], "unknown", 0),
        ("compiled", [], "compiled", MS),
        ("cached", [lookup("a")], "cached", 0),
        ("cached", [lookup("a", driver_jit="compiled")], "compiled", 3 * MS),
    ],
)
def test_driver_jit_of_a_library(box, own, lookups, expected, compiling_ns):
    event = only_event(box, bypass(deferred=True, driver_jit=own), *lookups)
    assert event["driver_jit"] == expected
    assert box.report()["summary"]["compiling_ns"] == compiling_ns


def test_unused_library_is_only_predicted(box):
    event = only_event(box, load(1, "no_binary", deferred=True))
    assert_has(event, verdict="no_binary", observed=False, reason=None)
    assert "1 no_binary: only predicted" in screen(box)


def test_pending_record_is_replaced_or_unfinished(box):
    waiting = [load(number, "ptx_jit", pending=True) for number in (1, 2)]
    write(box, process(), *waiting, load(1, "ptx_jit", cache="miss"))
    done, killed = box.events()
    assert_has(done, id=1, cache="miss", unfinished="absent", pending="absent", observed=True)
    assert_has(killed, id=2, unfinished=True, observed=False)
    assert "1 call never finished" in screen(box)


@pytest.mark.parametrize(("compile_ns", "saved_ns"), [(10 * MS, 7 * MS), (2 * MS, 0)])
def test_time_saved(box, compile_ns, saved_ns):
    hit = load(1, "ptx_jit", cache="hit", compile_ns=compile_ns)
    assert only_event(box, hit, lookup("a"))["saved_ns"] == saved_ns
    assert_has(box.report()["summary"], saved_ns=saved_ns, compiling_ns=0)


@pytest.mark.parametrize(
    "line",
    [
        b'{"kind":"load","id":\n',
        b'{"kind":"load"}{"kind":"load"}\n',
        b'{"kind":"load","a":"\xff"}\n',
        b'{"kind":"load","a":"\x1b"}\n',
        b'{"kind":7}\n',
        b"\0\0\0\n",
        pytest.param(b"x" * (9 << 20) + b"\n", id="too long"),
        encode(lookup("a", 99)),
    ],
)
def test_damaged_line_is_named_and_the_rest_reported(box, line):
    path = write(box, process(), load(1), line, load(2))
    offset = len(encode(process(), load(1)))
    run = box.tool("report", "--json", path)
    assert f"{path}: offset {offset}: " in run.stderr
    report = strict_json(run)
    assert [event["id"] for event in report["events"]] == [1, 2]
    assert [problem["offset"] for problem in report["problems"]] == [offset]


@pytest.mark.parametrize("value", [b"01", b"1.", b"1e999", b'"\\uzzzz"'])
def test_value_that_the_json_library_tolerates_comes_out_as_strict_json(box, value):
    write(box, process(), b'{"kind":"load","id":1,"a":%b}\n' % value)
    [event] = strict_json(box.tool("report", "--json"))["events"]
    assert event["id"] == 1


def test_cut_off_end_and_size_cap_are_told(box):
    write(box, process(), load(), {"kind": "truncated"}, encode(load(2))[:30])
    assert "cut off" in box.tool("report").stderr
    assert "1 log hit its size cap" in screen(box)
    assert len(box.events()) == 1


def test_long_lines_crlf_and_byte_order_mark(box):
    record = load(addresses=[1] * 200_000)
    write(box, b"\xef\xbb\xbf" + encode(process(), b"\n", record).replace(b"\n", b"\r\n"))
    run = box.tool("report", "--json")
    assert run.stderr == ""
    assert_has(strict_json(run)["events"][0], **record, pid=7)


def test_random_damage_still_gives_json(box):
    generator = random.Random(1)
    whole = encode(process(), driver(A="1"), bypass(entries=[PTX_80]), lookup("k", 1, 222))
    for number in range(300):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[generator.randrange(len(whole))] = generator.choice(b'0.-e"\\{}[],:\n\0\xc3')
        write(box, bytes(damaged), name=f"{number}.jsonl")
    report = json.loads(box.tool("report", "--json", box.logs, status=None).stdout.encode())
    assert 0 < len(report["events"]) < 300
    assert "problems in reading" in box.tool("report", box.logs, status=None).stdout


def test_unreadable_inputs_are_named_and_the_rest_reported(box):
    write(box, process(), load())
    write(box, process(8, format=2), load(), name="later.jsonl")
    write(box, b"plain text\n", name="text.jsonl")
    os.mkfifo(box.logs / "pipe.jsonl")
    run = box.tool("report", "--json", box.logs, "missing", status=2)
    assert "later.jsonl: log format 2" in run.stderr
    assert "text.jsonl: not a jitlens log" in run.stderr
    assert "pipe.jsonl: not a regular file" in run.stderr
    assert "missing: No such file" in run.stderr
    assert [event["pid"] for event in strict_json(run)["events"]] == [7]


def test_choice_of_runs(box):
    for pid, run in [(3, "new"), (1, "old"), (2, "new")]:
        write(box, process(pid, run), load(), name=f"{9 - pid}.jsonl")

    def pids(*arguments):
        report = strict_json(box.tool("report", "--json", *arguments))
        return [event["pid"] for event in report["events"]]

    assert pids() == [2, 3]
    assert pids("--run", "old") == pids("--run=old", box.logs) == pids(box.logs / "8.jsonl") == [1]
    assert pids("--all") == pids(box.logs) == pids(box.logs, box.logs / "8.jsonl") == [1, 2, 3]
    assert "'other'" in box.tool("report", "--run", "other", status=2).stderr


@pytest.mark.parametrize("arguments", [["--run"], ["--run", "a", "--all"], ["--jsno"]])
def test_bad_usage(box, arguments):
    assert arguments[0] in box.tool("report", *arguments, status=2).stderr


def test_no_logs(box):
    assert box.tool("report").stdout == f"jitlens: there is no log in {box.logs}\n"
    assert box.events() == []
    assert "no GPU code was loaded or compiled" in box.tool("run", "true").stderr


def test_time_that_is_not_our_compiling_is_told(box):
    waiting = load(1, "ptx_jit", cache="hit", waited_ns=9000 * MS, elapsed_ns=9001 * MS)
    write(box, process(), waiting, bypass(2, driver_jit="unknown", elapsed_ns=5000 * MS))
    assert "0 s spent compiling, 9.0 s waiting for others to compile" in screen(box)
    assert "1 not seen either way (5.0 s that may have been compiling)" in screen(box)
    assert_has(box.report()["summary"], waited_ns=9000 * MS, maybe_compiling_ns=5000 * MS)


@pytest.mark.parametrize("odd", [0, 1])
def test_one_process_does_not_speak_for_all(box, odd):
    drivers = [driver(), driver()]
    drivers[odd] = driver(CUDA_FORCE_PTX_JIT="1") | {"version": 12040}
    for pid, record in enumerate(drivers):
        write(box, process(pid), record, name=f"{pid}.jsonl")
    assert "and others Switches CUDA_FORCE_PTX_JIT=1 (not the same in every" in screen(box)


def test_failure_of_another_kind_does_not_blame_the_image(box):
    write(box, process(), load(result=2, entries=[SASS_80]))
    assert "error 2" in screen(box)
    assert "the image holds" not in screen(box)


def test_text_tells_the_whole_run(box):
    write(
        box,
        process(),
        driver(CUDA_CACHE_DISABLE="1"),
        load(1),
        load(2, "ptx_jit", cache="hit", compile_ns=4001 * MS),
        load(3, "ptx_jit", cache="miss", compile_ns=1200 * MS, reason="corrupt_entry"),
        bypass(4, driver_jit="compiled", elapsed_ns=300 * MS),
        bypass(5),
    )
    text = screen(box)
    write(
        box,
        process(),
        load(1),
        load(6, "no_binary", owner="/opt/libold.so", deferred=True, entries=[SASS_80]),
        lookup("scale", 6, 209),
        compiled(7, result=6, reason="compile_failed"),
    )
    text += screen(box)
    for fact in [
        "app --fast",
        "2 x NVIDIA H100 (sm_90), driver for CUDA 13.0",
        "CUDA_CACHE_DISABLE=1",
        "libfft.so 1 4 - - 1.5 s",
        "libold.so - - 1 - - libfft.so 1 - - - -",
        "1 compile with nvrtc 13.0",
        "1 hit, 1 miss, 2 bypasses",
        "2 observe_mode: JITLENS_MODE is observe",
        "1 corrupt_entry",
        "1 really compiled, 1 from its own cache",
        "Time 1.5 s spent compiling",
        "4.0 s of compiler time saved",
        "no_binary in libold.so, kernel scale error 209",
        "needs code for sm_90; the image holds sm_80",
        "Slow libfft.so was compiled from PTX (1.5 s)",
        "Fix Rebuild it with SASS for sm_90: -gencode arch=compute_80,code=sm_80 -gencode",
        "program add.cu error 6 from nvrtc 13.0",
    ]:
        assert fact in text


def test_text_fits_one_screen_and_counts_what_it_leaves_out(box):
    records = [process(argv=["x" * 300]), driver(CUDA_CACHE_DISABLE="1")]
    for number in range(200):
        owner = f"/opt/lib{number}{'x' * number}.so"
        entries = [SASS_80, PTX_80] * 9
        records.append(bypass(number, owner=owner, reason=f"r{number}", entries=entries))
        records.append(lookup("k" * 500, number, 222))
    write(box, *records)
    text = screen(box)
    shown = text.count("jit_failed in ")
    assert shown > 0
    assert f"and {200 - shown} rows left out; see jitlens report --json" in text


def test_remedy_of_a_failure_outlasts_the_details(box):
    for rank in range(2):
        failures = [
            load(n, "no_binary", owner=f"/{n}", result=209, entries=[SASS_80]) for n in (1, 2)
        ]
        miss = compiled(3, cache="miss", miss={"cause": "never_seen"}, reason="store_full")
        records = [driver(CUDA_X="1"), *failures, miss, bypass(4, driver_jit="compiled")]
        write(box, process(rank, rank=rank), *records, name=f"{rank}.jsonl")
    assert "Fix Rebuild it with SASS for sm_90: -gencode" in screen(box)
    assert "details left out" in screen(box)


@pytest.mark.parametrize("result", [0, 209])
def test_text_fits_one_screen_when_every_line_has_much_to_say(box, result):
    long = "x" * 90
    for rank in range(3):
        facts = {"owner": f"/{rank}{long}", "waited_ns": 900 * MS, "entries": [SASS_80] * 20}
        records = [
            driver(CUDA_X=long),
            load(1, "sass", result=result, file=long, **facts),
            load(2, "no_binary", deferred=True, pending=True, **facts),
            bypass(3, driver_jit="unknown", **facts),
            compiled(
                4, cache="miss", miss={"cause": "option", "detail": long}, reason="store_full"
            ),
            compiled(5, result=6, name=long, **facts),
            {"kind": "truncated"},
        ]
        write(box, process(rank, rank=rank, host=long), *records, name=f"{rank}.jsonl")
    assert len(box.tool("report", "--rank=0,1", box.logs).stdout.splitlines()) <= 24


def test_users_text_stays_text(box):
    name = "\x1b[2J</script>\n\x9b%s"
    failure = [load(owner=name, deferred=True), lookup(name, 1, 209)]
    write(box, process(argv=[name]), driver(CUDA_X=name), *failure)
    text = box.tool("report").stdout
    assert all(line.isprintable() for line in text.split("\n"))
    assert "kernel \\x1b[2J</script>\\x0a" in screen(box)
    assert_has(box.events()[0], owner=name, failed_kernel=name)


def test_joined_logs_are_refused(node):
    assert [node.work("ptx"), node.work("ptx")] == ["miss", "local"]
    joined = node.root / "all.jsonl"
    joined.write_bytes(b"".join(path.read_bytes() for path in node.root.rglob("*/*.jsonl")))
    assert "several logs were joined" in node.tool("report", joined, status=2).stderr
