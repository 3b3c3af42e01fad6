"""Findings, from real processes where the stand-in can bring the case about."""

import json
import os
import shlex
import struct
import subprocess
import sys

import pytest
from harness import SOURCE, build_setting, toolkit_library, toolkit_program
from images import build_kernels
from scripted import LIBRARY, fields, outcomes, use
from written_logs import MS, PTX_80, bypass, compiled, driver, encode, load, lookup, process, write


def findings(box, wanted=None):
    return [each for each in box.report()["findings"] if wanted in (None, each["id"])]


def told(finding):
    return "\n".join([finding["title"], *finding["evidence"], *finding["remedy"]])


def test_sass_has_no_findings(host, box, images):
    host.run(use(images.fatbin(sass=[90])))
    assert box.tool("report", "--findings").stdout == "No findings.\n"


def test_no_binary_names_library_kernel_cause_and_fix(host, box, images):
    host.run(use(images.fatbin(sass=[75, 80, 100], ptx=[100], isa="8.7"), LIBRARY))
    [finding] = findings(box)
    assert fields([finding], "id", "severity") == [("no_binary", "failure")]
    for fact in [
        "host has no code for this GPU (sm_90)",
        "kernel scale",
        "sm_75, sm_80: for another major architecture; sm_100, compute_100: for a newer GPU",
        "called from ",
        '-DCMAKE_CUDA_ARCHITECTURES="75-real;80-real;90-real;100"',
        'TORCH_CUDA_ARCH_LIST="7.5;8.0;9.0;10.0+PTX"',
    ]:
        assert fact in told(finding)
    lines = box.tool("report", "--findings").stdout.splitlines()
    assert set(finding["remedy"][1:]) <= {line.strip() for line in lines}
    assert "jitlens report --findings" in box.tool("report").stdout


def test_following_the_gencode_advice_gives_sass(host, box, images):
    host.run(use(images.fatbin(sass=[80])))
    advice = findings(box, "no_binary")[0]["remedy"][1]
    assert advice in " ".join(box.tool("report").stdout.split())
    (box.root / "k.cu").write_text('extern "C" __global__ void scale() {}')
    nvcc = [toolkit_program("nvcc"), "-fatbin", "k.cu", *shlex.split(advice)]
    subprocess.run(nvcc, cwd=box.root, check=True)
    assert outcomes(host.run(use(box.root / "k.fatbin"))) == [("sass", "none", None)]


def fatbin_for(images, archs):
    """One cubin under each of these names, as the toolkit at hand cannot build them all."""
    data = bytearray(images.fatbin(sass=[75, 80, 86][: len(archs)]).read_bytes())
    entry = 16
    for sm in archs:
        struct.pack_into("<I", data, entry + 0x1C, sm)
        entry += sum(struct.unpack_from("<IQ", data, entry + 4))
    return images.file(bytes(data), ".fatbin")


@pytest.mark.parametrize(
    ("held", "gpu", "toolkits", "built"),
    [
        ([80], 120, "under CUDA 12.8 or later", [80, 120]),
        ([70], 90, "under CUDA 12.0 to 12.9", [70, 90]),
        ([70, 80], 121, "under CUDA 12.9", [70, 80, 121]),
        ([35, 37, 80], 90, "under CUDA 12.0 or later, which cannot keep sm_35 or sm_37,", [80, 90]),
        ([70, 80], 110, "under CUDA 13.0 or later, which cannot keep sm_70,", [80, 110]),
        ([80, 110], 70, "under CUDA 12.0 to 12.9, which cannot keep sm_110,", [70, 80]),
    ],
)
def test_a_rebuild_names_the_toolkits_that_can_do_it(host, box, images, held, gpu, toolkits, built):
    run = host.run(use(fatbin_for(images, held)), env={"FAKE_CUDA_DEVICES": gpu})
    values = " ".join(f"-gencode arch=compute_{sm},code=sm_{sm}" for sm in built)
    assert run.stderr.endswith(f"rebuild it {toolkits} with {values}\n")
    remedy = findings(box, "no_binary")[0]["remedy"]
    assert remedy[:2] == [f"Rebuild it {toolkits} with SASS for sm_{gpu}:", values]


