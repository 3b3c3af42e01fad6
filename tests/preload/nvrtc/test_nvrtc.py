"""A served NVRTC program answers every call as a compiled one does."""

import itertools
import os
import shutil

import pytest
from compilers import EACH_MAJOR, MAJORS, compiler_library
from harness import HOSTS, toolkit_library
from nvrtc_script import HIT, KERNEL, MISS, Nvrtc, build

TEMPLATE = "template <int N> __global__ void put(int *out) { int unused; *out = N + EXTRA; }\n"


@pytest.fixture(params=EACH_MAJOR)
def nvrtc(box, request):
    return Nvrtc.of_version(box, request.param)


@pytest.mark.parametrize("option", ["-arch=sm_80", "-arch=compute_80", "-dlto", "--optix-ir", "-G"])
def test_hit_answers_every_call(nvrtc, option):
    steps = [["create", TEMPLATE], ["outputs"], ["lowered", "put<1>"]]
    steps += [["add", name] for name in ("put<1>", "put< 2>", "put<1>", None)]
    steps += [["compile", option, "-DEXTRA=0"], ["outputs"], ["pch"]]
    steps += [["add", "put<3>"], ["add", None], ["watch", 1]]
    steps += [["lowered", name] for name in ("put< 2>", "put<1>", "put<2>", "put<3>", None)]
    steps += [["outputs"], ["earlier_names"], ["destroy"], ["outputs"], ["destroy"]]
    assert nvrtc.check(steps) == [MISS]
    assert nvrtc.check(steps) == [HIT]
    assert "_Z3putILi2EEvPi" in nvrtc.answers[-4]
    assert '"unused"' in nvrtc.answers[-5]["ProgramLog"][3]


def test_second_compile_keeps_what_the_real_one_keeps(nvrtc):
    good = [["-arch=sm_80", "-DEXTRA=1"], ["-DEXTRA=2", "-w"], ["-dlto", "-DEXTRA=3"]]
    pairs = list(itertools.product(good, [*good, [], ["--nonsense"], ["--optix-ir", "-DEXTRA=4"]]))
    steps = []
    for first, second in pairs:
        steps += [["create", TEMPLATE], ["add", "put<1>"], ["compile", *first]]
        steps += [["compile", *second], ["outputs"], ["add", "put<2>"]]
        steps += [["lowered", "put<1>"], ["lowered", "put<2>"], ["destroy"]]
    outcomes = nvrtc.check(steps)
    assert outcomes[::2].count(HIT) == len(pairs) - len(good)
    assert set(outcomes[1::2]) == {"compiled_before", "compile_failed"}


def test_refused_second_compile_changes_nothing(nvrtc):
    steps = [*build(), ["create", KERNEL], ["compile"], ["compile_without_list"], ["outputs"]]
    assert nvrtc.check(steps) == [MISS, HIT, "compile_failed"]


def test_each_input_is_in_the_key(nvrtc):
    source = '#include "a.h"\n__device__ int value = A + B;\n' + KERNEL
    headers = {"a.h": "#define A 1", "b.h": "#define A 2"}
    variants = [
        build(source, "-DB=1", headers=headers),
        build(source + " ", "-DB=1", headers=headers),
        build(source, "-DB=2", headers=headers),
        build(source, "-DB=1", headers={**headers, "a.h": "#define A 3"}),
        build(source, "-DB=1", headers={"b.h": "#define A 1", "a.h": "#define A 2"}),
        *(build(source, "-DB=1", headers=headers, name=name) for name in ("b.cu", "", None)),
    ]
    steps = list(itertools.chain(*variants))
    assert nvrtc.check(steps) == [MISS] * len(variants)
    assert nvrtc.check(steps) == [HIT] * len(variants)
    assert nvrtc.check(variants[0], env={"NVRTC_APPEND_FLAGS": "-DOTHER"}) == [MISS]


def test_debug_information_follows_the_working_folder(nvrtc, box):
    steps = []
    for option, folder in itertools.product(["-G", "-lineinfo", "-dlto", "-w"], ["home", "tmp"]):
        steps += [["chdir", box.root / folder], *build(KERNEL, option)]
    assert nvrtc.check(steps) == [MISS] * 7 + [HIT]


