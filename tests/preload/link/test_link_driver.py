"""cuLink*, on the stand-in driver."""

import json
import shutil

import pytest
from harness import FAKE
from links import Linker, answers, helper

MAX_REGISTERS, INFO_LOG, SYMBOL_COUNT = 0, 3, 19
END = [["complete"], ["destroy"]]


@pytest.fixture
def linker(box):
    return Linker(box, "driver", "libcuda.so.1")


@pytest.mark.parametrize("log_bytes", [20, 4096])
def test_hit_gives_the_cubin_and_the_log_without_the_driver(linker, images, caller, log_bytes):
    warning = ["file", "ptx", images.ptx(directives=".minnctapersm 2")]
    script = [["create", log_bytes], caller, helper(images), warning, ["complete"]]
    run = linker.check(script, "miss", "hit", env={"CUDA_CACHE_DISABLE": 1})
    assert "ptxas" in run.stdout
    assert not run.calls("link_add") + run.calls("link") + run.calls("compile")
    (event,) = run.events("link")
    assert [part["kind"] for part in event["inputs"]] == ["ptx"] * 3
    assert event["inputs"][2]["file"] == str(warning[2])


def test_served_cubin_is_aligned_and_loads(linker, images):
    script = [["create"], ["add", "ptx", images.ptx()], ["complete"]]
    linker.run(script)
    run = linker.run([*script, ["misalignment"], ["load", "scale"], ["destroy"]])
    assert linker.outcomes(run) == ["hit"]
    assert answers(run, "misalignment") + answers(run, "load") == [0, 0]


def test_whatever_changes_the_code_misses(linker, images, caller):
    inputs = [caller, helper(images), *END]
    script = [["create"], *inputs]
    linker.check(script, "miss")
    linker.check([["create"], caller, helper(images, 2), *END], "miss")
    linker.check([["create", 4096, [[MAX_REGISTERS, 40]]], *inputs], "miss")
    linker.check([["create"], [*caller, [[MAX_REGISTERS, 40]]], *inputs[1:]], "miss")
    linker.check(script, "miss", env={"FAKE_CUDA_DEVICES": 80})
    linker.check(script, "miss", env={"LD_LIBRARY_PATH": FAKE / "upgraded"})
    linker.check(script, "driver_switch", env={"CUDA_DISABLE_PTX_JIT": 1})
    linker.check(script, "hit")


def test_replay_keeps_the_options_of_an_input(linker, images):
    first = ["add", "ptx", images.ptx(), [[7, 0]]]
    linker.check([["create"], first, *END], "miss")
    linker.check([["create"], first, helper(images), *END], "miss", "hit")


def test_failure_after_deferred_calls_is_the_drivers_own(linker, images, caller):
    linker.check([["create"], caller, helper(images), *END], "miss")
    for last in ([], [["add", "ptx", images.invalid_ptx()]]):
        run = linker.check([["create"], caller, *last, *END], "compile_failed", "compile_failed")
        assert run.events("link")[0]["result"] != 0
    linker.check([["create"], caller, ["file", "ptx", "absent"], ["destroy"]], "unreadable_file")


def test_replay_uses_the_context_of_the_link(linker, images, caller):
    linker.check([["create"], caller, helper(images), *END], "miss")
    script = [["create"], caller, helper(images), ["set_context", False], ["complete"]]
    run = linker.check([*script, ["has_context"]], "link_irregular_call")
    assert answers(run, "complete")[0][0] == 0


def test_log_that_the_program_overwrote_stays(linker, images, caller):
    linker.check([["create"], caller, helper(images), *END], "miss")
    linker.check([["create"], caller, ["overwrite_log"], helper(images), *END], "hit")
    cleared = ["create", 4096, [], "\0"]
    linker.check([cleared, caller, helper(images), *END], "miss")
    linker.check([cleared, caller, ["overwrite_log"], helper(images), *END], "link_irregular_call")


def test_text_left_in_the_log_buffers_is_outside_the_key(linker, images):
    def script(leftover):
        return [["create", 20, [], leftover], ["add", "ptx", warning], *END]

    warning = images.ptx(directives=".minnctapersm 2")
    env = {"CUDA_CACHE_DISABLE": 1}
    last_line = linker.run(script(""), preload=False, env=env).stdout.splitlines()[-2]
    log = json.loads(last_line)[2][0]
    assert "ptxas" in log
    linker.check(script(log + "\0"), "miss", env=env)
    linker.check(script("whatever the stack held"), "hit", env=env)


def test_miss_names_the_input_or_the_compiler(linker, images, caller):
    def miss(duration, **options):
        script = [["create"], caller, ["file", "ptx", "helper.ptx"], *END]
        shutil.copy(helper(images, duration)[2], linker.box.root / "helper.ptx")
        return linker.run(script, **options).events("link")[0]["miss"]

    assert miss(1)["cause"] == "never_seen"
    assert miss(2) == {"cause": "source", "detail": "helper.ptx changed"}
    upgrade = miss(2, env={"LD_LIBRARY_PATH": FAKE / "upgraded"})
    assert upgrade["cause"] == "compiler"
    assert upgrade["detail"].startswith("libnvidia-ptxjitcompiler.so.")


def test_miss_names_the_gpu_or_the_option_of_an_input(linker, images):
    def miss(options=(), **env):
        script = [["create"], ["add", "ptx", images.ptx(), options], *END]
        return linker.run(script, env=env).events("link")[0]["miss"]

    miss()
    assert miss([[MAX_REGISTERS, 40]]) == {"cause": "option", "detail": "MAX_REGISTERS=40 added"}
    assert miss(FAKE_CUDA_DEVICES=80) == {"cause": "target", "detail": "sm_90 -> sm_80"}


def test_file_that_is_gone_by_the_replay(linker, box, images, caller):
    start = [["create"], ["file", "ptx", "caller.ptx"], ["remove", "caller.ptx"]]
    runs = []
    for duration, preload in ((1, True), (2, True), (2, False)):
        shutil.copy(caller[2], box.root / "caller.ptx")
        runs.append(linker.run([*start, helper(images, duration), *END], preload=preload))
    assert linker.outcomes(runs[1]) == ["link_file_changed"]
    assert runs[1].stdout == runs[2].stdout


def test_first_versions_of_the_functions_are_never_served(linker, images, caller):
    inputs = [caller, helper(images), *END]
    linker.check([["create"], *inputs], "miss")
    assert linker.check([["version", ""], ["create"], *inputs], []).calls("link")
    mixed = [["create"], *inputs[:2], ["version", ""], ["add", "ptx", images.ptx()], *END]
    linker.check(mixed, "link_irregular_call")


def test_options_that_point_elsewhere_bypass(linker, images):
    add = ["add", "ptx", images.ptx()]
    linker.check([["create", 64, [[SYMBOL_COUNT, 0]]], add, *END], "unknown_option")
    linker.check([["create"], [*add, [[INFO_LOG, 0]]], *END], "unknown_option")
