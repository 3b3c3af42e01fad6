"""Snapshots as entries: in the store, in seeds and on the remote, and when those fail."""

import json
import os
import random
import shutil
import time
from itertools import count

import pytest
from harness import FAKE, TOOL, files_under
from mounts import on_small_disk
from servers import Redis, delayed, proxied, reserved_port
from sharing import finish
from snapshots import TRITON, content_of, days_ago, fill, listed, noise, packs_of, restore, save

FILES = {"a/one": b"1" * 1000, "a/two": noise(1000), "b/three": b"3"}


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "remote").mkdir()
    return f"file://{tmp_path}/remote"


def saved_on(box, files=FILES, **options):
    fill(box.home / TRITON, files)
    save(box, **options)
    return box


def restored_on(box, **options):
    restore(box, **options)
    return content_of(box.home / TRITON)


def emptied(box):
    shutil.rmtree(box.home)
    box.home.mkdir()
    return box


def test_a_snapshot_belongs_to_its_name_and_architecture(box):
    emptied(saved_on(box))
    assert restore(box, name="other", status=1)["reason"] == "no_snapshot"
    assert restore(box, env={"FAKE_CUDA_DEVICES": "80"}, status=1)["arch"] == "sm_80"
    assert restore(box, env={"FAKE_CUDA_DEVICES": "90,80,90"}, status=1)["arch"] == "sm_80+sm_90"
    assert content_of(box.home) == {}
    assert (
        restore(box, "--arch", "9.0", name=' "job" ', env={"FAKE_CUDA_DEVICES": "80"})["files"] == 3
    )


def test_nvml_tells_the_architecture_unless_the_gpus_differ(box):
    def arch(**env):
        env["LD_LIBRARY_PATH"] = f"{FAKE}/nvml:{FAKE}"
        return restore(box, env=env, status=1)["arch"]

    assert arch(FAKE_NVML_DEVICES="100,100") == "sm_100"
    assert arch(FAKE_NVML_DEVICES="100,90") == "sm_90"
    crash = box.tool("snapshot", "save", "job", env={"LD_LIBRARY_PATH": FAKE / "nvml"}, status=2)
    assert "name it with --arch" in crash.stderr


def test_content_is_compressed_and_stored_once(box):
    common = {f"{number:02}/file": noise(100_000, number) for number in range(0, 60, 2)}
    fill(box.home / TRITON, {**common, "copy": common["00/file"], "text": "text " * 1_000_000})
    assert 3_000_000 < save(box)["stored_bytes"] < 3_020_000

    own = {f"{number:02}/file": noise(1000, number) for number in range(1, 60, 2)}
    fill(box.home / TRITON, own)
    assert save(box, name="other")["stored_bytes"] < 31_000
    expected = content_of(box.home / TRITON)
    assert restored_on(emptied(box), name="other") == expected

    # A small snapshot does not pull in a large pack for one file.
    saved_on(emptied(box), {"x": common["00/file"]}, name="small")
    assert restore(emptied(box), name="small")["stored_bytes"] < 101_000


def test_many_small_saves_leave_few_packs(box):
    files = {}
    for number in range(40):
        files[f"{number}/file"] = noise(100, number)
        saved_on(box, {f"{number}/file": files[f"{number}/file"]})
    box.tool("snapshot", "restore", "job", env={"JITLENS_RUN": "now"})
    exported = box.tool("cache", "export", "--last-run", "job.seed").stdout
    assert int(exported.split()[1]) < 25
    assert restored_on(emptied(box)) == files


def test_an_old_seed_alone_restores_and_is_not_copied(machine):
    reader = machine(seeds=saved_on(machine(), env=days_ago(40)).export())
    assert restore(reader)["tier"] == "seed"
    assert content_of(reader.home / TRITON) == FILES
    assert save(reader)["files"] == 0
    assert [(row["name"], row["files"], row["tiers"]) for row in listed(reader)] == [
        ("job", 3, ["seed"])
    ]

    saved_on(reader, {"c": b"4"})
    assert restored_on(machine(seeds=reader.export())) == {**FILES, "c": b"4"}


