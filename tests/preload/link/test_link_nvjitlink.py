"""The real nvJitLink of each major version."""

import os
import random
import re
import shutil
import subprocess
import sys

import pytest
from compilers import EACH_MAJOR, compiler_library
from harness import TOOLKIT, build_setting, files_under, toolkit_program
from links import Linker, answers, helper
from locales import make_locale

CREATE = ["create", "-arch=sm_90"]
END = [["complete"], ["get", "Cubin"], ["destroy"]]


@pytest.fixture(params=EACH_MAJOR)
def major(request):
    return request.param


@pytest.fixture
def linker(box, major):
    return Linker(box, "nvjitlink", compiler_library("nvJitLink", major))


def exported_names(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return re.findall(r" T (\w+)", listing)


def lto_ir(box, major):
    """From the NVRTC of the same version, since nvJitLink refuses newer IR."""
    program = """if True:
        import ctypes as c, sys
        rtc, handle, size = c.CDLL(sys.argv[1]), c.c_void_p(), c.c_size_t()
        source = b"__global__ void triple(float *x) { *x *= 3; }"
        rtc.nvrtcCreateProgram(c.byref(handle), source, b"k.cu", 0, None, None)
        options = (c.c_char_p * 3)(b"-dlto", b"-arch=sm_90", b"-lineinfo")
        assert rtc.nvrtcCompileProgram(handle, 3, options) == 0
        rtc.nvrtcGetLTOIRSize(handle, c.byref(size))
        rtc.nvrtcGetLTOIR(handle, out := c.create_string_buffer(size.value))
        open("kernel.ltoir", "wb").write(out.raw)"""
    nvrtc = compiler_library("nvrtc", major)
    env = {"LD_LIBRARY_PATH": nvrtc.parent}
    box.run(sys.executable, "-Sc", program, nvrtc, preload=False, env=env)
    return box.root / "kernel.ltoir"


def test_hit_gives_each_log_at_its_call(linker, images, caller, major):
    warning = ["file", "ptx", images.ptx(directives=".minnctapersm 2")]
    run = linker.check([CREATE, caller, warning, helper(images), *END], "miss", "hit")
    lines = run.stdout.splitlines()
    assert ["warning" in line for line in lines[:3]] == [False, False, True]
    (event,) = run.events("link")
    assert event["compiler"].startswith(f"nvjitlink {major}.")
    assert event["options"] == ["-arch=sm_90"]
    assert event["inputs"][0] == {"kind": "ptx", "name": "input", "bytes": caller[2].stat().st_size}
    assert not [record for record in run.records("link") if record.get("pending")]


def test_every_versioned_name_hits(linker, images, major):
    names = exported_names(compiler_library("nvJitLink", major))
    versions = [name.split("Create_")[1] for name in names if "Create_" in name]
    link = [CREATE, ["add", "ptx", images.ptx(directives=".minnctapersm 2")], *END]
    script = link + [step for version in versions for step in [["version", version], *link]]
    assert versions
    linker.check(script, ["miss"] + ["hit"] * len(versions))


def test_program_linked_to_the_library_hits(box, images):
    source = box.root / "linked.c"
    source.write_text("""#include <nvJitLink.h>
        int main(int count, char **words) {
            nvJitLinkHandle link; size_t size; const char *option = "-arch=sm_90";
            return count != 2 || nvJitLinkCreate(&link, 1, &option) ||
                nvJitLinkAddFile(link, NVJITLINK_INPUT_PTX, words[1]) || nvJitLinkComplete(link) ||
                nvJitLinkGetLinkedCubinSize(link, &size) || !size || nvJitLinkDestroy(&link);
        }""")
    libraries = sorted(TOOLKIT.glob("lib*/libnvJitLink.so.1?"))
    if not libraries:
        pytest.skip("the toolkit has no nvJitLink")
    compile_c = [build_setting("CMAKE_C_COMPILER"), f"-I{TOOLKIT}/include", source, libraries[0]]
    subprocess.run([*compile_c, "-o", box.root / "linked"], check=True)
    for _ in range(2):
        box.run(box.root / "linked", images.ptx(), fake=False)
    assert [event["cache"] for event in box.events("link")] == ["miss", "hit"]
    assert {event["owner"] for event in box.events("link")} == {str(box.root / "linked")}


@pytest.mark.parametrize(("option", "output"), [("-lineinfo", "Cubin"), ("-ptx", "Ptx")])
def test_lto_hits_from_any_folder(linker, box, major, option, output):
    link = [[*CREATE, "-lto", option], ["add", "lto", lto_ir(box, major)], ["complete"]]
    link.append(["get", output])
    assert answers(linker.check(link, "miss"), "get")[0][0] == 0
    linker.check([["chdir", box.home], *link], "hit")


@pytest.mark.parametrize("option", ["-lineinfo", "-g"])
def test_line_table_follows_the_source_files(linker, box, images, option):
    def unit(name, path):
        text = f'.version 8.0\n.target sm_90\n.address_size 64\n.file 1 "{path}"\n'
        text += f".visible .entry {name}() {{\n.loc 1 1 1\nret;\n}}\n"
        return ["add", "ptx", images.file(text.encode())]

    sources = ["near.cu", "home/below.cu", box.root / "far.cu"]
    script = [[*CREATE, option], *map(unit, "abc", sources), *END]
    cubins = answers(linker.check(script, "miss", "hit"), "get")
    for source in sources:
        (box.root / source).write_text("// new")
        cubins += answers(linker.check(script, "miss"), "get")
    os.utime(sources[-1], (1000, 1000))
    (event,) = linker.check(script, "miss").events("link")
    assert event["miss"] == {"cause": "header", "detail": f"{sources[-1]} changed"}
    cubins += answers(linker.check(script, "hit"), "get")
    assert len(set(map(str, cubins))) == 5


def test_code_from_under_a_decimal_comma_reaches_no_other_locale(linker, box, images, caller):
    """NVIDIA's compiler reads the constant 2.5 as 2 there."""
    make_locale(box.root / "comma", ",")
    env = {"LOCPATH": box.root}
    comma = ["set_locale", "comma"]
    add = ["add", "ptx", images.file(images.ptx().read_bytes().replace(b"3.0", b"2.5"))]
    wrong = linker.check([comma, CREATE, add, *END], "miss", "hit", env=env)
    right = linker.check([CREATE, add, *END], "miss", "hit", env=env)
    assert answers(wrong, "get") != answers(right, "get")

    rest = [caller, helper(images), *END]
    run = linker.run([CREATE, add, comma, *rest], env=env)
    assert linker.outcomes(run) == ["link_irregular_call"]
    linker.check([CREATE, add, *rest], "miss", env=env)


def test_output_that_was_not_stored_gets_the_real_answer(linker, box, major):
    link = [[*CREATE, "-lto"], ["add", "lto", lto_ir(box, major)], ["complete"]]
    linker.check(link, "miss")
    link += [["get", "Ptx"], ["get", "Cubin"]]
    if "nvJitLinkGetLinkedLTOIR" in exported_names(compiler_library("nvJitLink", major)):
        link.append(["get", "LTOIR"])
    miss = linker.check(link, ["hit", "miss"]).events("link")[1]["miss"]
    assert miss == {"cause": "other", "detail": "the program asked for what was not stored"}
    linker.check(link, "hit")


@pytest.mark.parametrize("first", ["a.ptx", None])
def test_miss_tells_a_new_name_or_target_from_a_new_source(linker, images, first):
    def miss(name, create=CREATE):
        return linker.run([create, ["add", "ptx", images.ptx(), name], *END]).events()[0]["miss"]

    miss(first)
    assert miss("b.ptx") == {"cause": "name", "detail": f"{first or 'none'} -> b.ptx"}
    assert miss("b.ptx", ["create", "-arch=sm_80"]) == {
        "cause": "target",
        "detail": "sm_90 -> sm_80",
    }


def test_miss_tells_inputs_of_one_name_apart(linker, images, caller):
    def detail(*inputs):
        return linker.run([CREATE, *inputs, *END]).events()[0]["miss"]["detail"]

    linker.run([CREATE, caller, helper(images), *END])
    assert detail(caller, helper(images, 2)) == "input (2) changed"
    assert detail(caller, helper(images, 2), ["add", "ptx", images.ptx()]) == "input (3) added"


def test_bad_input_fails_at_its_own_call(linker, box, images, caller):
    linker.check([CREATE, caller, helper(images), *END], "miss")
    stored = files_under(box.cache)
    script = [CREATE, caller, ["add", "ptx", images.invalid_ptx()], ["destroy"]]
    run = linker.check(script, "compile_failed", "compile_failed")
    assert answers(run, "add") == [0, run.events("link")[0]["result"]]
    assert "no_such_instruction" in run.stdout
    linker.check([CREATE, caller, ["complete"], ["destroy"]], "compile_failed", "compile_failed")
    assert files_under(box.cache) == stored


@pytest.mark.parametrize("second", [".visible .global .u32 g = 2;", ".weak .global .u64 g[4];"])
def test_error_that_is_only_printed_is_printed_each_time(linker, images, second):
    bodies = [".visible .global .u32 g = 1;", second]
    clash = [CREATE, *(["add", "ptx", images.ptx(body=body)] for body in bodies), *END]
    sound = [CREATE, ["add", "ptx", images.ptx()], *END]
    run = linker.check(clash + sound, ["link_printed", "miss"], ["link_printed", "hit"])
    assert answers(run, "complete") == [0, 0]
    assert "error" in run.stderr


def test_refused_option_is_recorded(linker):
    run = linker.check([[*CREATE, "-nonsense"]], "compile_failed")
    assert run.events("link")[0]["api"] == "nvJitLinkCreate"


def test_file_counts_by_content_and_survives_its_removal(linker, box, images, caller):
    script = [CREATE, ["file", "ptx", "helper.ptx"], caller, *END]
    for duration, outcome in ((1, "miss"), (2, "miss"), (1, "hit")):
        shutil.copy(helper(images, duration)[2], box.root / "helper.ptx")
        linker.check(script, outcome)
    script[2:2] = [["add", "ptx", images.ptx()]]
    reference = linker.run(script, preload=False)
    run = linker.run([*script[:2], ["remove", "helper.ptx"], *script[2:]])
    assert answers(run, "get") == answers(reference, "get")
    assert linker.outcomes(run) == ["link_file_changed"]


def test_input_of_any_type_hits_if_its_format_is_known(linker, box, images, major):
    inputs = [["file", "any", lto_ir(box, major)], ["add", "any", images.ptx()]]
    linker.check([[*CREATE, "-lto"], *inputs, *END], "miss", "hit")
    unknown = ["add", "any", images.file(bytes(64))]
    linker.check([CREATE, unknown, ["destroy"]], "link_open_input")


def test_text_beyond_the_stated_size_bypasses(linker, images):
    add = ["add", "ptx", images.ptx()]
    linker.check([CREATE, add, *END], "miss")
    tail = ".visible .entry more() { ret; }"
    linker.check([CREATE, [*add, "input", tail], ["destroy"]], "link_open_input")


@pytest.mark.parametrize(
    ("option", "env", "reason"),
    [
        ("-no-cache", {}, "link_no_cache"),
        ("-time", {}, "link_side_effect"),
        ("-Ofc=mid", {}, "lasting_option"),
        ("-O3", {"CAN_FINALIZE_DEBUG": 0}, "link_debug_variable"),
        ("-O3", {"JITLENS_MODE": "observe"}, "observe_mode"),
        ("-O3", {"JITLENS_MODE": "readonly"}, "readonly_mode"),
    ],
)
def test_bypass_stores_nothing(linker, box, images, option, env, reason):
    run = linker.run([[*CREATE, option], ["add", "ptx", images.ptx()], *END], env=env)
    assert answers(run, "get")[0][0] == 0
    assert linker.outcomes(run) == [reason]
    assert {path.name for path in files_under(box.cache)} <= {"counters"}


def test_option_that_names_an_index_file_bypasses(linker, box, images):
    (box.root / "index").write_bytes(bytes(64))
    script = [[*CREATE, "-uidx=index"], ["add", "ptx", images.ptx()], *END]
    linker.check(script, "link_side_effect")


def test_library_with_a_later_name_is_left_alone(box, images):
    library = compiler_library("nvJitLink", 13)
    later = box.root / library.name
    later.write_bytes(library.read_bytes().replace(b"AddFile_13_0\0", b"AddFile_14_0\0", 1))
    script = [CREATE, ["add", "ptx", images.ptx()], *END]
    Linker(box, "nvjitlink", later).check(script, "link_unknown_library")
    later.unlink()


def test_variable_that_only_a_later_release_reads_is_checked(box, images):
    """A copy that reads one under a new name stands for that release."""
    library = compiler_library("nvJitLink", 13)
    later = box.root / library.name
    later.write_bytes(library.read_bytes().replace(b"NK_TRACE_MESSAGES\0", b"NK_LATER_MESSAGES\0"))
    linker = Linker(box, "nvjitlink", later)
    script = [CREATE, ["add", "ptx", images.ptx()], *END]
    linker.check(script, "miss")
    linker.check(script, "hit", env={"MAKEFLAGS": "-j2"})
    assert linker.outcomes(linker.run(script, env={"NVJITLINK_LATER_MESSAGES": 1})) != ["hit"]
    later.unlink()


def test_random_links_equal_the_real_ones(linker, box, images, caller):
    relocatable = box.root / "helper.cubin"
    ptxas = [toolkit_program("ptxas"), "-arch=sm_90", "-c", helper(images, 3)[2]]
    subprocess.run([*ptxas, "-o", relocatable], check=True)
    inputs = [caller, helper(images), ["add", "cubin", relocatable, None]]
    inputs += [["file", "ptx", images.ptx()]]
    inputs += [["add", "ptx", images.invalid_ptx(), "bad"]]
    chance = random.Random(7)
    script = []
    for _ in range(60):
        script += [[*CREATE, chance.choice(["-lineinfo", "-g"])]]
        script += [*chance.sample(inputs, chance.randint(1, 2)), *END]
    reference = linker.run(script, preload=False)
    run = linker.run(script)
    assert run.stdout.splitlines() == reference.stdout.splitlines()
    assert {"hit", "miss", "compile_failed"} <= set(linker.outcomes(run))
