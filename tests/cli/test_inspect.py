"""`jitlens inspect` on files that the toolkit's real tools made."""

import json
import os
import pty
import random
import shutil
import subprocess
import zipfile

import pytest
from harness import SOURCE, build_setting, toolkit_program

CC = build_setting("CMAKE_C_COMPILER")
KERNELS = SOURCE / "tests/hosts/kernels.cu"


def inspect(box, *arguments, **options):
    return json.loads(box.tool("inspect", "--json", *arguments, fake=False, **options).stdout)


def verdicts(result):
    return {
        file["path"]: [image["verdict"] for image in file["images"]] for file in result["files"]
    }


def counts(file):
    return {sm: {k: n for k, n in row.items() if n} for sm, row in file["targets"].items()}


def build(box, *commands):
    for command in commands:
        subprocess.run(command, cwd=box.root, check=True)


def nvcc_for(code):
    options = ["-Xcompiler", "-fPIC", "-cudadevrt", "none"]
    return [toolkit_program("nvcc"), "-gencode", f"arch=compute_80,code={code}", *options]


def embed(box, name, image, *flags, section=".nv_fatbin"):
    """Builds a host file that holds `image`, under the symbol `image`."""
    text = f'.section {section},"a"\n.balign 8\n.globl image\nimage:\n.incbin "{image}"\n.byte 0\n'
    (box.root / "embed.s").write_text(text + '.section .note.GNU-stack,""\n')
    subprocess.run([CC, "embed.s", *flags, "-o", name], cwd=box.root, check=True)
    return box.root / name


def test_each_target_gets_its_verdict_and_entry(box, images):
    fatbin = images.fatbin(sass=[80], ptx=[90])
    result = inspect(box, "--arch", "86,90", "--arch=75", fatbin)
    assert (result["schema"], result["targets"]) == (1, ["sm_86", "sm_90", "sm_75"])
    (image,) = result["files"][0]["images"]
    entries = [(entry["kind"], entry["arch"]) for entry in image["entries"]]
    sass, ptx = entries.index(("sass", "sm_80")), entries.index(("ptx", "compute_90"))
    assert (image["verdict"], image["chosen"]) == ("sass", sass)
    assert image["entries"][sass]["bytes"] == images.cubin(80).stat().st_size
    assert image["targets"] == {
        "sm_86": {"verdict": "sass", "chosen": sass},
        "sm_90": {"verdict": "ptx_jit", "chosen": ptx},
        "sm_75": {"verdict": "no_binary", "chosen": None},
    }


def test_architectures_as_people_type_them(box, images):
    typed = "9.0 90 SM_90 sm90 sm-90 compute_90 sm_90a 9.0A 9.0+PTX 90-real".split()
    for text in [*typed, "\ufeff 90\r\n", "90;9.0, sm_90"]:
        assert inspect(box, "--arch", text, images.ptx())["targets"] == ["sm_90"], text
    assert inspect(box, "--arch", "10.0f;12.1", images.ptx())["targets"] == ["sm_100", "sm_121"]


def test_ptx_too_new_for_the_driver_fails(box, images):
    ptx = images.ptx(isa="8.5")
    old, new = ["12.4", "12", "CUDA 12.4", "550.54.15", "12040"], ["12.5", "13", "r555", "580.65"]
    for driver in old + new:
        result = inspect(box, "--arch", "90", "--driver", driver, ptx)
        assert verdicts(result) == {str(ptx): ["jit_failed" if driver in old else "ptx_jit"]}
    text = box.tool("inspect", "--arch", "90", "--driver", "12.4", ptx).stdout
    assert "comes from CUDA 12.5" in text
    assert "branch 555" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["--arch", bad, "."], f"--arch has '{bad}'") for bad in ("", "9", "9.00", "sm_", "x")),
        (["--arch", ",".join(map(str, range(50, 90))), "."], "over 32"),
        (["--arch", "native", "."], "no NVIDIA driver"),
        (["--driver", "new", "."], "--driver has 'new'"),
        (["--fail-on", "miss", "."], "--fail-on has 'miss'"),
        (["--fail-on", "ptx_jit", "."], "verdicts need --arch"),
        (["--arch", "90"], "name a file"),
        (["--arch", "90", "absent"], "absent: No such file"),
        (["--arch", "90", SOURCE / "LICENSE"], "not an ELF file"),
        (["--arc", "."], "unknown option '--arc'"),
    ],
)
def test_bad_usage_names_its_cause(box, arguments, message):
    (box.root / "libcuda.so.1").write_text("Hides a real driver.")
    run = box.tool("inspect", *arguments, env={"LD_LIBRARY_PATH": box.root}, status=2)
    assert message in run.stderr
    assert not run.stdout


