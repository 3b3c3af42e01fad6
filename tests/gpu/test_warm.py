"""Warming, replay, compatible reuse and rescue, on the real driver."""

import json
from pathlib import Path

import pytest
from checks import assert_worked, cache_uses, require_modules
from machine import FIXTURES, SHIM, SOURCE, TOOL, gpu, toolkit


def warm(side, *arguments):
    run = side.run(TOOL, "warm", "--json", *arguments, env={"LD_PRELOAD": ""})
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout)


@pytest.mark.slow
def test_ptxas_serves_as_compatible_and_replay_makes_it_exact(lens):
    ptxas = toolkit() / "bin/ptxas"
    assert warm(lens, "--ptxas", ptxas, "--arch", gpu()[1], FIXTURES / "sort")["compiled"] == 1
    compatible = lens.run_fixture("sort", env={"JITLENS_REUSE": "compatible"})
    assert_worked(compatible)
    assert [(load["cache"], load["reuse"]) for load in compatible.events("load")] == [
        ("hit", "compatible")
    ]

    assert warm(lens, "--replay")["compiled"] == 1
    exact = lens.run_fixture("sort")
    assert exact.stdout == compatible.stdout
    assert [(load["cache"], load.get("reuse")) for load in exact.events("load")] == [("hit", None)]


@pytest.mark.slow
def test_replay_restores_cupys_hits_under_another_nvrtc(lens):
    require_modules("cupy")
    newer = SOURCE / ".deps/newer/lib/libnvrtc.so.13"
    if not newer.exists():
        pytest.skip("needs the newer toolkit that scripts/setup test installs")
    first = lens.run_job("cupy")
    lens.empty_home()
    print(warm(lens, "--replay", "--nvrtc", newer)["elapsed_ns"] / 1e9, "s for the replay")
    second = lens.run_job("cupy", env={"LD_PRELOAD": f"{SHIM}:{newer}"})
    compilers = [{event["compiler"] for event in run.events("compile")} for run in (first, second)]
    if compilers[0] == {"nvrtc 13.1"}:
        pytest.skip("CuPy uses that NVRTC anyway")
    assert_worked(second)
    assert compilers[1] == {"nvrtc 13.1"}
    print(cache_uses(first), "and then", cache_uses(second))
    assert cache_uses(second)["hit"] > cache_uses(first).total() / 2, second.evidence()
    # CuPy renames its programs, and the symbols of some hold that name.
    for event in second.events("compile"):
        if event["cache"] != "hit":
            entry = lens.store / "v1" / event["key"][:2] / event["key"]
            symbol = f"_{Path(event['name']).name.replace('.', '_')}_"
            assert symbol.encode() in entry.read_bytes(), second.evidence()


def test_a_newer_ptxas_rescues_error_222(lens, plain, newer_toolkit):
    assert plain.run_fixture("answer-newer").stdout == "cudaErrorUnsupportedPtxVersion\n"
    ptxas = {"JITLENS_PTXAS": newer_toolkit / "bin/ptxas"}
    for env, cache in ((ptxas, "miss"), (ptxas, "hit"), ({"JITLENS_REUSE": "compatible"}, "hit")):
        run = lens.run_fixture("answer-newer", env=env)
        assert run.stdout == "result=42\n", run.evidence()
        assert [(load["cache"], load["reuse"]) for load in run.events("load")] == [
            (cache, "rescued")
        ]
