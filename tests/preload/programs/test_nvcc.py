"""A whole nvcc is served, and below a miss so are its steps."""

import os
import pty
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from compiler_programs import (
    HIT,
    KERNEL,
    MISS,
    NVCC,
    conda_program,
    needs_cicc,
    without_path_hashes,
)

pytestmark = needs_cicc

PRIVATE_KERNEL = """
namespace { __global__ void hidden(int *out) { *out = 1; } }
static const void *volatile kept = (const void *)hidden;
"""


def gencode(*archs):
    return [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]


def cubin(builder, *options, **more):
    argv = [*builder.nvcc("-cubin"), "k.cu", *options]
    return builder.compare(*argv, outputs=["k.cubin"], **more)


@pytest.mark.parametrize(
    ("mode", "output"),
    [
        ("-cubin", "k.cubin"),
        ("-ptx", "k.ptx"),
        ("-fatbin", "k.fatbin"),
        ("-c", "k.o"),
        ("-dc", "k.o"),
    ],
)
def test_a_hit_runs_no_other_program(builder, mode, output):
    builder.write("k.cu", KERNEL + "static int unused;")
    argv = [*builder.nvcc(mode), "k.cu", "-MD", "-MF", "k.d"]
    assert builder.compare(*argv, outputs=[output, "k.d"]).outcome == MISS
    assert builder.compare(*argv, outputs=[output, "k.d"]).outcome == HIT
    builder.run("strace", "-f", "-e", "trace=execve", "-o", "calls", *argv)
    assert (builder.root / "calls").read_text().count("execve(") == 1


def test_a_header_that_changes_or_is_shadowed_misses(builder):
    builder.write("k.cu", '#include "value.h"\n' + KERNEL.replace("1", "VALUE"))
    builder.write("late/value.h", "#define VALUE 1")
    folders = ["-Iearly", "-Ilate"]
    assert [cubin(builder, *folders).outcome for _ in range(2)] == [MISS, HIT]
    for changed, detail in [("late/value.h", "late/value.h changed"), ("early/value.h", "early")]:
        builder.write(changed, f"#define VALUE {len(changed)}")
        miss = cubin(builder, *folders).records[-1]["miss"]
        assert miss["cause"] == "header"
        assert detail in miss["detail"]


def test_an_include_folder_that_stops_being_another_misses(builder):
    """GCC does not search a folder of -I that is also one of -isystem."""
    builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    builder.write("system/value.h", "#define VALUE 1")
    (builder.root / "mine").symlink_to("system")
    assert cubin(builder, "-Imine", "-isystem", "system").outcome == MISS
    (builder.root / "mine").unlink()
    builder.write("mine/value.h", "#define VALUE 2")
    assert cubin(builder, "-Imine", "-isystem", "system").outcome == MISS


@pytest.mark.parametrize("link", ["current-release", "current-release/outer.h"])
def test_a_system_header_that_leads_to_other_neighbours_misses(builder, link):
    """GCC opens a system header by its real path, and seeks the header's neighbours there."""
    builder.write("k.cu", "#include <outer.h>\n" + KERNEL.replace("1", "VALUE"))
    link = builder.root / link
    link.parent.mkdir(exist_ok=True)
    outer = builder.write("v1/outer.h", '#include "value.h"')
    builder.write("v1/value.h", "#define VALUE 1")
    builder.write("v2/value.h", "#define VALUE 2")
    (builder.root / "v2/outer.h").hardlink_to(outer)
    for version, outcome in [("v1", MISS), ("v2", MISS), ("v1", HIT)]:
        link.unlink(missing_ok=True)
        link.symlink_to(builder.root / version / (link.name if link.suffix else ""))
        assert cubin(builder, "-isystem", builder.root / "current-release").outcome == outcome


