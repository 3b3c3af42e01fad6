"""`inspect` on old drivers, Tegra, Windows and new kinds of entry, and for GPUs by name."""

import json
import struct

import pytest
from harness import SOURCE

SAMPLES = SOURCE / "tests/fixtures/images"
GATE = "--fail-on=ptx_jit,no_binary,jit_failed,unknown,no_code"


def inspect(box, *arguments):
    return json.loads(box.tool("inspect", "--json", *arguments, fake=False).stdout)


def image_of(box, *arguments):
    (image,) = inspect(box, *arguments)["files"][0]["images"]
    return image


def verdicts(box, *arguments):
    return [row["verdict"] for row in image_of(box, *arguments)["targets"].values()]


@pytest.mark.parametrize(
    ("sample", "sm", "too_old", "new_enough"),
    [
        ("13.0-sm_90.cubin", 90, "575.57", "580"),
        ("13.0-relocatable.cubin", 100, "12.9", "13.0"),
        ("12.6-sm_90.cubin", 90, "11.8", "12.0"),
        ("12.6-lz4.fatbin", 90, "520", "525"),
        ("12.9-sm_100a.cubin", 100, "12.4", "12.8"),
    ],
)
def test_sass_needs_a_driver_of_its_major_version(box, sample, sm, too_old, new_enough):
    arguments = (f"--arch={sm}", SAMPLES / sample)
    assert verdicts(box, "--driver", too_old, *arguments) == ["no_binary"]
    assert verdicts(box, "--driver", new_enough, *arguments) == ["sass"]


def test_new_sass_in_a_fatbin_fails_unless_old_ptx_may_stand_in(box, images):
    fatbin = images.fatbin(sass=[90, 100], flags=("--compress-all",))
    assert verdicts(box, "--arch=90,100", "--driver=12.9", fatbin) == ["no_binary"] * 2
    assert verdicts(box, "--arch=90", "--driver=12.9", SAMPLES / "13.0-plain.fatbin") == ["unknown"]


def test_zstd_needs_branch_550(box, images):
    fatbin = images.fatbin(ptx=[80], flags=("--compress-all",))
    assert verdicts(box, "--arch=80", "--driver=545", fatbin) == ["no_binary"]
    assert verdicts(box, "--arch=80", "--driver=551.23", fatbin) == ["ptx_jit"]


@pytest.mark.parametrize(("gpu", "driver", "branch"), [("RTX 5090", 535, 570), ("H100", 470, 520)])
def test_nothing_runs_on_a_gpu_that_is_newer_than_the_driver(box, images, gpu, driver, branch):
    old = (f"--arch={gpu}", f"--driver={driver}", images.ptx(80, isa="7.0"))
    text = box.tool("inspect", GATE, *old, status=1).stdout
    assert f"Fix: install a driver of branch {branch} or later\n" in text


@pytest.mark.parametrize(
    ("driver", "image", "fix"),
    [
        ("12.4", lambda make: make.ptx("90a", isa="9.0"), "12.9 with -cubin -arch=sm_90a\n"),
        ("11.8", lambda make: make.fatbin(sass=["90a"]), "a driver of branch 580 or later\n"),
        ("13.0", lambda _: SAMPLES / "13.5-concat.fatbin", "rebuild it without -concat\n"),
    ],
)
def test_a_rebuild_is_advised_only_in_a_form_that_helps(box, images, driver, image, fix):
    assert fix in box.tool("inspect", "--arch=90", f"--driver={driver}", image(images)).stdout


def test_the_fix_for_an_old_driver_names_a_toolkit_that_suits_it(box, images):
    old = ("inspect", "--arch=80", "--driver=535.288", GATE)
    text = box.tool(*old, images.fatbin(sass=[80, 110], isa="9.0"), status=1).stdout
    assert "needs a driver for CUDA 13.0, and the driver stops at CUDA 12.2" in text
    assert "branch 580 or later, or rebuild it under CUDA 12.0 to 12.9, which cannot keep" in text
    text = box.tool(*old, images.fatbin(ptx=[80], isa="8.6"), status=1).stdout
    assert "comes from CUDA 12.8" in text
    assert "rebuild it under CUDA 12.0 to 12.9 with" in text


