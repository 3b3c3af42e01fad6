"""Runs nvcc, ptxas and clang with and without jitlens, and compares all that they leave."""

import re
import shutil
from dataclasses import dataclass

import pytest
from harness import SANITIZERS, SOURCE, toolkit_program

NVCC = toolkit_program("nvcc")
PTXAS = toolkit_program("ptxas")

needs_cicc = pytest.mark.skipif(
    bool(SANITIZERS), reason="cicc has its own allocator, and crashes beside a sanitizer's"
)

# nvcc includes this header first. The real one takes most of a small compile's time.
SHORT_RUNTIME_HEADER = """
#include "crt/host_defines.h"
#include "builtin_types.h"
"""
HIP_DECLARATIONS = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long,
                               struct ihipStream_t *);
"""
KERNEL = 'extern "C" __global__ void fill(int *out) { *out = 1; }\n'


def conda_program(environment, name):
    """Skips the test if `scripts/setup test` has not installed it."""
    path = SOURCE / ".deps" / environment / "bin" / name
    if not path.exists():
        pytest.skip(f"needs {path.relative_to(SOURCE)}, which `scripts/setup test` installs")
    return path


def clang_for_hip():
    if not shutil.which("clang++"):
        pytest.skip("needs clang++, which scripts/setup installs")
    return ["clang++", "-x", "hip", "-nogpulib", "-nogpuinc"]


def without_chance(content):
    """Blanks what differs between two real runs: nvcc's temporary names and ptxas's timings."""
    content = re.sub(rb"tmpxft_[0-9a-f]{8}", b"tmpxft_", content)
    return re.sub(rb"Compile time = [\d.]+", b"Compile time", content)


def without_path_hashes(content):
    """Also blanks the hash of the source's folder in a module ID."""
    return re.sub(rb"_[0-9a-f]{8}(_\d+_\w+_cu)", rb"\1", without_chance(content))


@dataclass
class Compared:
    """The records of the run under jitlens. The outermost compiler's is the last."""

    records: list

    @property
    def outcome(self):
        return self.records[-1]["cache"], self.records[-1].get("reason")

    def steps(self):
        """Such as ["ptxas sm_90 hit"], without the nvcc that started them."""
        return [
            f"{row['compiler'].split()[0]} {row['arch']} {row['cache']}"
            for row in self.records
            if not row["compiler"].startswith("nvcc")
        ]


HIT = ("hit", None)
MISS = ("miss", None)


def finished_records(run):
    return [row for row in run.records("compile") if not row.get("pending")]


class Builder:
    """A sandbox whose folder `short` holds the short cuda_runtime.h."""

    def __init__(self, box):
        self.box = box
        self.root = box.root
        self.write("short/cuda_runtime.h", SHORT_RUNTIME_HEADER)

    def nvcc(self, mode):
        """The start of a command. Host code needs the real header."""
        return [NVCC, mode, *([] if mode in ("-c", "-dc") else [f"-I{self.root}/short"])]

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def _run(self, argv, env=None, **options):
        """Leaves out the one variable that changes at each run, since a script could read it."""
        env = {"FAKE_CUDA_TRACE": None, **(env or {})}
        return self.box.run(*argv, fake=False, env=env, **options)

    def run(self, *argv, **options):
        """Only under jitlens."""
        self.box.fresh_logs()
        return Compared(finished_records(self._run(argv, **options)))

    def _observe(self, argv, paths, blank, **options):
        for path in paths:
            path.unlink(missing_ok=True)
        run = self._run(argv, status=None, **options)
        streams = [(text or "").encode() for text in (run.stdout, run.stderr)]
        files = [(blank(p.read_bytes()), p.stat().st_mode) if p.exists() else None for p in paths]
        return run, [run.returncode, *map(blank, streams), *files]

    def compare(self, *argv, outputs, blank=without_chance, **options):
        """Requires the exit code, the streams and the files `outputs` of a run without jitlens."""
        paths = [options.get("cwd", self.root) / name for name in outputs]
        _, expected = self._observe(argv, paths, blank, preload=False, **options)
        self.box.fresh_logs()
        run, found = self._observe(argv, paths, blank, **options)
        names = ["exit code", "stdout", "stderr", *outputs]
        differing = [name for name, a, b in zip(names, expected, found, strict=True) if a != b]
        records = finished_records(run)
        assert not differing, f"{differing} of {argv}\n{expected[:3]}\n{found[:3]}\n{records}"
        return Compared(records)