@pytest.mark.parametrize("is_on_path", [False, True])
def test_toolkits_that_link_to_one_nvcc_have_their_own_headers(builder, is_on_path):
    """nvcc finds its profile from the path by which it was called, as Nix and Bazel need."""
    builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    real = Path(NVCC).resolve()
    profile = real.with_name("nvcc.profile").read_text().replace("$(_HERE_)", str(real.parent))
    for value in (1, 2):
        builder.write(f"{value}/nvcc.profile", profile + '\nINCLUDES += "-I$(_HERE_)" $(_SPACE_)\n')
        builder.write(f"{value}/value.h", f"#define VALUE {value}")
        (builder.root / f"{value}/nvcc").symlink_to(real)
    for value, outcome in [(1, MISS), (2, MISS), (1, HIT)]:
        folder = builder.root / str(value)
        argv = ["nvcc" if is_on_path else folder / "nvcc", "-Ishort", "-cubin", "k.cu"]
        env = {"PATH": f"{folder}:{real.parent}:{os.environ['PATH']}"} if is_on_path else {}
        assert builder.compare(*argv, outputs=["k.cubin"], env=env).outcome == outcome


@pytest.mark.parametrize("option", ["-I", "-isystem"])
def test_a_header_that_is_reached_through_proc_counts(builder, option):
    builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    for value, outcome in [(1, MISS), (2, MISS), (2, HIT)]:
        builder.write("include/value.h", f"#define VALUE {value}")
        env = {"PWD": "/proc/self/cwd"}
        assert cubin(builder, option, "/proc/self/cwd/include", env=env).outcome == outcome


def test_a_host_compiler_that_is_a_script_may_use_the_working_folder(builder):
    source = builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    script = builder.write("bin/gcc", '#!/bin/sh\nexec /usr/bin/gcc -I"$PWD/made" "$@"\n')
    script.chmod(0o755)
    argv = [*builder.nvcc("-cubin"), "-ccbin", script, source]
    for value, outcome in [(1, MISS), (2, MISS), (1, HIT)]:
        folder = builder.write(f"{value}/made/value.h", f"#define VALUE {value}").parents[1]
        assert builder.compare(*argv, outputs=["k.cubin"], cwd=folder).outcome == outcome


# It calls the shell as system() does in newer releases of glibc.
HOST_COMPILER_BY_SHELL = r"""
#include <unistd.h>
int main(int count, char **words) {
    char *line[256] = {"sh", "-c", "--", "exec /usr/bin/gcc -DVALUE=$CHOSEN \"$@\""};
    for (int i = 0; i < count; i++) line[4 + i] = words[i];
    return execv("/bin/sh", line);
}
"""


def test_a_variable_that_a_shell_expands_counts(builder):
    builder.write("k.cu", KERNEL.replace("1", "VALUE"))
    builder.run("cc", builder.write("bin/gcc.c", HOST_COMPILER_BY_SHELL), "-o", "bin/gcc")
    for value, outcome in [(1, MISS), (2, MISS), (1, HIT)]:
        assert cubin(builder, "-ccbin", "bin/gcc", env={"CHOSEN": value}).outcome == outcome


def test_a_home_that_a_shell_expands_counts(builder):
    builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    for value in (1, 2):
        env = {"HOME": builder.write(f"{value}/inc/value.h", f"#define VALUE {value}").parents[1]}
        assert cubin(builder, "-Xcompiler=-isystem,~/inc", env=env).outcome == MISS


def test_a_folder_that_a_script_tests_for_counts(builder):
    builder.write("k.cu", KERNEL.replace("1", "VALUE"))
    script = '#!/bin/sh\nv=1; [ -d extra ] && v=2\nexec /usr/bin/gcc -DVALUE=$v "$@"\n'
    builder.write("bin/gcc", script).chmod(0o755)
    (builder.root / "extra").mkdir()
    assert [cubin(builder, "-ccbin", "bin/gcc").outcome for _ in range(2)] == [MISS, HIT]
    (builder.root / "extra").rmdir()
    assert cubin(builder, "-ccbin", "bin/gcc").outcome == MISS


def test_a_script_does_not_tie_a_result_to_the_temporary_folder(builder):
    builder.write("k.cu", KERNEL)
    builder.write("bin/gcc", '#!/bin/sh\nexec /usr/bin/gcc "$@"\n').chmod(0o755)
    for outcome in (MISS, HIT):
        with tempfile.TemporaryDirectory(dir=builder.root) as folder:
            argv = [*builder.nvcc("-c"), "-ccbin", "bin/gcc", "k.cu"]
            assert builder.run(*argv, env={"TMPDIR": folder}).outcome == outcome


