"""The real NVRTC in a process that forks, exits, sets a locale or has little stack."""

import sys

import pytest
from compilers import EACH_MAJOR, compiler_library
from locales import make_locale
from nvrtc_script import HIT, MISS, Nvrtc, build

PRELUDE = """
import ctypes as c, fcntl, os, signal, sys, threading, time
rtc = c.CDLL(sys.argv[1])

def build(header):
    program, size = c.c_void_p(), c.c_size_t()
    source = f'#include "{header}"\\n__global__ void k(int *out) {{ *out = VALUE; }}'.encode()
    rtc.nvrtcCreateProgram(c.byref(program), source, b"k.cu", 0, None, None)
    status = rtc.nvrtcCompileProgram(program, 1, (c.c_char_p * 1)(b"-I."))
    rtc.nvrtcGetPTXSize(program, c.byref(size))
    print(status, size.value, flush=True)

def stall_a_compile():
    leased = os.open("leased.h", os.O_CREAT)
    fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)
    fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    threading.Thread(target=build, args=["leased.h"], daemon=True).start()
    while fcntl.fcntl(leased, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
        time.sleep(0.01)
"""


@pytest.fixture(params=EACH_MAJOR)
def check_hit(request, box):
    """Runs code that must compile value.h once, as a hit, and end with status 0."""
    library = compiler_library("nvrtc", request.param)
    (box.root / "value.h").write_text("#define VALUE 1\n")

    def run(code):
        box.fresh_logs()
        return box.run(sys.executable, "-Sc", PRELUDE + code, library, fake=False)

    def check(code):
        first = run('build("value.h")')
        assert first.stdout.startswith("0 ")
        second = run(code)
        assert second.stdout == first.stdout
        assert [event.get("cache") for event in second.events("compile")].count("hit") == 1

    return check


def test_first_hit_fits_a_small_stack(check_hit):
    check_hit("""
threading.stack_size(64 * 1024)
threading.Thread(target=build, args=["value.h"]).start()""")


def test_child_forked_during_a_compile_hits(check_hit):
    check_hit("""
stall_a_compile()
if os.fork() == 0:
    build("value.h")
    os._exit(0)
os._exit(os.wait()[1] != 0)""")


def test_exit_does_not_wait_for_a_compile(check_hit):
    check_hit("""
stall_a_compile()
build("value.h")
c.CDLL(None).exit(0)""")


@pytest.mark.parametrize("major", EACH_MAJOR)
def test_code_from_under_a_decimal_comma_reaches_no_other_locale(box, major):
    """NVIDIA's compiler reads the constant 2.5 in inline PTX as 2 there."""
    make_locale(box.root / "comma", ",")
    nvrtc = Nvrtc.of_version(box, major)
    source = '__global__ void scale(float *x) { asm("mul.f32 %0, %0, 2.5;" : "+f"(*x)); }'
    steps = []
    for name in ("comma", "C", "comma", "C"):
        steps += [["set_locale", name], *build(source, "-arch=sm_90")]
    assert nvrtc.check(steps, env={"LOCPATH": box.root}) == [MISS, MISS, HIT, HIT]
    assert nvrtc.answers[3]["CUBIN"] != nvrtc.answers[8]["CUBIN"]
