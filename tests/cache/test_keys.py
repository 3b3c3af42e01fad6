"""Keys are part of the stored format. These are the ones that release 0.1 makes."""

import pytest
from compilers import compiler_library
from harness import SOURCE
from links import Linker
from nvrtc_script import KERNEL, Nvrtc, build
from scripted import use

PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry scale() { ret; }\n"


def pinned_library(name):
    """A key holds the library's build-id, so only the build that scripts/setup installs will do."""
    library = compiler_library(name, 12)
    if not library.is_relative_to(SOURCE / ".deps"):
        pytest.skip(f"the keys are those of another build of {library.name}")
    return library


def test_ptx(host, images):
    """The result's key holds the build-id of the stand-in; tests/unit pins it for a fixed one."""
    (load,) = host.run(use(images.file(PTX, ".ptx"), before="option 0 32")).events("load")
    assert load["input"] == "da16e089329b9630647a27f7232fb7cd"


def test_nvrtc(box):
    Nvrtc(box, pinned_library("nvrtc")).play(build(KERNEL, "-arch=sm_90", "-DA"))
    (event,) = box.events("compile")
    assert [*event["needs"], event["key"]] == [
        "9ac813d2a6ef87457eb9428d20124816",
        "a18b248e1c28a6575afcf7c38ffec185",
    ]


def test_link(box):
    (box.root / "a.ptx").write_bytes(PTX)
    script = [["create", "-arch=sm_90"], ["add", "ptx", "a.ptx"], ["complete"]]
    (event,) = Linker(box, "nvjitlink", pinned_library("nvJitLink")).run(script).events("link")
    assert [*event["needs"], event["key"]] == [
        "8d3f47864c939c021b1305b2b419f7f7",
        "2657947d638a4af94353b3ee711a4d49",
    ]