def test_the_flags_of_a_reproducible_build_hit(builder):
    flags = [
        '-D__DATE__="redacted"',
        "-U__TIME__",
        "-DMASK=(1 & ~2)",
        "-Xcompiler=-w,-ffile-prefix-map=/build=.",
    ]
    outcomes = [in_new_folder(builder, f"folder-{i}", KERNEL, "-cubin", *flags) for i in (1, 2)]
    assert outcomes == [MISS, HIT]


def test_a_clock_macro_in_a_variable_of_the_host_compiler_is_a_bypass(builder):
    builder.write("k.cu", KERNEL)
    env = {"CCC_OVERRIDE_OPTIONS": "# +-DWHEN= +-DNOW=__TIME__"}
    assert cubin(builder, "-ccbin", "clang++", env=env).outcome == ("bypass", "uses_clock")


def test_an_include_folder_that_becomes_another_misses(builder):
    builder.write("k.cu", "#include <value.h>\n" + KERNEL.replace("1", "VALUE"))
    for folder, value in [("first", 1), ("second", 2), ("system", 1)]:
        builder.write(f"{folder}/value.h", f"#define VALUE {value}")
    options = ["-Ifirst", "-Isecond", "-isystem", "system"]
    assert cubin(builder, *options).outcome == MISS
    (builder.root / "first").rename(builder.root / "gone")
    (builder.root / "first").symlink_to("system")
    assert cubin(builder, *options).outcome == MISS


def test_a_temporary_folder_counts_under_a_prefix_map(builder):
    mapping = f"-Xcompiler=-ffile-prefix-map={builder.root}/tmp=."
    builder.write("where.h", "#define WHERE __FILE__")
    text = '#include "../../where.h"\n__device__ char name[] = WHERE;' + KERNEL
    outcomes = [in_new_folder(builder, name, text, "-cubin", mapping) for name in ("v1", "v2")]
    assert outcomes == [MISS, MISS]


def test_ccache_as_the_host_compiler_is_a_bypass(builder):
    builder.write("k.cu", KERNEL)
    (builder.root / "bin").mkdir()
    (builder.root / "bin/gcc").symlink_to(conda_program("peers", "ccache"))
    compared = cubin(builder, "-ccbin", "bin/gcc", env={"CCACHE_DISABLE": 1})
    assert compared.outcome == ("bypass", "untraced_access")


def test_a_hit_does_not_hide_that_an_include_folder_is_gone(builder):
    builder.write("k.cu", KERNEL)
    (builder.root / "empty").mkdir()
    options = ["-Iempty", "-Xcompiler=-Werror=missing-include-dirs"]
    assert [cubin(builder, *options).outcome for _ in range(2)] == [MISS, HIT]
    (builder.root / "empty").rmdir()
    assert cubin(builder, *options).outcome == ("bypass", "compile_failed")


def test_an_output_whose_name_a_shell_would_change_is_a_bypass(builder):
    builder.write("k.cu", KERNEL)
    cubin(builder)
    argv = [*builder.nvcc("-cubin"), "k.cu", "-o", "b$x.cubin"]
    compared = builder.compare(*argv, outputs=["b.cubin", "b$x.cubin"])
    assert compared.outcome == ("bypass", "special_output")


def test_a_step_is_no_variant_of_the_nvcc_that_started_it(builder):
    builder.write("k.cu", KERNEL.replace("1", "VALUE"))
    for value in (1, 2):
        env = {"NVCC_APPEND_FLAGS": f"-DVALUE={value}"}
        builder.run(*builder.nvcc("-cubin"), "k.cu", env=env)
    text = builder.box.tool("report").stdout
    assert "k.cu changed" in text
    assert "variants" not in text


