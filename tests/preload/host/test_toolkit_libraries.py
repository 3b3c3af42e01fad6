"""NVIDIA's real NVRTC and shared CUDA runtime under the preload."""

import pytest
from harness import HOSTS
from images import build_kernels
from scripted import fields, use

KERNEL = 'extern "C" __global__ void fill(int *out) { *out = VALUE; }'


def compile_both_ways(box, route, *options):
    command = [HOSTS / "nvrtc_host", route, KERNEL, *options]
    env = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CACHE_DISABLE": 1}
    plain = box.run(*command, preload=False, fake=False, env=env)
    run = box.run(*command, fake=False, env=env)
    assert (run.stdout, run.stderr) == (plain.stdout, plain.stderr)
    return run


def test_nvrtc_is_served_beside_a_driver(box):
    """It then calls cuInit from within the compile."""
    command = [HOSTS / "nvrtc_host", "linked", KERNEL, "-DVALUE=3"]
    plain, cold, warm = (box.run(*command, preload=preload) for preload in (False, True, True))
    assert plain.stdout == cold.stdout == warm.stdout
    assert fields(warm.events("compile"), "cache") == ["miss", "hit"]


@pytest.mark.parametrize("route", ["linked", "dlsym"])
def test_nvrtc_compile_is_recorded(box, route):
    run = compile_both_ways(box, route, "-DVALUE=3", "-arch=compute_80")
    assert ".entry fill" in run.stdout
    assert fields(run.events("compile"), "owner") == [str(HOSTS / "nvrtc_host")]
    record = run.records("compile")[-1]
    assert record["compiler"].startswith("nvrtc ")
    assert record["result"] == 0
    assert record["options"] == ["-DVALUE=3", "-arch=compute_80"]
    assert record["stack"][0]["object"] == str(HOSTS / "nvrtc_host")


@pytest.mark.parametrize("route", ["linked", "dlsym"])
def test_nvrtc_compile_is_served(box, route):
    for _ in range(2):
        run = compile_both_ways(box, route, "-DVALUE=3")
    assert fields(run.events("compile"), "cache") == ["miss", "hit"]


def test_nvrtc_compile_names_its_program(box):
    run = box.run(HOSTS / "nvrtc_host", "linked", KERNEL, "-DVALUE=3", fake=False)
    assert run.records("compile")[-1].get("name") == "program.cu"


def test_failed_nvrtc_compile_is_recorded(box):
    run = compile_both_ways(box, "linked")
    assert '"VALUE" is undefined' in run.stdout
    assert fields(run.events("compile"), "reason") == ["compile_failed"]
    assert run.records("compile")[-1]["result"] == 6


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return build_kernels(tmp_path_factory.mktemp("registration"), "-arch=compute_80")


def test_registration_alone_writes_nothing(host, box, kernels):
    run = host.unnoticed(f"symbol {kernels} kernel_count show_descriptors")
    assert "in libkernels.so, no error" in run.stdout
    assert sorted(box.root.rglob("*")) == [box.home, box.temp]


@pytest.mark.parametrize("order", ["{open} {load} {load}", "{load} {open} {load}"])
def test_registration_is_logged_once_a_load_happens(host, images, kernels, order):
    script = order.format(open=f"symbol {kernels} kernel_count", load=use(images.cubin()))
    run = host.unnoticed(script)
    assert fields(run.records("register"), "owner", "images", "kernels") == [(str(kernels), 1, 2)]
    assert fields(run.events("register"), "owner") == [str(kernels)]


def test_library_may_unregister_and_vanish_before_a_load(host, images, kernels):
    run = host.unnoticed(f"repeat 2 [ open_and_close {kernels} ] {use(images.cubin())}")
    assert fields(run.events("load"), "verdict") == ["sass"]
