"""Whose work a report says that it was, what it cost by the clock, and what it advises.

The frameworks' records have the shape of those in logs of real jobs on an H100.
"""

import json
import shutil
import subprocess
import sys

import pytest
from compiler_programs import needs_cicc
from harness import HOSTS, toolkit_library, toolkit_program
from scripted import use
from written_logs import MS, PTX_80, SASS_80, compiled, driver, load, lookup, process, screen, write

SECOND_US = 1_000_000
STORED = {"cache": "miss", "stored": True, "miss": {"cause": "never_seen"}}
TRITON = {"name": "/tmp/tmp1m_h7lgd.ptx", "options": ["-lineinfo", "-v", "--gpu-name=sm_90a", "-o"]}
XLA = {"name": "/tmp/tempfile-vm-3e58-673-663b", "options": ["-o", "-arch=sm_90a"]}


def install(box, package, *files):
    """Gives the path of the first file."""
    site = box.root / "lib/site-packages"
    (site / f"{package}.dist-info").mkdir(parents=True)
    (site / f"{package}.dist-info/RECORD").write_text("".join(f"{each},,\n" for each in files))
    for each in files:
        (site / each).parent.mkdir(parents=True, exist_ok=True)
        (site / each).touch()
    return str(site / files[0])


def took(start_s, length_ms):
    start_us = int((100 + start_s) * SECOND_US)
    return {"start_us": start_us, "elapsed_ns": length_ms * MS, "compile_ns": length_ms * MS}


def program(number, start_s=0, length_ms=1000, **fields):
    call = {"api": "exec", "owner": "/usr/bin/python3.12", "compiler": "ptxas 13.0.88"}
    return compiled(number, **{**call, **STORED, **took(start_s, length_ms), **fields})


def write_programs(box, *records):
    write(box, process(programs=True), *records, name="programs.jsonl")


def write_snapshot(box, restored=(), saved=()):
    records = [
        {"kind": "snapshot", "action": action, "name": "v3", "files": len(caches)}
        | {"caches": [{"name": each, "files": 1} for each in caches]}
        for action, caches in (("restore", restored), ("save", saved))
    ]
    write(box, process(pid=6, tool=True), *records, name="tool.jsonl")


def titles(box):
    return [each["title"] for each in box.report()["findings"]]


def test_parallel_compiles_count_once_and_their_log_is_no_second_process(box):
    run = {"kind": "run", "start_us": 99 * SECOND_US, "elapsed_ns": 9000 * MS}
    write(box, process(pid=6, tool=True), run, name="tool.jsonl")
    write(box, process(), driver(), load())
    step = program(9, 0.5, 700, within=1)
    write_programs(box, program(1, 0, 2000), program(2, 1, 2000), program(3, 5, 1000), step)
    text = screen(box)
    assert "Time 9.0 s in all, 4.0 s spent compiling (5.0 s summed over parallel work)" in text
    assert "processes" not in text
    assert "Slowest" not in text
    report = box.report()
    assert (report["summary"]["processes"], report["summary"]["compiling_ns"]) == (1, 5000 * MS)
    assert report["findings"][0]["cost_ns"] == 4000 * MS


def test_a_repeat_saves_nothing_unless_it_is_of_a_program(box):
    hit = {"cache": "hit", "key": "aa", "compile_ns": 1030 * MS, "elapsed_ns": 30 * MS}
    write(box, process(), *(compiled(number, **hit) for number in range(3)))
    assert "1.0 s of compiler time saved, not counting 2 repeats" in screen(box)
    write(box, process(), *(program(number, **hit) for number in range(3)))
    assert box.report()["summary"]["saved_ns"] == 3000 * MS


@pytest.mark.parametrize("cache", ["miss", "hit"])
@pytest.mark.parametrize(
    ("command", "loaded", "name", "variable"),
    [
        (TRITON, {"owner": "/h/.triton/cache/X/cuda_utils.so"}, "Triton 3.6", "TRITON_CACHE_DIR"),
        (
            TRITON,
            {"file": "/tmp/torchinductor_me/triton/0/X/k.cubin"},
            "torch.compile of PyTorch 2.11",
            "TORCHINDUCTOR_CACHE_DIR",
        ),
        (XLA, {"owner": "/x/xla_cuda_plugin.so"}, "JAX", "JAX_COMPILATION_CACHE_DIR"),
        (
            {"name": "/h/.cache/torch_extensions/py312/a/cuda.cu", "owner": "/bin/ninja"},
            {},
            "cpp_extension of PyTorch 2.11",
            "TORCH_EXTENSIONS_DIR",
        ),
    ],
)
def test_a_framework_is_named_with_its_whole_cost(box, cache, command, loaded, name, variable):
    torch = install(box, "torch-2.11.0", "torch/lib/libtorch_cuda.so", "torch/__init__.py")
    install(box, "triton-3.6.0", "triton/__init__.py")
    write(box, process(), driver(), load(1, owner=torch, address=1), load(2, **loaded))
    write_programs(box, *(program(s, s, 100, cache=cache, **command) for s in (0, 3, 60)))
    [finding] = box.report()["findings"]
    assert finding["title"] == f"{name} was building kernels that its own cache lacked"
    assert finding["cost_ns"] == 3200 * MS
    assert variable in finding["remedy"][0]
    assert "jitlens run --snapshot NAME" in screen(box)
    assert "not all compiling could be timed" in screen(box)


