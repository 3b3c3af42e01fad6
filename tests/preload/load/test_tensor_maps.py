"""Errors 1 and 716 from tensor maps get a cause and a remedy."""

import pytest
from harness import HOSTS

ROUTES = ["linked", "dlsym", "proc"]
CHECK = {"JITLENS_CHECK": " TensorMap "}


def run_host(
    box, route="linked", map_offset=0, data_offset=0, box_rows=16, *, habit="plain", env=None
):
    """Also requires that the program gets the answers that it gets without jitlens."""
    argv = [HOSTS / "tensormap_host", route, map_offset, data_offset, box_rows, habit]
    run = box.run(*argv, env=env)
    plain = box.run(*argv, preload=False)
    assert run.stdout.splitlines()[:2] == plain.stdout.splitlines()[:2]
    return run


def findings(box):
    return {finding["id"]: finding for finding in box.report()["findings"]}


@pytest.mark.parametrize("route", ROUTES)
def test_a_failed_encode_names_the_argument_and_the_rule(box, route):
    run = run_host(box, route, data_offset=8)
    assert run.stdout.startswith("encode=1\n")
    assert "globalAddress is 0x" in run.stderr
    assert "8, but must be 16-byte aligned" in run.stderr
    finding = findings(box)["tensormap_encode"]
    assert finding["title"].startswith("tensormap_host: cuTensorMapEncodeTiled failed")
    assert "Pad the tensor's offset" in finding["remedy"][0]


def test_every_broken_rule_is_listed(box):
    run = run_host(box, data_offset=4, box_rows=300, env={"JITLENS_NOTICES": "off"})
    assert run.stderr == ""
    evidence = findings(box)["tensormap_encode"]["evidence"]
    assert len(evidence) == 2
    assert evidence[1] == "boxDim[1] is 300, but must be from 1 to 256"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("offset", [16, 32])
def test_a_misaligned_map_is_told_at_its_copy_and_after_the_fault(box, route, offset):
    run = run_host(box, route, map_offset=offset, env=CHECK)
    assert run.stdout.startswith("encode=0 copy=0 launch=0 sync=716\n")
    assert f"only {offset}-byte aligned" in run.stderr
    found = findings(box)
    assert f"only {offset}-byte aligned" in found["tensormap_misaligned"]["title"]
    (suspect,) = found["misaligned_address"]["evidence"]
    assert suspect.startswith("Suspect: argument 1 of gemm(void const*, int*) is 0x")
    assert "64 bytes" in found["misaligned_address"]["remedy"][0]


@pytest.mark.parametrize("route", ROUTES)
def test_an_aligned_map_gets_no_warning(box, route):
    run = run_host(box, route, map_offset=64, data_offset=16, env=CHECK)
    assert run.stdout.startswith("encode=0 copy=0 launch=0 sync=0\n")
    assert (run.stderr, run.records("tensormap")) == ("", [])


def test_a_missing_context_is_not_blamed_on_the_arguments(box):
    run = run_host(box, data_offset=8, habit="no_context")
    assert run.stdout.startswith("encode=201\n")
    assert run.stderr.endswith("error 201: the calling thread has no valid context\n")
    finding = findings(box)["tensormap_encode"]
    assert finding["title"].endswith("error 201: the calling thread has no valid context")
    assert "cudaSetDevice" in finding["remedy"][0]


def test_a_map_that_its_library_patched_is_still_known(box):
    run_host(box, map_offset=16, habit="patch", env=CHECK)
    assert "tensormap_misaligned" in findings(box)


def test_launches_that_were_not_seen_are_not_called_innocent(box):
    run = run_host(box, map_offset=16, habit="early_launch", env=CHECK)
    assert "No launch could be examined" in run.stderr
    finding = findings(box)["misaligned_address"]
    assert finding["evidence"][0].startswith("No launch could be examined")
    assert "64 bytes" in finding["remedy"][0]


@pytest.mark.parametrize("route", ["dlsym", "proc"])
def test_launches_are_hooked_only_on_request(box, route):
    run = run_host(box, route, map_offset=16)
    assert "launch hooked=0" in run.stdout
    assert (run.stderr, run.records("tensormap")) == ("", [])
    assert "launch hooked=1" in run_host(box, route, env=CHECK).stdout


def test_ranks_with_one_problem_share_a_finding(box):
    for _ in range(3):
        run_host(box, data_offset=8)
    (finding,) = box.report()["findings"]
    assert finding["events"] == 3
