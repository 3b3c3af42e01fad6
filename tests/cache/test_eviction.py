"""The store stays within its size, and `cache list`, `verify` and `trim` tell the truth."""

import json
import os
import time

import pytest
from harness import files_under


def cache(box, *arguments, **options):
    return json.loads(box.tool("cache", *arguments, "--json", **options).stdout)


def keys(box, *options):
    return [entry["key"] for entry in cache(box, "list", *options)["entries"]]


def file_of(box, key):
    return box.cache / "v1" / key[:2] / key


def fill(box, count):
    """Stores PTX results, and gives their keys, oldest first."""
    made = []
    for variant in range(count):
        assert box.work("ptx", variant) == "miss"
        made.append(box.finished()[0]["key"])
    return made


def stored_bytes(box):
    stats = cache(box, "stats")
    return stats["bytes"] + stats["bookkeeping"]["bytes"]


def disk_bytes(box):
    return cache(box, "stats")["disk_bytes"]


def test_the_least_recently_used_go_first(machine):
    box = machine()
    made = fill(box, 4)
    limit = disk_bytes(box)
    box.settings["JITLENS_MAX_SIZE"] = limit
    os.utime(file_of(box, made[0]), (0, time.time() - 3600))
    assert box.work("ptx", 0) == "local"
    assert [box.work("ptx", variant) for variant in (10, 11)] == ["miss", "miss"]
    assert disk_bytes(box) <= limit
    assert made[0] in keys(box)
    assert made[1] not in keys(box)
    assert box.work("ptx", 11) == "local"


def test_a_result_larger_than_the_store_is_still_served(machine):
    box = machine(max_size=" 1 kb")
    assert box.work("ptx") == "entry_too_large"
    assert box.seen[2]
    assert cache(box, "stats")["reasons"] == {"entry_too_large": 1}
    assert "entry_too_large" in box.tool("cache", "stats").stdout


def test_list_describes_results(machine):
    box = machine()
    made = fill(box, 2)
    newest = cache(box, "list")["entries"][0]
    assert keys(box) == made[::-1]
    assert set(keys(box, "--all")) > set(made)
    assert (newest["kind"], newest["bytes"]) == ("ptx", file_of(box, made[1]).stat().st_size)
    assert newest["compiler"].startswith("libnvidia-ptxjitcompiler")
    assert made[0][:12] in box.tool("cache", "list").stdout


def test_verify_sets_damage_aside_and_keeps_the_rest(machine):
    box = machine()
    flipped, unindexed = fill(box, 2)
    assert cache(box, "verify")["damaged_entries"] == []
    content = bytearray(file_of(box, flipped).read_bytes())
    content[-100] ^= 1
    file_of(box, flipped).write_bytes(content)
    os.truncate(file_of(box, unindexed).with_name("index"), 5000)

    before = {path: path.read_bytes() for path in files_under(box.cache)}
    assert not cache(box, "verify", env={"JITLENS_MODE": "readonly"}, status=1)["mended"]
    assert before == {path: path.read_bytes() for path in files_under(box.cache)}

    found = cache(box, "verify", status=1)
    assert found["damaged_entries"] == [{"key": flipped, "reason": "corrupt_entry"}]
    assert found["damaged_indexes"] == 1
    box.tool("cache", "verify")
    assert keys(box) == [unindexed]


def test_verify_does_not_claim_to_mend_what_is_unsafe(machine):
    box = machine()
    (key,) = fill(box, 1)
    file_of(box, key).chmod(0o666)
    assert not cache(box, "verify", status=1)["mended"]


def test_trim_by_age_compiler_and_size(machine):
    box = machine()
    old, *recent = fill(box, 3)
    box.work("nvrtc")
    assert cache(box, "trim")["removed"]["entries"] == 0
    assert cache(box, "trim", "--older-than", "1 Day")["removed"]["entries"] == 0
    assert cache(box, "trim", "--older-than=1ms", "--dry-run")["kept"]["entries"] == 0

    assert cache(box, "trim", "--compiler", "NVRTC")["removed"]["entries"] == 1
    assert keys(box) == [*recent[::-1], old]
    limit = disk_bytes(box) // 2
    assert cache(box, "trim", "--size", limit)["kept"]["bytes"] == stored_bytes(box) > 0
    assert disk_bytes(box) <= limit
    assert old not in keys(box)
    box.tool("cache", "trim", "--older-than", "1ms")
    assert keys(box, "--all") == []


def test_trim_removes_what_a_dead_writer_left(machine):
    box = machine()
    fill(box, 1)
    orphan = box.cache / "v1/incoming/entry.1.2"
    orphan.touch(mode=0o600)
    box.tool("cache", "trim")
    assert not orphan.exists()


@pytest.mark.parametrize("option", ["--size=big", "--older-than=-1d", "--compiler=", "--all"])
def test_a_bad_option_removes_nothing(machine, option):
    box = machine()
    made = fill(box, 1)
    assert option.split("=")[0] in box.tool("cache", "trim", option, status=2).stderr
    assert keys(box) == made