def test_an_output_whose_name_starts_the_sources_is_not_replaced_there(builder):
    source = builder.write("tmp/build/kernel_a.cu", KERNEL + "static int unused;")
    argv = [*builder.nvcc("-cubin"), source, "-MD", "-MF", "k.d"]
    for name in ("kernel_a", "kernel_b", "kernel_c"):
        builder.compare(*argv, "-o", source.with_name(name), outputs=["k.d"])
    assert builder.run(*argv, "-o", source.with_name("kernel_d")).outcome == HIT


@pytest.mark.parametrize("stamp", ["$(date +%N)", "$RANDOM"])
def test_a_host_compiler_that_stamps_the_build_is_a_bypass(builder, stamp):
    builder.write("k.cu", KERNEL)
    builder.write("bin/gcc", f'#!/bin/bash\nexec /usr/bin/gcc -DSTAMP={stamp} "$@"\n').chmod(0o755)
    assert cubin(builder, "-ccbin", "bin/gcc").outcome == ("bypass", "uses_clock")


def test_a_source_of_any_name_is_served(builder):
    builder.write("k.inc", KERNEL)
    argv = [*builder.nvcc("-cubin"), "-x", "cu", "k.inc"]
    assert [builder.compare(*argv, outputs=["k.cubin"]).outcome for _ in range(2)] == [MISS, HIT]


def test_a_source_in_an_option_file_is_recorded(builder):
    builder.write("k.cu", KERNEL)
    builder.write("options", "k.cu")
    compared = builder.compare(*builder.nvcc("-cubin"), "-optf", "options", outputs=["k.cubin"])
    assert compared.outcome == ("bypass", "unknown_option")
    assert [step["within"] for step in compared.records[:-1]] == [compared.records[-1]["id"]] * 2


def test_a_step_from_a_folder_that_is_gone_does_not_keep_nvcc_from_being_stored(builder):
    argv = [*builder.nvcc("-cubin"), builder.write("source/k.cu", KERNEL), "-o", "../k.cubin"]
    for name in ("gone", "present"):
        (builder.root / name).mkdir()
    builder.run(*argv, cwd=builder.root / "gone")
    (builder.root / "gone").rmdir()
    compared = builder.run(*argv, "-DUNUSED", cwd=builder.root / "present")
    assert (compared.steps()[0][-3:], compared.outcome) == ("hit", MISS)


def test_a_cubin_with_debug_information_names_its_own_output(builder):
    builder.write("k.cu", KERNEL)
    builder.run(*builder.nvcc("-fatbin"), "-G", "k.cu")
    assert cubin(builder, "-G").steps()[1].endswith("miss")


def test_a_longer_temporary_folder_is_named_as_the_cause(builder):
    for name in ("folder-1", "folder-10"):
        compared = builder.run(*builder.nvcc("-cubin"), builder.write(f"tmp/{name}/k.cu", KERNEL))
    assert compared.records[-1]["miss"]["cause"] == "folder"


def test_a_named_dependency_target_is_kept(builder):
    builder.write("k.cu", KERNEL)
    argv = [
        *builder.nvcc("-cubin"),
        "k.cu",
        "-MD",
        "-MF",
        "k.d",
        "-MT",
        builder.root / "tmp/a.cubin",
    ]
    for output in ("tmp/a.cubin", "tmp/b.cubin"):
        assert builder.compare(*argv, "-o", builder.root / output, outputs=["k.d"]).outcome == MISS


@pytest.mark.parametrize(
    "options", [["-dc"], ["-Xlinker", "-v"], ["-ccbin", "clang++"], ["-t", "2", "-MMD", "-MP"]]
)
def test_other_spellings_hit(builder, options):
    builder.write("k.cu", KERNEL)
    assert [cubin(builder, *options).outcome for _ in range(2)] == [MISS, HIT]


def test_option_files_and_variables_count(builder):
    builder.write("k.cu", KERNEL.replace("1", "A + B"))
    for a, b, outcome in [(1, 1, MISS), (2, 1, MISS), (2, 2, MISS), (1, 1, HIT)]:
        builder.write("options", f"-DA={a}")
        env = {"NVCC_APPEND_FLAGS": f"-DB={b}", "UNRELATED": str(outcome)}
        assert cubin(builder, "--options-file", "options", env=env).outcome == outcome


