"""Beside other interposers, allocators, libraries and launchers."""

import shutil
import subprocess
import sys
from collections import Counter

import pytest
from harness import HOSTS, SANITIZERS, SHIM, SOURCE, TOOL, build_setting, toolkit_library
from scripted import HIT, MISS, outcomes, use
from sharing import KINDS, command_of, ptx_of

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer must be the first preload")


def system_library(name):
    command = [build_setting("CMAKE_C_COMPILER"), f"-print-file-name={name}"]
    path = subprocess.check_output(command, text=True).strip()
    if not path.startswith("/"):
        pytest.skip(f"needs {name}")
    return path


def run_beside(host, script, preloads, **options):
    """Requires a miss and a hit, and the output that the other preloads give alone."""
    alone = ":".join(str(each) for each in preloads if each != SHIM)
    expected = host.plain(script, env={"LD_PRELOAD": alone}, **options)
    run = host.run(script, env={"LD_PRELOAD": ":".join(map(str, preloads))}, **options)
    assert (run.stdout, run.stderr) == (expected.stdout, expected.stderr)
    assert outcomes(run) == [MISS, HIT]
    return run


@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "ours last"])
def test_another_dlsym_interposer(host, images, order):
    preloads = [SHIM, HOSTS / "libother_dlsym.so"][::order]
    run = run_beside(host, f"route handle repeat 2 [ {use(images.ptx())} ]", preloads)
    assert run.stdout.count("the other interposer saw a load") == 2


@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "ours last"])
def test_jemalloc(host, images, order):
    preloads = [SHIM, system_library("libjemalloc.so.2")][::order]
    run_beside(host, f"fork [ ] repeat 2 [ {use(images.ptx())} ]", preloads)


@pytest.mark.parametrize("flags", [(), ("--compress-all", "--compress-mode=speed")])
def test_a_host_with_its_own_lmdb_and_zstd(machine, images, flags):
    """The stand-in has its own copies too, which nothing can replace."""
    node = machine()
    env = {"LD_PRELOAD": f"{HOSTS}/libother_libraries.so:{SHIM}"}
    script = f"repeat 2 [ {use(images.fatbin(ptx=[80], flags=flags))} ]"
    node.run(HOSTS / "host", *script.split(), env=env)
    assert node.outcomes() == ["miss", "local"]


def test_a_program_built_with_address_sanitizer(box, tmp_path):
    source, program = SOURCE / "tests/hosts/nvrtc_host.c", tmp_path / "sanitized"
    toolkit = build_setting("CUDA_INCLUDE_DIR")
    compile_it = [build_setting("CMAKE_C_COMPILER"), "-fsanitize=address", "-D_GNU_SOURCE", source]
    library = toolkit_library("nvrtc")
    subprocess.run([*compile_it, f"-I{toolkit}", f"-I{SOURCE}", library, "-o", program], check=True)
    env = {"ASAN_OPTIONS": "detect_leaks=0", "CUDA_VISIBLE_DEVICES": ""}
    for cache in ("miss", "hit"):
        box.fresh_logs()
        run = box.tool(
            "run", "-q", program, "linked", "__global__ void k() {}", env=env, fake=False
        )
        assert (run.stderr, run.events("compile")[0]["cache"]) == ("", cache)


@pytest.mark.extended
@pytest.mark.parametrize("kind", KINDS)
def test_mpirun(machine, kind):
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    node = machine()
    launch = "mpirun --allow-run-as-root --oversubscribe --mca plm isolated -n 4".split()
    node.run(TOOL, "run", *launch, *command_of(kind, node.images), preload=False)
    assert Counter(node.outcomes()) == {"miss": 1, "local": 3}
    processes = node.records("process")
    assert sorted(row["rank"] for row in processes) == [0, 1, 2, 3]
    assert len({row["run"] for row in processes}) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pythons_multiprocessing(machine, images, method):
    node = machine()
    script = SOURCE / "tests/hosts/pool.py"
    run = node.run(sys.executable, "-S", script, method, ptx_of(images, 1), ptx_of(images, 2))
    assert (run.stdout, run.stderr) == ("0\n[0, 0, 0, 0]\n", "")
    assert Counter(node.outcomes()) == {"miss": 2, "local": 3}
    assert len(node.records("process")) == 5


def test_a_thread_with_a_small_stack_uses_every_tier(machine, images, tmp_path):
    builder = machine(remote=tmp_path / "shared")
    builder.work("ptx", 1)
    node = machine(remote=tmp_path / "shared", seeds=builder.export())
    builder.work("ptx", 2)
    loads = " ".join(use(ptx_of(images, variant)) for variant in (1, 2, 3, 3))
    node.run(HOSTS / "host", *f"thread 64 [ {loads} ] join".split())
    assert node.outcomes() == ["seed", "remote", "miss", "local"]