def test_the_seed_of_a_run_has_its_snapshot_from_any_tier_and_no_other(machine):
    first = saved_on(saved_on(machine(), {"other": "x"}, name="other"))
    second = machine(seeds=first.export(), snapshot="job")
    second.tool("run", "true")
    third = machine(seeds=second.export("--last-run"))
    assert [row["name"] for row in listed(third)] == ["job"]
    assert restored_on(third) == {**FILES, "other": b"x"}


def next_seed(box, days, files, read=()):
    """What a CI job exports that restores, reads and adds files, `days` ago."""
    env = days_ago(days)
    box.tool("snapshot", "restore", "job", env=env, status=None)
    for name in read:
        path = box.home / TRITON / name
        os.utime(path, ns=(time.time_ns() - days * 86400 * 10**9, path.stat().st_mtime_ns))
    fill(box.home / TRITON, files)
    save(box, env={**env, "JITLENS_RUN": "ci"})
    return box.export("--run", "ci")


def test_a_chain_of_seeds_drops_what_is_unused_and_nothing_else(machine):
    seed = next_seed(machine(), 50, {"used/a": "1", "unused/a": noise(1 << 20)})
    seed = next_seed(machine(seeds=seed), 25, {}, read=["used/a"])
    seed = next_seed(machine(seeds=seed), 0, {"new/a": "2"})
    assert restored_on(machine(seeds=seed)) == {"used/a": b"1", "new/a": b"2"}
    seed = next_seed(machine(seeds=seed), 0, {"new/b": "3"})  # An addition repacks.
    assert seed.stat().st_size < 1 << 19


def test_a_store_that_used_an_old_seed_restores_from_its_successor(machine):
    old = next_seed(machine(), 3, {"a/f": "1", "b/f": "2"})
    node = machine()
    restore(node, env={"JITLENS_SEEDS": old})
    os.utime(
        node.home / TRITON / "b/f",
        ns=(time.time_ns(), (node.home / TRITON / "b/f").stat().st_mtime_ns),
    )
    save(node, env={"JITLENS_SEEDS": old})
    new = saved_on(machine(), {"c/f": "3"}).export()
    assert restored_on(emptied(node), env={"JITLENS_SEEDS": new}) == {"c/f": b"3"}


def test_a_save_that_the_disk_cannot_hold_keeps_the_earlier_one(box):
    fill(box.root, {"old/a/f": noise(3 << 20), "new/b/f": noise(3 << 20, 1)})
    script = """
        export JITLENS_CACHE_DIR=disk/store
        for cache in old new; do TRITON_CACHE_DIR=$cache "$0" snapshot save job; done
        "$0" snapshot restore job"""
    run = box.run(*on_small_disk(box, "size=5m"), "sh", "-c", script, TOOL, preload=False)
    assert "(store_full)" in run.stderr
    assert list(content_of(box.home / TRITON)) == ["a/f"]


def test_a_store_that_restored_from_the_remote_exports_the_snapshot(machine, remote):
    saved_on(machine(remote=remote))
    middle = machine(remote=remote)
    restore(middle)
    assert restored_on(machine(seeds=middle.export())) == FILES
    saved_on(machine(remote=remote), {"c/later": "4"})
    restore(middle)
    assert restored_on(machine(seeds=middle.export())) == {**FILES, "c/later": b"4"}


def test_an_export_says_that_the_remotes_copy_was_out_of_reach(machine):
    saver = saved_on(machine(), env={"JITLENS_RUN": "ci"})
    with reserved_port() as port:
        env = {"JITLENS_REMOTE": f"redis://127.0.0.1:{port}"}
        export = saver.tool("cache", "export", "--run", "ci", "ci.seed", env=env, status=1)
    assert "remote_unreachable" in export.stderr


