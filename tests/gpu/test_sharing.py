"""Ranks that start together, and machines that have only a seed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from checks import assert_worked, cache_uses
from machine import TOOL, Side, has_module

READ_ONLY_HOME = {"HOME": "/proc/self", "JITLENS_CACHE_DIR": ""}


def test_eight_cold_ranks_compile_once(lens):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: lens.run_fixture("math"), range(8)))
    assert len({run.stdout for run in runs}) == 1
    assert sum((cache_uses(run) for run in runs), Counter()) == {"miss": 1, "hit": 7}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sort", "cupy"])
def test_with_only_a_seed_nothing_is_compiled(lens, plain, tmp_path, name):
    if name == "cupy" and not has_module("cupy"):
        pytest.skip("needs CuPy")
    work = Side.run_job if name == "cupy" else Side.run_fixture
    first = work(lens, name)
    seed = tmp_path / "job.seed"
    env = {"JITLENS_CACHE_DIR": lens.store}
    assert plain.run(TOOL, "cache", "export", seed, "--logs", first.logs, env=env).returncode == 0

    # CuPy cannot be imported without a folder for its own cache.
    env = {**READ_ONLY_HOME, "JITLENS_SEEDS": seed, "CUPY_CACHE_DIR": tmp_path / "empty"}
    second = work(Side(tmp_path / "node", preload=True), name, env=env)
    assert_worked(second)
    assert second.stdout == first.stdout
    assert cache_uses(second) == {"hit": cache_uses(first).total()}, second.evidence()
