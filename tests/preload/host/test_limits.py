"""A real NVRTC compile gets the last threads, descriptors and memory that it would get alone."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, HOSTS, SANITIZERS, Sandbox

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs resources of its own")

KERNELS = "__global__ void a(int *p) { *p = 1; } __global__ void b(int *p) { *p = 2; }"
SPLIT = ["-arch=sm_90", "-split-compile=2"]
FIRST_UNUSED_USER = 55000
MIB = 1 << 20


def compile_under(box, limits, source, *options, program=HOSTS / "nvrtc_host", **more):
    """What the program prints; nothing if it crashes."""
    box.fresh_logs()
    command = [*limits, program, "linked", source, *options]
    return box.run(*command, fake=False, status=None, **more).stdout


def least(works, low, high):
    """The smallest limit above `low` under which it works."""
    assert works(high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if works(middle) else (middle, high)
    return high


@pytest.fixture
def open_box():
    """A sandbox that another user can use, with a copy of the preload and of the program."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to become a user that has no other threads")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(BUILD / "lib", f"{folder}/lib")
        shutil.copy(HOSTS / "nvrtc_host", folder)
        box = Sandbox(Path(folder))
        user = FIRST_UNUSED_USER + os.getpid() % 5000  # Tests may run side by side.
        for path in box.root, box.home:
            os.chown(path, user, user)
        yield box


@pytest.mark.parametrize("notices", ["off", "slow"])
def test_threads(open_box, notices):
    """NVRTC hangs when it is denied one. On a terminal, a thread of ours would watch the time."""
    user = open_box.root.stat().st_uid
    limits = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    limits += ["prlimit", "--nproc=3"]
    screen, device = os.openpty()
    env = {"LD_PRELOAD": open_box.root / "lib/libjitlens.so", "JITLENS_NOTICES": notices}
    options = {"program": open_box.root / "nvrtc_host", "env": env, "stderr": device}
    output = compile_under(open_box, limits, KERNELS, *SPLIT, **options)
    os.close(screen)
    os.close(device)
    assert output.startswith("result 0\n")
    assert [event["cache"] for event in open_box.events("compile")] == ["miss"]


def test_descriptors(box):
    (box.root / "outer.h").write_text('#include "inner.h"\n')
    (box.root / "inner.h").write_text(KERNELS)

    def compile_with(count, **options):
        limits = ["prlimit", f"--nofile={count}"]
        return compile_under(box, limits, '#include "outer.h"', "-I.", **options)

    count = least(lambda count: compile_with(count, preload=False).startswith("result 0"), 3, 16)
    assert compile_with(count, preload=False) == compile_with(count)
    assert len(box.events("compile")) == 1


@pytest.mark.parametrize("limit", ["as", "data"])
@pytest.mark.parametrize("header_mib", [0, 16])
def test_memory(box, limit, header_mib):
    """Our libraries get 4 MiB. A thread would take 8, and a copy of the header 16."""
    (box.root / "large.h").write_text(f"//{' ' * 1021}\n" * 1024 * header_mib + KERNELS)

    def compile_with(size_mib, **options):
        limits = ["prlimit", "--core=0", f"--{limit}={size_mib * MIB}"]
        return compile_under(box, limits, '#include "large.h"', "-I.", **options)

    size_mib = least(lambda size: compile_with(size, preload=False).startswith("result 0"), 0, 512)
    assert compile_with(512, preload=False) == compile_with(size_mib + 4)
    (event,) = box.events("compile")
    assert event.get("reason") == ("out_of_memory" if header_mib else None)