def test_line_table_that_names_a_folder_is_not_stored(nvrtc, box):
    """It holds the folder's mtime."""
    steps = build(KERNEL, "-arch=sm_80", "-lineinfo", name="kernels")
    (box.root / "kernels").mkdir()
    for time_s in (1000, 2000):
        os.utime(box.root / "kernels", (time_s, time_s))
        assert nvrtc.check(steps) == ["special_file"]


SPELLINGS = [
    ["--gpu-architecture=sm_80", "-arch=sm_80", "-arch sm_80", "--gpu-architecture sm_80"],
    ["--define-macro=A=1", "-DA=1", "-D=A=1", "-D A=1", ["-D A=1"], "--define-macro A=1"],
    ["--undefine-macro=A", "-UA", "-U=A", "-U A", ["-U A"], "--undefine-macro A"],
    ["--include-path=home", "-Ihome", "-I=home", "-I home", ["-I home"], "--include-path home"],
    ["--pre-include=a.h", "-include=a.h", "-include a.h", "--pre-include a.h"],
    ["--ptxas-options=-O1", "-Xptxas=-O1", "-Xptxas -O1", "--ptxas-options -O1"],
    ["--device-debug", "-G"],
    ["--generate-line-info", "-lineinfo"],
    ["--dlink-time-opt", "-dlto"],
    ["--brief-diagnostics=true", "-brief-diag=true", "-brief-diag true"],
    ["--device-as-default-execution-space", "-default-device"],
    ["--device-c", "-dc"],
    ["--device-w", "-dw"],
    ["--disable-warnings", "-w"],
    ["--display-error-number", "-err-no"],
    ["--extensible-whole-program", "-ewp"],
    ["--jump-table-density=50", "-jtd=50", "-jtd 50"],
    ["--no-display-error-number", "-no-err-no"],
    ["--Ofast-compile=max", "-Ofc=max", "-Ofc max"],
    ["--relocatable-device-code=true", "-rdc=true", "-rdc true"],
    ["-dlto --gen-opt-lto", "-dlto -gen-opt-lto"],
    ["-arch=sm_100 --device-float128", "-arch=sm_100 -device-float128"],
]
SPELLINGS += [
    [f"--{name}", f"-{name}"]
    for name in (
        *("device-int128", "device-stack-protector=true", "extra-device-vectorization"),
        *("fdevice-syntax-only", "frandom-seed=1", "minimal", "no-source-include", "optix-ir"),
        *("std=c++20", "use_fast_math"),
    )
]
SPELLINGS += [
    [f"--{name}", f"-{name}", f"-{name}".replace("=", " ")]
    for name in (
        *("builtin-initializer-list=false", "builtin-move-forward=false", "diag-error=177"),
        *("diag-suppress=177", "diag-warn=177", "dopt=on", "fmad=false", "ftz=true"),
        *("instantiate-templates-in-pch=false", "maxrregcount=40", "modify-stack-limit=false"),
        *("pch-messages=false", "pch-verbose=false", "prec-div=false", "prec-sqrt=false"),
        "split-compile=2",
    )
]
NEWER_SPELLINGS = [
    ["--warning-as-error=reorder", "-Werror=reorder", "-Werror reorder"],
    ["--Wreorder", "-Wreorder"],
]


def check_spellings(nvrtc, rows):
    """A spelling is a list of options, or a string of them."""
    spellings = list(itertools.chain(*rows))
    steps = []
    for spelling in spellings:
        options = spelling.split() if isinstance(spelling, str) else spelling
        steps += build(KERNEL, *options, headers={"a.h": ""})
    expected = [HIT if index else MISS for row in rows for index in range(len(row))]
    assert list(zip(spellings, nvrtc.check(steps), strict=True)) == list(
        zip(spellings, expected, strict=True)
    )


LOOP = """__device__ float square(float x) { return x * x; }
__global__ void run(float *p, const float *q, int n) {
    for (int i = 0; i < n; i++) p[i] = square(p[i]) + p[i + 1] + *q;
}"""


@pytest.mark.parametrize(
    "options",
    [
        "--Ofast-compile mid",
        "--optimization-info=inline",
        "\n-Ofc=mid",
        "-Ofc\r\n mid",
        "\r-opt-info=inline",
    ],
)
def test_other_spellings_of_an_option_that_outlasts_its_compile(nvrtc, options):
    nvrtc.play(build(LOOP, *options.split(" ")) + build(LOOP))
    assert nvrtc.outcomes() == ["lasting_option"] * 2


