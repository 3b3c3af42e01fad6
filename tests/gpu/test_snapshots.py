"""Snapshots on a real driver. `scripts/bench fresh` runs the frameworks themselves."""

import json
import shutil

from checks import assert_same_output, assert_worked
from machine import TOOL, gpu


def test_nvml_and_cuda_name_the_same_architecture(plain):
    for options in ([], ["--arch", "native"]):
        run = plain.run(TOOL, "snapshot", "restore", "job", "--json", *options)
        assert json.loads(run.stdout)["arch"] == f"sm_{gpu()[1]}", run.evidence()


def test_the_driver_hits_in_its_restored_cache(plain):
    def cached_files():
        return {path: path.stat().st_mtime_ns for path in plain.driver_cache.glob("*/*/*")}

    first = plain.run_fixture("rtc-launch")
    assert_worked(first)
    before = cached_files()
    assert before
    assert plain.run(TOOL, "snapshot", "save", "job").returncode == 0
    shutil.rmtree(plain.driver_cache)
    assert plain.run(TOOL, "snapshot", "restore", "job").returncode == 0
    assert_same_output(plain.run_fixture("rtc-launch"), first)
    assert cached_files() == before
