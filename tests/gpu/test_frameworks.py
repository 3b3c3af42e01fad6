"""Public frameworks run under the preload as they do without it, are seen, and hit next time."""

from collections import Counter

import pytest
from checks import (
    assert_same_output,
    assert_served,
    assert_worked,
    on_both,
    require_modules,
)

pytestmark = pytest.mark.slow

MODULES = {
    "cupy": ["cupy"],
    "triton": ["torch", "triton"],
    "torch": ["torch"],
    "jax": ["jax", "jax_plugins"],
    "numba": ["numba_cuda"],
    "core": ["cuda.core"],
}
# The kinds of work that a job must show, and that must all hit in its second run.
CACHED_KINDS = {
    "cupy": ["compile"],
    "torch": ["compile"],
    "jax": [],
    "numba": ["compile", "link"],
    "core": ["compile", "link"],
}


def outcomes(run, kind):
    return Counter((event["cache"], event.get("reason")) for event in run.events(kind))


def assert_second_run_hits(lens, job, first):
    lens.empty_home()
    second = lens.run_job(job)
    assert_same_output(second, first)
    # XLA's tuner picks kernels by timing, so it may give ptxas a module that is new.
    calls = [event for event in second.report()["events"] if event.get("api") != "exec"]
    assert {event["cache"] for event in calls} <= {"hit", "none"}, second.evidence()
    for kind in CACHED_KINDS[job]:
        before, after = outcomes(first, kind), outcomes(second, kind)
        print(f"{job}: {kind} {dict(before)}, then {dict(after)}")
        assert before["miss", None], first.evidence()
        assert after == {("hit", None): before.total()}, second.evidence()


@pytest.mark.parametrize("job", MODULES)
def test_same_results_under_the_preload(plain, lens, job):
    require_modules(*MODULES[job])
    reference, run = on_both(lambda side: side.run_job(job), plain, lens)
    assert_worked(reference)
    assert_same_output(run, reference)

    verdicts = Counter(load["verdict"] for load in run.events("load"))
    compiles = run.events("compile")
    print(f"{job}: loads {dict(verdicts)}, {len(compiles)} compiles")
    assert verdicts["sass"] + verdicts["ptx_jit"] > 0, run.evidence()
    if job in CACHED_KINDS:
        assert_second_run_hits(lens, job, run)


def test_cufft_modules_are_compiled_once_and_then_hit(lens):
    require_modules("torch")
    first = lens.run_job("cufft")
    assert_worked(first)
    misses = assert_served(first, "libcufft", "miss")

    second = lens.run_job("cufft")
    assert_same_output(second, first)
    assert len(assert_served(second, "libcufft", "hit")) == len(misses)