def test_a_bare_cubin_sets_no_bound_on_the_toolkit(host, box, images):
    host.run(use(images.cubin(80)), env={"FAKE_CUDA_DEVICES": 120})
    assert "source under CUDA 12.8 or later to a cubin for sm_120" in told(findings(box)[0])


@pytest.mark.parametrize("loader", ["cuModuleLoad", "cuModuleLoadData"])
def test_following_the_advice_for_a_cubin_gives_sass(host, box, images, loader):
    cubin = images.cubin(80)
    host.run(use(cubin, loader))
    [finding] = findings(box)
    subject = cubin.name if loader == "cuModuleLoad" else "An image that host loaded"
    assert finding["title"] == f"{subject} has no code for this GPU (sm_90)"
    (box.root / "k.cu").write_text('extern "C" __global__ void scale() {}')
    nvcc = [toolkit_program("nvcc"), "k.cu", *shlex.split(finding["remedy"][1])]
    subprocess.run(nvcc, cwd=box.root, check=True)
    assert outcomes(host.run(use(box.root / "k.cubin", loader))) == [("sass", "none", None)]


def test_faulty_ptx_is_not_mended_by_a_rebuild(host, box, images):
    host.run(use(images.invalid_ptx()))
    [remedy] = findings(box, "jit_failed")[0]["remedy"]
    assert "ptxas -arch=sm_90" in remedy


@pytest.mark.parametrize(
    ("sass", "env", "advice"),
    [
        ([], {"CUDA_FORCE_PTX_JIT": 1}, "mend the ptx"),
        ([90], {"CUDA_FORCE_PTX_JIT": 1}, "unset cuda_force_ptx_jit"),
        ([90], {}, None),
    ],
)
def test_notice_and_finding_agree_on_rejected_ptx(host, box, images, sass, env, advice):
    env = {"FAKE_CUDA_RESULT": 218, "JITLENS_MODE": "observe", **env}
    run = host.run(use(images.fatbin(sass=sass, ptx=[80])), env=env)
    for text in run.stderr, findings(box, "jit_failed")[0]["remedy"][0]:
        given = [
            each for each in ("mend the ptx", "unset cuda_force_ptx_jit") if each in text.lower()
        ]
        assert given == ([advice] if advice else [])


def test_ignored_sass_is_not_called_missing(host, box, images):
    host.run(use(images.fatbin(sass=[90])), env={"CUDA_FORCE_PTX_JIT": 1})
    [finding] = findings(box, "no_binary")
    assert finding["title"] == "host has no PTX for this GPU (sm_90), and JIT is forced"


def test_error_222_that_the_versions_do_not_explain(box):
    write(box, process(), driver(), bypass(result=222, entries=[PTX_80 | {"isa": "8.0"}]))
    [finding] = findings(box)
    assert finding["remedy"][0].startswith("Install a newer driver")
    assert "CUDA 12.0" not in told(finding)


def test_relocatable_image_is_judged_by_the_container_that_fails(box):
    entries = [{"kind": "sass", "arch": arch} for arch in ("sm_75", "sm_90", "sm_80")]
    entries = [entry | {"input": int(entry["arch"] == "sm_80")} for entry in entries]
    write(box, process(), load(1, "no_binary", result=209, format="relocatable", entries=entries))
    assert 'TORCH_CUDA_ARCH_LIST="8.0;9.0"' in findings(box)[0]["remedy"]


def test_ptx_without_entries_breaks_nothing(box):
    write(box, process(), driver(CUDA_FORCE_JIT="1"), bypass(format="ptx"))
    assert fields(findings(box), "id") == ["jit_forced"]


