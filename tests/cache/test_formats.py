"""What a released version stored opens whole in this one. Never change these fixtures: add to them.

tests/fixtures/formats/v1 is of a run that compiled one PTX module, one NVRTC program and one link
of two inputs, against the stand-in driver. The seed is signed with key.txt. snapshot.seed has the
snapshot "job" of a small Triton cache, saved for sm_90 on x86-64.

v1-of-0.2 has the kinds of entry that release 0.2 added, in the same formats and signed with the
same key. It is of two runs of one `nvcc -cubin`, with a snapshot.
"""

import json
import platform

import pytest
from releases import V1, V1_OF_0_2, unpack_store
from scripted import HIT, outcomes, use

KINDS = ["link", "nvrtc", "ptx"]


def ask(box, *arguments, **env):
    return json.loads(box.tool(*arguments, "--json", env=env).stdout)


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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the snapshot is for x86-64")
def test_the_snapshot_is_restored(box):
    seed = {"JITLENS_SEEDS": V1 / "snapshot.seed", "JITLENS_KEY_FILE": V1 / "key.txt"}
    assert ask(box, "snapshot", "restore", "job", **seed)["files"] == 3
    folder = box.home / ".triton/cache/KEY"
    group = json.loads((folder / "__grp__add.json").read_text())
    assert group == {"child_paths": {"add.cubin": str(folder / "add.cubin")}}
    assert (folder / "link").read_text() == "code\n"
    assert (folder / "add.cubin").stat().st_mtime == 1_700_000_000


@pytest.mark.parametrize("source", ["store", "seed"])
def test_the_entries_of_release_0_2_are_whole(box, source):
    if source == "store":
        unpack_store(box, V1_OF_0_2)
    else:
        box.tool(
            "cache", "import", V1_OF_0_2 / "job.seed", env={"JITLENS_KEY_FILE": V1 / "key.txt"}
        )
    health = ask(box, "cache", "verify", JITLENS_MODE="readonly")
    assert (health["damaged_entries"], health["damaged_indexes"]) == ([], 0)
    entries = {entry["kind"]: entry["key"] for entry in ask(box, "cache", "list")["entries"]}
    assert sorted(entries) == ["cicc", "nvcc", "ptxas", "snapshot", "snapshot-pack"]

    events = box.events(logs=V1_OF_0_2 / "logs")
    assert sorted(event["cache"] for event in events) == ["hit", "miss", "miss", "miss"]
    assert all(event["key"] == entries[event["compiler"].split()[0]] for event in events)
