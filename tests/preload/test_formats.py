"""What a released version stored opens whole in this one. Never change these fixtures: add to them.

tests/fixtures/formats/v1 is of a run that compiled one PTX module, one NVRTC program and one link
of two inputs, against the stand-in driver. The seed is signed with key.txt.
"""

import json
import tarfile

import pytest
from harness import SOURCE
from scripted import HIT, outcomes, use

V1 = SOURCE / "tests/fixtures/formats/v1"
KINDS = ["link", "nvrtc", "ptx"]


def ask(box, *arguments, **env):
    return json.loads(box.tool(*arguments, "--json", env=env).stdout)


def unpack_store(box):
    with tarfile.open(V1 / "store.tar.gz") as archive:
        for member in archive:
            if member.isfile():
                path = box.cache / member.name
                for folder in reversed(path.relative_to(box.root).parents):
                    (box.root / folder).mkdir(mode=0o700, exist_ok=True)
                path.touch(mode=0o600)
                path.write_bytes(archive.extractfile(member).read())


def import_seed(box):
    box.tool("cache", "import", V1 / "job.seed", env={"JITLENS_KEY_FILE": V1 / "key.txt"})


@pytest.mark.parametrize("fill", [unpack_store, import_seed])
def test_entries_and_inputs_are_whole(box, fill):
    fill(box)
    health = ask(box, "cache", "verify", JITLENS_MODE="readonly")
    assert (health["damaged_entries"], health["damaged_indexes"]) == ([], 0)
    entries = ask(box, "cache", "list")["entries"]
    assert sorted(entry["kind"] for entry in entries) == KINDS
    logged = {event["key"] for event in box.events(logs=V1 / "logs")}
    assert {entry["key"] for entry in entries} == logged
    assert len(ask(box, "warm", "--replay", "--dry-run")["tasks"]) == 2


def test_the_stores_counts_are_kept(box):
    unpack_store(box)
    stats = ask(box, "cache", "stats")
    assert (stats["hits"], stats["misses"]) == (3, 3)


@pytest.mark.parametrize("fill", [unpack_store, import_seed])
def test_an_old_cubin_is_still_served(host, box, fill):
    fill(box)
    run = host.run(use(V1 / "scale.ptx"), env={"JITLENS_REUSE": "compatible"})
    assert outcomes(run) == [HIT]


def test_the_log_is_read(box):
    events = box.events(logs=V1 / "logs")
    assert sorted((event["kind"], event["cache"]) for event in events) == [
        (kind, cache) for kind in ("compile", "link", "load") for cache in ("hit", "miss")
    ]
