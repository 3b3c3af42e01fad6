"""Findings, from real processes where the stand-in can bring the case about."""

import json
import shlex
import subprocess
import sys

import pytest
from harness import SOURCE, toolkit_library, toolkit_program
from scripted import LIBRARY, fields, outcomes, use
from test_report import MS, PTX_80, bypass, compiled, driver, load, lookup, process, write
from test_toolkit_libraries import build_kernels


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


def test_too_new_ptx_names_the_toolkit_and_the_driver(host, box, images):
    host.run(use(images.fatbin(ptx=[80], isa="9.0"), LIBRARY), env={"FAKE_CUDA_VERSION": 12040})
    [finding] = findings(box, "ptx_too_new")
    assert "PTX 9.0 comes from CUDA 13.0, and the driver stops at CUDA 12.4" in told(finding)
    assert "driver of branch 580" in finding["remedy"][0]


def test_jit_time_tells_a_stored_result_from_a_bypass(host, box, images):
    script = use(images.fatbin(sass=[75], ptx=[80]))
    host.run(script, env={"JITLENS_MODE": "observe"})
    assert "observe_mode" in told(findings(box, "ptx_jit")[0])
    host.run(script)
    [finding] = findings(box)
    assert finding["remedy"][0].startswith("Keep the jitlens cache")
    assert "code=sm_90" in finding["remedy"][1]
    host.run(script)
    assert findings(box) == []


def test_recompiled_program_names_the_changing_input(box):
    for tile in range(4):
        job = {"name": "k.cu", "source": "__global__ void k() {}", "options": [f"-DTILE={tile}"]}
        script = SOURCE / "tests/preload/nvrtc_jobs.py"
        box.run(sys.executable, script, toolkit_library("nvrtc"), json.dumps(job), fake=False)
        assert bool(findings(box, "recompiled")) == (tile == 3)
    [finding] = findings(box, "recompiled")
    assert finding["title"] == "k.cu was compiled again 3 times: its options keep changing"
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
    host.run(script.replace(str(images.cubin(80)), str(images.cubin(90))))
    [finding] = findings(box)
    assert fields([finding], "id", "severity") == [("would_fail", "risk")]
    assert "libkernels.so would fail on this GPU (sm_90)" in finding["title"]
    build_kernels(box.root, "-gencode=arch=compute_75,code=sm_75")
    assert findings(box) == [], "a rebuilt file is no evidence of that run"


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
    [event] = host.run(use(images.fatbin(sass=[80]))).events("load")
    assert ("main", "main.c") in [
        (frame.get("function"), frame.get("file", "").split("/")[-1]) for frame in event["stack"]
    ]
    [log] = box.logs.iterdir()
    log.write_text(log.read_text().replace("/hosts/", "/gone/"))
    first = box.events("load")[0]["stack"][0]
    assert (first["unresolved"], first["address"]) == ("file_missing", event["stack"][0]["address"])
    assert f"+0x{first['address']:x}" in told(findings(box)[0])