def test_the_default_is_this_machine(box, images):
    machine = {"FAKE_CUDA_DEVICES": "90,75,90", "FAKE_CUDA_VERSION": 12040}
    result = json.loads(box.tool("inspect", "--json", images.ptx(), env=machine).stdout)
    assert (result["targets"], result["driver"]) == (["sm_90", "sm_75"], "12.4")


def test_without_a_gpu_the_contents_are_listed(box, images):
    (box.root / "libcuda.so.1").write_text("Hides a real driver.")
    fatbin = images.fatbin(sass=[80], ptx=[90])
    run = box.tool("inspect", fatbin, env={"LD_LIBRARY_PATH": box.root})
    assert "sm_80 compute_90" in run.stdout
    assert "verdicts need --arch" in run.stderr


def test_the_matrix_the_sizes_and_the_fix(box, images):
    (box.root / "lib").mkdir()
    shutil.copy(images.cubin(80), box.root / "lib/old.cubin")
    both = images.fatbin(sass=[90]).read_bytes() + images.fatbin(ptx=[80]).read_bytes()
    (box.root / "lib/two.fatbin").write_bytes(both)
    text = box.tool("inspect", "--arch", "80,90", "--sizes", "lib").stdout
    assert text.startswith(
        "In lib:\n"
        "File        Images  sm_80                   sm_90\n"
        "old.cubin        1  sass                    no_binary\n"
        "two.fatbin       2  1 ptx_jit, 1 no_binary  1 sass, 1 ptx_jit\n"
    )
    size = f"{images.cubin(80).stat().st_size / 1024:.1f}"
    rows = [line.split() for line in text.splitlines()]
    assert rows.count(["sm_80", "1", size, "KiB", size, "KiB"]) == 2
    assert "no_binary on sm_90: old.cubin\n  Why: it has no usable code for sm_90" in text
    assert "code=sm_80 -gencode arch=compute_90,code=sm_90\n" in text


def test_fail_on_looks_at_every_target(box, images):
    fatbin = images.fatbin(sass=[80], ptx=[90])
    box.tool("inspect", "--arch", "80,90", "--fail-on", "no_binary", fatbin)
    run = box.tool(
        "inspect", "--arch", "80,90", "--fail-on", "No-Binary, PTX_JIT", fatbin, status=1
    )
    assert run.stderr == f"jitlens: --fail-on ptx_jit: 1 image on sm_90, as in {fatbin}\n"
    box.tool("inspect", "--arch", "80", "--fail-on", "no_binary", fatbin, "absent", status=2)