@pytest.mark.parametrize(("lost_requests", "restored"), [(2, 3), (3, 0)])
def test_a_brief_outage_of_the_remote_loses_no_new_file(machine, tmp_path, lost_requests, restored):
    requests = count(1)

    def cut_the_first(_):
        if next(requests) <= lost_requests:
            raise OSError

    redis = Redis(tmp_path)
    try:
        saved_on(machine(remote=redis.url))
        with proxied(redis.port, cut_the_first, len) as port:
            job = machine(remote=f"redis://127.0.0.1:{port}", snapshot="job")
            job.tool("run", "sh", "-c", f"mkdir -p ~/{TRITON}; printf 4 >~/{TRITON}/c")
        assert job.records("snapshot")[0]["files"] == restored
        assert restored_on(machine(remote=redis.url)) == {**FILES, "c": b"4"}
    finally:
        redis.stop()


def test_a_lasting_store_mends_the_remote_once_a_day(machine, remote, tmp_path):
    node = saved_on(machine(remote=remote, snapshot="job"), env=days_ago(2))
    (pack,) = packs_of(node)
    saved_on(machine(remote=remote), {"c/other": "4"})
    next((tmp_path / "remote").rglob(pack.name)).unlink()
    node.tool("run", "true")
    assert restored_on(machine(remote=remote)) == {**FILES, "c/other": b"4"}


def test_seeds_merge_when_read_and_when_imported(machine):
    seeds = [saved_on(machine(), {name: name}).export() for name in "ab"]
    assert restored_on(machine(seeds=":".join(map(str, seeds)))) == {"a": b"a", "b": b"b"}
    importer = machine()
    importer.tool("cache", "import", *seeds)
    assert restored_on(importer) == {"a": b"a", "b": b"b"}


def test_the_key_file_signs_a_snapshot(machine, remote, tmp_path):
    keys = fill(tmp_path / "keys", {"ours": "a" * 32, "theirs": "b" * 32})
    writer = saved_on(machine(remote=remote, key_file=keys / "ours"))
    for source in ({"remote": remote}, {"seeds": writer.export()}):
        stranger = machine(key_file=keys / "theirs", **source)
        assert restore(stranger, status=2)["reason"] == "mac_mismatch"
        assert content_of(stranger.home) == {}
        assert restored_on(machine(key_file=keys / "ours", **source)) == FILES


def test_a_thousand_files_take_a_few_requests(machine, tmp_path):
    files = {f"{number}/file": noise(100, number) for number in range(1000)}
    redis = Redis(tmp_path)
    try:
        with delayed(redis, 0) as (address, requests):
            saved_on(machine(remote=f"redis://{address}"), files)
            assert sum(b"jitlens:" in request for request in requests) <= 7
            requests.clear()
            reader = machine(remote=f"redis://{address}", snapshot="job")
            assert [row["tiers"] for row in listed(reader)] == [["remote"]]
            assert restored_on(reader) == files
            assert sum(b"jitlens:" in request for request in requests) <= 4
    finally:
        redis.stop()


def test_ranks_that_start_together_restore_once(node):
    files = {f"{number}/file": noise(20_000, number) for number in range(300)}
    emptied(saved_on(node, files))
    ranks = [node.start(TOOL, "snapshot", "restore", "job", "--json") for _ in range(6)]
    assert sorted(json.loads(output)["files"] for output in finish(ranks)) == [0] * 5 + [300]
    assert content_of(node.home / TRITON) == files


def test_savers_of_one_store_merge(node):
    for name in "abcdef":
        fill(node.root / name, {f"shared/{name}": name})
    finish(
        [
            node.start(TOOL, "snapshot", "save", "job", env={"TRITON_CACHE_DIR": name})
            for name in "abcdef"
        ]
    )
    assert restored_on(node) == {f"shared/{name}": name.encode() for name in "abcdef"}


def test_savers_of_one_remote_merge(machine, remote):
    savers = {name: machine(remote=remote) for name in "abcdef"}
    for name, saver in savers.items():
        fill(saver.home / TRITON, {f"shared/{name}": name})
    finish([saver.start(TOOL, "snapshot", "save", "job") for saver in savers.values()])
    assert restored_on(machine(remote=remote)) == {
        f"shared/{name}": name.encode() for name in savers
    }


