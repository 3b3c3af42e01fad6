"""Beside NVIDIA's debugger, and with another major version of the runtime."""

import shutil

import pytest
from checks import assert_served
from machine import FIXTURES, SOURCE, toolkit


def test_cuda_12s_runtime(lens):
    if not (FIXTURES / "cudart12").exists():
        pytest.skip("needs the CUDA 12 runtime that scripts/setup test installs")
    env = {"LD_LIBRARY_PATH": SOURCE / ".deps/compilers/12"}
    for cache in ("miss", "hit"):
        run = lens.run_fixture("cudart12", FIXTURES / "answer.fatbin", env=env)
        assert run.stdout == "result=42 on CUDA 12\n", run.evidence()
        assert_served(run, "", cache)
        assert run.events("register")


def test_cuda_gdb(plain, lens):
    debugger = shutil.which("cuda-gdb") or shutil.which(toolkit() / "bin/cuda-gdb")
    if not debugger:
        pytest.skip("needs cuda-gdb")
    steps = ["set cuda break_on_launch application", "run", "continue"]
    command = [debugger, "-batch", *(word for step in steps for word in ("-ex", step))]

    def stops(run):
        assert "result=42" in run.stdout, run.evidence()
        return "answer<<<" in run.stdout

    reference = plain.run(*command, FIXTURES / "answer-ptx-static")
    if "result=42" not in reference.stdout:
        pytest.skip(f"cuda-gdb does not work here: {reference.stderr[-200:]}")
    for cache in ("miss", "hit"):
        run = lens.run(*command, FIXTURES / "answer-ptx-static")
        print(cache, "stopped in the kernel:", stops(run))
        assert stops(run) == stops(reference)
        assert_served(run, "answer", cache)
