"""`inspect` looks into packages and unpacked images, and never passes what it did not read."""

import bz2
import gzip
import json
import lzma
import shutil
import subprocess
import zipfile

import pytest
from harness import build_setting
from packing import tarred, windows_library, zipped

CC = build_setting("CMAKE_C_COMPILER")
GATE = ("inspect", "--arch=90", "--fail-on=ptx_jit,no_binary,jit_failed,unknown,no_code")


def inspect(box, *arguments, **options):
    return json.loads(box.tool("inspect", "--json", "--arch=90", *arguments, **options).stdout)


def verdicts(result):
    return {f["path"]: [image["verdict"] for image in f["images"]] for f in result["files"]}


def put(box, path, content):
    path = box.root / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zstd(content):
    """One frame of one block that is stored as it is."""
    return b"\x28\xb5\x2f\xfd\0\x58" + (len(content) << 3 | 1).to_bytes(3, "little") + content


def test_every_kind_of_package_is_read_within_a_folder(box, images):
    old = images.cubin(80).read_bytes()
    tar = tarred({"./lib/k": old, "README": b"text"})
    layers = {"manifest.json": b"[]", "blobs/1": gzip.compress(tar), "blobs/2": tar}
    packages = {
        "a.tar": (tar, ["lib/k"]),
        "a.tgz": (gzip.compress(tar), ["lib/k"]),
        "a.tar.bz2": (bz2.compress(tar), ["lib/k"]),
        "k.cubin.xz": (lzma.compress(old), ["k.cubin"]),
        "a.conda": (zipped({"pkg.tar.zst": zstd(tar)}), ["pkg.tar.zst!lib/k"]),
        "a.jar": (zipped({"é/k": old, "in.zip": zipped({"k": old})}), ["é/k", "in.zip!k"]),
        "image": (tarred(layers), ["blobs/1!lib/k", "blobs/2!lib/k"]),
    }
    for name, (content, _) in packages.items():
        put(box, f"dist/{name}", content)
    put(box, "deb/DEBIAN/control", b"Package: k\nVersion: 1\nArchitecture: all\n")
    put(box, "deb/k", old)
    subprocess.run(
        ["dpkg-deb", "-Zxz", "--nocheck", "-b", "deb", "dist/a.deb"], cwd=box.root, check=True
    )
    paths = [f"dist/{name}!{m}" for name, (_, members) in packages.items() for m in members]
    paths.append("dist/a.deb!data.tar.xz!k")
    assert verdicts(inspect(box, "dist")) == {path: ["no_binary"] for path in paths}
    assert "Extracted 10 cubins" in box.tool("extract", "dist", "-o", "out").stdout
    assert {path.read_bytes() for path in (box.root / "out").iterdir()} == {old}


def test_an_empty_archive_is_sound(box):
    for name, content in {
        "a.zip": zipped({}),
        "a.tar": tarred({}),
        "a.gz": gzip.compress(b""),
    }.items():
        put(box, f"dist/{name}", content)
    assert box.tool("inspect", "--arch=90", "dist").stdout == "No GPU code was found.\n"


def nested(content, depth):
    return nested(tarred({"t": content}), depth - 1) if depth else content


def with_wrong_checksum(cubin):
    return zipped({"k": cubin}, zipfile.ZIP_STORED).replace(b"scale", b"scalf")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.7z", lambda _: b"7z\xbc\xaf\x27\x1c" + bytes(40), "is not read"),
        ("a.rpm", lambda _: b"\xed\xab\xee\xdb" + bytes(40), "is not read"),
        ("a.tgz", lambda code: gzip.compress(tarred({"k": code}))[:-40], "truncated"),
        ("a.tar", lambda code: tarred({"k": code})[:-1024], "truncated"),
        ("a.tar", lambda code: tarred({"k": code})[:1500], "truncated"),
        ("a.zip", with_wrong_checksum, "corrupt"),
        ("a.zip", lambda code: b"??" + zipped({"k": code})[2:], "not an ELF file"),
        ("a.pyz", lambda code: b"#!/bin/python3\n" + zipped({"k": code}), "not an ELF file"),
        ("a.run", lambda code: b"#!/bin/sh\n" + gzip.compress(code), "not an ELF file"),
        ("a.whl", lambda _: zipped({"k.cubin": b""}), "k.cubin"),
        ("a.tar", lambda _: tarred({"k.cubin": b""}), "k.cubin"),
        ("a.conda", lambda _: b"oid sha256:0", "not an ELF file"),
        ("deep", lambda code: nested(code, 9), "nested too deeply"),
        ("big.bz2", lambda code: bz2.compress(code + bytes(70 << 20)), "over 100 times"),
        ("big.tar.bz2", lambda _: bz2.compress(tarred({"x": bytes(70 << 20)})), "over 100 times"),
    ],
)
def test_what_is_not_read_fails_the_gate_unless_it_is_allowed(box, images, name, make, cause):
    put(box, "dist/good.cubin", images.cubin(90).read_bytes())
    put(box, f"dist/{name}", make(images.cubin(90).read_bytes()))
    run = box.tool(*GATE, "dist", status=2)
    assert run.stderr.startswith(f"jitlens: dist/{name}")
    assert cause in run.stderr
    box.tool(*GATE, f"--allow=unread:dist/{name}*", "dist")
    box.tool(*GATE, f"--allow=no_binary:dist/{name}*", "dist", status=2)


