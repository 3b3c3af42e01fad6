"""A program sees the same of a link, call by call, with and without jitlens."""

import json
import re
import subprocess
import sys

import machine
import pytest

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"
SOURCES = {
    "caller": ".extern .func helper();\n.visible .entry caller() { call helper; ret; }\n",
    "helper": ".visible .func helper() { nanosleep.u32 1; ret; }\n",
    "other": ".visible .func helper() { nanosleep.u32 2; ret; }\n",
    "warning": ".visible .entry bounded() .minnctapersm 2 { ret; }\n",
    "invalid": ".visible .entry broken() { no_such_instruction; }\n",
}
MAX_REGISTERS, VERBOSE, LINE_INFO = 0, 12, 13
BOTH = [["add", "ptx", "../caller.ptx"], ["add", "ptx", "../helper.ptx"]]
END = [["complete"], ["load", "caller"], ["destroy"]]
WARNING = ["add", "ptx", "../warning.ptx"]

SUCCESSES = {
    "plain": [["create"], *BOTH, *END],
    "verbose": [["create", 8192, [[VERBOSE, 1]]], *BOTH, *END],
    "warning": [["create"], WARNING, *BOTH, *END],
    "short_log": [["create", 20, [[VERBOSE, 1]]], WARNING, *BOTH, *END],
    "options": [
        ["create", 4096, [[LINE_INFO, 1]]],
        ["add", "ptx", "../caller.ptx", [[MAX_REGISTERS, 40]]],
        ["file", "ptx", "../helper.ptx"],
        *END,
    ],
}
# Each starts as a link that is stored by then, so the calls that it shares are replayed.
DEPARTURES = {
    "other_input": [*BOTH[:1], ["add", "ptx", "../other.ptx"], *END],
    "invalid": [*BOTH[:1], ["add", "ptx", "../invalid.ptx"], ["destroy"]],
    "unresolved": [*BOTH[:1], ["complete"], ["destroy"]],
}


@pytest.fixture(autouse=True)
def _sources(tmp_path):
    for name, body in SOURCES.items():
        (tmp_path / f"{name}.ptx").write_text(HEADER + body)


def link(side, script, api="driver", library="libcuda.so.1", env=None):
    """What the program saw, with times of the same width blanked, and what the cache did."""
    run = side.run(
        sys.executable, machine.PROGRAMS / "links.py", api, library, json.dumps(script), env=env
    )
    assert run.returncode == 0, run.evidence()
    seen = run.stdout
    if "Compile time" in seen:  # Its digits change the log's size too.
        seen = re.sub(r"Compile time = [\d.]+|0x77[0-9a-f]{5}[1-9a-f][0-9a-f]{2}", "?", seen)
    caches = [event["cache"] for event in run.events("link")] if side.preload else []
    print(side.root.name, caches, seen[:1500], sep="\n")
    return seen + run.stderr, caches


@pytest.mark.parametrize("cache_disabled", ["0", "1"])
@pytest.mark.parametrize("name", SUCCESSES)
def test_driver_link_is_the_same_on_a_miss_and_on_a_hit(plain, lens, name, cache_disabled):
    env = {"CUDA_CACHE_DISABLE": cache_disabled}
    reference, _ = link(plain, SUCCESSES[name], env=env)
    assert '["load", 0,' in reference
    for cache in ("miss", "hit"):
        assert link(lens, SUCCESSES[name], env=env) == (reference, [cache])


@pytest.mark.parametrize("name", DEPARTURES)
def test_driver_link_that_departs_from_a_stored_one(plain, lens, name):
    env = {"CUDA_CACHE_DISABLE": "1"}
    start = [["create"], WARNING]
    link(lens, [*start, *BOTH, *END], env=env)
    script = start + DEPARTURES[name]
    cache = "miss" if name == "other_input" else "bypass"
    assert link(lens, script, env=env) == (link(plain, script, env=env)[0], [cache])


def test_nvjitlink_lto_beside_the_driver(plain, lens, tmp_path):
    libraries = sorted(machine.toolkit().glob("lib*/libnvJitLink.so.1?"))
    if not libraries:
        pytest.skip("the toolkit has no nvJitLink")
    arch = machine.gpu()[1]
    (tmp_path / "kernel.cu").write_text("__global__ void triple(float *x) { *x *= 3; }\n")
    nvcc = [machine.toolkit() / "bin/nvcc", "-fatbin", "-rdc=true", "kernel.cu"]
    subprocess.run(
        [*nvcc, f"-gencode=arch=compute_{arch},code=lto_{arch}"], cwd=tmp_path, check=True
    )
    script = [["create", f"-arch=sm_{arch}", "-lto"], ["add", "fatbin", "../kernel.fatbin"]]
    script += [["complete"], ["get", "Cubin"], ["destroy"]]
    reference, _ = link(plain, script, "nvjitlink", libraries[0])
    assert '["get", [0,' in reference
    for cache in ("miss", "hit"):
        assert link(lens, script, "nvjitlink", libraries[0]) == (reference, [cache])
