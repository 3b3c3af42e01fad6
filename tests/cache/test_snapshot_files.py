"""Which files a snapshot takes from which folders, and how it puts them back."""

import getpass
import json
import os
import subprocess

import pytest
from harness import TOOL
from mounts import after_mounting
from servers import network_mount
from snapshots import TRITON, content_of, days_ago, fill, listed, noise, restore, save

# Each cache's default folder, and a variable that moves it, with what is then appended.
CACHES = {
    "triton": (f"home/{TRITON}", "TRITON_CACHE_DIR", ""),
    "inductor": (f"tmp/torchinductor_{getpass.getuser()}", "TORCHINDUCTOR_CACHE_DIR", ""),
    "jax": ("home/.cache/jax", "JAX_COMPILATION_CACHE_DIR", ""),
    "torch_extensions": ("home/.cache/torch_extensions", "TORCH_EXTENSIONS_DIR", ""),
    "flashinfer": ("home/.cache/flashinfer", "FLASHINFER_WORKSPACE_BASE", ".cache/flashinfer"),
    "deep_gemm": ("home/.deep_gemm", "DG_JIT_CACHE_DIR", ""),
    "tilelang": ("home/.tilelang/cache", "TILELANG_CACHE_DIR", ""),
    "warp": ("home/.cache/warp", "WARP_CACHE_PATH", ""),
    "numba": ("home/.cache/numba", "NUMBA_CACHE_DIR", ""),
    "cupy": ("home/.cupy/kernel_cache", "CUPY_CACHE_DIR", ""),
    "vllm": ("home/.cache/vllm", "VLLM_CACHE_ROOT", ""),
    "nvidia": ("home/.nv/ComputeCache", "CUDA_CACHE_PATH", ""),
}


@pytest.fixture
def another(machine, tmp_path):
    """Makes machines that share one remote."""
    (tmp_path / "remote").mkdir()
    return lambda: machine(remote=f"file://{tmp_path}/remote")


def carried(another, first, **options):
    """A new machine, on which the first one's caches were restored."""
    save(first)
    second = another()
    restore(second, **options)
    return second


def fill_every_cache(box):
    for name, (default, _, _) in CACHES.items():
        fill(box.root / default, {"key/file": name})


def test_every_cache_is_restored_where_its_variable_says(another):
    first, second = another(), another()
    fill_every_cache(first)
    assert [cache["name"] for cache in save(first)["caches"]] == sorted(CACHES)
    restore(second, env={variable: f"moved/{name}" for name, (_, variable, _) in CACHES.items()})
    expected = {
        os.path.join(name, row[2], "key/file"): name.encode() for name, row in CACHES.items()
    }
    assert content_of(second.root / "moved") == expected
    assert content_of(second.home) == content_of(second.temp) == {}


def test_defaults_follow_the_variables_that_the_frameworks_read(another):
    first = another()
    fill_every_cache(first)
    env = {
        "XDG_CACHE_HOME": "xdg",
        "TRITON_HOME": "th",
        "TILELANG_CACHE_DIR": "own:shared",
        "LOGNAME": "a/b",
        "USER": "c",
        "JAX_COMPILATION_CACHE_DIR": "gs://bucket/jax",
    }
    second = carried(another, first, env=env)
    found = {
        text.decode(): name.removesuffix("/key/file")
        for name, text in content_of(second.root).items()
        if name.endswith("/key/file")
    }
    assert found == {
        **{name: CACHES[name][0] for name in ("flashinfer", "deep_gemm", "cupy", "nvidia")},
        **{name: f"xdg/{name}" for name in ("torch_extensions", "warp", "numba", "vllm")},
        "triton": f"th/{TRITON}",
        "tilelang": "own",
        "inductor": "tmp/torchinductor_a_b",
    }


def test_own_folders_are_known_by_the_end_of_their_paths(another):
    first, second = another(), another()
    fill(first.root, {"a/plans/x": "1", "b/one/cache/x": "2", "b/two/cache/x": "3"})
    save(first, env={"JITLENS_SNAPSHOT_DIRS": "a/plans/:b/one/cache:b/two/cache:a/plans"})
    restore(second, env={"JITLENS_SNAPSHOT_DIRS": "~/two/cache:~/plans:~/one/cache"})
    assert content_of(second.home) == {"plans/x": b"1", "one/cache/x": b"2", "two/cache/x": b"3"}


