"""Runs programs on this machine's real driver, for the GPU tests and the benchmarks."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
BUILD = (SOURCE / os.environ.get("JITLENS_BUILD", "build")).resolve()
TOOL = BUILD / "bin/jitlens"
SHIM = BUILD / "lib/libjitlens.so"
PROGRAMS = SOURCE / "tests/fixtures/programs"
FIXTURES = BUILD / "gpu-fixtures"

# The Python that has the frameworks.
PYTHON = os.environ.get("JITLENS_TEST_PYTHON", "python3")

# Ends a hung process.
TIMEOUT_S = int(os.environ.get("JITLENS_TEST_TIMEOUT_S", "180"))

# Settings of the caller's that would change what is loaded or where it is cached.
_NOT_INHERITED = (
    "JITLENS_",
    "LD_PRELOAD",
    "XDG_",
    "CUDA_CACHE_",
    "CUDA_FORCE_",
    "CUDA_DISABLE_",
    "CUDA_MODULE_",
    "CUPY_CACHE_",
    "JAX_COMPILATION_CACHE_",
    "JAX_PERSISTENT_CACHE_",
    "NUMBA_CACHE_",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_",
    "TRITON_CACHE_",
    "TRITON_HOME",
    "PYTORCH_KERNEL_CACHE_",
)

Record = dict[str, Any]


@cache
def gpu() -> tuple[str, str] | None:
    """The first GPU's name and architecture, such as "90"; None if there is no GPU."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.check_output(query, text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None
    name, _, capability = answer.strip().rpartition(", ")
    return name, capability.replace(".", "")


@cache
def toolkit() -> Path:
    on_path = shutil.which("nvcc")
    roots = [
        os.environ.get("CUDA_HOME"),
        Path(on_path).resolve().parents[1] if on_path else None,
        "/usr/local/cuda",
        SOURCE / ".deps/cuda",
    ]
    for root in roots:
        if root and Path(root, "bin/nvcc").exists():
            return Path(root)
    sys.exit("no CUDA toolkit was found: run scripts/setup")


def has_module(name: str) -> bool:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    return not subprocess.call([PYTHON, "-c", probe, name], stderr=subprocess.DEVNULL)


def build_fixtures(*names: str) -> None:
    """Brings the named fixtures, or all, up to date. Safe among processes."""
    if FIXTURES.exists() and not shutil.which("make"):
        return  # They were built on another machine.
    FIXTURES.mkdir(parents=True, exist_ok=True)
    command = ["make", "-s", "-C", str(PROGRAMS), f"-j{len(os.sched_getaffinity(0))}"]
    command += [f"OUT={FIXTURES}", f"TOOLKIT={toolkit()}"]
    if device := gpu():
        command.append(f"ARCH={device[1]}")
    with (FIXTURES / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([*command, *names], check=True, stdout=sys.stderr.fileno())


@dataclass
class Run:
    """A finished process."""

    argv: list[str]
    returncode: int
    stdout: str
    stderr: str
    logs: Path

    def records(self) -> list[Record]:
        """The lines of its logs, as the shim wrote them."""
        paths = sorted(self.logs.rglob("*.jsonl"))
        return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]

    def report(self) -> Record:
        done = subprocess.run(
            [TOOL, "report", "--json", self.logs], capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(f"jitlens report failed: {done.stderr}\n{self.evidence()}")
        report: Record = json.loads(done.stdout)
        return report

    def events(self, kind: str, owner: str = "") -> list[Record]:
        """The report's events of one kind, whose owner's file name starts with `owner`."""
        return [
            event
            for event in self.report()["events"]
            if event["kind"] == kind and Path(event.get("owner") or "").name.startswith(owner)
        ]

    def evidence(self) -> str:
        """A short account for a failure's message. Of many records, hits and SASS give way."""
        shown = "kind api verdict predicted cache reason result driver_jit format owner".split()
        shown += ["name", "key", "miss"]
        records = [row for row in self.records() if row["kind"] != "process"]
        if len(records) > 8:
            records = [row for row in records if row.get("cache", "none") != "none"]
            records.sort(key=lambda row: (bool(row.get("pending")), row["cache"] == "hit"))
        return "\n".join(
            [
                f"{' '.join(self.argv)} ended with {self.returncode}",
                f"stdout: {self.stdout[-500:]}",
                f"stderr: {self.stderr[-1000:]}",
                *(" ".join(f"{k}={row[k]}" for k in shown if k in row) for row in records[:8]),
            ]
        )


class Side:
    """One side of a comparison, with or without jitlens. Its caches start empty and are its own."""

    def __init__(self, root: Path, *, preload: bool) -> None:
        self.root = root
        self.preload = preload
        self.store = root / "store"
        self.driver_cache = root / "driver-cache"
        self._numbers = count(1)
        for folder in (root / "home", root / "tmp", self.driver_cache):
            folder.mkdir(parents=True)

    def run(self, *argv: str | Path, env: Mapping[str, str | Path] | None = None) -> Run:
        logs = self.root / f"logs-{next(self._numbers)}"
        variables: dict[str, str | Path] = {
            **{k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)},
            "HOME": self.root / "home",
            "TMPDIR": self.root / "tmp",
            "CUDA_CACHE_PATH": self.driver_cache,
            "JITLENS_CACHE_DIR": self.store,
            "JITLENS_LOG_DIR": logs,
            **({"LD_PRELOAD": SHIM} if self.preload else {}),
            **(env or {}),
        }
        words = [str(word) for word in argv]
        done = subprocess.run(
            words,
            env=variables,
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
            check=False,
        )
        return Run(words, done.returncode, done.stdout, done.stderr, logs)

    def empty_home(self) -> None:
        """Removes what frameworks keep on disk, and leaves the store and the driver's cache."""
        for folder in (self.root / "home", self.root / "tmp"):
            shutil.rmtree(folder)
            folder.mkdir()

    def run_job(self, name: str, env: Mapping[str, str | Path] | None = None) -> Run:
        """Runs a job of jobs.py, sparing of the GPU's memory and the cores, which others share."""
        settings = {
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }
        return self.run(PYTHON, PROGRAMS / "jobs.py", name, env={**settings, **(env or {})})

    def run_fixture(
        self, name: str, *arguments: str, env: Mapping[str, str | Path] | None = None
    ) -> Run:
        """Runs a CUDA program of the fixtures. What the toolkit lacks may come from PyPI."""
        folders = [os.environ.get("LD_LIBRARY_PATH"), toolkit() / "lib64", toolkit() / "lib"]
        folders += Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/lib")
        search_path = ":".join(str(folder) for folder in folders if folder)
        env = {"LD_LIBRARY_PATH": search_path, **(env or {})}
        return self.run(FIXTURES / name, *arguments, env=env)
