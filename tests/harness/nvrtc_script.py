"""Plays NVRTC calls through tests/hosts/nvrtc_calls.py, with and without jitlens."""

import json
import os
import sys
from pathlib import Path

import pytest
from compilers import EACH_MAJOR, MAJORS, TOOLKIT_MAJOR, compiler_library
from harness import SOURCE, toolkit_library

KERNEL = 'extern "C" __global__ void fill(int *out) { *out = 3; }\n'
HIT, MISS = "hit", "miss"
# Parameters for a test. From 13.1 on, NVRTC seeks its files in another way, so the "newer" one
# reaches C code that the others do not.
VERSIONS = [*EACH_MAJOR, pytest.param("newer", marks=pytest.mark.extended(sanitized=True))]


def nvrtc_library(version=TOOLKIT_MAJOR):
    """One of VERSIONS. $JITLENS_TEST_NVRTC names a library to take the place of the newer one."""
    if version in MAJORS:
        return compiler_library("nvrtc", version)
    path = Path(os.environ.get("JITLENS_TEST_NVRTC", SOURCE / ".deps/newer/lib/libnvrtc.so.13"))
    if not path.exists():
        pytest.skip(f"needs {path}, which `scripts/setup test` installs")
    return path


def build(source=KERNEL, *options, name="program.cu", headers=None):
    """The steps of a whole compile."""
    return [["create", source, name, headers], ["compile", *options], ["outputs"], ["destroy"]]


class Nvrtc:
    def __init__(self, box, library):
        self.box = box
        self.library = library
        self.answers = None

    @classmethod
    def of_version(cls, box, version=TOOLKIT_MAJOR):
        return cls(box, nvrtc_library(version))

    def play(self, steps, *, preload=True, env=None):
        folders = f"{self.library.parent}:{toolkit_library('nvrtc').parent}"
        quiet = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CACHE_DISABLE": 1, "LD_LIBRARY_PATH": folders}
        script = json.dumps([["open", self.library], *steps], default=str)
        command = [sys.executable, "-S", SOURCE / "tests/hosts/nvrtc_calls.py"]
        self.box.fresh_logs()
        run = self.box.run(*command, input=script, preload=preload, env={**quiet, **(env or {})})
        assert run.stderr == ""
        self.answers = json.loads(run.stdout)[1:]
        return self.answers

    def outcomes(self):
        """For each compile of the last process: hit, miss, or the reason that was logged."""
        done = [row for row in self.box.records("compile") if not row.get("pending")]
        return [row.get("reason", row["cache"]) for row in done]

    def check(self, steps, env=None):
        """Requires the real library's answers, and gives the outcomes."""
        expected = self.play(steps, preload=False, env=env)
        answers = self.play(steps, env=env)
        for index, (answer, real) in enumerate(zip(answers, expected, strict=True)):
            assert answer == real, f"after {steps[: index + 1][-5:]}:\n{answer}\nis not\n{real}"
        return self.outcomes()