def test_too_new_ptx_names_the_toolkit_and_the_driver(host, box, images):
    host.run(use(images.fatbin(ptx=[80], isa="9.0"), LIBRARY), env={"FAKE_CUDA_VERSION": 12040})
    [finding] = findings(box, "ptx_too_new")
    assert "PTX 9.0 comes from CUDA 13.0, and the driver stops at CUDA 12.4" in told(finding)
    assert "driver of branch 580" in finding["remedy"][0]


def test_jit_time_tells_a_stored_result_from_a_bypass(host, box, images):
    script = use(images.fatbin(sass=[75], ptx=[80]))
    host.run(script, env={"JITLENS_MODE": "observe", "CUDA_CACHE_PATH": box.root / "other"})
    assert "observe_mode" in told(findings(box, "ptx_jit")[0])
    host.run(script)
    [finding] = findings(box)
    assert finding["remedy"][0].startswith("Keep the jitlens cache")
    assert "code=sm_90" in finding["remedy"][1]
    host.run(script)
    assert findings(box) == []


def test_fault_in_sharing_leaves_the_result_stored(host, box, images):
    env = {"JITLENS_SEEDS": box.root / "absent"}
    host.run(use(images.ptx()), env=env)
    [finding] = findings(box, "ptx_jit")
    assert finding["title"] == "host loaded PTX that had to be compiled"
    assert "1 stored a result" in finding["evidence"][0]
    assert finding["remedy"][0].startswith("Keep the jitlens cache")
    assert outcomes(host.run(use(images.ptx()), env=env)) == [("ptx_jit", "hit", None)]


def test_result_that_replaces_an_unsafe_entry_counts_as_stored(host, box, images):
    host.run(use(images.ptx()))
    key = box.events()[0]["key"]
    [entry] = [path for path in box.root.rglob(f"*{key[4:]}*") if path.is_file()]
    entry.chmod(0o666)
    host.run(use(images.ptx()))
    [finding] = findings(box, "ptx_jit")
    assert "1 stored a result" in finding["evidence"][0]
    assert "Nothing was cached" not in told(finding)


def missed(number, cause, detail=None, **more):
    return compiled(number, cache="miss", miss={"cause": cause, "detail": detail}, **more)


@pytest.mark.parametrize(
    ("record", "remedy"),
    [
        (missed(1, "never_seen"), "Keep the jitlens cache"),
        (missed(1, "evicted"), "Raise JITLENS_MAX_SIZE"),
        (missed(1, "source", "add.cu changed"), "only if they stay"),
        (missed(1, "never_seen", reason="store_full"), "quota is full. Free space"),
        (missed(1, "never_seen", reason="store_unsafe", stored=True), "Keep the jitlens cache"),
        (missed(1, "never_seen", stored=False), "Nothing was cached"),
        (compiled(1, cache="bypass", reason="precompiled_header"), "header. Drop --pch"),
    ],
)
def test_remedy_for_compile_time_follows_the_cause(box, record, remedy):
    write(box, process(), record)
    assert remedy in findings(box, "run_time_compiles")[0]["remedy"][0]


@pytest.mark.parametrize(
    ("cause", "varied", "is_recompiled"),
    [
        ("source", [], False),
        ("source", ["options", "key"], False),
        ("source", ["source", "key"], True),
        ("header", ["source", "key"], False),
        ("header", ["options", "key"], False),
        ("header", ["key"], True),
        ("option", ["options", "key"], False),
        ("evicted", ["source", "key"], False),
        ("evicted", [], True),
    ],
)
def test_one_edit_is_not_a_change_that_recurs(box, cause, varied, is_recompiled):
    for pid in range(3):
        values = {name: str(pid if name in varied else 9) for name in ("source", "key", "options")}
        record = missed(1, cause, "x changed", **values | {"options": [values["options"]]})
        write(box, process(pid), record, name=f"{pid}.jsonl")
    assert bool(findings(box, "recompiled")) == is_recompiled


def test_interrupted_compile_names_its_library(box):
    write(box, process(), load(1, "ptx_jit", cache="miss", pending=True))
    assert "libfft.so began a compile that had not ended" in box.tool("report").stdout
    write(box, process(), load(1, "ptx_jit", pending=True), {"kind": "truncated"})
    assert findings(box) == []


