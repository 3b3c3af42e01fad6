"""The real driver's errors 1 and 716 get their causes."""

import sys

import pytest
from checks import assert_same_output
from machine import PROGRAMS, gpu

CHECK = {"JITLENS_CHECK": "tensormap"}
MAX_LOGGED_CAUSES = 64


@pytest.fixture(autouse=True)
def _gpu_with_tensor_maps():
    if int(gpu()[1]) < 90:
        pytest.skip("tensor maps need compute capability 9.0")


def run_both(plain, lens, *arguments, env=None):
    run = lens.run_fixture("tma", *arguments, env=env)
    assert_same_output(run, plain.run_fixture("tma", *arguments))
    print(run.stderr)
    return run, {finding["id"]: finding for finding in run.report()["findings"]}


@pytest.mark.parametrize("offset", ["16", "32"])
def test_a_misaligned_map_is_named(plain, lens, offset):
    run, found = run_both(plain, lens, offset, "0", env=CHECK)
    assert "sync=716" in run.stdout
    assert f"only {offset}-byte aligned" in found["tensormap_misaligned"]["title"], run.evidence()
    (suspect,) = found["misaligned_address"]["evidence"]
    assert suspect.startswith("Suspect: argument 1 of load_tile(")


def test_an_aligned_map_gets_no_warning(plain, lens):
    run, found = run_both(plain, lens, "64", "0", env=CHECK)
    assert (run.stdout, run.stderr, found) == ("encode=0\nsync=0\nresult=7070707\n", "", {})


def test_misaligned_data_is_named_without_the_setting(plain, lens):
    run, found = run_both(plain, lens, "0", "8")
    assert run.stdout == "encode=1\n"
    assert "globalAddress must be 16-byte aligned" in found["tensormap_encode"]["title"]


@pytest.mark.parametrize("seed", range(16))
def test_every_refusal_of_random_maps_gets_a_cause(plain, lens, seed):
    command = (sys.executable, PROGRAMS / "tensor_maps.py", str(seed), "100")
    run = lens.run(*command)
    assert run.returncode == 0, run.evidence()
    assert_same_output(run, plain.run(*command))
    causes = [row["broken"] for row in run.records() if row["kind"] == "tensormap"]
    assert 0 < len(causes) < MAX_LOGGED_CAUSES
    assert all(causes), run.stderr
