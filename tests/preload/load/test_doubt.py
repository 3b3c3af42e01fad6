"""Nothing is served where it is not certain which entry the driver takes."""

import pytest
from harness import SOURCE
from images import CALLER, HELPER
from scripted import LIBRARY, fields, use

DOUBT = [("bypass", "uncertain_choice")]


def cache_use(host, script, **env):
    return fields(host.unnoticed(script, env=env).events("load"), "cache", "reason")


def test_desktop_sass_beside_ptx_on_a_jetson(host, images):
    fatbin = images.fatbin(sass=[80], ptx=[80])
    assert cache_use(host, use(fatbin), FAKE_CUDA_DEVICES=87) == DOUBT


def test_ptx_for_sm_101_on_sm_110(host, images):
    fatbin = images.fatbin(ptx=[90, "101a"], isa="8.7")
    assert cache_use(host, use(fatbin), FAKE_CUDA_DEVICES=110) == DOUBT


@pytest.mark.parametrize("driver", [13000, 13050])
def test_concatenated_ptx(host, driver):
    script = use(SOURCE / "tests/fixtures/images/13.5-concat.fatbin")
    assert cache_use(host, script, FAKE_CUDA_DEVICES=80, FAKE_CUDA_VERSION=driver) == DOUBT


@pytest.mark.parametrize(("forced", "predicted"), [(0, "sass"), (1, "unknown")])
def test_tile_ir_beside_sass(host, forced, predicted):
    script = use(SOURCE / "tests/fixtures/images/13.5-tile.fatbin")
    env = {"FAKE_CUDA_DEVICES": 100, "FAKE_CUDA_VERSION": 13050, "CUDA_FORCE_TILE_JIT": forced}
    (load,) = host.unnoticed(script, env=env).events("load")
    assert load["predicted"] == predicted


def test_ptx_that_was_built_for_windows(host, images):
    assert cache_use(host, use(images.for_windows(images.fatbin(ptx=[80])))) == DOUBT


def test_zstd_under_a_driver_that_predates_it(host, images):
    fatbin = images.fatbin(ptx=[80], flags=("--compress-all",))
    assert cache_use(host, use(fatbin), FAKE_CUDA_VERSION=12020) == DOUBT


def test_a_link_input_with_ptx_and_inexact_sass(host, images):
    empty = images.file(bytes.fromhex("50ed55ba 0100 1000 0000000000000000"))
    flags = ("--device-c", "--cmdline=--compile-only ")
    caller = images.fatbin(ptx=[80], flags=flags, body=CALLER)
    helper = images.fatbin(sass=[80], ptx=[86], flags=flags, body=HELPER.format(duration=1))
    script = f"context 0 image {empty} wrap_with_inputs [ {caller} {helper} ] load {LIBRARY}"
    assert cache_use(host, script, FAKE_CUDA_DEVICES=86) == DOUBT