def test_a_first_save_asks_a_slow_remote_again_before_it_writes(machine, tmp_path):
    """Another machine may have saved since the remote said that it had no such snapshot."""
    redis = Redis(tmp_path)
    try:
        with delayed(redis, 0.1) as (address, requests):
            key = save(saved_on(machine()))["key"].encode()
            saved_on(machine(remote=f"redis://{address}"))
        asked = [b"\nSET\r" in request for request in requests if key in request]
        assert asked == [False, False, False, True, False]
    finally:
        redis.stop()


def test_a_save_without_its_remote_is_kept_and_sent_later(machine, remote):
    saver = machine()
    fill(saver.home / TRITON, FILES)
    with reserved_port() as port:
        saved = save(saver, env={"JITLENS_REMOTE": f"redis://127.0.0.1:{port}"}, status=2)
    assert (saved["reason"], saved["tier"], saved["files"]) == ("remote_unreachable", "local", 3)
    assert save(saver, env={"JITLENS_REMOTE": remote})["tier"] == "remote"
    assert restored_on(machine(remote=remote)) == FILES


def test_a_readonly_remote_is_not_written(machine, remote, tmp_path):
    saved_on(machine(remote=remote, remote_readonly="on"))
    assert files_under(tmp_path / "remote") == []


@pytest.mark.parametrize("harm", ["snapshot_incomplete", "corrupt_entry"])
def test_a_lost_pack_leaves_its_cache_cold_until_the_next_save(box, harm):
    saved_on(box)
    (pack,) = packs_of(box)
    fill(box.home / ".deep_gemm", {"kernel": "whole"})
    saved_on(box, {"c/later": "4"})
    if harm == "corrupt_entry":
        pack.write_bytes(pack.read_bytes()[:-9] + b"damaged!\0")
    else:
        pack.unlink()
    restored = restore(emptied(box), status=2)
    assert (restored["reason"], restored["detail"]) == (harm, "triton")
    assert content_of(box.home) == {".deep_gemm/kernel": b"whole"}

    saved_on(box, {"b/three": FILES["b/three"]})
    assert restored_on(emptied(box)) == {"b/three": b"3", "c/later": b"4"}


@pytest.mark.parametrize("mender", ["the saver", "a new machine"])
def test_a_save_mends_a_remote_that_lost_a_pack(machine, remote, tmp_path, mender):
    saver = saved_on(machine(remote=remote))
    max(files_under(tmp_path / "remote"), key=lambda path: path.stat().st_size).unlink()
    assert restore(machine(remote=remote), status=2)["reason"] == "snapshot_incomplete"
    if mender == "the saver":
        save(saver)
    else:
        cold = machine(remote=remote, snapshot="job")
        fill(cold.root / "made", FILES)
        cold.tool("run", "cp", "-rT", "made", cold.home / TRITON)
    assert restored_on(machine(remote=remote)) == FILES


def test_a_snapshot_larger_than_the_store_is_refused(box):
    saved_on(box)
    fill(box.home / TRITON, {"large": noise(3 << 20)})
    saved = save(box, env={"JITLENS_MAX_SIZE": "2M"}, status=2)
    assert (saved["reason"], saved["detail"]) == (
        "snapshot_too_large",
        "JITLENS_MAX_SIZE is 2.0 MiB",
    )
    assert restored_on(emptied(box)) == FILES


def test_snapshots_are_verified_and_evicted_as_other_entries_are(box):
    saved_on(box)
    box.tool("cache", "verify")
    assert box.tool("snapshot", "list").stdout.splitlines()[1].split()[-3:] == [
        "local",
        "sm_90",
        "job",
    ]
    box.tool("cache", "trim", "--size", "1k")
    assert box.tool("snapshot", "list").stdout == "No snapshots\n"


