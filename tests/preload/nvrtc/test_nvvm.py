"""The real libNVVM."""

import pytest
from harness import TOOLKIT
from links import Linker, answers

MODULE = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
declare float @__nv_sinf(float)
define float @wave(float %x) {{
  %y = call float @__nv_sinf(float %x)
  %z = fmul float %y, {factor}
  ret float %z
}}
!nvvmir.version = !{{!0}}
!0 = !{{i32 2, i32 0}}
"""
WITH_LINES = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
define void @idle() !dbg !4 {
  ret void, !dbg !6
}
!nvvmir.version = !{!0}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}
!0 = !{i32 2, i32 0, i32 3, i32 1}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: DebugDirectivesOnly)
!2 = !DIFile(filename: "idle.cu", directory: ".")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "idle", file: !2, type: !5, isDefinition: true, unit: !1)
!5 = !DISubroutineType(types: !{})
!6 = !DILocation(line: 1, column: 1, scope: !4)
"""
ARCH = "-arch=compute_90"
END = [["get"], ["destroy"]]


@pytest.fixture
def nvvm(box):
    found = [*TOOLKIT.glob("lib*/libnvvm.so.4"), *TOOLKIT.glob("nvvm/lib*/libnvvm.so.4")]
    if not found:
        pytest.skip("the toolkit has no libNVVM")
    return Linker(box, "nvvm", found[0])


def start(images, factor="3.0"):
    module = images.file(MODULE.format(factor=factor).encode(), ".ll")
    libdevice = TOOLKIT / "nvvm/libdevice/libdevice.10.bc"
    return [["create"], ["add", module], ["verify", ARCH], ["lazy", libdevice]]


@pytest.mark.parametrize("options", [[ARCH], [ARCH, "-gen-lto"]], ids=["ptx", "lto"])
def test_verify_then_compile_hits(nvvm, images, options):
    run = nvvm.check([*start(images), ["compile", *options], *END], "miss", "hit")
    assert answers(run, "get")[0][1] > 1000
    (event,) = run.events("compile")
    assert (event["options"], len(event["inputs"])) == (options, 2)


def test_source_options_and_variables_are_in_the_key(nvvm, images):
    script = [*start(images), ["compile", ARCH], *END]
    nvvm.check(script, "miss")
    run = nvvm.check([*start(images, "5.0"), ["compile", ARCH], *END], "miss")
    assert run.events("compile")[0]["miss"] == {"cause": "source", "detail": "unit changed"}
    run = nvvm.check([*start(images), ["compile", ARCH, "-ftz=1"], *END], "miss")
    assert "-ftz=1" in str(run.records("compile")[-1]["miss"])
    nvvm.check(script, "miss", env={"NVVM_IR_VER_CHK": 0})


def test_second_compile_of_a_served_program(nvvm, images):
    first = [*start(images), ["compile", ARCH], ["get"]]
    nvvm.check(first, "miss")
    nvvm.check([*first, ["compile", ARCH, "-opt=0"], *END], ["hit", "miss"], ["hit", "hit"])


def test_failures_are_real_and_never_stored(nvvm, images):
    nvvm.check([*start(images), ["compile", ARCH], *END], "miss")
    bad_option = [*start(images), ["compile", "-nonsense"], *END]
    bad_module = [*start(images, "nonsense"), ["compile", ARCH], *END]
    for script in (bad_option, bad_module):
        run = nvvm.check(script, "compile_failed", "compile_failed")
        assert answers(run, "compile") != [0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["-show-src"], "link_side_effect"), (["-Xllc", "-nvptx-emit-src"], "lasting_option")],
)
def test_ptx_that_quotes_its_source_file_is_never_stale(nvvm, box, images, options, reason):
    script = [["create"], ["add", images.file(WITH_LINES.encode(), ".ll")]]
    script += [["compile", ARCH, "-generate-line-info", *options], *END]
    results = []
    for line in ("void idle() {}\n", "void idle() { /* edited */ }\n"):
        (box.root / "idle.cu").write_text(line)
        results += answers(nvvm.check(script, reason), "get")
    assert results[0] != results[1]


def test_compile_that_prints_is_never_served(nvvm, images):
    script = [*start(images), ["compile", ARCH, "-Xopt", "-debug-pass=Arguments"], *END]
    assert nvvm.check(script, "lasting_option", "lasting_option").stderr


def test_private_functions_end_the_caching(nvvm, images):
    nvvm.check([*start(images), ["compile", ARCH], *END], "miss")
    nvvm.check([*start(images), ["private"], ["compile", ARCH], *END], "link_unknown_library")


def test_program_that_is_only_verified_leaves_a_finished_event(nvvm, images):
    nvvm.check([*start(images), ["destroy"]], "link_abandoned")


def test_variable_that_only_a_later_release_reads_is_checked(nvvm, box, images):
    """A copy that reads one under a new name stands for that release."""
    library = nvvm.command[-1]
    later = box.root / library.name
    later.write_bytes(library.read_bytes().replace(b"NVVM_IR_VER_CHK\0", b"NVVM_IR_VER_NEW\0"))
    nvvm = Linker(box, "nvvm", later)
    too_new = images.file(WITH_LINES.replace("{i32 2, i32 0,", "{i32 2, i32 99,").encode(), ".ll")
    script = [["create"], ["add", too_new], ["compile", ARCH], ["destroy"]]
    unchecked = {"NVVM_IR_VER_NEW": 0}
    nvvm.check(script, "miss", "hit", env=unchecked)
    nvvm.check(script, "compile_failed")
    nvvm.check(script, "hit", env=unchecked | {"MAKEFLAGS": "-j2", "CUDA_CACHE_DISABLE": 1})
    (event,) = nvvm.check(script, "miss", env={"NVVM_IR_VER_NEW": "00"}).events("compile")
    assert event["miss"] == {"cause": "other", "detail": "NVVM_IR_VER_NEW"}
    later.unlink()


def test_state_that_the_library_keeps_ends_caching(nvvm, images):
    def script(*options):
        return [*start(images), ["compile", ARCH, *options], *END]

    nvvm.check(script(), "miss")
    nvvm.check([*script("-Ofast-compile=mid"), *script()], ["lasting_option"] * 2)
    nvvm.check([["set_variable", "LLVM_OVERRIDE_PRODUCER", "7.0.1"], *script()], "late_variable")
    nvvm.check([["set_variable", "NVVM_IR_VER_CHK", "0"], *script()], "miss", "hit")
