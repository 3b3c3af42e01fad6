"""Compilers below build tools and other caches, and compilers that are interrupted."""

import os
import re
import signal
import subprocess

import pytest
from compiler_programs import HIT, KERNEL, MISS, NVCC, conda_program, needs_cicc
from harness import SOURCE, TIMEOUT_S, wait_for

pytestmark = needs_cicc

MAKEFILE = f"""
all: k1.o k2.o k3.o
%.o: %.cu
\t{NVCC} -c $< -o $@ -MD -MF $@.d
"""
NINJA_FILE = f"""
rule nvcc
  command = {NVCC} --generate-dependencies-with-compile --dependency-output $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
""" + "".join(f"build k{i}.o: nvcc k{i}.cu\n" for i in (1, 2, 3))


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_parallel_build_hits_after_a_clean(builder, tool):
    builder.write("Makefile", MAKEFILE)
    builder.write("build.ninja", NINJA_FILE)
    for i in (1, 2, 3):
        builder.write(f"k{i}.cu", KERNEL.replace("fill", f"fill{i}"))
    builder.run(tool, "-j3")
    objects = {path: path.read_bytes() for path in builder.root.glob("*.o")}
    for path in objects:
        path.unlink()
    assert [row["cache"] for row in builder.run(tool, "-j3").records] == ["hit"] * 3
    assert {path: path.read_bytes() for path in objects} == objects
    assert builder.run(tool, "-j3").records == []


@pytest.mark.extended
def test_a_cmake_project_of_relocatable_code_hits_where_symbols_allow(builder):
    """tests/gpu runs the program. announce.cu has no external symbol, and is compiled twice."""
    options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=90"]
    builder.run("cmake", "-GNinja", "-S", SOURCE / "tests/fixtures/rdc", "-B", "build", *options)
    for use in ("miss", "hit"):
        builder.run("ninja", "-C", "build", "clean")
        records = builder.run("ninja", "-C", "build").records
        outcomes = [row.get("reason", row["cache"]) for row in records if "within" not in row]
        assert sorted(outcomes) == [use, use, "random_symbols", "random_symbols", "unserved_mode"]


@pytest.mark.extended
def test_a_miss_of_ccache_is_served(builder):
    builder.write("k.cu", KERNEL)
    argv = [conda_program("peers", "ccache"), NVCC, "-c", "k.cu", "-o", "k.o"]
    for folder, outcome in [("first", MISS), ("second", HIT)]:
        assert builder.run(*argv, env={"CCACHE_DIR": builder.root / folder}).outcome == outcome
        assert b"fill" in (builder.root / "k.o").read_bytes()


@pytest.mark.extended
def test_sccache_works_as_before(builder):
    """It runs the compilers without the preload, so jitlens has nothing to serve."""
    builder.write("k.cu", KERNEL)
    sccache = conda_program("peers", "sccache")
    env = {"SCCACHE_SERVER_UDS": builder.root / "socket"}
    try:
        for _ in range(2):
            builder.run(sccache, NVCC, "-c", "k.cu", "-o", "k.o", env=env)
            assert b"fill" in (builder.root / "k.o").read_bytes()
    finally:
        statistics = builder.box.run(sccache, "--stop-server", env=env).stdout
    assert re.search(r"^Cache hits \(CUDA\) +1$", statistics, re.MULTILINE)


def interrupted(builder, interrupt, *, preload):
    """The status of an nvcc whose host compiler hangs until `interrupt` gets their two pids."""
    pid_file = builder.root / "pid"
    pid_file.unlink(missing_ok=True)
    script = '#!/bin/sh\ncase "$*" in *k.cu*) echo $$ >pid; exec sleep 100; esac\nexec gcc "$@"\n'
    builder.write("bin/gcc", script).chmod(0o755)
    nvcc = subprocess.Popen(
        [*builder.nvcc("-cubin"), "-ccbin", "bin/gcc", "k.cu"],
        env=builder.box.environment(preload=preload, fake=False),
        cwd=builder.root,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    wait_for(lambda: pid_file.exists() and pid_file.read_text())
    interrupt(nvcc.pid, int(pid_file.read_text()))
    status = nvcc.wait(TIMEOUT_S)
    subprocess.run(["kill", "-KILL", "--", f"-{nvcc.pid}"], check=False, capture_output=True)
    return status


@pytest.mark.parametrize(
    "interrupt",
    [
        pytest.param(lambda nvcc, _: os.killpg(nvcc, signal.SIGINT), id="control-c"),
        pytest.param(lambda nvcc, _: os.kill(nvcc, signal.SIGTERM), id="terminated"),
        pytest.param(lambda nvcc, _: os.kill(nvcc, signal.SIGKILL), id="killed"),
        pytest.param(lambda _, step: os.kill(step, signal.SIGKILL), id="step-killed"),
    ],
)
def test_an_interrupted_compile_ends_as_without_jitlens(builder, interrupt):
    builder.write("k.cu", KERNEL)
    expected = interrupted(builder, interrupt, preload=False)
    assert expected != 0
    assert interrupted(builder, interrupt, preload=True) == expected
    assert not (builder.root / "k.cubin").exists()
    builder.write("bin/gcc", '#!/bin/sh\nexec gcc "$@"\n')
    argv = [*builder.nvcc("-cubin"), "-ccbin", "bin/gcc", "k.cu"]
    assert [builder.compare(*argv, outputs=["k.cubin"]).outcome for _ in range(2)] == [MISS, HIT]
