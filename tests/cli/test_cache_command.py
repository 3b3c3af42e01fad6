"""`jitlens cache`, on stores laid out as common/cache/local/store.c describes."""

import json

import pytest


def stats(box, **env):
    return json.loads(box.tool("cache", "stats", "--json", env=env).stdout)


def add_damaged_entry(box):
    shard = box.cache / "v1/ab"
    for folder in (box.cache, shard.parent, shard):
        folder.mkdir(mode=0o700)
    entry = shard / ("ab" * 16)
    entry.write_bytes(b"x" * 2048)
    return entry


def test_a_missing_store_is_empty_and_stays_missing(box):
    zeros = dict.fromkeys(["entries", "bytes", "hits", "misses", "bypasses", "saved_ns"], 0)
    zeros["disk_bytes"] = 0
    zeros["reasons"] = {}
    zeros["bookkeeping"] = {"entries": 0, "bytes": 0}
    assert stats(box) == {"schema": 1, "folder": str(box.cache), "kinds": [], **zeros}
    assert box.tool("cache", "clear").stdout == "Removed 0 entries, 0 B\n"
    assert not box.cache.exists()


def test_clear_removes_what_stats_shows(box):
    entry = add_damaged_entry(box)
    assert stats(box)["kinds"] == [{"kind": "damaged", "entries": 1, "bytes": 2048}]
    assert "Stored      1 entry, 2.0 KiB\n" in box.tool("cache", "stats").stdout
    refusal = box.tool("cache", "clear", env={"JITLENS_MODE": "readonly"}, status=2)
    assert "readonly" in refusal.stderr
    assert box.tool("cache", "clear").stdout == "Removed 1 entry, 2.0 KiB\n"
    assert not entry.exists()


@pytest.mark.parametrize("action", ["stats", "clear"])
def test_an_unsafe_store_is_named_and_left_alone(box, action):
    entry = add_damaged_entry(box)
    (box.cache / "v1").chmod(0o777)
    assert "store_unsafe" in box.tool("cache", action, status=2).stderr
    assert entry.exists()


@pytest.mark.parametrize("arguments", [[], ["wipe"], ["clear", "--json"], ["stats", "x"]])
def test_bad_usage_changes_nothing(box, arguments):
    entry = add_damaged_entry(box)
    assert box.tool("cache", *arguments, status=2).stderr.startswith("jitlens: ")
    assert entry.exists()


def test_an_odd_folder_name_stays_text(box):
    env = {"JITLENS_CACHE_DIR": f"{box.root}/a\x1b[2J\udcffb"}
    assert stats(box, **env)["folder"] == f"{box.root}/a\x1b[2J\ufffdb"
    assert "\x1b" not in box.tool("cache", "stats", env=env).stdout


@pytest.mark.parametrize("action", ["stats", "verify", "trim", "clear"])
def test_a_remotes_folder_or_a_file_is_no_store(machine, tmp_path, action):
    remote = tmp_path / "remote"
    remote.mkdir()
    writer = machine(remote=remote)
    writer.work("ptx")
    (remote / "v1/00").mkdir(exist_ok=True)
    (remote / "v1/00" / ("0" * 32)).write_text("damaged")
    for path, cause in [(remote, "a remote's folder"), (writer.header, "not a folder")]:
        assert cause in writer.tool("cache", action, "--cache-dir", path, status=2).stderr
    assert machine(remote=remote).work("ptx") == "remote"
