"""The store on disks that are small, full or without locks, and under contention."""

import fcntl
import json
import random
import shlex
import subprocess

import pytest
from harness import HOSTS, TOOL, files_under
from mounts import on_small_disk
from releases import unpack_store
from scripted import HIT, MISS, bypass, fields, outcomes, use
from sharing import command_of, finish

KIB = 1024


def du(folder):
    return int(subprocess.check_output(["du", "-sB1", folder]).split()[0])


def stats(box):
    return json.loads(box.tool("cache", "stats", "--json").stdout)


@pytest.fixture(scope="module")
def loads(images):
    """Scripts that each load another module."""
    return [use(images.ptx(factor=factor)) for factor in range(30)]


def test_the_limit_bounds_what_du_counts(host, box, loads):
    limit = {"JITLENS_MAX_SIZE": "600K"}
    assert outcomes(host.run(" ".join(loads), env=limit)) == [MISS] * len(loads)
    assert 500 * KIB < du(box.cache) <= 600 * KIB
    assert stats(box)["disk_bytes"] == du(box.cache)
    assert outcomes(host.run(f"{loads[-1]} {loads[0]}", env=limit)) == [HIT, MISS]
    assert box.tool("cache", "trim", env=limit).stdout.startswith("Removed 0 entries")
    box.tool("cache", "trim", "--size=300K")
    assert 200 * KIB < du(box.cache) <= 300 * KIB
    box.tool("cache", "clear")
    assert list(box.cache.glob("v1/??")) == []


def test_a_store_of_the_first_release_comes_within_the_limit(host, box, loads):
    unpack_store(box)
    assert du(box.cache) > 250 * KIB
    host.run(loads[0], env={"JITLENS_MAX_SIZE": "250K"})
    assert du(box.cache) <= 250 * KIB
    assert outcomes(host.run(loads[0])) == [HIT]


def test_a_large_input_does_not_push_out_its_own_result(host, images):
    noise = random.Random(1).randbytes(300 * KIB).hex()
    script = use(images.ptx(body=f"// {noise}\n"))
    runs = [host.run(script, env={"JITLENS_MAX_SIZE": "440K"}) for _ in range(3)]
    assert [outcomes(run) for run in runs] == [[MISS], [HIT], [HIT]]


def run_on_disk(box, mount_options, *steps):
    """Runs shell commands with the store on a small disk. Gives what they print."""
    command = on_small_disk(box, mount_options)
    env = {"JITLENS_CACHE_DIR": box.root / "disk/cache"}
    return box.run(*command, "sh", "-ec", "\n".join(steps), env=env).stdout


def load_all(scripts):
    return f"{shlex.quote(str(HOSTS / 'host'))} {' '.join(scripts)} >/dev/null"


JITLENS = shlex.quote(str(TOOL))
FILL = "cat /dev/zero >>disk/zeros || true; for n in $(seq 200); do touch disk/$n || break; done"
DISKS = ["size=500k,nr_inodes=200", "size=20m,nr_inodes=60"]


@pytest.mark.parametrize("disk", DISKS)
def test_a_full_disk_evicts(box, loads, disk):
    run_on_disk(box, disk, load_all([*loads, loads[-1], loads[0]]))
    assert fields(box.events("load"), "cache", "reason") == [
        *[("miss", None)] * len(loads),
        ("hit", None),
        ("miss", None),
    ]


@pytest.mark.parametrize("damage", ["true", "rm disk/cache/v1/ledger disk/cache/v1/*/index"])
def test_a_disk_that_others_filled_evicts(box, loads, damage):
    run_on_disk(box, DISKS[0], load_all(loads[:4]), damage, FILL, load_all([loads[4]] * 2))
    assert fields(box.events("load"), "cache", "reason")[4:] == [("miss", None), ("hit", None)]


def test_a_result_larger_than_the_disk_evicts_nothing(box, images, loads):
    large = use(images.ptx(body=".visible .global .b8 table[1000000] = {1};\n"))
    run_on_disk(box, "size=800k", load_all([loads[0], large, large, loads[0]]))
    assert fields(box.events("load"), "cache") == ["miss", "miss", "bypass", "hit"]


@pytest.mark.parametrize("action", ["trim --size=1K", "trim --older-than=1ms", "clear"])
@pytest.mark.parametrize("lost", ["", "ledger counters */index"])
def test_trim_and_clear_need_no_free_block_or_inode(box, loads, action, lost):
    damage = f"(cd disk/cache/v1; mkdir -p 00; rm -f {lost})"
    clean = f"{JITLENS} cache {action} >&2; find disk/cache/v1 -path '*/v1/??/*' -o -name '??'"
    assert run_on_disk(box, DISKS[0], load_all(loads[:3]), damage, FILL, clean) == "disk/cache/v1\n"


def test_counts_survive_a_busy_table(node):
    node.work("ptx")
    command = command_of("ptx", node.images)
    with (node.cache / "v1/counters").open("r+") as table:
        fcntl.lockf(table, fcntl.LOCK_EX)
        finish([node.start(*command) for _ in range(20)])
        assert fields([stats(node)], "hits", "misses") == [(20, 1)]
    node.work("ptx")
    assert fields([stats(node)], "hits", "misses") == [(21, 1)]
    assert not (node.cache / "v1/counters.late").exists()


def without_locks(box, preload=True):
    others = box.environment(preload=preload).get("LD_PRELOAD", "")
    return {"LD_PRELOAD": f"{others} {HOSTS / 'libno_locks.so'}"}


def test_without_locks_the_driver_caches_and_the_user_is_told(host, box, loads):
    host.run(loads[0])
    before = files_under(box.cache)
    runs = [host.run(f"{loads[0]} {loads[1]}", env=without_locks(box)) for _ in range(2)]
    assert [outcomes(run) for run in runs] == [[HIT, bypass("store_no_locks")]] * 2
    assert [len(run.calls("compile")) for run in runs] == [1, 0]
    assert files_under(box.cache) == before
    assert "has no file locks" in box.tool("report").stdout
    env = without_locks(box, preload=False)
    assert "has no file locks" in box.tool("doctor", env=env, status=1).stdout
    box.tool("cache", "clear", env=env)
    assert stats(box)["entries"] == 0


@pytest.mark.parametrize("kind", ["nvrtc", "link"])
def test_without_locks_other_compilers_are_bypassed(node, kind):
    assert node.work(kind, env=without_locks(node)) == "store_no_locks"
    assert fields(node.finished(), "cache") == ["bypass"]
