"""How the report shows misses, compilers and a static NVRTC, on logs written here."""

import os

import pytest
from harness import HOSTS, toolkit_library
from scripted import fields
from written_logs import MS, compiled, driver, load, process, screen, write

UNSEEN = "seems to carry a static NVRTC"


def missed(number, cause, detail=None, **more):
    miss = {"cause": cause, **({"detail": detail} if detail else {})}
    return compiled(number, cache="miss", compile_ns=20 * MS, miss=miss, **more)


def test_misses_are_grouped_by_cause(box):
    details = ["/inc/a.h changed", "/inc/b.h is new", "/inc/b.h is new"]
    records = [missed(number, "header", detail) for number, detail in enumerate(details)]
    write(box, process(), *records, missed(8, "never_seen"))
    assert "Missed 3 header: /inc/b.h is new (2 of them) 1 never seen" in screen(box)
    report = box.report()
    assert fields(report["events"], "miss")[0] == {"cause": "header", "detail": details[0]}
    header, new = report["summary"]["misses"]
    assert fields([header, new], "cause", "events", "compiling_ns") == [
        ("header", 3, 60 * MS),
        ("never_seen", 1, 20 * MS),
    ]
    assert fields(header["details"], "detail", "events") == [(details[1], 2), (details[0], 1)]
    assert new["details"] == []


def test_long_path_keeps_its_end(box):
    write(box, process(), missed(1, "header", "/folder" * 40 + "/config.h changed"))
    assert "1 header: .../folder/folder/folder/folder/folder/config.h changed" in screen(box)


def test_detail_stays_text(box):
    write(box, process(), missed(1, "option", "-D\x1b[2J%s added"))
    assert r"-D\x1b[2J%s added" in screen(box)


@pytest.mark.parametrize("miss", [None, 7, "header", [], {"cause": 1}, {"detail": "x"}])
def test_malformed_miss_is_left_out(box, miss):
    write(box, process(), compiled(1, cache="miss", miss=miss))
    assert "Missed" not in screen(box)


def test_many_causes_fit_the_screen(box):
    records = [missed(n, f"cause{n % 40}", f"{n} " * 90) for n in range(400)]
    write(box, process(), driver(), *records, load(500))
    assert "rows left out" in screen(box)


def test_each_compiler_has_its_hits_and_time_saved(box):
    hit = {"cache": "hit", "compile_ns": 501 * MS, "elapsed_ns": MS}
    link = {"kind": "link", "compiler": "nvjitlink 13.0"}
    write(
        box,
        process(),
        missed(1, "never_seen"),
        compiled(2, **hit),
        compiled(3, **hit, **link),
        compiled(4, compiler="nvvm 2.0", cache="bypass", reason="observe_mode"),
    )
    text = screen(box)
    assert "2 compiles with nvrtc 13.0 in 20.0 ms, 1 hit, 1 miss, 500.0 ms saved" in text
    assert "1 link with nvjitlink 13.0, 1 hit, 500.0 ms saved" in text
    assert "1 compile with nvvm 2.0 in 30.0 ms, 1 bypass" in text
    rows = {row["compiler"]: row for row in box.report()["summary"]["compilers"]}
    linker = rows["nvjitlink 13.0"]
    assert (linker["kind"], linker["cache"]["hit"], linker["saved_ns"]) == ("link", 1, 500 * MS)


def test_reason_of_a_bypass_is_not_given_as_the_cause_of_a_failure(box):
    link = {"kind": "link", "compiler": "driver", "name": "a.ptx", "cache": "bypass"}
    write(box, process(), compiled(1, **link, reason="observe_mode", result=218))
    assert screen(box).endswith("first input a.ptx error 218 (CUDA_ERROR_INVALID_PTX) from driver")


@pytest.fixture
def carrier(box):
    """The real compiler, stripped as it is shipped, under another library's name."""
    path = box.root / "libsimulator.so"
    path.symlink_to(toolkit_library("nvrtc"))
    return str(path)


def test_static_nvrtc_is_reported(box, carrier):
    write(box, process(), load(1, owner=carrier), load(2, owner=carrier))
    assert f"Unseen libsimulator.so {UNSEEN}" in screen(box)
    assert fields(box.report()["summary"]["static_nvrtc"], "owner", "events") == [(carrier, 2)]
    assert fields(box.report()["findings"], "id", "events") == [("static_nvrtc", 2)]


@pytest.mark.parametrize("place", [{"address": 4096}, {"file": "a.cubin"}])
def test_only_images_from_the_heap_raise_the_suspicion(box, carrier, place):
    write(box, process(), load(owner=carrier, **place))
    assert UNSEEN not in screen(box)


def test_nvrtc_itself_and_its_callers_are_not_suspects(box):
    owners = [toolkit_library("nvrtc"), HOSTS / "nvrtc_host"]
    write(box, process(), *(load(n, owner=str(owner)) for n, owner in enumerate(owners)))
    assert box.report()["summary"]["static_nvrtc"] == []


def test_owners_that_are_no_libraries_are_passed_over(box):
    os.mkfifo(box.root / "pipe")
    (box.root / "cut").write_bytes((HOSTS / "nvrtc_host").read_bytes()[:100])
    owners = [box.root / name for name in ("pipe", "cut", "absent", ".")]
    write(box, process(), *(load(n, owner=str(owner)) for n, owner in enumerate(owners)))
    assert UNSEEN not in screen(box)
