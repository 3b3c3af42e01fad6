"""What the GPU tests share. $JITLENS_TEST_PYTHON names the Python that has the frameworks."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from machine import PYTHON, has_module


def require_modules(*modules):
    for module in modules:
        if not has_module(module):
            pytest.skip(f"{PYTHON} has no module {module}")


def on_both(run, *sides):
    """Calls run(side) for each side at the same time."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, sides))


def assert_worked(run):
    worked = run.returncode == 0 and "result=" in run.stdout
    assert worked, run.evidence()


def assert_same_output(run, reference):
    assert (run.returncode, run.stdout) == (reference.returncode, reference.stdout), run.evidence()


def assert_served(run, owner, cache):
    """Requires that jitlens, not the driver, gave the code for all of the owner's PTX.

    Returns those loads. PTX that a process loads again must hit, also in a run of misses.
    """
    loads = [load for load in run.events("load", owner) if load["verdict"] != "sass"]
    assert loads, run.evidence()
    seen = set()
    for load in loads:
        expected = "hit" if load.get("key") in seen else cache
        outcome = load["verdict"], load["cache"], load.get("reason")
        assert outcome == ("ptx_jit", expected, None), run.evidence()
        seen.add(load["key"])
    return loads


def cache_uses(run):
    """How many loads, compiles and links were a hit, a miss or a bypass."""
    return Counter(event["cache"] for event in run.report()["events"] if event["cache"] != "none")