@pytest.mark.parametrize(
    "option", ["-Ofc=mid", "-opt-info=inline", "-Xnvvm=-inline-info", "--restrict"]
)
def test_an_option_that_outlasts_its_compile_ends_caching(nvrtc, option):
    plain, lasting = build(LOOP, "-DLEVEL=mid"), build(LOOP, option)
    assert nvrtc.check([*lasting, *plain]) == ["lasting_option"] * 2
    altered = nvrtc.answers[-2]
    assert nvrtc.check(plain) == [MISS]
    assert nvrtc.answers[-2] != altered
    assert nvrtc.check([*plain, *lasting, *plain])[::2] == [HIT, "lasting_option"]


def test_a_variable_that_changes_after_the_library_has_loaded(nvrtc):
    name, value = "NV_NVVM_VERSION", "nvvm-latest"
    plain, env = build(LOOP), {name: value}
    undone = [["set_variable", name, value], *plain, ["set_variable", name, None], *plain]
    assert nvrtc.check(undone) == ["late_variable"] * 2
    assert nvrtc.check([["set_variable", name, None], *plain], env=env) == ["late_variable"]
    assert nvrtc.check(plain) + nvrtc.check(plain * 2, env=env) == [MISS, MISS, HIT]


@pytest.mark.parametrize(
    ("at_exec", "setting", "outcome"),
    [
        (None, "NV_NVVM_VERSION=nvvm-latest", "late_variable"),
        ("nvvm70", "NV_NVVM_VERSION=nvvm-latest", "late_variable"),
        ("nvvm-latest", "NV_NVVM_VERSION", "late_variable"),
        ("nvvm-latest", "NV_NVVM_VERSION=nvvm-latest", MISS),
        (None, "NV_NVVM_VERSIONS=2", MISS),
    ],
)
def test_a_variable_that_an_earlier_initialiser_changes(nvrtc, box, at_exec, setting, outcome):
    preloads = f"{box.environment()['LD_PRELOAD']}:{HOSTS}/libearly_putenv.so"
    env = {"LD_PRELOAD": preloads, "NV_NVVM_VERSION": at_exec, "EARLY_PUTENV": setting}
    nvrtc.play(build(LOOP), env=env)
    assert nvrtc.outcomes() == [outcome]


def test_readonly_mode_does_not_call_another_folders_result_evicted(nvrtc, box):
    steps = build(KERNEL, "-lineinfo")
    assert nvrtc.check(steps) == [MISS]
    nvrtc.check([["chdir", "/"], *steps], env={"JITLENS_MODE": "readonly"})
    assert box.records("compile")[-1]["miss"]["cause"] == "folder"


def test_spellings_of_an_option_share_a_key(nvrtc):
    check_spellings(nvrtc, SPELLINGS)


@pytest.mark.extended
def test_spellings_of_a_newer_option_share_a_key(box):
    check_spellings(Nvrtc.of_version(box, "newer"), NEWER_SPELLINGS)