def test_a_wide_folder_omits_other_caches_and_the_files_of_jitlens(box):
    fill(
        box.root,
        {"key": "a secret of enough bytes", f"home/{TRITON}/a/b": "", "logs/a": "", "c": ""},
    )
    env = {"JITLENS_SNAPSHOT_DIRS": box.root, "JITLENS_KEY_FILE": "key", "FAKE_CUDA_TRACE": None}
    assert [cache["files"] for cache in save(box, env=env)["caches"]] == [1, 1]
    assert save(box, env=env)["files"] == 0


def test_a_remote_and_a_seed_within_a_cache_are_not_saved(box):
    root = fill(box.home / TRITON, {"a/b": "code"})
    (root / "remote").mkdir()
    env = {"JITLENS_REMOTE": root / "remote"}
    assert save(box, env=env)["files"] == 1
    box.tool("cache", "export", root / "job.seed")
    assert save(box, env={**env, "JITLENS_SEEDS": root / "job.seed"})["files"] == 0


@pytest.mark.parametrize(
    "env",
    [
        {"CUPY_CACHE_DIR": "home"},
        {"CUPY_CACHE_DIR": "."},
        {"VLLM_CACHE_ROOT": "~/.cache"},
        {"CUPY_CACHE_DIR": "other", "XDG_CACHE_HOME": "other"},
        {"CUPY_CACHE_DIR": "other", "JITLENS_LOG_DIR": "other"},
        {"JITLENS_SNAPSHOT_DIRS": "~/"},
    ],
    ids=str,
)
def test_a_variable_that_names_a_folder_with_much_else_does_not_save_it(box, env):
    fill(box.home, {".ssh/id": "secret", ".cache/hub/token": "secret", f"{TRITON}/a/b": ""})
    fill(box.root, {"other/token": "secret"})
    saved = save(box, env=env, status=2)
    assert (saved["reason"], saved["files"]) == ("folder_too_wide", 1)


def test_content_modes_and_times_are_kept(another):
    files = {
        "empty": b"",
        "a/b/c/deep": b"x",
        "a/large": noise(17 << 20),
        "a/exact": noise(8 << 20, 1),
        "naïve \n*": b"y",
        os.fsdecode(b"\xff"): b"z",
    }
    first = another()
    root = fill(first.home / TRITON, files)
    for number, name in enumerate(files):
        (root / name).chmod([0o444, 0o755, 0o4700][number % 3])
        os.utime(root / name, ns=(1, 10**18 + number))
    (root / "a/b/c").chmod(0o750)
    restored = carried(another, first).home / TRITON
    assert content_of(restored) == files
    for name in files:
        before, after = (root / name).stat(), (restored / name).stat()
        assert (after.st_mode, after.st_mtime_ns) == (before.st_mode & ~0o4000, before.st_mtime_ns)
    assert (restored / "a/b/c").stat().st_mode & 0o777 == 0o750
    assert restored.stat().st_mode == restored.parent.stat().st_mode == root.stat().st_mode


def test_folders_restored_into_a_groups_cache_pass_its_group_on(another):
    first, second = another(), another()
    (fill(first.home / TRITON, {"a/x": ""}) / "a").chmod(0o770)
    save(first)
    root = second.home / TRITON
    root.mkdir(parents=True)
    root.chmod(0o2770)
    restore(second)
    assert (root / "a").stat().st_mode & 0o7777 == 0o2770


def test_nothing_is_replaced_or_removed(another):
    first, second = another(), another()
    fill(first.home / TRITON, dict.fromkeys(["a/same", "a/new", "b/x", "c", "d"], "saved"))
    save(first)
    own = {"a/same": b"own", "a/extra": b"own", "b": b"a file", "c/x": b"in a folder"}
    root = fill(second.home / TRITON, own)
    (root / "d").symlink_to("nowhere")
    restored = restore(second)
    assert content_of(root) == {**own, "a/new": b"saved"}
    assert os.readlink(root / "d") == "nowhere"
    assert (restored["files"], restored["present_files"]) == (1, 3)