def test_recompiled_program_names_the_changing_input(box):
    for tile in range(4):
        job = {"name": "k.cu", "source": "__global__ void k() {}", "options": [f"-DTILE={tile}"]}
        script = SOURCE / "tests/hosts/nvrtc_jobs.py"
        box.run(sys.executable, script, toolkit_library("nvrtc"), json.dumps(job), fake=False)
        assert bool(findings(box, "recompiled")) == (tile == 3)
    [finding] = findings(box, "recompiled")
    assert finding["title"] == "k.cu was compiled again 3 times, each time with other options"
    assert "TILE=3 added" in told(finding)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, []),
        ({"CUDA_CACHE_DISABLE": 1}, ["driver_cache_disabled"]),
        ({"CUDA_CACHE_PATH": "/dev/null/x"}, ["driver_cache_unwritable"]),
        ({"CUDA_CACHE_MAXSIZE": 100}, ["driver_cache_full"]),
    ],
)
def test_driver_cache(host, box, images, env, expected):
    host.run(use(images.ptx()), env={"JITLENS_MODE": "observe", **env})
    assert [each["id"] for each in findings(box) if each["id"] != "ptx_jit"] == expected


def test_driver_cache_on_a_network_is_a_risk_until_the_driver_compiles(box):
    cache = {"kind": "driver_cache", "path": "/home/a/.nv", "filesystem": "nfs", "network": True}
    write(box, process(), bypass(), cache)
    write(box, process(8), bypass(driver_jit="compiled"), name="elsewhere.jsonl")
    [finding] = findings(box, "driver_cache_network")
    assert finding["severity"] == "risk"
    assert "/home/a/.nv, on nfs" in told(finding)


def test_driver_cache_at_its_largest_is_not_told_to_grow(box):
    write(box, process(), {"kind": "driver_cache", "used_bytes": 4 << 30, "limit_bytes": 4 << 30})
    assert "CUDA_CACHE_MAXSIZE" not in told(findings(box, "driver_cache_full")[0])


def test_filters_apply_to_findings(box):
    write(box, process(), load(1, "ptx_jit", cache="hit", reuse="compatible"), load(2, owner="/b"))
    assert "another compiler" in box.tool("report", "--findings", "--library=fft").stdout
    assert box.tool("report", "--findings", "--library=/b").stdout == "No findings.\n"


def test_switches(host, box, images):
    host.run(use(images.fatbin(sass=[90], ptx=[80])), env={"CUDA_FORCE_PTX_JIT": 1})
    assert fields(findings(box, "jit_forced"), "severity", "events") == [("slow", 1)]
    host.run(use(images.fatbin(ptx=[80])), env={"CUDA_DISABLE_PTX_JIT": 1})
    failure, switch = findings(box)
    assert failure["remedy"][0].startswith("Unset CUDA_DISABLE_PTX_JIT")
    assert switch["id"] == "jit_forbidden"


def test_registered_library_that_would_fail(host, box, images):
    library = build_kernels(box.root, "-gencode=arch=compute_80,code=sm_80")
    script = f"symbol {library} kernel_count {use(images.cubin(80))}"
    host.run(script, env={"FAKE_CUDA_DEVICES": 86})
    assert findings(box) == []
    host.run(f"{use(images.cubin(90))} symbol {library} kernel_count")
    assert findings(box, "would_fail"), "opened after the last load"
    host.run(script.replace(str(images.cubin(80)), str(images.cubin(90))))
    [finding] = findings(box)
    assert fields([finding], "id", "severity") == [("would_fail", "risk")]
    assert "libkernels.so would fail on this GPU (sm_90)" in finding["title"]
    assert "would fail" not in box.tool("report", "--findings", "--library=hosts/host").stdout
    [log] = box.logs.iterdir()
    whole = log.read_bytes()
    log.write_bytes(whole + encode(load(99, "no_binary", owner=str(library), result=209)))
    assert "would fail" not in box.tool("report", "--findings", "--kind=register").stdout
    log.write_bytes(whole + encode(load(99, "ptx_jit", owner=str(library), reuse="rescued")))
    assert findings(box, "would_fail") == []
    log.write_bytes(whole)
    build_kernels(box.root, "-gencode=arch=compute_75,code=sm_75")
    assert findings(box) == [], "a rebuilt file is no evidence of that run"