def library_of(box, data, section=".rodata", name="k.so"):
    put(box, "data", data)
    put(box, "k.s", f'.section {section},"a"\n.balign 8\n.incbin "data"\n'.encode())
    subprocess.run(
        [CC, "-shared", "-Wl,-z,noexecstack", "k.s", "-o", name], cwd=box.root, check=True
    )
    return name


def test_gzip_streams_in_a_library_are_read(box, images):
    codes = [images.ptx(80).read_bytes(), images.cubin(80).read_bytes()]
    library = library_of(box, b"".join(map(gzip.compress, [b"a help text", *codes])))
    assert verdicts(inspect(box, library)) == {library: ["ptx_jit", "no_binary"]}
    box.tool("extract", library, "-o", "out")
    assert {path.read_bytes() for path in (box.root / "out").iterdir()} == set(codes)


@pytest.mark.parametrize("tail", [b"/src/main.rs", b"bad {} of {};", b".config/app", b""])
@pytest.mark.parametrize("end", [b"", b'.file 1 "a};.cu"\n.global .b8 t[2] = {1, 2};\n// end\n\n'])
def test_embedded_ptx_ends_with_its_last_statement(box, images, end, tail):
    ptx = images.ptx().read_bytes() + end
    box.tool("extract", library_of(box, ptx + tail + b"\0"), "-o", "out")
    assert [path.read_bytes() for path in (box.root / "out").iterdir()] == [ptx]


def test_lto_ir_counts_only_where_it_is_registered(box, images):
    sass = images.fatbin(sass=[90]).read_bytes()
    lto = sass[:16] + b"\x08" + sass[17:]
    box.tool(*GATE, library_of(box, sass + lto))
    assert (
        "no_binary" in box.tool(*GATE, library_of(box, sass + lto, ".nv_fatbin"), status=1).stderr
    )
    assert "no_code" in box.tool(*GATE, library_of(box, lto), status=1).stderr


def test_a_windows_library_is_judged_as_its_link(box, images):
    inputs, result = images.fatbin(sass=[80], ptx=[80]), images.fatbin(sass=[80])
    parts = [images.for_windows(fatbin).read_bytes() for fatbin in (inputs, result)]
    put(box, "k.dll", windows_library(*parts))
    (file,) = inspect(box, "k.dll")["files"]
    assert [image["role"] for image in file["images"]] == ["link_input", "linked"]
    assert {k: n for k, n in file["targets"]["sm_90"].items() if n} == {"ptx_jit": 1}


@pytest.fixture
def outside(box, images):
    """A folder of this machine with good code, to which a link in `image` leads."""
    folder = put(box, "host/k.cubin", images.cubin(90).read_bytes()).parent
    (box.root / "image/usr/local").mkdir(parents=True)
    (box.root / "image/usr/local/cuda").symlink_to(folder)
    return folder


@pytest.mark.parametrize("path", ["image/usr/local", "image/usr/local/cuda/k.cubin"])
def test_an_absolute_link_stays_in_the_image(box, images, outside, path):
    put(box, f"image{outside}/k.cubin", images.cubin(80).read_bytes())
    shown = "image/usr/local/cuda/k.cubin"
    assert verdicts(inspect(box, path)) == {shown: ["no_binary"]}
    assert verdicts(inspect(box, "--root=/", path)) == {shown: ["sass"]}


@pytest.mark.usefixtures("outside")
def test_a_link_that_leaves_the_image_is_not_followed(box):
    assert "--root" in box.tool("inspect", "--arch=90", "image", status=2).stderr
    (box.root / "image/usr/up").symlink_to("../../host")
    (box.root / "image/usr/circle").symlink_to("/usr/circle")
    assert not inspect(box, "--root=image", "image")["files"]
    put(box, "image/etc/os-release", b"ID=debian\n")
    assert not inspect(box, "image")["files"]


def program_needing(box, images, runpath):
    library = library_of(box, images.cubin(80).read_bytes(), name="libk.so")
    put(box, "main.c", b"int main(void) {}")
    link = [CC, "main.c", "-L.", "-Wl,--no-as-needed", "-lk", f"-Wl,-rpath,{runpath}", "-o", "app"]
    subprocess.run(link, cwd=box.root, check=True)
    content = (box.root / library).read_bytes()
    (box.root / library).unlink()
    return content


def test_a_program_in_an_image_gets_the_images_libraries(box, images):
    library = put(box, "image/opt/lib/libk.so", program_needing(box, images, "/opt/lib"))
    put(box, "image/etc/os-release", b"ID=debian\n")
    shutil.move(box.root / "app", box.root / "image/opt")
    result = inspect(box, "image/opt/app")
    assert verdicts(result)[str(library)] == ["no_binary"]
    assert [missing["needs"] for missing in result["missing"]] == ["libc.so.6"]


@pytest.mark.parametrize(
    ("runpath", "variable", "folders"),
    [
        ("$ORIGIN/${LIB}", "", ["lib64"]),
        ("/absent", "absent;found", ["found"]),
        ("$ORIGIN/found", "", ["found/glibc-hwcaps/x86-64-v3", "found"]),
    ],
)
def test_libraries_are_sought_as_the_loader_seeks_them(box, images, runpath, variable, folders):
    content = program_needing(box, images, runpath)
    paths = [str(put(box, f"{folder}/libk.so", content)) for folder in folders]
    result = inspect(box, "app", fake=False, env={"LD_LIBRARY_PATH": variable})
    assert (list(verdicts(result)), result["missing"]) == (["app", *paths], [])
