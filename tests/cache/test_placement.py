"""Where the store goes when the folder that was asked for will not do."""

import json
import os

import pytest
from harness import files_under
from servers import network_mount

PRIVATE = f"jitlens-{os.geteuid()}"


def store_dir(node, **env):
    return json.loads(node.tool("config", "--json", env=env).stdout)["store_dir"]


def test_a_network_folder_gives_way_to_a_local_one(machine, tmp_path):
    with network_mount(tmp_path) as (mount, _):
        node = machine(cache_dir=mount / "cache")
        assert [node.work("ptx") for _ in range(2)] == ["miss", "local"]
        assert list(mount.iterdir()) == []
        assert store_dir(node).startswith(f"{node.temp}/{PRIVATE}/")
        assert store_dir(node) != store_dir(node, JITLENS_CACHE_DIR=mount / "other")
        assert "network filesystem (fuse.sshfs)" in node.tool("config").stdout
        assert "store_moved" in [finding["id"] for finding in node.report()["findings"]]


@pytest.mark.parametrize("mode", [0o1777, 0o777])
def test_a_folder_open_to_all_gets_a_private_subfolder(machine, mode):
    node = machine()
    node.cache.mkdir()
    node.cache.chmod(mode)
    assert [node.work("ptx", umask=0) for _ in range(2)] == ["miss", "local"]
    assert [path.name for path in node.cache.iterdir()] == [PRIVATE]
    assert not any(path.stat().st_mode & 0o077 for path in node.cache.rglob("*"))
    assert json.loads(node.tool("cache", "stats", "--json").stdout)["entries"] == 1


def test_a_subfolder_that_is_not_private_is_refused(machine):
    node = machine()
    for folder in (node.cache, node.cache / PRIVATE):
        folder.mkdir()
        folder.chmod(0o777)
    assert node.work("ptx") == "store_unsafe"
    assert files_under(node.cache) == []


@pytest.mark.parametrize("home", [None, "/proc"], ids=["no home", "read-only home"])
def test_without_a_writable_home_it_still_caches(machine, home):
    node = machine(cache_dir=None)
    env = {"HOME": home and f"{home}/self"}
    assert [node.work("ptx", env=env) for _ in range(2)] == ["miss", "local"]
    assert files_under(node.temp / PRIVATE / "cache")