def killed_at_each_call(box, action, calls, prepare):
    """Yields after each run of the action that SIGKILL ended at another of these system calls."""
    kills = 0
    for call in calls:
        for number in count(1):
            prepare()
            strace = [
                "strace",
                "-fo",
                "/dev/null",
                "-e",
                f"inject={call}:signal=KILL:when={number}",
            ]
            run = box.run(
                *strace, TOOL, "snapshot", action, "job", "--arch", "90", preload=False, status=None
            )
            if run.returncode == 0:
                break
            assert run.returncode == -9, run.stderr
            kills += 1
            yield
    assert kills > len(calls)


KERNELS = {
    f"{key}/{name}": f"{key} {name}".encode()
    for key in "ab"
    for name in ("k.cubin", "__grp__k.json", "k.json")
}
QUICK_CALLS = ["/^rename", "/^p?write"]
OTHER_CALLS = ["/^mkdir", "/^unlink", "fchmod", "utimensat", "flock"]
CALLS = pytest.mark.parametrize(
    "calls",
    [QUICK_CALLS, pytest.param(OTHER_CALLS, marks=pytest.mark.extended)],
    ids=["writes", "others"],
)


@CALLS
def test_a_killed_restore_leaves_no_broken_cache(box, calls):
    root = saved_on(box, KERNELS).home / TRITON
    for _ in killed_at_each_call(
        box, "restore", calls, lambda: fill(emptied(box).home / TRITON, {"a/own": "own"})
    ):
        seen = {name: text for name, text in content_of(root).items() if name[0] != "."}
        assert seen.pop("a/own") == b"own"
        assert seen.items() <= KERNELS.items()
        assert sum(name.startswith("b/") for name in seen) in (0, 3)
        assert "a/__grp__k.json" not in seen or {"a/k.cubin", "a/k.json"} <= seen.keys()
        assert restored_on(box) == {**KERNELS, "a/own": b"own"}


@CALLS
def test_a_killed_save_loses_nothing(machine, remote, tmp_path, calls):
    saver = saved_on(machine(remote=remote))
    reader = machine(remote=remote)
    stores = [saver.cache, tmp_path / "remote"]
    for store in stores:
        shutil.copytree(store, f"{store}.before")
    fill(saver.home / TRITON, {"c/new": b"4", "c/newer": b"5"})
    everything = content_of(saver.home / TRITON)

    def put_back():
        for store in stores:
            shutil.rmtree(store)
            shutil.copytree(f"{store}.before", store)

    def on_the_remote():
        shutil.rmtree(reader.cache, ignore_errors=True)
        return restored_on(emptied(reader))

    for _ in killed_at_each_call(saver, "save", calls, put_back):
        assert on_the_remote() in (FILES, everything)
        local = {"JITLENS_REMOTE": None, "JITLENS_CACHE_DIR": saver.cache}
        assert restored_on(emptied(reader), env=local) in (FILES, everything)
        save(saver)
        assert on_the_remote() == content_of(saver.home / TRITON) == everything


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.extended) for n in range(1, 9))]
)
def test_random_histories_give_a_new_machine_the_latest_of_each_file(machine, remote, seed):
    """Machines write, save, restore, and lose their homes and stores."""
    choose = random.Random(seed).choice
    machines = [machine(remote=remote) for _ in range(3)]
    latest = {}
    for _ in range(40):
        box = choose(machines)
        action = choose(["save", "save", "save another", "restore", "lose home", "lose store"])
        if action == "save":
            path = choose(["", "a/", "b/c/"]) + choose("xyz")
            latest[path] = noise(choose([0, 10, 300_000]), choose(range(4)))
            saved_on(box, {path: latest[path]})
        elif action == "save another":
            save(box, name="other")
        elif action == "restore":
            assert restore(box, status=None).get("reason") == (None if latest else "no_snapshot")
        else:
            shutil.rmtree(box.home if action == "lose home" else box.cache, ignore_errors=True)
    assert restored_on(machine(remote=remote)) == latest