def test_another_host_compiler_on_the_path_misses(builder):
    builder.write("k.cu", "#ifndef VALUE\n#define VALUE 1\n#endif\n" + KERNEL.replace("1", "VALUE"))
    (builder.root / "bin").mkdir()
    env = {"PATH": f"{builder.root}/bin:{os.environ['PATH']}"}
    assert cubin(builder).outcome == MISS
    assert cubin(builder, env=env).outcome == HIT
    for value in ("2", "3", "$CHOSEN"):
        builder.write("bin/gcc", f'#!/bin/sh\nexec /usr/bin/gcc -DVALUE={value} "$@"\n').chmod(
            0o755
        )
        assert cubin(builder, env={**env, "CHOSEN": 4}).outcome == MISS
    assert cubin(builder, env={**env, "CHOSEN": 4}).outcome == HIT
    assert cubin(builder, env={**env, "CHOSEN": 5}).outcome == MISS


def test_a_host_compiler_without_the_preload_is_a_bypass(builder):
    builder.write("k.cu", KERNEL)
    builder.write("bin/gcc", '#!/bin/sh\nLD_PRELOAD= exec /usr/bin/gcc "$@"\n').chmod(0o755)
    assert cubin(builder, "-ccbin", "bin/gcc").outcome == ("bypass", "unwatched_program")


def in_new_folder(builder, name, text, mode="-cubin", *options):
    source = builder.write(f"tmp/{name}/kernel.cu", text)
    argv = [*builder.nvcc(mode), source, "-o", source.with_name(f"{name}.out"), *options]
    more = {"blank": without_path_hashes, "stderr": subprocess.STDOUT}
    return builder.compare(*argv, outputs=[source.with_name(f"{name}.out")], **more).outcome


def test_a_temporary_folder_stays_out_of_the_key(builder):
    text = KERNEL + PRIVATE_KERNEL + "static int unused;"
    assert in_new_folder(builder, "folder-1", text) == MISS
    assert in_new_folder(builder, "folder-2", text) == HIT


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("__device__ char name[] = __FILE__;" + KERNEL, ["-fatbin"]),
        (
            '#include "../../where.h"\nvoid copy(char *to) { __builtin_strcpy(to, WHERE); }',
            ["-c", "-O2"],
        ),
        (KERNEL, ["-cubin", "-lineinfo"]),
    ],
)
def test_code_that_holds_its_folder_stays_with_it(builder, text, options):
    builder.write("where.h", "#define WHERE __FILE__")
    outcomes = [in_new_folder(builder, f"folder-{i}", text, *options) for i in (1, 2)]
    assert outcomes == [MISS, MISS]


@pytest.mark.parametrize("mode", ["-c", "-dc"])
@pytest.mark.parametrize("sources", [("tmp/one/k.cu", "tmp/two/k.cu"), ("tmp/one/k.cu",) * 2])
def test_two_objects_never_share_a_private_symbol(builder, mode, sources):
    symbols = []
    for output, source in zip(("a.o", "b.o"), sources, strict=True):
        builder.run(*builder.nvcc(mode), builder.write(source, PRIVATE_KERNEL), "-o", output)
        symbols.append(set(re.findall(rb"\w*hidden\w*", (builder.root / output).read_bytes())))
    assert symbols[0]
    assert not {name for name in symbols[0] & symbols[1] if b"_cu_" in name}
    again = builder.run(*builder.nvcc(mode), builder.root / sources[0], "-o", "a.o")
    assert again.outcome == (HIT if mode == "-c" else ("bypass", "random_symbols"))


def test_two_objects_made_under_one_name_link(builder):
    builder.write("k.cu", PRIVATE_KERNEL)
    for name in ("a.o", "b.o"):
        builder.run(*builder.nvcc("-dc"), "k.cu")
        (builder.root / "k.o").rename(builder.root / name)
    builder.run(NVCC, "a.o", "b.o", builder.write("main.c", "int main() {}"), "-o", "program")
    assert (builder.root / "program").exists()


