"""ptxas is served by its input's content, as Triton and XLA call it."""

import os
import shutil
import subprocess
from itertools import count

import pytest
from compiler_programs import HIT, MISS, PTXAS
from harness import SHIM, sanitizer_runtimes
from mounts import on_small_disk


def ptx(value=1, *, before="", body=""):
    return f"""
.version 8.8
.target sm_90
.address_size 64
{before}
.visible .entry fill(.param .u64 out) {{
    .reg .b64 %out;
    {body}
    ld.param.u64 %out, [out];
    st.global.u32 [%out], {value};
    ret;
}}
"""


def assemble(builder, name, text, *options, compiler=PTXAS, **more):
    source = builder.write(f"tmp/{name}.ptx", text)
    argv = [compiler, *(options or ["-arch=sm_90"]), source, "-o", f"{source}.o"]
    return builder.compare(*argv, outputs=[f"{source}.o"], **more)


def test_the_same_content_hits_under_any_name(builder):
    options = ["-v", "--gpu-name=sm_90a"]
    assert assemble(builder, "first", ptx(), *options).outcome == MISS
    assert assemble(builder, "a longer name", ptx(), *options).outcome == HIT
    assert assemble(builder, "first", ptx(2), *options).outcome == MISS
    assert assemble(builder, "first", ptx(), *options, "-O1").outcome == MISS


@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT])
def test_a_warning_names_the_present_file(builder, stderr):
    warned = ptx().replace(") {", ") .minnctapersm 2 {")
    assert assemble(builder, "first", warned, stderr=stderr).outcome == MISS
    assert assemble(builder, "the-second", warned, stderr=stderr).outcome == HIT
    real = builder.box.run(PTXAS, "-arch=sm_90", "tmp/first.ptx", preload=False)
    assert "first.ptx" in real.stderr


def test_a_compiler_starts_as_a_process_that_never_had_a_thread(builder):
    """After a thread, glibc would lock a stream for each character that the compiler reads."""
    probe = """
        #include <stdio.h>
        #include <sys/single_threaded.h>
        __attribute__((destructor)) static void say(void) {
            printf("single %d", __libc_single_threaded);
        }"""
    library = builder.root / "probe.so"
    builder.box.run("gcc", "-shared", "-fPIC", builder.write("probe.c", probe), "-o", library)
    env = {"LD_PRELOAD": ":".join(map(str, [*sanitizer_runtimes(), SHIM, library]))}
    run = builder.box.run(PTXAS, "-arch=sm_90", builder.write("k.ptx", ptx()), env=env)
    assert (run.events("compile")[-1]["cache"], run.stdout) == ("miss", "single 1")


def test_a_cubin_that_records_its_command_line_keeps_its_names(builder):
    names = ["first", "second", "first"]
    outcomes = [assemble(builder, name, ptx(), "-g", "-arch=sm_90").outcome for name in names]
    assert outcomes == [MISS, MISS, HIT]


def test_so_does_one_with_the_default_name(builder):
    for name in ("first.ptx", "other.ptx"):
        builder.write(name, ptx())
        assert builder.compare(PTXAS, "-g", "-arch=sm_90", name, outputs=["elf.o"]).outcome == MISS


def test_an_output_keeps_its_mode(builder):
    assemble(builder, "k", ptx())
    output = builder.write("private.o", "old")
    output.chmod(0o600)
    assert builder.run(PTXAS, "-arch=sm_90", "tmp/k.ptx", "-o", output).outcome == HIT
    assert output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "text"),
    [("bench-ptxas", "Ptx optimizing assembler"), ("bench", "Specify 64-bit host architecture")],
)
def test_an_application_that_holds_a_compiler_is_left_alone(builder, name, text):
    """The first text is in NVIDIA's static compiler libraries, and the second is ptxas's mark."""
    builder.write("app.c", f'char held[21 << 20] = "{text}"; int main(void) {{ return 0; }}')
    builder.box.run("cc", "-Wl,--build-id", "app.c", "-o", name, preload=False)
    builder.write("k.ptx", ptx())
    assert builder.run(f"./{name}", "k.ptx", "-o", "result").records == []


def test_a_module_without_code_is_served(builder):
    """For it, ptxas makes temporary files and then lists their folder."""
    text = ptx().partition(".visible")[0]
    outcomes = [assemble(builder, name, text, "-arch=sm_90", "-c").outcome for name in "ab"]
    assert outcomes == [MISS, HIT]


def test_a_failure_is_the_real_one_each_time(builder):
    for _ in range(2):
        compared = assemble(builder, "bad", "no PTX")
        assert (compared.outcome, compared.records[0]["result"]) == (
            ("bypass", "compile_failed"),
            255,
        )


