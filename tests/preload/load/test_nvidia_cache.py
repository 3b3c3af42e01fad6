"""What NVIDIA's own cache holds is taken from there, and is not compiled a second time."""

import os

import pytest
from harness import FAKE, files_under, toolkit_library
from scripted import HIT, LIBRARY, MISS, MODULE, fields, machine_code, outcomes, use


@pytest.fixture
def nvidia_cache(box):
    return box.home / ".nv/ComputeCache"


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files_under(folder)}


@pytest.mark.parametrize("loader", [MODULE, LIBRARY])
@pytest.mark.parametrize(
    "flags", [None, [], ["--compress=false"], ["--compress-all", "--cmdline=--fmad false "]]
)
def test_a_warm_cache_is_read_once_and_never_written(host, images, nvidia_cache, loader, flags):
    script = use(images.ptx() if flags is None else images.fatbin(ptx=[80], flags=flags), loader)
    plain = host.run(script, preload=False)
    before = contents(nvidia_cache)

    first = host.run(script)
    assert (outcomes(first), fields(first.events("load"), "tier")) == ([HIT], ["nvidia"])
    assert (first.stdout, machine_code(first)[-1]) == (plain.stdout, machine_code(plain)[-1])
    assert not first.calls("compile")
    assert contents(nvidia_cache) == before

    later = host.run(script, env={"CUDA_CACHE_PATH": host.box.root / "empty"})
    assert fields(later.events("load"), "tier") == ["local"]


def test_what_was_taken_reaches_a_seed(host, box, images):
    host.run(use(images.ptx()), preload=False)
    host.run(use(images.ptx()))
    box.tool("cache", "export", "job.seed")
    elsewhere = {"HOME": box.temp, "JITLENS_CACHE_DIR": box.root / "other"}
    run = host.run(use(images.ptx()), env={**elsewhere, "JITLENS_SEEDS": box.root / "job.seed"})
    assert fields(run.events("load"), "tier") == ["seed"]


def test_it_does_not_hide_a_missing_seed(host, box, images):
    host.run(use(images.ptx()), preload=False)
    run = host.run(use(images.ptx()), env={"JITLENS_SEEDS": box.root / "missing.seed"})
    assert fields(run.events("load"), "tier", "reason") == [("nvidia", "seed_unreadable")]
    assert "seed_unreadable" in box.tool("report").stdout


def test_warm_takes_from_it_too(host, box, images):
    host.run(use(images.ptx()), preload=False)
    assert not box.tool("warm", images.ptx()).calls("compile")
    assert fields(host.run(use(images.ptx())).events("load"), "tier") == ["local"]


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def replace_with_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda path: flip(path, 0), id="format"),
        pytest.param(lambda path: flip(path, 11), id="key-size"),
        pytest.param(lambda path: flip(path, 100), id="key"),
        pytest.param(lambda path: flip(path, -100), id="cubin"),
        pytest.param(lambda path: os.truncate(path, 200), id="cut"),
        pytest.param(lambda path: path.chmod(0o666), id="anyone-writes"),
        pytest.param(replace_with_pipe, id="pipe"),
    ],
)
def test_anything_unexpected_is_a_miss(host, images, nvidia_cache, damage):
    host.run(use(images.ptx()), preload=False)
    damage(*files_under(nvidia_cache))
    assert outcomes(host.run(use(images.ptx()))) == [MISS]


def test_only_the_very_compile_is_taken(host, images):
    host.run(use(images.ptx()), preload=False)
    upgraded = f"{FAKE / 'upgraded'}:{toolkit_library('nvrtc').parent}"
    for script, env in [
        (use(images.ptx(factor=4)), {}),
        (use(images.ptx(), before="option 0 32"), {}),
        (use(images.ptx()), {"FAKE_CUDA_DEVICES": "89"}),
        (use(images.ptx()), {"LD_LIBRARY_PATH": upgraded}),
        (use(images.ptx()), {"CUDA_CACHE_DISABLE": 1}),
    ]:
        assert outcomes(host.run(script, env=env)) == [MISS], (script, env)
