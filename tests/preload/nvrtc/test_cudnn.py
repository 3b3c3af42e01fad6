"""The opaque programs of the real cuDNN, which compiles them here for a GPU that is not there."""

import sys

import pytest
from harness import HOSTS, SANITIZERS, SHIM, SOURCE, TOOLKIT, files_under, toolkit_library
from nvrtc_script import KERNEL, Nvrtc
from scripted import fields

GRAPH = "backward-64"  # Three programs.
STUB = next(TOOLKIT.glob("lib*/stubs/libcuda.so"), None)

needs_cudnn = pytest.mark.skipif(
    bool(SANITIZERS) or not STUB or not any(TOOLKIT.glob("lib*/libcudnn.so.9")),
    reason="needs a toolkit with cuDNN 9 and a stub of libcuda, and a build with no sanitizer",
)


def build_graph(box, name, *, preload=True, also_preload=(), **env):
    """Works in a new folder. Gives the compiles, and the outputs that cuDNN received."""
    folder = box.root / name
    (folder / "seen").mkdir(parents=True)
    (folder / "libcuda.so.1").symlink_to(STUB)
    preloads = [HOSTS / "libcubin_witness.so", *([SHIM] if preload else []), *also_preload]
    env |= {
        "LD_LIBRARY_PATH": f"{folder}:{toolkit_library('nvrtc').parent}",
        "LD_PRELOAD": ":".join(map(str, preloads)),
        "WITNESS_DIR": folder / "seen",
    }
    box.fresh_logs()
    script = SOURCE / "tests/hosts/cudnn_graphs.py"
    run = box.run(sys.executable, script, GRAPH, cwd=folder, env=env)
    compiles = [row for row in run.records("compile") if not row.get("pending")]
    return compiles, [path.read_bytes() for path in files_under(folder / "seen")]


@needs_cudnn
def test_cubins_are_served_in_any_folder_and_nothing_else_is_kept(box):
    _, real = build_graph(box, "plain", preload=False)
    misses, first = build_graph(box, "first")
    hits, second = build_graph(box, "another folder")
    assert real
    assert first == second == real
    assert fields(misses, "cache", "reason") == [("miss", None)] * len(real)
    assert fields(hits, "cache", "opaque", "options", "input") == [("hit", True, [], None)] * len(
        real
    )

    stored = sum(path.stat().st_size for path in files_under(box.cache) if len(path.name) == 32)
    assert stored < sum(map(len, real)) + 4096 * len(real)


@pytest.mark.extended
@needs_cudnn
def test_another_getter_gets_the_answer_of_a_real_compile(box):
    _, real = build_graph(box, "first", WITNESS_PTX=1)
    compiles, served = build_graph(box, "second", WITNESS_PTX=1)
    assert served == real
    assert b".entry" in served[1]
    assert fields(compiles, "cache", "reason")[:2] == [
        ("hit", None),
        ("bypass", "output_not_stored"),
    ]


@pytest.mark.extended
@needs_cudnn
def test_an_unproven_library_is_left_alone(box):
    """The loader takes a preloaded library for the one of its soname, whatever its file's name."""
    renamed = box.root / "libunproven.so"
    renamed.symlink_to(next(TOOLKIT.glob("lib*/libcudnn_engines_runtime_compiled.so.9")))
    compiles, cubins = build_graph(box, "first", also_preload=[renamed])
    assert cubins
    assert set(fields(compiles, "cache", "reason")) == {("bypass", "unproven_caller")}


def test_an_unknown_shape_is_left_alone_and_its_options_stay_out_of_the_log(box):
    steps = [["create", KERNEL, "a.cu", {}, True], ["compile", "-DSECRET"], ["outputs"]]
    assert Nvrtc.of_version(box).check(steps) == ["unseen_program"]
    assert "SECRET" not in str(box.records())