@pytest.mark.parametrize("arch", ["sm_90", "sm_100"])
def test_a_line_table_gets_the_present_time_of_its_source(builder, arch):
    script = builder.write("kernel.py", "pass\n")
    text = ptx(before=f'.file 1 "{script}"', body=".loc 1 1 0")
    numbers = count()

    def outcome():
        return assemble(
            builder, f"name-{next(numbers)}", text, "-lineinfo", f"-arch={arch}"
        ).outcome

    assert outcome() == MISS
    os.utime(script, (1e9, 1e9))
    assert outcome() == HIT
    os.utime(script, (1, 1))
    assert outcome() == MISS
    script.write_text("longer\n")
    assert outcome() == MISS
    script.unlink()
    assert [outcome(), outcome()] == [MISS, HIT]


def test_a_compiler_is_known_by_its_content(builder):
    renamed = shutil.copy(PTXAS, builder.root / "assembler")
    outcomes = [assemble(builder, "k", ptx(), compiler=renamed) for _ in range(2)]
    assert [each.outcome for each in outcomes] == [MISS, HIT]
    assert outcomes[1].records[0]["compiler"].startswith("ptxas 1")

    impostor = shutil.copy(shutil.which("echo"), builder.root / "ptxas")
    assert builder.run(impostor, "-arch=sm_90", "k.ptx").records == []


def test_an_empty_output_that_the_caller_holds_open_is_filled(builder):
    assemble(builder, "k", ptx())
    with (builder.root / "held.o").open("w+b") as held:
        assert builder.run(PTXAS, "-arch=sm_90", "tmp/k.ptx", "-o", "held.o").outcome == HIT
        assert held.read() == (builder.root / "tmp/k.ptx.o").read_bytes()


def test_an_output_that_is_a_link_is_written_through(builder):
    assemble(builder, "k", ptx())
    (builder.root / "link.o").symlink_to("target.o")
    compared = builder.run(PTXAS, "-arch=sm_90", "tmp/k.ptx", "-o", "link.o")
    assert compared.outcome == ("bypass", "special_output")
    assert (builder.root / "target.o").read_bytes() == (builder.root / "tmp/k.ptx.o").read_bytes()


def test_a_full_disk_neither_stores_nor_leaves_half_a_file(builder):
    builder.write("k.ptx", ptx(before=".global .u8 table[65536] = {1};"))
    command = [PTXAS, "-arch=sm_90", "k.ptx", "-o"]
    small_disk = on_small_disk(builder.box, "size=16k")
    listing = ["sh", "-c", '"$@"; echo $?; ls -A disk', "sh", *command, "disk/k.o"]
    refused = ("bypass", "incomplete_output")
    assert builder.compare(*small_disk, *listing, outputs=[]).outcome == refused
    assert builder.compare(*command, "k.o", outputs=["k.o"]).outcome == MISS
    assert builder.compare(*small_disk, *listing, outputs=[]).outcome == refused


@pytest.mark.parametrize(
    ("setting", "outcome"),
    [
        ("none", ("bypass", "only_recorded")),
        ("NVCC, clang", ("bypass", "only_recorded")),
        (" nvcc PTXAS ", HIT),
        ("a mistake that must not reach stderr", HIT),
    ],
)
def test_the_setting_chooses_what_is_served(builder, setting, outcome):
    assemble(builder, "k", ptx())
    assert assemble(builder, "k", ptx(), env={"JITLENS_PROGRAMS": setting}).outcome == outcome


def test_many_ranks_compile_once_and_share_a_log(builder):
    builder.write("k.ptx", ptx())
    ranks = f"for i in $(seq 40); do {PTXAS} -arch=sm_90 k.ptx -o k$i.o & done; wait"
    uses = [row["cache"] for row in builder.run("sh", "-c", ranks).records]
    assert sorted(uses) == ["hit"] * 39 + ["miss"]
    assert len({path.read_bytes() for path in builder.root.glob("k*.o")}) == 1
    assert len(list(builder.box.logs.iterdir())) == 1
    assert len(builder.box.tool("report").stdout.splitlines()) < 12


@pytest.mark.parametrize("tier", ["seed", "remote"])
def test_results_travel(builder, tier):
    shared = {"JITLENS_REMOTE": f"file://{builder.root}/remote"}
    (builder.root / "remote").mkdir()
    assemble(builder, "k", ptx(), env=shared)
    builder.box.tool("cache", "export", "--last-run", "job.seed")
    shutil.rmtree(builder.box.cache)
    env = shared if tier == "remote" else {"JITLENS_SEEDS": builder.root / "job.seed"}
    assert assemble(builder, "k", ptx(), env=env).records[0].get("tier") == tier
