"""The stand-in alone. Other tests compare against it, so it must tell cases apart."""

import signal

import pytest
from scripted import LIBRARY, LOADERS, MODULE, fields, machine_code, use


@pytest.mark.parametrize("loader", LOADERS)
def test_every_loader_compiles_ptx_and_finds_its_kernels(host, images, loader):
    run = host.plain(use(images.fatbin(ptx=[80]), loader))
    assert run.stdout.split()[1::2] == ["0", "0", "0"]
    assert machine_code(run) == machine_code(host.plain(use(images.cubin(90))))


def test_code_digest_follows_source_options_and_target(host, images):
    runs = [
        host.plain(use(images.ptx())),
        host.plain(use(images.ptx(factor=5))),
        host.plain(use(images.ptx(), before="option 7 0")),
        host.plain(use(images.ptx()), env={"FAKE_CUDA_DEVICES": 80}),
    ]
    assert len({machine_code(run)[0] for run in runs}) == len(runs)


def test_library_errors_wait_for_a_lookup(host, images):
    image = images.fatbin(sass=[80])
    assert host.plain(use(image, MODULE)).stdout == "cuModuleLoadDataEx 209\n"
    assert host.plain(use(image, LIBRARY)).stdout.split()[1::2] == ["0", "209", "0"]


def test_driver_cache_spares_the_second_compile(host, images):
    assert fields(host.plain(use(images.ptx())).calls("compile"), "via") == ["entry_point"]
    assert host.plain(use(images.ptx())).calls("compile") == []


def test_relocatable_containers_are_linked(host, images):
    run = host.plain(f"init {images.relocatable()} load {LIBRARY} kernel caller kernel helper")
    assert run.stdout.split()[1::2] == ["0", "0", "0", "500"]


def test_changing_a_preserved_image_aborts(host, images):
    script = f"init image {images.cubin()} preserve load {LIBRARY} spoil_image unload"
    assert "preserved image has changed" in host.plain(script, status=-signal.SIGABRT).stderr