def test_locks_and_unfinished_files_are_left_out(another):
    first = another()
    left_out = [
        f"{TRITON}/k/tmp.pid_7_ab/kernel.cubin",
        f"{TRITON}/k/.7.9.tmp",
        f"{TRITON}/tmp.0f8fad5b-d9cb-469f-a165-70867728950e/kernel.cubin",
        ".cache/torch_extensions/e/lock",
        ".cache/torch_extensions/e/.ninja_lock",
        ".cache/flashinfer/0.7/cached_ops/tmp/op.lock",
        ".cache/jax/.lockfile",
        ".cache/numba/d/f.py311.nbi.tmp.0123",
        ".cache/warp/1.2/module_p12_t34/module.ptx",
        ".cache/vllm/gpu_p2p_access_cache_for_0,1.json",
        ".cupy/kernel_cache/tmpab_d1234",
        ".deep_gemm/tmp/uuid/kernel.cu",
        ".tilelang/cache/0.1/.staging/k/kernel.cu",
    ]
    kept = {f"{TRITON}/k/block.cubin": b"", f"{TRITON}/k/tmp_kernel.json": b""}
    fill(first.home, {**dict.fromkeys(left_out, ""), **kept})
    os.mkfifo(first.home / TRITON / "pipe")
    with (first.home / TRITON / "k/growing").open("w") as growing:
        growing.write("half")
        growing.flush()
        assert content_of(carried(another, first).home) == kept
        assert "left out 1 file still being written" in first.tool("snapshot", "save", "job").stdout
    assert save(first)["files"] == 1


def test_jax_gets_back_the_times_that_its_eviction_reads(another):
    """With a size limit, JAX can add no entry while one lacks its "-atime" file."""
    first = another()
    files = {"jit_f-01-cache": b"code", "jit_f-01-atime": bytes(8)}
    fill(first.home / ".cache/jax", files)
    assert content_of(carried(another, first).home / ".cache/jax") == files


def test_links_that_lead_out_are_not_saved(another):
    first = another()
    outside = fill(first.root / "outside", {"secret": "secret"})
    root = fill(first.home / TRITON, {"a/lib.so.1": "code"})
    inside = {"a/lib.so": "lib.so.1", "a/up": "../a/lib.so.1", "latest": "a"}
    out = {
        "file": outside / "secret",
        "folder": outside,
        "a/far": "../../../../outside",
        "a/sly": "../latest/../..",
    }
    for name, target in {**inside, **out}.items():
        (root / name).symlink_to(target)
    restored = carried(another, first).home / TRITON
    assert content_of(restored) == {"a/lib.so.1": b"code"}
    links = [path for path in restored.rglob("*") if path.is_symlink()]
    assert {str(link.relative_to(restored)): os.readlink(link) for link in links} == inside


def test_a_restore_follows_a_link_only_to_the_root(another):
    first, second = another(), another()
    fill(first.home / TRITON, {"a/b/c": "", "d": ""})
    save(first)
    root, outside = second.root / "scratch", second.root / "outside"
    root.mkdir()
    outside.mkdir()
    (root / "a").symlink_to(outside)
    (second.root / "link").symlink_to(root)
    restore(second, env={"TRITON_CACHE_DIR": "link"})
    assert (list(outside.iterdir()), content_of(root)) == ([], {"d": b""})


def test_tritons_groups_point_at_the_new_folder(another):
    first, second = another(), another()
    names = ["add.json", "add.cubin"]
    group = {"child_paths": {name: str(first.home / TRITON / "KEY" / name) for name in names}}
    fill(
        first.home / TRITON,
        {
            "KEY/__grp__add.json": json.dumps(group),
            "KEY/__grp__odd": "{",
            **{f"KEY/{name}": "" for name in names},
        },
    )
    save(first)
    root = second.root / 'é "quoted\\'
    env = {"TRITON_CACHE_DIR": root}
    restore(second, env=env)
    moved = json.loads((root / "KEY/__grp__add.json").read_bytes())
    assert moved == {"child_paths": {name: str(root / "KEY" / name) for name in names}}
    assert (root / "KEY/__grp__odd").read_text() == "{"
    assert save(second, env=env)["files"] == 0


def build_with_ninja(folder):
    return subprocess.check_output(["ninja"], cwd=folder, text=True)


def test_ninja_has_no_work_after_a_restore(another):
    first = another()
    rules = (
        "rule cc\n command = cc -MD -MF $out.d -c $in -o $out\n depfile = $out.d\n deps = gcc\n"
        "build a.o: cc a.c\n"
    )
    folder = ".cache/torch_extensions/a"
    fill(first.home / folder, {"build.ninja": rules, "a.c": '#include "a.h"', "a.h": "int a;"})
    assert "a.o" in build_with_ninja(first.home / folder)
    assert "no work to do" in build_with_ninja(carried(another, first).home / folder)


def test_two_versions_of_a_folder_with_an_index_are_never_mixed(another):
    """Numba numbers its files as it compiles, so an index is wrong for another machine's files."""
    first, second, third = another(), another(), another()
    older = {"d/f.nbi": b"1=float 2=double", "d/f.1.nbc": b"float", "d/f.2.nbc": b"double"}
    newer = {"d/f.nbi": b"1=double", "d/f.1.nbc": b"double"}
    fill(first.home / ".cache/numba", older)
    save(first)
    root = fill(second.home / ".cache/numba", newer)
    restore(second)
    assert content_of(root) == newer
    save(second)
    save(first)
    restore(third)
    assert content_of(third.home / ".cache/numba") == newer


