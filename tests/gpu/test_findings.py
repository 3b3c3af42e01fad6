"""A program that cannot run gets its cause and a remedy that works."""

import json
import shlex
import subprocess

import pytest
from checks import assert_worked
from machine import PROGRAMS, TOOL, toolkit


def test_following_the_advice_fixes_a_missing_binary(lens):
    run = lens.run_fixture("answer-neither-static")
    finding = run.report()["findings"][0]
    print(finding)
    assert finding["id"] == "no_binary"
    assert "kernel answer" in finding["evidence"]

    rebuilt = lens.root / "rebuilt"
    advice = shlex.split(finding["remedy"][1])
    subprocess.run(
        [toolkit() / "bin/nvcc", *advice, PROGRAMS / "answer.cu", "-o", rebuilt], check=True
    )
    run = lens.run(rebuilt)
    assert_worked(run)
    assert {load["verdict"] for load in run.events("load")} == {"sass"}


@pytest.mark.usefixtures("newer_toolkit")
def test_too_new_ptx_names_toolkit_and_driver(lens):
    run = lens.run_fixture("answer-newer")
    assert run.stdout == "cudaErrorUnsupportedPtxVersion\n", run.evidence()
    finding = run.report()["findings"][0]
    print(finding, run.stderr)
    assert finding["id"] == "ptx_too_new"
    assert "comes from CUDA 13.1" in finding["evidence"][0]
    assert "driver of branch 590" in finding["remedy"][0]


def test_doctor_sees_the_preload_serve(plain):
    run = plain.run(TOOL, "doctor", "--json")
    print(run.stdout)
    checks = {check["name"]: check["status"] for check in json.loads(run.stdout)["checks"]}
    assert {checks[name] for name in ("driver", "gpus", "compiler", "preload")} == {"ok"}
