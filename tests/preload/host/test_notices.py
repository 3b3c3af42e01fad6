"""What the preload says on the program's own stderr."""

import contextlib
import os
import select
import subprocess

import pytest
from harness import HOSTS, TIMEOUT_S
from scripted import LIBRARY, use


def test_a_failure_is_told_once_for_each_library(host, images):
    load = use(images.fatbin(sass=[80]))
    program, plugin = host.run(f"{load} {load} plugin [ {load} {load} ]").stderr.splitlines()
    assert program == (
        "jitlens: host could not load a module (error 209): it has no usable code for sm_90 "
        "(sm_80: for another major architecture). If the program needs it, rebuild it with "
        "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
    )
    assert "plugin" in plugin.split()[1]


def test_a_deferred_failure_names_its_kernel(host, images):
    run = host.run(use(images.fatbin(sass=[80]), LIBRARY, "wrap preserve"))
    assert "could not load kernel scale (error 209)" in run.stderr


@pytest.mark.parametrize("notices", ["off", "slow"])
def test_failures_can_be_silenced(host, images, notices):
    assert host.run(use(images.fatbin(sass=[80])), env={"JITLENS_NOTICES": notices}).stderr == ""


def test_a_bare_cubin_is_built_for_one_architecture(host, images):
    assert host.run(use(images.cubin(80))).stderr.endswith("rebuild it with -cubin -arch=sm_90\n")


def test_faulty_ptx_is_not_mended_by_a_rebuild(host, images):
    notice = host.run(use(images.invalid_ptx())).stderr
    assert "(error 218)" in notice and "ptxas -arch=sm_90" in notice and "rebuild" not in notice


def test_error_222_names_versions_only_where_they_explain_it(host, images):
    load = use(images.ptx(isa="8.5"))
    explained = host.run(load, env={"FAKE_CUDA_VERSION": 12020}).stderr
    assert "PTX 8.5 comes from CUDA 12.5, and the driver stops at CUDA 12.2" in explained
    unexplained = host.run(load, env={"FAKE_CUDA_RESULT": 222}).stderr
    assert "install a newer driver" in unexplained and "CUDA 12" not in unexplained


@contextlib.contextmanager
def terminal():
    """Gives its screen, to read, and its device, for a process to write to."""
    reader, device = os.openpty()
    with open(reader, "rb", buffering=0) as screen, open(device, "wb") as writer:
        yield screen, writer


def next_line(screen):
    assert select.select([screen], [], [], TIMEOUT_S)[0], "the terminal stayed empty"
    return screen.readline().decode()


def test_a_slow_compile_is_told_on_a_terminal_alone(box, images):
    gate = box.root / "gate"

    def start(factor, stderr, **env):
        command = [HOSTS / "host", *use(images.ptx(factor=factor)).split()]
        env = box.environment(env={"FAKE_CUDA_GATE": gate, **env})
        return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=stderr)

    with terminal() as (screen, device), terminal() as (quiet_screen, quiet_device):
        piped = start(1, subprocess.PIPE)
        silenced = start(2, quiet_device, JITLENS_NOTICES="failures")
        watched = start(3, device)
        try:
            assert next_line(screen).startswith("jitlens: still compiling PTX for host after 2 s")
        finally:
            gate.touch()
        assert piped.communicate(timeout=TIMEOUT_S)[1] == b""
        assert [each.wait(TIMEOUT_S) for each in (piped, silenced, watched)] == [0, 0, 0]
        assert not select.select([screen, quiet_screen], [], [], 0)[0]