def test_a_build_that_never_started_does_not_displace_a_finished_one(another):
    first, second = another(), another()
    built = {"e/main.cpp": b"1", "e/e.so": b"2", "e/.ninja_log": b"3"}
    fill(first.home / ".cache/torch_extensions", built)
    save(first)
    fill(second.home / ".cache/torch_extensions", {"e/main.cpp": "4", "e/other.cpp": "5"})
    assert content_of(carried(another, second).home / ".cache/torch_extensions") == built


def test_a_changed_file_is_saved_again_and_an_old_copy_does_not_undo_that(another):
    first = another()
    fill(first.home / TRITON, {"a/tuning": "old"})
    second = carried(another, first)
    fill(second.home / TRITON, {"a/tuning": "newer"})
    assert save(second)["files"] == 1
    assert content_of(carried(another, first).home / TRITON) == {"a/tuning": b"newer"}


@pytest.mark.parametrize("name", ["a/tuning", "a/.ninja_log"])
def test_a_copy_that_was_restored_late_does_not_undo_a_change(another, name):
    first = another()
    fill(first.home / TRITON, {name: "old"})
    late = carried(another, first)
    fill(first.home / TRITON, {name: "newer"})
    save(first)
    os.chown(late.home / TRITON / name, os.getuid(), os.getgid())
    assert save(late)["files"] == 0
    assert content_of(carried(another, late).home / TRITON) == {name: b"newer"}


def test_what_no_run_has_used_for_thirty_days_drops_out(another):
    first, second, third = another(), another(), another()
    kept = {"used/read": b"1", "used/beside": b"2", "read": b"3"}
    fill(first.home / TRITON, {**kept, "unused/a": noise(1 << 20), "unread": "5"})
    save(first, env=days_ago(40))
    assert restore(second)["files"] == 5  # Age alone drops nothing.
    for name in ("used/read", "read"):
        path = second.home / TRITON / name
        path.read_bytes()
        if path.stat().st_atime < path.stat().st_ctime - 86400:
            pytest.skip("this filesystem keeps no times of access")
    save(second)
    assert save(second)["files"] == 0
    restore(third)
    assert content_of(third.home / TRITON) == kept
    fill(third.home / TRITON, {"new": "6"})
    save(third)
    assert listed(third)[0]["stored_bytes"] < 1000


def test_too_many_bytes_are_refused_unread(box):
    with (fill(box.home / TRITON, {"small": ""}) / "huge").open("w") as huge:
        huge.truncate((16 << 30) + 1)
    saved = save(box, status=2)
    assert (saved["reason"], listed(box)) == ("snapshot_too_large", [])
    assert saved["detail"] == f"more than 16.0 GiB with {box.home / TRITON}"


@pytest.mark.extended
def test_the_limit_on_files_is_exact(box):
    root = fill(box.home / TRITON, {f"{number}/0": "" for number in range(200)})
    for number in range(200):
        for name in range(1, 1000):
            os.link(root / f"{number}/0", root / f"{number}/{name}")
    assert save(box)["files"] == 200_000
    fill(root, {"more": ""})
    assert "more than 200000 files" in save(box, status=2)["detail"]


def test_a_full_disk_leaves_a_cache_as_it_was(box):
    fill(box.home / TRITON, {"a/small": "x", "b/large": noise(1 << 20)})
    save(box)
    (box.root / "disk").mkdir()
    mounted = after_mounting(box, "mount -t tmpfs -o size=64k tmpfs disk")
    script = '"$0" snapshot restore job; echo "$? [$(ls -A disk)]"'
    run = box.run(
        *mounted, "sh", "-c", script, TOOL, preload=False, env={"TRITON_CACHE_DIR": "disk"}
    )
    assert run.stdout.endswith("2 []\n")
    assert "(folder_unwritable)" in run.stderr and "No space left" in run.stderr


def test_a_network_filesystem_takes_a_restore(box):
    files = {"a/x": b"1", "b/y": b"2", "c": b"3"}
    fill(box.home / TRITON, files)
    save(box)
    with network_mount(box.root) as (mount, _):
        fill(mount, {"a/own": "4"})
        restore(box, env={"TRITON_CACHE_DIR": mount})
        assert content_of(mount) == {**files, "a/own": b"4"}
