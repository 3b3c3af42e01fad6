"""The assembly and the GOT code for AArch64, under qemu-user. scripts/build-aarch64 builds it."""

import shutil

import pytest
from harness import SOURCE
from scripted import HIT, LOADERS, MISS, fields, outcomes, use

CROSS = SOURCE / "build-aarch64"

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(
        not (shutil.which("qemu-aarch64") and (CROSS / "lib").exists()),
        reason="needs qemu-user and scripts/build-aarch64",
    ),
]


def emulate(box, script, program="host", *, preload=True, **env):
    box.fresh_logs()
    env |= {"LD_LIBRARY_PATH": CROSS / "tests/fake"}
    if preload:
        env["LD_PRELOAD"] = CROSS / "lib/libjitlens.so"
    settings = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *settings]
    return box.run(*qemu, CROSS / "tests/hosts" / program, *script.split(), preload=False)


@pytest.mark.parametrize(
    ("program", "route"),
    [("host", "handle"), ("host", "default"), ("host", "proc_v2"), ("host_linked", "linked")],
)
def test_every_route_and_loader_is_served(box, images, program, route):
    loads = " ".join(use(images.fatbin(ptx=[80]), loader) for loader in LOADERS)
    run = emulate(box, f"route {route} {loads}", program)
    assert fields(run.events("load"), "api") == LOADERS
    assert outcomes(run) == [MISS] + [HIT] * (len(LOADERS) - 1)
    assert run.stdout == emulate(box, f"route {route} {loads}", program, preload=False).stdout


def test_next_and_default_follow_the_caller(box):
    lookups = "symbol default script_main symbol next script_main symbol next cuDeviceGet"
    script = f"{lookups} plugin [ {lookups} ]"
    run = emulate(box, script)
    assert "libhost_plugin.so" in run.stdout
    assert run.stdout == emulate(box, script, preload=False).stdout


def test_the_drivers_compiles_are_counted(box, images):
    run = emulate(box, f"repeat 2 [ {use(images.ptx())} ]", JITLENS_MODE="observe")
    assert fields(run.events("load"), "driver_jit") == ["compiled", "cached"]


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_imports_are_redirected(box, binding):
    assert emulate(box, "", f"got_{binding}", preload=False).stdout == "call 1, pointer 1\n"
