"""`inspect` and `extract` agree with cuobjdump, and with what the driver then does."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cuobjdump
import pytest
from checks import assert_worked, require_modules
from machine import gpu


@pytest.mark.slow
@pytest.mark.parametrize("name", cuobjdump.LIBRARIES)
def test_all_that_cuobjdump_finds_is_listed_and_extracted_alike(name, tmp_path):
    path = cuobjdump.library(name)
    if not path or not cuobjdump.program():
        pytest.skip(f"needs cuobjdump and {cuobjdump.LIBRARIES[name]}")
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(cuobjdump.listed_by_peer, path),
            pool.submit(cuobjdump.listed_by_jitlens, path),
            pool.submit(cuobjdump.extracted_by_peer, path, gpu()[1], tmp_path / "peer"),
            pool.submit(cuobjdump.extracted_by_jitlens, path, gpu()[1], tmp_path / "ours"),
        ]
    peer, ours, peer_files, our_files = (job.result() for job in jobs)
    unequal = sorted(name for digest, name in peer_files.items() if digest not in our_files)
    print(f"{path}: cuobjdump lists {peer.total()}, jitlens {ours.total()}")
    print(f"only jitlens lists {dict(ours - peer)}; only cuobjdump {dict(peer - ours)}")
    print(f"distinct files: {len(peer_files)} and {len(our_files)}; {len(unequal)} have no equal")
    assert peer
    assert not peer - ours
    assert peer_files
    assert not unequal, unequal[:10]


def assert_predicted(run):
    """Compares each load of an embedded image with `inspect` for this machine's GPU."""
    every_load = run.events("load")
    loads = [load for load in every_load if "address" in load]
    assert loads, run.evidence()
    predictions = {
        (file["path"], image.get("address")): image["verdict"]
        for owner in {load["owner"] for load in loads}
        for file in cuobjdump.inspect("--no-deps", owner)
        for image in file["images"]
    }
    outcomes = [
        (load, predictions.get((load["owner"], load["address"])), load["verdict"]) for load in loads
    ]
    print(Counter((load["owner"].rpartition("/")[2], *pair) for load, *pair in outcomes))
    print(f"{len(every_load) - len(loads)} more loads were of images made or unpacked at run time")
    wrong = [outcome for outcome in outcomes if outcome[1] != outcome[2]]
    assert not wrong, wrong[:5]


@pytest.mark.slow
def test_every_embedded_image_that_pytorch_loads_is_predicted(lens):
    require_modules("torch")
    run = lens.run_job("torch", env={"JITLENS_MODE": "observe"})
    assert_worked(run)
    assert_predicted(run)


@pytest.mark.parametrize("program", ["answer-neither-static", "answer-ptx-shared", "linked"])
def test_a_programs_verdict_is_predicted(lens, program):
    assert_predicted(lens.run_fixture(program, env={"JITLENS_MODE": "observe"}))