def test_a_folder_of_every_kind_of_file(box, images):
    fatbin = images.fatbin(sass=[90])
    folder = box.root / "env"
    folder.mkdir()
    embed(box, "env/a.o", fatbin, "-c")
    embed(box, "env/data.so", fatbin, "-shared", section=".ldata")
    embed(box, "env/text.so", images.ptx(), "-shared", section=".rodata")
    library = embed(box, "env/cubin.so", images.cubin(80), "-shared", section=".rodata")
    subprocess.run(["ar", "rc", "liba.a", "a.o"], cwd=folder, check=True)
    with zipfile.ZipFile(folder / "p.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(library, "p/k.so")
        wheel.writestr("p/__init__.py", "pass")
    (folder / "windows.PTX").write_bytes(
        b"\xef\xbb\xbf" + images.ptx().read_bytes().replace(b"\n", b"\r\n")
    )
    (folder / "again.so").symlink_to("data.so")
    (folder / "loop").symlink_to(".")
    (folder / "notes.txt").write_text("no code")
    os.mkfifo(folder / "pipe")
    result = inspect(box, "--arch", "90", "env")
    assert verdicts(result) == {
        "env/a.o": ["sass"],
        "env/cubin.so": ["no_binary"],
        "env/data.so": ["sass"],
        "env/liba.a": ["sass"],
        "env/p.whl!p/k.so": ["no_binary"],
        "env/text.so": ["ptx_jit"],
        "env/windows.PTX": ["ptx_jit"],
    }
    assert result["files"][3]["images"][0]["member"] == "a.o"


def test_a_program_brings_its_libraries(box, images):
    library = embed(box, "libk.so", images.fatbin(ptx=[80]), "-shared")
    (box.root / "main.c").write_text("extern char image[]; int main(void) { return *image; }")
    link = [CC, "main.c", "-fPIC", "-L.", "-lk", "-Wl,-rpath,$ORIGIN", "-o", "app"]
    subprocess.run(link, cwd=box.root, check=True)
    assert verdicts(inspect(box, "--arch", "90", "app")) == {"app": [], str(library): ["ptx_jit"]}
    assert verdicts(inspect(box, "--arch", "90", "--no-deps", "app")) == {"app": []}
    library.unlink()
    assert inspect(box, "--arch", "90", "app")["missing"] == [{"path": "app", "needs": "libk.so"}]
    run = box.tool("inspect", "--arch=90", "--fail-on=missing", "app", status=1)
    assert "--fail-on missing" in run.stderr


def test_the_driver_is_no_part_of_a_program(box, images):
    driver = embed(box, "libcuda.so.1", images.fatbin(sass=[80]), "-shared")
    (box.root / "main.c").write_text("extern char image[]; int main(void) { return *image; }")
    build(box, [CC, "main.c", "-fPIC", "-L.", "-l:libcuda.so.1", "-Wl,-rpath,$ORIGIN", "-o", "app"])
    assert verdicts(inspect(box, "--arch=90", "app")) == {"app": []}
    driver.unlink()
    box.tool("inspect", "--arch=90", "--fail-on=missing", "app")


def test_finding_nothing_can_fail_the_check(box, images):
    with zipfile.ZipFile(box.root / "cpu.whl", "w") as wheel:
        wheel.writestr("p/__init__.py", "pass")
    box.tool("inspect", "--arch=90", "--fail-on=no_binary", "cpu.whl")
    run = box.tool("inspect", "--arch=90", "--fail-on=no_code", "cpu.whl", status=1)
    assert run.stderr == "jitlens: --fail-on no_code: no GPU code was found\n"
    box.tool("inspect", "--arch=90", "--fail-on=no_code", images.cubin(80))


def test_code_in_other_formats_is_found(box, images):
    fatbin = images.fatbin(sass=[80])
    (box.root / "env").mkdir()
    embed(box, "k.o", fatbin, "-c")
    (box.root / "blob").write_bytes(b"a prefix" + fatbin.read_bytes())
    build(box, ["ar", "rc", "inner.a", "k.o"], ["ar", "rc", "env/k.a", "inner.a", "blob"])
    windows = b"MZ".ljust(0x3C, b"\0") + b"\x40\0\0\0PE\0\0" + fatbin.read_bytes()
    with zipfile.ZipFile(box.root / "env/win.whl", "w") as wheel:
        wheel.writestr("k.pyd", windows)
    (box.root / "env/libc.so").write_text("GROUP ( libc.so.6 )")
    assert verdicts(inspect(box, "--arch=90", "env")) == {
        "env/k.a": ["no_binary", "no_binary"],
        "env/win.whl!k.pyd": ["no_binary"],
    }


def test_a_thin_archive_leads_to_objects_and_archives(box, images):
    embed(box, "old.o", images.fatbin(sass=[80]), "-c")
    embed(box, "new.o", images.fatbin(sass=[90]), "-c")
    build(box, ["ar", "rc", "old.a", "old.o"], ["ar", "rcT", "thin.a", "old.a", "new.o"])
    result = inspect(box, "--arch=90", "thin.a")
    assert verdicts(result) == {"old.a": ["no_binary"], "new.o": ["sass"], "thin.a": []}


def test_code_that_cannot_be_read_is_a_problem(box, images):
    folder = box.root / "env"
    folder.mkdir()
    library = embed(box, "k.so", images.fatbin(sass=[90]), "-shared")
    (folder / "libk.so.1").write_bytes(bytes(64) + library.read_bytes()[64:])
    (folder / "empty.whl").touch()
    (folder / "pointer.cubin").write_text("oid sha256:0")
    (box.root / "k.c").write_text("void __cudaRegisterVar(void); void f() { __cudaRegisterVar(); }")
    (box.root / "cpu.c").write_text("void f() {}")
    build(box, *([CC, "-flto", "-c", f"{name}.c", "-o", f"env/{name}.o"] for name in ("k", "cpu")))
    (box.root / "data.tar.xz").write_bytes(b"\xfd7zXZ")
    build(box, ["ar", "rc", "k.deb", "data.tar.xz"])
    with zipfile.ZipFile(box.root / "k.conda", "w") as package:
        package.writestr("pkg-k.tar.zst", b"\x28\xb5\x2f\xfd")
    result = inspect(box, "--arch=90", "env", "k.deb", "k.conda", status=2)
    assert verdicts(result) == {"env/libk.so.1": ["sass"]}
    unread = "env/empty.whl env/k.o env/libk.so.1 env/pointer.cubin"
    unread += " k.deb!data.tar.xz k.conda!pkg-k.tar.zst"
    assert [problem["path"] for problem in result["problems"]] == unread.split()


def test_ptx_is_found_among_strings_that_have_no_nul(box, images):
    banner = b"//\n// Made by a compiler\n//\n\n"
    modules = [images.ptx(75).read_bytes(), banner + images.ptx(100).read_bytes()]
    strings = images.file(b"see https://example.org\nor ask" + b"".join(modules))
    embed(box, "k.so", strings, "-shared", section=".rodata")
    assert verdicts(inspect(box, "--arch=90", "k.so")) == {"k.so": ["ptx_jit", "jit_failed"]}
    box.tool("extract", "k.so", "-o", "out")
    assert [path.read_bytes() for path in sorted((box.root / "out").iterdir())] == modules


def test_a_relocatable_program_is_judged_as_its_link(box):
    nvcc = nvcc_for("compute_80")
    build(
        box,
        [*nvcc, "-dc", KERNELS, "-o", "k.o"],
        [*nvcc, "-dlink", "k.o", "-o", "link.o"],
        [CC, "-shared", "k.o", "link.o", "-o", "k.so"],
    )
    (file,) = inspect(box, "--arch", "90,75", "k.so")["files"]
    (linked,) = (image for image in file["images"] if image["role"] == "linked")
    assert (linked["entries"], linked["verdict"], linked["chosen"]) == ([], "ptx_jit", None)
    assert counts(file) == {"sm_90": {"ptx_jit": 1}, "sm_75": {"no_binary": 1}}


def test_a_device_link_is_judged_alike_before_the_host_link(box):
    nvcc = nvcc_for("[sm_80,compute_80]")
    build(
        box,
        [*nvcc, "-dc", KERNELS, "-o", "k.o"],
        [*nvcc, "-dlink", "k.o", "-o", "link.o"],
        [CC, "-shared", "k.o", "link.o", "-o", "k.so"],
        [CC, "-r", "k.o", "link.o", "-o", "both.o"],
        ["ar", "rc", "k.a", "k.o", "link.o"],
    )
    files = inspect(box, "--arch", "75,80,90", "k.so", "both.o", "k.a", "k.o")["files"]
    expected = {"sm_75": {"no_binary": 1}, "sm_80": {"sass": 1}, "sm_90": {"ptx_jit": 1}}
    assert [counts(file) for file in files] == [expected] * 4


def test_the_vacant_image_that_nvcc_adds_as_it_links_is_not_counted(box, images):
    embed(box, "k.o", images.fatbin(sass=[90]), "-c")
    data = images.fatbin(sass=[90], body=".visible .global .u32 counter;")
    embed(box, "data.o", data, "-c")
    build(box, [*nvcc_for("sm_80"), "-shared", "k.o", "-o", "k.so"])
    library, variable = inspect(box, "--arch", "90,80", "k.so", "data.o")["files"]
    assert [image.get("role") for image in library["images"]] == ["vacant", None]
    assert counts(library) == counts(variable) == {"sm_90": {"sass": 1}, "sm_80": {"no_binary": 1}}
    (box.root / "libcuda.so.1").write_text("Hides a real driver.")
    assert (
        "k.so       2  sm_90\n" in box.tool("inspect", "k.so", env={"LD_LIBRARY_PATH": "."}).stdout
    )


def test_kernels_are_listed_but_not_functions_or_comments(box, images):
    body = """// .entry commented()
        .visible .func helper() { ret; }
        /* .entry hidden() */ .visible .entry
        _Z4sortIiEvPT_(.param .u64 data) { call helper; ret; }
        .visible .entry plain() { ret; }"""
    fatbin = images.fatbin(sass=[90], ptx=[80], body=body)
    for entry in inspect(box, "--arch=90", "--kernels", fatbin)["files"][0]["images"][0]["entries"]:
        assert sorted(entry["kernels"], key=lambda kernel: kernel["name"]) == [
            {"name": "_Z4sortIiEvPT_", "demangled": "void sort<int>(int*)"},
            {"name": "plain"},
        ]
    text = box.tool("inspect", "--arch=90", "--kernels", fatbin).stdout
    assert f"{fatbin}: 2 kernels\n" in text
    assert "  void sort<int>(int*)  [sm_90 compute_80]\n" in text


def test_damage_is_located_and_the_rest_is_reported(box, images):
    whole = images.fatbin(sass=[90]).read_bytes()
    (box.root / "cut.fatbin").write_bytes(whole + whole[:-100])
    (box.root / "cut.whl").write_bytes(b"PK\3\4" + bytes(40))
    arguments = ("--arch=90", "cut.whl", "cut.fatbin")
    run = box.tool("inspect", "--json", *arguments, status=2)
    assert f"cut.fatbin: at offset {len(whole)}: a truncated fatbin" in run.stderr
    result = json.loads(run.stdout)
    assert verdicts(result) == {"cut.fatbin": ["sass"]}
    places = [(problem["path"], problem["offset"]) for problem in result["problems"]]
    assert places == [("cut.whl", 44), ("cut.fatbin", len(whole))]


def test_a_wheel_cut_within_its_last_record_is_damaged(box, images):
    with zipfile.ZipFile(box.root / "p.whl", "w") as wheel:
        wheel.write(images.cubin(80), "k.cubin")
    names = [f"{lost}.whl" for lost in range(1, 23)]
    for lost, name in enumerate(names, 1):
        (box.root / name).write_bytes((box.root / "p.whl").read_bytes()[:-lost])
    problems = inspect(box, "--arch=90", *names, status=2)["problems"]
    assert [problem["path"] for problem in problems] == names


def test_random_damage_still_gives_json(box, images):
    generator = random.Random(4)
    (box.root / "bad").mkdir()
    for number, source in enumerate([images.cubin(), images.fatbin(sass=[90], ptx=[80])] * 150):
        content = bytearray(source.read_bytes())
        for _ in range(20):
            content[generator.randrange(len(content))] = generator.randrange(256)
        (box.root / f"bad/{number}").write_bytes(content)
    result = inspect(box, "--arch=90", "--kernels", "bad", status=2)
    assert result["files"]
    assert result["problems"]
    box.tool("inspect", "--arch=90", "--kernels", "bad", status=2)


def test_names_stay_text(box, images):
    name = '"\x1b[31m<b>\n.cubin'
    shutil.copy(images.cubin(80), box.root / name)
    assert list(verdicts(inspect(box, "--arch=90", name))) == [name]
    options = ("--arch=90", "--kernels", "--progress", "--fail-on=no_binary")
    run = box.tool("inspect", *options, name, status=1)
    assert "\x1b" not in run.stdout + run.stderr
    assert "\\x1b[31m<b>\\x0a.cubin" in run.stdout


def test_progress_is_a_line_in_a_file_and_is_wiped_on_a_terminal(box, images):
    arguments = ("inspect", "--arch=90", "--progress", images.fatbin(sass=[90]))
    assert box.tool(*arguments).stderr.startswith("jitlens: scanned ")
    assert not box.tool(*arguments, "--no-progress").stderr
    reader, terminal = pty.openpty()
    box.tool(*arguments, stderr=terminal)
    os.close(terminal)
    with os.fdopen(reader, "rb", buffering=0) as screen:
        shown = b""
        while shown.count(b"\r") < 2 or not shown.endswith(b"\r\x1b[K"):
            shown += screen.read(4096)
    assert shown.startswith(b"\r\x1b[Kscanned ")
    assert max(map(len, shown.split(b"\r\x1b[K"))) < 80