@pytest.mark.parametrize(
    ("restored", "saved", "compiles", "advice"),
    [
        (["triton"], [], [], None),
        (["triton"], [], ["hit"], None),
        (["triton"], ["triton"], ["hit"], "They are now in the snapshot v3"),
        ([], ["triton"], ["miss"], "They are now in the snapshot v3"),
        (["jax"], ["nvidia"], ["hit"], "JITLENS_SNAPSHOT_DIRS"),
    ],
)
def test_a_snapshot_is_not_advised_where_there_is_one(box, restored, saved, compiles, advice):
    write(box, process(), driver(), load(owner="/h/.triton/cache/X/cuda_utils.so"))
    write_programs(box, *(program(1, cache=each, **TRITON) for each in compiles))
    write_snapshot(box, restored, saved)
    remedies = [each["remedy"] for each in box.report()["findings"]]
    assert [(len(each), advice in each[0]) for each in remedies] == [(1, True)] * bool(advice)


def test_a_built_in_compiler_gets_no_all_clear(box):
    write(box, process(), driver(), load(owner=install(box, "warp_lang-1.9.0", "warp/bin/warp.so")))
    text = screen(box)
    assert "0 s spent compiling; not all compiling could be timed" in text
    assert "Warp 1.9 loaded 1 module" in text
    assert "WARP_CACHE_PATH" in text


def test_the_files_of_a_package_are_one_origin(box):
    first = install(box, "cupy_cuda13x-14.2.0", "cupy/nvrtc.so", "cupy/cub.so")
    loads = [load(1, owner=first), load(2, owner=first.replace("nvrtc.so", "cub.so"))]
    write(box, process(), driver(), *loads, compiled(3, owner=first, **STORED, **took(0, 900)))
    assert "CuPy 14.2 2 - - - -" in screen(box)
    assert titles(box) == ["CuPy 14.2 compiled code at run time"]
    assert json.loads(box.tool("report", "--json", "--library", "cupy 14").stdout)["events"]


def test_a_binding_is_not_blamed(box):
    ffi, mine = "/usr/lib/libffi.so.8", "/opt/libmine.so"
    frames = [{"object": each, "address": 1} for each in (ffi, "/usr/bin/python3", mine)]
    calls = [
        compiled(1, owner=ffi, stack=frames, **STORED, **took(0, 900)),
        compiled(2, owner=ffi, stack=frames[:2], **STORED, **took(1, 800)),
    ]
    write(box, process(), *calls)
    assert titles(box) == [
        f"{who} compiled code at run time" for who in ("libmine.so", "the program")
    ]


@pytest.mark.parametrize("place", [{"file": "/home/me/k.fatbin"}, {}])
@pytest.mark.parametrize(
    ("package", "file"),
    [
        ("cupy-14.2.0", "cupy_backends/cuda/api/driver.so"),
        ("pycuda-2025.1", "pycuda/_driver.so"),
        ("cuda_python-12.4.0", "cuda/_cuda/ccuda.so"),
    ],
)
def test_a_package_is_not_to_be_replaced_for_a_fatbin_that_it_passed_on(box, package, file, place):
    call = {"owner": install(box, package, file), "format": "fatbin", "result": 209, **place}
    write(box, process(), driver(), load(1, "no_binary", entries=[SASS_80], **call))
    [finding] = box.report()["findings"]
    assert finding["title"].startswith("k.fatbin" if place else ("An image that", "the program"))
    assert finding["remedy"][0] == "Rebuild it with SASS for sm_90:"


def test_bare_ptx_keeps_its_suffix(box):
    entry = {**PTX_80, "arch": "compute_90a", "isa": "8.0"}
    slow = load(1, "ptx_jit", entries=[entry], format="ptx", **STORED, **took(0, 900))
    write(box, process(), driver(), slow)
    [finding] = box.report()["findings"]
    assert finding["remedy"][1:] == ["-cubin -arch=sm_90a", "--gpu-architecture=sm_90a"]