def test_refused_spelling_is_not_served(nvrtc):
    steps = build(KERNEL, "-arch=sm_80") + build(KERNEL, "-arch sm_80") + build(KERNEL, "-arch")
    assert nvrtc.check(steps) == [MISS, "compile_failed", "compile_failed"]
    steps = build(KERNEL, "-std=c++20") + build(KERNEL, "-std", "c++20")
    assert nvrtc.check(steps) == [MISS, "compile_failed"]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (build(KERNEL, "--no-cache"), "no_cache_option"),
        (build(KERNEL, "-pch", "-pch-messages=false"), "precompiled_header"),
        (build(KERNEL, "--time=times.csv"), "timing_option"),
        (build(KERNEL + "__device__ int size = sizeof(__DATE__);"), "uses_clock"),
        (build(KERNEL + "__device__ int size = sizeof(NOW);", "-DNOW=__TIME__"), "uses_clock"),
        (build("not C++"), "compile_failed"),
        ([["create", KERNEL], ["watch", 0], ["compile"], ["outputs"]], "flow_callback"),
        ([["create", KERNEL, "a.cu", {}, True], ["compile"], ["outputs"]], "unseen_program"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bypass_names_its_reason(nvrtc, steps, reason):
    assert nvrtc.check(steps * 2) == [reason] * 2


def test_appended_flags_can_forbid_the_cache(nvrtc):
    assert nvrtc.check(build(), env={"NVRTC_APPEND_FLAGS": "-w --no-cache"}) == ["no_cache_option"]


def test_callback_can_cancel_a_cached_compile(nvrtc):
    nvrtc.check([*build(), ["create", KERNEL], ["watch", 1], ["compile"], ["outputs"]])
    assert nvrtc.answers[-2] != 0


def test_modes(nvrtc):
    assert nvrtc.check(build(), env={"JITLENS_MODE": "readonly"}) == ["readonly_mode"]
    assert nvrtc.check(build()) == [MISS]
    assert nvrtc.check(build(), env={"JITLENS_MODE": "readonly"}) == [HIT]
    assert nvrtc.check(build(), env={"JITLENS_MODE": "observe"}) == ["observe_mode"]


def test_only_a_real_compile_leaves_a_pending_record_and_a_stack(nvrtc, box):
    nvrtc.play(build() * 2)
    records = [(row.get("pending", False), "stack" in row) for row in box.records("compile")]
    assert records == [(True, True), (False, True), (False, False)]


@pytest.mark.extended(sanitized=True)
def test_libraries_in_one_process_keep_their_own_results(box):
    libraries = [compiler_library("nvrtc", major) for major in MAJORS]
    libraries += toolkit_library("nvrtc").parent.glob("libnvrtc.alt.so.1?")
    steps = [step for library in libraries for step in [["open", library], *build()]]
    nvrtc = Nvrtc(box, libraries[0])
    assert nvrtc.check(steps * 2) == [MISS] * len(libraries) + [HIT] * len(libraries)


def test_other_builtins_library_misses(nvrtc, box):
    assert nvrtc.check(build()) == [MISS]
    original = next(nvrtc.library.parent.glob("libnvrtc-builtins.so.*.*"))
    copy = shutil.copy(original, box.home)
    env = {"LD_LIBRARY_PATH": box.home}
    assert nvrtc.check(build(), env=env) == [HIT]

    with open(copy, "r+b") as file:
        file.seek(file.read().index(b"\x03\0\0\0GNU\0") + 8)
        file.write(b"another build")
    assert nvrtc.check(build(), env=env) == [MISS]


def test_threads_keep_their_own_headers(nvrtc, box):
    scripts = []
    for index in range(4):
        (box.root / f"{index}.h").write_text(f"__device__ int value = {index};")
        scripts.append([["open", nvrtc.library], *build(f'#include "{index}.h"\n{KERNEL}', "-I.")])
    assert nvrtc.check([["threads", *scripts]]) == [MISS] * 4
    (box.root / "2.h").write_text("__device__ int value = 9;")
    assert sorted(nvrtc.check([["threads", *scripts]])) == [HIT] * 3 + [MISS]


def test_unknown_getter_from_dlsym_gets_a_real_compile(box):
    nvrtc = Nvrtc(box, HOSTS / "libnvrtc_later.so")
    steps = [["create", KERNEL], ["compile"], ["later_getter"], ["later_getter"], ["outputs"]]
    assert nvrtc.check(steps) == [MISS]
    assert nvrtc.check(steps) == [HIT, "unknown_function"]
    assert nvrtc.answers[2][1] > 1


def test_unknown_getter_never_tells_of_other_code(box):
    nvrtc = Nvrtc(box, HOSTS / "libnvrtc_later.so")
    (box.root / "a.h").write_text(KERNEL)
    steps = [["create", '#include "a.h"'], ["compile", "-I."], ["outputs"]]
    nvrtc.play(steps)
    answers = nvrtc.play([*steps, ["write", "a.h", ""], ["later_getter"], ["outputs"]])
    assert nvrtc.outcomes() == [HIT, "header_unstable"]
    assert answers[-2:] == [[11, 77], answers[2]]


def test_unknown_linked_getter_stops_serving(box):
    plain = box.run(HOSTS / "nvrtc_later_host", preload=False, fake=False)
    for _ in range(2):
        assert box.run(HOSTS / "nvrtc_later_host", fake=False).stdout == plain.stdout
    assert [event["reason"] for event in box.events("compile")] == ["unknown_function"] * 2
