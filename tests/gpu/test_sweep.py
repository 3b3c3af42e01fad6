"""Broad jobs give the same bytes without jitlens, with it cold, and with it warm."""

from collections import Counter

import pytest
from checks import assert_same_output, assert_worked, cache_uses, on_both, require_modules
from machine import FIXTURES, PROGRAMS, PYTHON

pytestmark = pytest.mark.slow

CUPY = ["reductions", "ufuncs", "ndimage", "sparse", "fft", "templates", "graph"]
FORCED = ["cusolver", "cusparse", "curand"]
TORCH = ["compiled_training", "training", "profiler"]


@pytest.mark.parametrize("name", FORCED + CUPY + TORCH)
def test_same_results_cold_and_warm(plain, lens, name):
    require_modules(*(["torch"] if name in TORCH else ["cupy", "scipy"]))
    env = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    if name in FORCED:
        env["CUDA_FORCE_PTX_JIT"] = "1"

    def work(side):
        return side.run(PYTHON, PROGRAMS / "sweep.py", name, FIXTURES / "answer.ptx", env=env)

    reference, cold = on_both(work, plain, lens)
    assert reference.returncode == 0 and reference.stdout, reference.evidence()
    assert_same_output(cold, reference)
    lens.empty_home()
    warm = work(lens)
    assert_same_output(warm, reference)

    events = cold.report()["events"]
    reasons = Counter((e["kind"], e["reason"]) for e in events if e["cache"] == "bypass")
    refused = [line for line in reference.stdout.splitlines() if line.startswith("error=")]
    print(name, len(reference.stdout.splitlines()), "cases, refused:", refused)
    print("cold", dict(cache_uses(cold)), "warm", dict(cache_uses(warm)), "bypasses", dict(reasons))
    assert "miss" not in cache_uses(warm), warm.evidence()
    if name not in FORCED:
        assert_worked(reference)
        assert not refused