def test_the_snapshot_has_its_share_of_the_time_and_keeps_its_remote(box):
    run = {"kind": "run", **took(0, 4000)}
    snapshots = [
        {"kind": "snapshot", "action": action, "name": "v3", "tier": "remote", **period}
        for action, period in (
            ("restore", took(0, 1000)),
            ("save", took(2, 500)),
            ("save", took(4, 2000)),
        )
    ]
    write(box, process(pid=6, tool=True), run, *snapshots, name="tool.jsonl")
    write(box, process(), compiled(1, **STORED, **took(1, 10), remote_ns=900 * MS))
    assert "6.0 s in all" in screen(box)
    assert "3.0 s restoring and saving the snapshot" in screen(box)
    [finding] = [each for each in box.report()["findings"] if each["id"] == "slow_remote"]
    assert "it also carries the snapshot" in finding["remedy"][0]
    assert "JITLENS_REMOTE=none" not in finding["remedy"][0]


def test_nobody_is_told_to_rebuild_a_library_of_nvidia(box):
    fft = {"owner": "/usr/local/cuda/lib64/libcufft.so.12", "address": 1, "format": "fatbin"}
    slow = load(1, "ptx_jit", entries=[PTX_80], **fft, **STORED, **took(0, 900))
    failed = load(2, "no_binary", entries=[SASS_80], result=209, **fft)
    write(box, process(), driver(), slow, failed)
    assert [each["remedy"] for each in box.report()["findings"]] == [
        ["Move to a release of cuFFT that supports sm_90 and this driver."],
        ["Keep the jitlens cache, and the next run is served from it."],
    ]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("libcufft.so.12", "move to a release of cuFFT"),
        ("python3", "the program could not load"),
        ("site-packages/cupy/driver.cpython-312.so", "jitlens: cupy could not load"),
    ],
)
def test_a_notice_knows_closed_libraries_and_bindings(box, images, name, words):
    (box.root / name).parent.mkdir(parents=True, exist_ok=True)
    renamed = shutil.copy(HOSTS / "host", box.root / name)
    assert words in box.run(renamed, *use(images.fatbin(sass=[80])).split()).stderr


def test_a_family_is_advised_only_as_flags(box):
    entries = [{"kind": "sass", "arch": "sm_100f"}]
    failed = load(1, "no_binary", entries=entries, result=209, address=1, device="sm_120")
    write(box, process(), driver(), failed)
    flags = "-gencode arch=compute_100f,code=sm_100f -gencode arch=compute_120,code=sm_120"
    cmake = f'-DCMAKE_CUDA_ARCHITECTURES=OFF -DCMAKE_CUDA_FLAGS="{flags}"'
    assert box.report()["findings"][0]["remedy"][1:] == [flags, cmake]


def test_the_remedy_is_for_the_bulk_of_the_cost(box):
    left = {"cache": "bypass", "reason": "unknown_option"}
    for stored_ms, advice in (900, "Keep the jitlens cache"), (10, "Drop the option"):
        calls = compiled(1, **STORED, **took(0, stored_ms)), compiled(2, **left, **took(1, 100))
        write(box, process(), *calls)
        assert advice in box.report()["findings"][0]["remedy"][0]


def test_a_variant_within_a_first_run_is_no_changed_input(box):
    variant = {**STORED, "miss": {"cause": "option", "detail": "-gen-lto added"}, "source": "5"}
    second = compiled(2, **variant, **took(1, 900))
    write(box, process(), compiled(1, source="5", **STORED, **took(0, 10)), second)
    assert "Keep the jitlens cache" in screen(box)
    assert "1 option: variants within this run" in screen(box)
    write(box, process(), second)
    assert "Its inputs changed" in screen(box)
    assert "1 option: -gen-lto added" in screen(box)


@needs_cicc
def test_a_build_is_not_asked_to_change_its_link_or_cmakes_trial(box):
    nvcc = toolkit_program("nvcc")
    for name in "CMakeCUDACompilerId.cu", "k.cu":
        (box.root / name).write_text(f"int main() {{}} // {name}")
    trials = ["--keep -ptx CMakeCUDACompilerId.cu", "-ptx CMakeCUDACompilerId.cu"]
    steps = [*trials, "-c k.cu", "-lib k.o -o k.a"]
    box.tool("run", "sh", "-c", " && ".join(f"{nvcc} {each}" for each in steps))
    assert box.report()["summary"]["cache"]["bypass"] >= 2
    [finding] = box.report()["findings"]
    assert finding["title"] == "nvcc ran 1 compile"
    assert finding["remedy"] == ["Keep the jitlens cache, and the next run is served from it."]