def test_only_the_steps_that_changed_are_compiled(builder):
    def steps(host_code, *archs):
        builder.write("k.cu", KERNEL + host_code)
        argv = [*builder.nvcc("-c"), "k.cu", *gencode(*archs)]
        return sorted(builder.compare(*argv, outputs=["k.o"]).steps())

    assert steps("", 80) == ["cicc compute_80 miss", "ptxas sm_80 miss"]
    assert steps("", 80, 90) == [
        "cicc compute_80 hit",
        "cicc compute_90 miss",
        "ptxas sm_80 hit",
        "ptxas sm_90 miss",
    ]
    assert steps("int added() { return 1; }", 80, 90)[2:] == ["ptxas sm_80 hit", "ptxas sm_90 hit"]


def test_the_report_counts_the_time_of_steps_once(builder):
    builder.write("k.cu", KERNEL)
    builder.write("Makefile", f"all:\n\t{NVCC} -Ishort -cubin -arch=sm_90 k.cu; true\n")
    *steps, nvcc = builder.run("make").records
    assert (nvcc["name"], nvcc["arch"], os.path.basename(nvcc["owner"])) == (
        "k.cu",
        "sm_90",
        "make",
    )
    assert [step["within"] for step in steps] == [nvcc["id"]] * 2
    assert builder.box.report()["summary"]["compiling_ns"] == nvcc["compile_ns"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["-cubin", "--keep"], "writes_files"),
        (["-c", "-Xcompiler=-fstack-usage"], "writes_files"),
        (["-c", "other.cu"], "several_sources"),
        (["-E"], "unserved_mode"),
        (["-c", "-Xcompiler=-march=native"], "native_target"),
        (["-cubin", "-Xcompiler=@native.txt"], "native_target"),
        (["-cubin", "-DWHEN=__DATE__"], "uses_clock"),
        (["-cubin", "-Ia//b", "-DWHEN=__DATE__"], "uses_clock"),
        (["-cubin", "-optf", "clock.txt"], "uses_clock"),
        (["-cubin", "-Dfill=("], "compile_failed"),
    ],
)
def test_what_cannot_be_modelled_is_a_named_bypass(builder, options, reason):
    builder.write("k.cu", KERNEL)
    builder.write("other.cu", "int other;")
    builder.write("clock.txt", '"-DWHEN=__DATE__"')
    builder.write("native.txt", "-O2\r\n'-march=native'")
    compared = builder.compare(
        *builder.nvcc(options[0]), "k.cu", *options[1:], outputs=["k.o", "k.cubin"]
    )
    assert compared.outcome == ("bypass", reason)


def test_stdin_goes_to_the_real_compiler(builder):
    argv = [*builder.nvcc("-ptx"), "-x", "cu", "-", "-o", "k.ptx"]
    assert builder.run(*argv, input=KERNEL).outcome == ("bypass", "standard_stream")
    assert ".entry fill" in (builder.root / "k.ptx").read_text()


def test_a_link_records_nvlink_and_serves_its_steps(builder):
    builder.write("k.cu", KERNEL + "int main() {}")
    for use in ("miss", "hit"):
        compared = builder.run(NVCC, "-rdc=true", "-arch=sm_90", "k.cu", "-o", "program")
        assert compared.outcome == ("bypass", "unserved_mode")
        expected = [f"cicc compute_90 {use}", f"ptxas sm_90 {use}", "nvlink sm_90 bypass"]
        assert compared.steps() == expected


def test_a_terminal_still_gets_colours(builder):
    builder.write("k.cu", KERNEL + "static int unused;")

    def on_terminal(**options):
        ours, theirs = pty.openpty()
        argv = [*builder.nvcc("-cubin"), "k.cu"]
        builder.box.run(*argv, stderr=theirs, env={"TERM": "xterm"}, **options)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            return terminal.read(65536)

    expected = on_terminal(preload=False)
    assert b"\x1b[" in expected
    assert [on_terminal(), on_terminal()] == [expected] * 2
    assert cubin(builder, env={"TERM": "xterm"}).outcome == MISS
