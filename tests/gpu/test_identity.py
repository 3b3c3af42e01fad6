"""Each served function is, byte for byte, what the driver's own JIT makes."""

import subprocess
from pathlib import Path

import pytest
from checks import (
    PYTHON,
    assert_same_output,
    assert_served,
    assert_worked,
    on_both,
    require_modules,
)
from cubins import ASPECTS, compare, cubins_under, functions
from machine import FIXTURES, toolkit


def find_cupti():
    """Prefers the copy that PyTorch loads, since a process can use only one."""
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    packages = Path(subprocess.check_output([PYTHON, "-c", where], text=True).strip())
    copies = [
        *packages.glob("nvidia/*/lib/libcupti.so.*"),
        *toolkit().glob("lib*/libcupti.so.*"),
        *toolkit().glob("extras/CUPTI/lib*/libcupti.so.*"),
    ]
    return copies[0] if copies else None


def capturing(side):
    """The variables that make capture.c save each cubin that the driver loads."""
    cupti = find_cupti()
    if not cupti:
        return {}
    (side.root / "captured").mkdir()
    return {
        "CUDA_INJECTION64_PATH": FIXTURES / "capture.so",
        "CAPTURE_CUPTI": cupti,
        "CAPTURE_DIR": side.root / "captured",
    }


def compiled_cubins(plain, lens):
    """Where the evidence is from, and the JIT-compiled cubins of each side."""
    cached = cubins_under(plain.driver_cache), cubins_under(lens.store)
    compiled = functions(cached[0]) | functions(cached[1])
    captured = [
        [cubin for cubin in cubins_under(side.root / "captured") if compiled & cubin.keys()]
        for side in (plain, lens)
    ]
    print(f"cubins cached: {[*map(len, cached)]}, captured: {[*map(len, captured)]}")
    return ("as loaded", *captured) if all(captured) else ("as cached", *cached)


def assert_identical(plain, lens, run_on, owner):
    reference, run = on_both(lambda side: run_on(side, capturing(side)), plain, lens)
    assert_worked(reference)
    assert_same_output(run, reference)
    assert_served(run, owner, "miss")

    source, expected, served = compiled_cubins(plain, lens)
    assert functions(expected), "found no code of the driver's to compare with"
    differing = []
    for aspect, prefix in ASPECTS.items():
        total, differences = compare(expected, served, prefix)
        print(f"{owner}, {source}: {aspect}: {total - len(differences)} of {total} identical")
        print(*(f"  {line}\n" for line in differences[:3]), sep="", end="")
        if differences:
            differing.append(aspect)
    assert not differing


@pytest.mark.parametrize(
    "program", [pytest.param("sort", marks=pytest.mark.slow), "math", "linked"]
)
def test_program_gets_the_drivers_own_code(plain, lens, program):
    assert_identical(plain, lens, lambda side, env: side.run_fixture(program, env=env), program)


@pytest.mark.slow
def test_cufft_gets_the_drivers_own_code(plain, lens):
    require_modules("torch")
    assert_identical(plain, lens, lambda side, env: side.run_job("cufft", env), "libcufft")