@pytest.mark.parametrize(
    ("qualifier", "options", "fails"),
    [
        ("", "-gencode=arch=compute_80,code=sm_80", False),
        ("__global__", "-rdc=true -arch=sm_80", False),
        ("__global__", "-rdc=true -gencode=arch=compute_80,code=sm_80", True),
    ],
)
def test_would_fail_agrees_with_inspect(host, box, images, qualifier, options, fails):
    (box.root / "k.cu").write_text(f'{qualifier} void k() {{}}\nextern "C" void named() {{}}')
    nvcc = [toolkit_program("nvcc"), *options.split(), "-shared", "-Xcompiler=-fPIC", "k.cu"]
    (box.root / "libcudart.so").symlink_to(toolkit_library("cudart"))
    runtime = ["-cudart=shared", "-cudadevrt=none", "-L."]
    subprocess.run([*nvcc, *runtime, "-o", "k.so"], cwd=box.root, check=True)
    assert host.run(f"symbol {box.root}/k.so named {use(images.cubin(90))}").events("register")
    assert bool(findings(box, "would_fail")) == fails
    box.tool("inspect", "--arch=90", "--fail-on=no_binary", "k.so", status=int(fails))


def test_failures_rank_first_and_then_cost(box):
    slow = [compiled(n, owner=f"/lib{n}.so", elapsed_ns=n * 900 * MS) for n in (1, 3, 2)]
    failure = [load(9, "ptx_jit", entries=[PTX_80], deferred=True), lookup("_Z1kPi", 9, 222)]
    write(box, process(), driver(), *slow, *failure)
    ranked = findings(box)
    assert [each["title"].split()[0] for each in ranked] == [
        f"lib{name}.so" for name in ("fft", 3, 2, 1)
    ]
    assert "kernel k(int*)" in ranked[0]["evidence"]


def test_stack_has_names_until_its_file_is_gone(host, box, images):
    host.run(use(images.fatbin(sass=[80])))
    [event] = box.events("load")
    assert ("main", "main.c") in [
        (frame.get("function"), frame.get("file", "").split("/")[-1]) for frame in event["stack"]
    ]
    [log] = box.logs.iterdir()
    log.write_text(log.read_text().replace("/hosts/", "/gone/"))
    first = box.events("load")[0]["stack"][0]
    assert (first["unresolved"], first["address"]) == ("file_missing", event["stack"][0]["address"])
    assert f"+0x{first['address']:x}" in told(findings(box)[0])


INLINING = """
#include <stdio.h>
extern char __executable_start;
__attribute__((noinline)) void probe(void)
{ printf("%td", (char *)__builtin_return_address(0) - &__executable_start); }
static inline __attribute__((always_inline)) void launch(void) { probe(); }
int main(void) { launch(); return 0; }
"""


def test_callers_include_inlining_functions_until_the_file_changes(box):
    program = box.root / "inlining"
    flags = ["-g", "-fPIE", "-pie", "-Wl,--build-id=none", "-o", program, "-x", "c", "-"]
    subprocess.run([build_setting("CMAKE_C_COMPILER"), *flags], input=INLINING.encode(), check=True)
    stack = [{"object": str(program), "address": int(subprocess.check_output(program))}]
    log = write(box, process(), load(1, "no_binary", result=209, stack=stack))
    assert "called from launch (<stdin>:6) < main (<stdin>:7)" in findings(box)[0]["evidence"]
    os.utime(program, (log.stat().st_mtime + 5,) * 2)
    assert box.events()[0]["stack"][0]["unresolved"] == "file_changed"