def test_errors_have_names_and_a_program_has_an_exit_code(box):
    calls = [
        load(1, result=209, api="cuModuleLoadData"),
        compiled(2, result=6, api="nvrtcCompileProgram"),
        program(3, result=2),
        program(4, result=137),
    ]
    write(box, process(), driver(), *calls)
    assert [each["error"] for each in box.report()["events"]] == [
        "error 209 (CUDA_ERROR_NO_BINARY_FOR_GPU)",
        "error 6 (NVRTC_ERROR_COMPILATION)",
        "exit code 2",
        "signal 9 (Killed)",
    ]


@pytest.mark.parametrize("kind", ["fatbin", "cubin"])
def test_error_200_names_the_toolkit_and_the_driver(host, box, kind):
    (box.root / "k.cu").write_text('extern "C" __global__ void scale() {}')
    nvcc = [toolkit_program("nvcc"), f"-{kind}", "-gencode=arch=compute_80,code=sm_80", "k.cu"]
    subprocess.run(nvcc, cwd=box.root, check=True)
    old = {"FAKE_CUDA_VERSION": 12020, "FAKE_CUDA_DEVICES": 80, "FAKE_CUDA_RESULT": 200}
    run = host.run(use(box.root / f"k.{kind}"), env=old)
    [finding] = box.report()["findings"]
    assert finding["id"] == "invalid_image"
    for text in run.stderr, " ".join(finding["evidence"] + finding["remedy"]):
        assert "needs a driver for CUDA 13.0, and the driver stops at CUDA 12.2" in text
        assert " under CUDA 12.0 to 12.9" in text


COMPILE = """
import ctypes, sys
nvrtc, program = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
name, options = sys.argv[2].encode(), [each.encode() for each in sys.argv[3:]]
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", name, 0, None, None)
nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
"""


def compile_in(box, folder, *arguments):
    (box.root / folder).mkdir(exist_ok=True)
    python = [sys.executable, "-c", COMPILE, toolkit_library("nvrtc"), *arguments]
    box.tool("run", "env", "-C", folder, *python)
    return json.loads(box.tool("report", "--json").stdout)


def test_a_miss_names_the_length_of_a_temporary_path(box):
    for folder in box.root / "tmpabcdefgh", box.root / "t/tmpabcdefgh":
        folder.mkdir(parents=True)
        (folder / "k.cu").write_text("__global__ void k() {}")
        report = compile_in(box, ".", folder / "k.cu")
    size = len(str(folder))
    assert report["events"][0]["miss"] == {
        "cause": "folder",
        "detail": f"a temporary path of {size - 2} bytes -> a temporary path of {size} bytes",
    }
    assert "TMPDIR" in report["findings"][0]["remedy"][0]


def test_a_miss_names_the_working_folder(box):
    compile_in(box, "a", "k.cu", "-lineinfo")
    miss = compile_in(box, "b", "k.cu", "-lineinfo")["events"][0]["miss"]
    assert miss["detail"] == f"working folder {box.root}/a -> working folder {box.root}/b"


def test_a_run_that_logged_nothing_hides_the_older_one_and_is_listed(box):
    write(box, process(run="old"), driver(), load())
    box.tool("run", "sleep", "0.1")
    text = box.tool("report").stdout
    assert "sleep 0.1" in text
    assert "no GPU code was loaded" in text
    assert "logged nothing" in box.tool("report", "--findings").stdout
    assert box.report()["summary"]["clock"]["wall_ns"] >= 100 * MS
    runs = json.loads(box.tool("report", "--runs", "--json").stdout)["runs"]
    assert [each["logged"] for each in runs] == [True, False]
    assert box.tool("report", "--runs").stdout.splitlines()[0].endswith("  old  app --fast")


def test_a_gate_spares_only_what_is_allowed(box):
    probe = load(1, "ptx_jit", owner=install(box, "nvidia_cudnn_cu13-9.19.0", "libcudnn_graph.so"))
    write(box, process(), driver(), probe, lookup("nopCudnnHardwareDetection"))
    gate = ["report", "--fail-on", "ptx_jit,no_binary"]
    box.tool(*gate, status=1)
    box.tool(*gate, "--allow", "no_binary:cudnn", status=1)
    for rule in "cudnn", "ptx_jit:libcudnn*":
        box.tool(*gate, "--allow", rule)
    write(box, process(), driver(), probe, load(2, "ptx_jit"))
    assert "1 event, as in /opt/libfft.so" in box.tool(*gate, "--allow", "cudnn", status=1).stderr
    assert "--allow needs --fail-on" in box.tool("run", "--allow", "cudnn", "true", status=2).stderr
