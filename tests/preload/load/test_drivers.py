"""Older drivers, and drivers whose compiler library does not lie beside libcuda."""

import shutil
from pathlib import Path

import pytest
from compilers import compiler_library
from harness import FAKE, SOURCE, toolkit_library
from nvrtc_script import Nvrtc, build
from scripted import HIT, MISS, bypass, fields, outcomes, use

DRIVER, COMPILER = "libcuda.so.1", "libnvidia-ptxjitcompiler.so.1"
UNAVAILABLE = bypass("compiler_unavailable")
CUDA_VERSIONS = {535: 12020, 550: 12040}
REAL_COMPILERS = [pytest.param(branch, marks=pytest.mark.extended) for branch in CUDA_VERSIONS]


def install(folder, name, source=FAKE, version=None):
    """With a `version`, the file has that in its name, and `name` is a link to it."""
    folder.mkdir(exist_ok=True)
    file = name.removesuffix("1") + version if version else name
    shutil.copy(source / name, folder / file)
    if version:
        (folder / name).symlink_to(file)
    return folder


def search_path(*folders):
    return {"LD_LIBRARY_PATH": ":".join(map(str, [*folders, toolkit_library("nvrtc").parent]))}


def large_module(images):
    kernels = "".join(f".visible .entry k{number}() {{ ret; }}\n" for number in range(20))
    return images.ptx(body=f".visible .entry scale() {{ ret; }}\n{kernels}" + "//\n" * 70_000)


@pytest.fixture(params=["stand-in", *REAL_COMPILERS])
def old_driver(request, box):
    """The variables for a driver whose compiler has no --split-compile."""
    env = {"FAKE_CUDA_VERSION": CUDA_VERSIONS.get(request.param, 12020), "JITLENS_THREADS": 2}
    if request.param == "stand-in":
        return env
    real = SOURCE / f".deps/drivers/{request.param}"
    if not (real / COMPILER).exists():
        pytest.skip(f"needs {real}, which `scripts/setup test` installs where Debian offers it")
    install(box.root / "driver", DRIVER)
    return env | search_path(install(box.root / "driver", COMPILER, real))


def test_an_old_drivers_large_module_misses_and_then_hits(host, images, old_driver):
    script = use(large_module(images))
    first = host.run(script, env=old_driver)
    assert (outcomes(first), fields(first.events("load"), "threads")) == ([MISS], [1])
    assert outcomes(host.run(script, env=old_driver)) == [HIT]


def test_warm_and_doctor_work_with_an_old_driver(host, box, images, old_driver):
    box.tool("warm", "--jobs", "2", large_module(images), env=old_driver)
    assert outcomes(host.run(use(large_module(images)), env=old_driver)) == [HIT]
    said = " ".join(box.tool("doctor", env=old_driver).stdout.split())
    assert "compiles a module on one thread" in said
    assert "a trial kernel was compiled and then served" in said


def test_threads_are_asked_for_only_until_they_are_refused(host, images):
    script = f"{use(large_module(images))} {use(images.ptx())}"
    run = host.run(script, env={"FAKE_CUDA_VERSION": 12040, "JITLENS_THREADS": 2})
    assert fields(run.events("load"), "cache", "threads") == [("miss", 1)] * 2


def test_doctor_sees_a_compiler_that_fails(box):
    said = " ".join(box.tool("doctor", env={"FAKE_CUDA_API_FAILS": 1}).stdout.split())
    assert "failed on a trial kernel" in said


@pytest.mark.parametrize("relative", [False, True])
def test_the_compiler_is_found_on_the_library_path(host, box, images, relative):
    folders = [install(box.root / "a", DRIVER), install(box.root / "b", COMPILER)]
    env = search_path(*(folder.name if relative else folder for folder in folders))
    assert [outcomes(host.run(use(images.ptx()), env=env)) for _ in range(2)] == [[MISS], [HIT]]


def test_the_compiler_is_found_beside_the_driver_that_wsl_loads(host, box, images):
    """There libcuda.so.1 opens a libcuda.so.1.1, whose folder is on no search path."""
    store = install(box.root / "driver-store", COMPILER)
    shutil.copy(FAKE / "upgraded" / DRIVER, store / "libcuda.so.1.1")
    env = search_path(install(box.root / "lib", DRIVER))
    script = f"context 0 symbol {store}/libcuda.so.1.1 cuInit {use(images.ptx())}"
    run = host.run(script, env=env)
    assert outcomes(run) == [MISS]


@pytest.mark.parametrize("folder", ["a", "b"])
def test_the_compiler_of_another_driver_is_not_used(host, box, images, folder):
    driver = install(box.root / "a", DRIVER, version="580.1.2")
    other = install(box.root / folder, COMPILER, version="575.3.4")
    assert outcomes(host.run(use(images.ptx()), env=search_path(driver, other))) == [UNAVAILABLE]


def test_a_compiler_with_no_version_in_its_name_must_be_the_drivers(host, images):
    env = {"FAKE_CUDA_COMPILER_VERSION": 12020}
    assert outcomes(host.run(use(images.ptx()), env=env)) == [UNAVAILABLE]


def test_the_compiler_of_the_very_version_beats_the_link(host, box, images):
    folder = install(box.root / "a", DRIVER, version="580.1.2")
    install(folder, COMPILER, FAKE / "old", version="575.3.4")
    shutil.copy(FAKE / COMPILER, folder / "libnvidia-ptxjitcompiler.so.580.1.2")
    assert outcomes(host.run(use(images.ptx()), env=search_path(folder))) == [MISS]


def test_an_nvrtc_with_no_build_id_is_served_under_a_relative_path(box):
    """As in the wheel of NVRTC 12.1. Its file's content then identifies it."""
    original = compiler_library("nvrtc")
    note = b"\x14\0\0\0\x03\0\0\0GNU\0"  # A build-id of 20 bytes.
    content = original.read_bytes()
    assert note in content
    (box.root / "lib").mkdir()
    (box.root / "lib" / original.name).write_bytes(content.replace(note, note.lower(), 1))
    nvrtc = Nvrtc(box, Path(original.name))
    env = {"LD_LIBRARY_PATH": f"./lib:{original.parent}"}
    assert [nvrtc.check(build(), env) for _ in range(2)] == [["miss"], ["hit"]]
