"""A constructor holds the loader's lock, and waits for a thread that calls a hooked function."""

import sys

import pytest
from compilers import compiler_library
from harness import FAKE, HOSTS, SANITIZERS, TOOLKIT
from scripted import HIT, LIBRARY, LOADERS, MISS, SASS, bypass, outcomes, use

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's own first calls use dlsym")

NO_BINARY = ("no_binary", "none", "no_matching_entry")
PROGRAMS = ["host", "host_linked"]  # The driver is in a local scope, or in the global one.


def on_worker(host, before, script, **options):
    """Runs `before`, and then `script` on a thread that a constructor joins."""
    env = {"HOST_CONSTRUCTOR": f"thread 512 [ {script} ] join", **options.pop("env", {})}
    return host.run(f"alarm 20 {before} plugin [ ]", env=env, **options)


@pytest.mark.parametrize("program", PROGRAMS)
def test_hit_miss_and_failure(host, images, program):
    files = images.ptx(), images.ptx(factor=4), images.cubin(80)
    run = on_worker(host, use(images.ptx()), " ".join(map(use, files)), program=program)
    assert outcomes(run) == [MISS, HIT, MISS, NO_BINARY]


@pytest.mark.parametrize("program", PROGRAMS)
def test_first_use_of_each_loader_after_init(host, images, program):
    script = " ".join(use(images.fatbin(sass=[90]), loader) for loader in LOADERS)
    run = on_worker(host, "init", script, program=program)
    assert outcomes(run) == [SASS] * len(LOADERS)


def test_first_hit_needs_no_compiler(host, images):
    host.run(use(images.ptx()))
    assert outcomes(on_worker(host, "init", use(images.ptx(), LIBRARY))) == [HIT]


@pytest.mark.parametrize(("mode", "outcome"), [("cache", HIT), ("observe", bypass("observe_mode"))])
def test_what_the_drivers_cache_holds_is_loaded_without_its_compiler(host, images, mode, outcome):
    host.run(use(images.ptx()), preload=False)
    run = on_worker(host, "init", use(images.ptx()), env={"JITLENS_MODE": mode})
    assert outcomes(run) == [outcome]


@pytest.mark.parametrize("program", PROGRAMS)
def test_first_call_of_all_passes_and_later_ones_are_seen(host, images, program):
    load = use(images.cubin())
    env = {"HOST_CONSTRUCTOR": f"thread 512 [ {load} ] join"}
    run = host.unnoticed(f"alarm 20 plugin [ {load} ]", program=program, env=env)
    assert run.stdout.count("cuModuleUnload 0") == 2
    assert outcomes(run) == [SASS]


def test_the_constructors_own_thread_is_served(host, images):
    env = {"HOST_CONSTRUCTOR": use(images.ptx())}
    assert outcomes(host.unnoticed("plugin [ ]", env=env)) == [MISS]


# ctypes finds a function at its first use, so each is found before the loader is held.
PRELUDE = """
import contextlib, ctypes as c, os, signal, sys, threading, time
signal.alarm(30)

@contextlib.contextmanager
def loader_held():
    os.environ["HOST_CONSTRUCTOR"] = "touch held await released"
    opener = threading.Thread(target=c.CDLL(None).dlopen, args=[sys.argv[1].encode(), 2])
    opener.start()
    while not os.path.exists("held"):
        time.sleep(0.01)
    yield
    open("released", "w").close()
    opener.join()
"""


def run_python(box, code, *arguments):
    folders = [FAKE, *(path.parent for path in arguments[:1])]
    command = [sys.executable, "-Sc", PRELUDE + code, HOSTS / "libhost_plugin.so", *arguments]
    run = box.run(*command, env={"LD_LIBRARY_PATH": ":".join(map(str, folders))})
    return [event.get("reason") or event["cache"] for event in run.events("compile")]


def test_nvrtc_after_its_first_compile(box):
    code = """
rtc = c.CDLL(sys.argv[2])

def build(source):
    program = c.c_void_p()
    rtc.nvrtcCreateProgram(c.byref(program), source, b"k.cu", 0, None, None)
    rtc.nvrtcCompileProgram(program, 0, None)

build(b"__global__ void a() {}")
with loader_held():
    for source in b"__global__ void a() {}", b"__global__ void b() {}", b"nonsense":
        build(source)
"""
    seen = run_python(box, code, compiler_library("nvrtc"))
    assert seen == ["miss", "hit", "miss", "compile_failed"]


@pytest.mark.parametrize("has_engine", [False, True])
def test_a_compiler_that_was_called_unwatched_is_not_served(box, has_engine):
    """That call may have left an option behind in it."""
    found = [*TOOLKIT.glob("lib*/libnvvm.so.4"), *TOOLKIT.glob("nvvm/lib*/libnvvm.so.4")]
    if not found:
        pytest.skip("the toolkit has no libNVVM")
    code = f"""
nvvm = c.CDLL(sys.argv[2])
create, add, compile = nvvm.nvvmCreateProgram, nvvm.nvvmAddModuleToProgram, nvvm.nvvmCompileProgram
module = b'''target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
!nvvmir.version = !{{!0}}
!0 = !{{i32 2, i32 0}}'''

def build():
    program = c.c_void_p()
    assert create(c.byref(program)) == add(program, module, c.c_size_t(len(module)), b"m") == 0
    assert compile(program, 0, None) == 0

if {has_engine}:
    c.CDLL("libcuda.so.1").cuInit(0)
with loader_held():
    build()
build()
"""
    assert run_python(box, code, found[0]) == ["loader_busy"] * (1 + has_engine)