def test_a_rebuild_keeps_the_suffix_of_the_ptx(box, images):
    fatbin = images.fatbin(ptx=["90a"], isa="9.0")
    text = box.tool("inspect", "--arch=90", "--driver=12.4", fatbin).stdout
    assert "code=sm_90a" in text
    assert "code=sm_90 " not in text


def test_a_branch_that_is_not_known_is_refused(box, images):
    assert inspect(box, "--arch=90", "--driver=615.71.09", images.ptx())["driver"] == "13.4"
    run = box.tool("inspect", "--arch=90", "--driver=700.1", images.ptx(), status=2)
    assert "a branch that jitlens knows" in run.stderr


def test_desktop_sass_on_a_jetson_is_in_doubt(box, images):
    run = box.tool("inspect", "--arch=Jetson AGX Orin", GATE, images.fatbin(sass=[80]), status=1)
    assert "unknown on sm_87" in run.stdout
    assert "Tegra" in run.stdout


def test_an_old_cubins_flag_is_no_suffix(box, images):
    cubin = bytearray((SAMPLES / "12.6-sm_90.cubin").read_bytes())
    struct.pack_into("<I", cubin, 48, 0x3C0D3C)
    image = image_of(box, "--arch=61", images.file(bytes(cubin)))
    assert (image["entries"][0]["arch"], image["verdict"]) == ("sm_60", "sass")


def test_entries_for_windows_read_as_those_for_linux(box, images):
    linux = images.fatbin(sass=[80], ptx=[90])
    windows = images.for_windows(linux)
    arch = "--arch=75,80,100"
    assert image_of(box, arch, windows) == image_of(box, arch, linux)
    assert "1 cubin and 1 PTX file" in box.tool("extract", windows, "-o", "out").stdout
    assert "Nothing needs" in box.tool("warm", "--dry-run", "--arch=100", windows).stdout


def test_concatenated_entries_are_listed_and_extracted(box):
    fatbin = SAMPLES / "13.5-concat.fatbin"
    held = sorted(entry["arch"] for entry in image_of(box, "--arch=90", fatbin)["entries"])
    assert held == ["compute_80", "compute_90", "sm_90", "sm_90a"]
    assert verdicts(box, "--arch=75,80,90", fatbin) == ["no_binary", "ptx_jit", "sass"]
    assert verdicts(box, "--arch=75,80", "--driver=13.0", fatbin) == ["no_binary", "unknown"]
    box.tool("extract", fatbin, "-o", "out")
    for name in ("sm_90.cubin", "sm_90a.cubin"):
        (made,) = (box.root / "out").glob(f"*.{name}")
        assert made.read_bytes() == (SAMPLES / f"13.0-{name}").read_bytes()
    texts = [path.read_text() for path in (box.root / "out").glob("*.ptx")]
    assert [text.count(".entry") for text in texts] == [1, 1]


def test_tile_ir_is_named_and_not_judged(box):
    fatbin = SAMPLES / "13.5-tile.fatbin"
    entries = image_of(box, "--arch=100", fatbin)["entries"]
    assert [(e["kind"], e["arch"]) for e in entries] == [("sass", "sm_100"), ("tile", "tile_100")]
    assert verdicts(box, "--arch=100,120", fatbin) == ["sass", "unknown"]


@pytest.mark.parametrize(
    ("typed", "sms"),
    [
        ("h100", [90]),
        ("NVIDIA A100-SXM4-80GB, NVIDIA H100 80GB HBM3", [80, 90]),
        ("T4 A10G 90 l40s", [75, 86, 90, 89]),
        ("NVIDIA GeForce RTX 4090 Laptop GPU;rtx5090,RTX_3080_Ti", [89, 120, 86]),
        ("RTX A6000,NVIDIA RTX 6000 Ada Generation,Quadro RTX 6000", [86, 89, 75]),
        ("Jetson Orin Nano,Jetson Nano,DGX Spark,GB200", [87, 53, 121, 100]),
    ],
)
def test_a_gpu_may_be_named(box, images, typed, sms):
    assert inspect(box, "--arch", typed, images.ptx())["targets"] == [f"sm_{sm}" for sm in sms]


@pytest.mark.parametrize("typed", ["900", "sm_860", "1200", "H1000", "RTX"])
def test_what_is_no_gpu_is_refused(box, images, typed):
    run = box.tool("inspect", "--arch", typed, images.ptx(), status=2)
    assert f"--arch has '{typed}'" in run.stderr
