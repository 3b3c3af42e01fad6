"""`inspect` and `extract` on AMD's images, as Clang 22 made them."""

import json
import subprocess

import pytest
from harness import SOURCE, build_setting
from packing import windows_library

SAMPLES = SOURCE / "tests/fixtures/amd"
BUNDLES = ["plain.hipfb", "compressed-2.hipfb", "compressed-3.hipfb"]
each_bundle = pytest.mark.parametrize("bundle", [SAMPLES / name for name in BUNDLES], ids=BUNDLES)


def images_of(box, *arguments, **options):
    result = json.loads(box.tool("inspect", "--json", *arguments, **options).stdout)
    return [image for file in result["files"] for image in file["images"]]


def verdicts(box, gpus, path):
    (image,) = images_of(box, "--arch", gpus, path)
    return {gpu: row["verdict"] for gpu, row in image["targets"].items()}


def object_of(box, sections):
    text = ""
    for number, (name, content) in enumerate(sections.items()):
        (box.root / f"{number}").write_bytes(content)
        text += f'.section "{name}","a"\n.incbin "{number}"\n'
    (box.root / "k.s").write_text(text)
    subprocess.run([build_setting("CMAKE_C_COMPILER"), "-c", "k.s"], cwd=box.root, check=True)
    return "k.o"


@each_bundle
def test_processor_features_and_generic_targets_decide(box, bundle):
    expected = {
        "gfx90a": "sass",
        "gfx90a:sramecc+:xnack-": "sass",
        "gfx90a:xnack+": "no_binary",
        "gfx908": "no_binary",
        "gfx942": "unknown",
        "gfx942:sramecc+:xnack+": "sass",
        "gfx942:sramecc-": "no_binary",
        "gfx1101": "sass",
        "gfx1152": "unknown",
        "gfx1201": "no_binary",
        "sm_90": None,
    }
    assert verdicts(box, ",".join(expected), bundle) == expected


def test_spirv_suits_any_gpu_and_a_bare_object_its_own(box):
    assert verdicts(box, "GFX1201", SAMPLES / "spirv.hipfb") == {"gfx1201": "ptx_jit"}
    found = verdicts(box, "AMD Instinct MI250X,gfx90a:xnack+,MI300X", SAMPLES / "gfx90a.hsaco")
    assert found == {"gfx90a": "sass", "gfx90a:xnack+": "no_binary", "gfx942": "no_binary"}


@each_bundle
def test_entries_come_out_whole(box, bundle):
    assert "3 code objects" in box.tool("extract", bundle, "-o", "all").stdout
    plain = (SAMPLES / "plain.hipfb").read_bytes()
    for path in (box.root / "all").iterdir():
        (entry,) = images_of(box, "--arch=gfx90a", path)[0]["entries"]
        assert path.name.endswith(f".{entry['arch'].replace(':', '_')}.hsaco")
        assert path.read_bytes()[:64] in plain
    box.tool("extract", bundle, "--arch=gfx90a", "--kind=hsaco", "-o", "one")
    (path,) = (box.root / "one").iterdir()
    assert path.stat().st_size == (SAMPLES / "gfx90a.hsaco").stat().st_size
    (image,) = images_of(box, "--arch=gfx90a", "--kernels", bundle)
    assert [entry["kernels"] for entry in image["entries"]] == [[{"name": "store"}]] * 3


@pytest.mark.parametrize("section", [".hip_fatbin", ".rodata"])
def test_every_bundle_of_a_host_file_is_found(box, section):
    bundles = [(SAMPLES / name).read_bytes() for name in BUNDLES]
    content = b"".join(bundle + bytes(-len(bundle) % 4096) for bundle in bundles)
    host = object_of(box, {section: content, ".data.text": b"__CLANG_OFFLOAD_BUNDLE__\0"})
    assert [image["verdict"] for image in images_of(box, "--arch=gfx90a", host)] == ["sass"] * 3


def test_a_windows_library_gives_its_bundles_or_their_damage(box):
    bundle = (SAMPLES / "compressed-3.hipfb").read_bytes()
    for name, content in {"whole.dll": bundle, "cut.dll": bundle[:-9]}.items():
        library = windows_library(content, b"").replace(b"__nv_rel", b".hip_fat")
        (box.root / name).write_bytes(library)
    assert verdicts(box, "gfx90a", "whole.dll") == {"gfx90a": "sass"}
    assert "corrupt bundle" in box.tool("inspect", "--arch=gfx90a", "cut.dll", status=2).stderr


def test_a_gate_needs_code_of_each_gpus_maker(box, images):
    gate = ("inspect", "--fail-on=no_binary,unknown,no_code")
    amd, nvidia = SAMPLES / "plain.hipfb", images.cubin(90)
    box.tool(*gate, "--arch=90,gfx90a", amd, nvidia)
    assert "AMD GPUs" in box.tool(*gate, "--arch=90,gfx90a", nvidia, status=1).stderr
    assert "NVIDIA GPUs" in box.tool(*gate, "--arch=90", amd, status=1).stderr
    assert "--offload-arch=gfx908" in box.tool(*gate, "--arch=gfx908", amd, status=1).stdout


def test_bitcode_is_listed_but_runs_nowhere(box):
    host = object_of(box, {"__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx90a": b"BC\xc0\xde"})
    for path in (host, SAMPLES / "bitcode.hipfb"):
        (image,) = images_of(box, "--arch=gfx90a", "--fail-on=no_code", path, status=1)
        assert (image["role"], image["entries"][0]["kind"]) == ("linker_only", "bitcode")


@pytest.mark.parametrize(
    ("section", "content", "cause"),
    [
        (".hip_fatbin", (SAMPLES / "plain.hipfb").read_bytes()[:-9], "truncated or corrupt"),
        (".hip_fatbin", (SAMPLES / "spirv.hipfb").read_bytes()[:-9], "truncated or corrupt"),
        (".hip_fatbin", b"CCOB\4\0\1\0" + bytes(40), "not read"),
        (".hipFatBinSegment", b"HIPK" + bytes(20), "kpack"),
        (".llvm.offloading", b"amdgcn-amd-amdhsa", "not read"),
    ],
    ids=["plain", "compressed", "later", "kpack", "offloading"],
)
def test_code_that_is_not_read_is_a_problem(box, section, content, cause):
    run = box.tool("inspect", "--arch=gfx90a", object_of(box, {section: content}), status=2)
    assert cause in run.stderr


@pytest.mark.parametrize(
    "typed", ["gfx", "gfx90", "gfx90a:xnack", "gfx90a:wave+", "gfx90a:xnack+:xnack-"]
)
def test_a_malformed_target_is_refused(box, typed):
    assert f"has '{typed}'" in box.tool("inspect", "--arch", typed, ".", status=2).stderr


def test_warm_refuses_an_amd_gpu(box):
    assert "only for NVIDIA" in box.tool("warm", "--arch=gfx90a", ".", status=2).stderr
