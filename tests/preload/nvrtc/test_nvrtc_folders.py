"""A program named in a new temporary folder hits, unless its code depends on that folder."""

import pytest
from nvrtc_script import HIT, KERNEL, MISS, VERSIONS, Nvrtc, build

FOLDERS = ("tmpk3v9x1aa", "tmpq07_zzb4")


@pytest.fixture(params=VERSIONS)
def nvrtc(box, request):
    return Nvrtc.of_version(box, request.param)


def in_each(box, source, *options, folders=FOLDERS):
    names = [box.temp / folder / "kernel.cubin.cu" for folder in folders]
    return [step for name in names for step in build(source, *options, name=name)]


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_new_folder_hits_and_shows_in_the_log(nvrtc, box, is_on_disk):
    source = "__global__ void warn() { int unused; }"
    for folder in FOLDERS if is_on_disk else ():
        (box.temp / folder).mkdir()
        (box.temp / folder / "kernel.cubin.cu").write_text(source)
    assert nvrtc.check(in_each(box, source, "-arch=sm_80")) == [MISS, HIT]
    assert FOLDERS[1] in nvrtc.answers[-2]["ProgramLog"][3]


@pytest.mark.parametrize("name", ["__BASE_FILE__", "(__builtin_FILE())"])
def test_a_header_that_indexes_the_programs_name_ties_it(nvrtc, box, name):
    (box.home / "letter.h").write_text(f"#define LETTER {name}[{len(str(box.temp)) + 5}]\n")
    source = "__global__ void get(char *c) { *c = LETTER; }"
    assert nvrtc.check(in_each(box, source, "--pre-include=home/letter.h")) == [MISS, MISS]


def test_new_folder_with_a_short_name_hits(nvrtc, box):
    source = "__global__ void copy(int *src) { *src = 1; }"
    steps = in_each(box, source, folders=[f"{folder}/src" for folder in FOLDERS])
    assert nvrtc.check(steps) == [MISS, HIT]


def test_folder_of_another_length_misses(nvrtc, box):
    assert nvrtc.check(in_each(box, KERNEL, folders=["tmpk3v9x1aa", "tmpk3v9x1"])) == [MISS, MISS]


@pytest.mark.parametrize(
    ("source", "option"),
    [
        ("__global__ void check(int n) { assert(n); }", "-arch=compute_80"),
        ("__global__ void check(int n) { assert(n); }", "-arch=sm_80"),
        ("__global__ void get(char *c) { *c = __FILE__[sizeof(__FILE__) - 18]; }", "-w"),
        ("__global__ void get(char *c) { *c = LETTER; }", "--pre-include=home/letter.h"),
        (KERNEL, "-lineinfo"),
        (KERNEL, "-dlto"),
    ],
)
def test_code_that_depends_on_the_folder_hits_only_there(nvrtc, box, source, option):
    (box.home / "letter.h").write_text("#define LETTER __FILE__[sizeof(__FILE__) - 18]\n")
    steps = in_each(box, source, option, "-I.")
    assert nvrtc.check(steps * 2) == [MISS, MISS, HIT, HIT]


def test_unused_assertion_in_a_header_does_not_tie(nvrtc, box):
    (box.home / "a.h").write_text("#define CHECK(x) report(x, __FILE__, __LINE__) // __DATE__\n")
    assert nvrtc.check(in_each(box, f"#include <a.h>\n{KERNEL}", f"-I{box.home}")) == [MISS, HIT]


def test_quoted_include_is_sought_in_the_new_folder(nvrtc, box):
    folders = [f"tmpfolder{index}" for index in range(5)]
    for folder, value in zip([box.home, *folders], [0, None, None, 1, 1, 2], strict=True):
        (box.temp / folder).mkdir(exist_ok=True)
        if value is not None:
            (box.temp / folder / "a.h").write_text(f"__device__ int value = {value};")
    steps = in_each(box, f'#include "a.h"\n{KERNEL}', f"-I{box.home}", folders=folders)
    assert nvrtc.check(steps) == [MISS, HIT, MISS, HIT, MISS]


def test_setting_keys_on_the_whole_name(nvrtc, box):
    steps = in_each(box, KERNEL) * 2
    assert nvrtc.check(steps, env={"JITLENS_WHOLE_NAME": " On"}) == [MISS, MISS, HIT, HIT]


@pytest.mark.parametrize(
    ("source", "outcomes"),
    [
        ("__global__ void warn() { int unused; }", [MISS, HIT, HIT]),
        ("#pragma once\n" + KERNEL, [MISS, MISS, HIT]),
        ("namespace { __device__ int n; }\n__global__ void add() { n++; }", [MISS, MISS, HIT]),
        (f"// {'0d42' * 10}\n__global__ void warn() {{ int unused; }}", [MISS, MISS, HIT]),
    ],
    ids=["plain", "once", "in a symbol", "in the source"],
)
def test_a_digest_in_the_name_may_change_unless_it_shows(nvrtc, box, source, outcomes):
    steps = []
    for folder, digest in zip((*FOLDERS, "tmp00000000"), ("0d42", "7c3e", "7c3e"), strict=True):
        name = box.temp / folder / f"{digest * 10}.cubin.cu"
        name.parent.mkdir()
        name.write_text(source)
        steps += build(source, "-arch=sm_80", name=name)
    assert nvrtc.check(steps) == outcomes
