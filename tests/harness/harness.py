"""Runs real processes in a folder of their own, with or without jitlens and the stand-in."""

import json
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = (SOURCE / os.environ.get("JITLENS_BUILD", "build")).resolve()
TOOL = BUILD / "bin/jitlens"
SHIM = BUILD / "lib/libjitlens.so"
ENGINE = BUILD / "lib/jitlens/libjitlens-engine.so"
FAKE = BUILD / "tests/fake"
HOSTS = BUILD / "tests/hosts"

# Ends a hung process; no test measures time.
TIMEOUT_S = 120


def build_setting(name):
    """A variable of the build's CMake cache, which a build that was copied for tests/gpu lacks."""
    path = BUILD / "CMakeCache.txt"
    found = path.exists() and re.search(rf"^{name}:\w+=(.*)$", path.read_text(), re.MULTILINE)
    return found.group(1) if found else ""


TOOLKIT = Path(build_setting("CUDA_INCLUDE_DIR")).parent
SANITIZERS = [name for name in build_setting("JITLENS_SANITIZE").split(",") if name]


def toolkit_program(name):
    return TOOLKIT / "bin" / name


def toolkit_library(name):
    """The file for "nvrtc" or "cudart". NVIDIA's PyPI packages have no unversioned links."""
    found = sorted(TOOLKIT.glob(f"lib*/lib{name}.so.*"), key=lambda path: len(path.name))
    assert found, f"{TOOLKIT} has no lib{name}"
    return found[0]


@cache
def sanitizer_runtimes():
    """What must come first in LD_PRELOAD."""
    names = {"address": "libasan.so", "thread": "libtsan.so"}
    compiler = build_setting("CMAKE_C_COMPILER")
    return [
        subprocess.check_output([compiler, f"-print-file-name={names[name]}"], text=True).strip()
        for name in SANITIZERS
        if name in names
    ]


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def wait_for(condition):
    deadline_s = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.005)


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@dataclass
class Run:
    """A finished process, and what was recorded in its log folder and by the stand-in."""

    returncode: int
    stdout: str
    stderr: str
    box: "Sandbox"
    logs: Path
    call_log: Path

    def events(self, kind=None):
        """As Sandbox.events, less the stacks: to resolve them takes longer than most tests."""
        with tempfile.TemporaryDirectory() as folder:
            for log in self.logs.glob("*.jsonl"):
                content = log.read_bytes().replace(b'"stack":', b'"raw_stack":')
                Path(folder, log.name).write_bytes(content)
            return self.box.events(kind, folder)

    def records(self, kind=None):
        return self.box.records(kind, self.logs)

    def calls(self, kind=None):
        """What the stand-in received from this process and its children."""
        return [row for row in read_json_lines(self.call_log) if kind in (None, row["kind"])]


class Sandbox:
    """A home, a store and a log folder. Nothing but PATH is taken from the outer environment."""

    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.temp = root / "tmp"
        self.cache = root / "cache"
        self.logs = root / "logs"
        self.home.mkdir()
        self.temp.mkdir()
        self._serial = 0

    def _new_path(self, stem):
        self._serial += 1
        return self.root / f"{stem}-{self._serial}"

    def fresh_logs(self):
        """Gives later processes a log folder that is apart from the earlier ones."""
        self.logs = self._new_path("logs")

    def environment(self, *, preload=True, fake=True, env=None):
        """`env` adds variables; a value of None removes one."""
        libraries = [FAKE] if fake else []
        if SANITIZERS:
            libraries.append(HOSTS)  # Their dlopen wrapper loses the caller's RUNPATH.
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": self.home,
            "TMPDIR": self.temp,
            "JITLENS_CACHE_DIR": self.cache,
            "JITLENS_LOG_DIR": self.logs,
            "LD_LIBRARY_PATH": ":".join(map(str, [*libraries, toolkit_library("nvrtc").parent])),
        }
        preloads = sanitizer_runtimes() + ([str(SHIM)] if preload else [])
        if preloads:
            variables["LD_PRELOAD"] = ":".join(preloads)
        if SANITIZERS:
            # Shells and NVIDIA's libraries leak at exit. The unit tests check for leaks.
            variables["ASAN_OPTIONS"] = "detect_leaks=0:verify_asan_link_order=0"
            variables["TSAN_OPTIONS"] = f"suppressions={SOURCE}/tests/harness/tsan.supp"
            variables["UBSAN_OPTIONS"] = "print_stacktrace=1"
        variables.update(env or {})
        return {name: str(value) for name, value in variables.items() if value is not None}

    def run(self, *argv, preload=True, fake=True, env=None, status=0, **options):
        """Runs a program and requires the exit `status`, unless that is None.

        Other options go to subprocess.run.
        """
        call_log = self._new_path("calls")
        env = {"FAKE_CUDA_TRACE": call_log, **(env or {})}
        defaults = {"cwd": self.root, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run(
            [word if isinstance(word, bytes) else str(word) for word in argv],
            env=self.environment(preload=preload, fake=fake, env=env),
            encoding="utf-8",
            errors="surrogateescape",
            timeout=TIMEOUT_S,
            check=False,
            **{**defaults, **options},
        )
        assert status in (None, done.returncode), (
            f"{argv} gave {done.returncode}, not {status}\n{done.stdout}\n{done.stderr}"
        )
        return Run(done.returncode, done.stdout, done.stderr, self, self.logs, call_log)

    def tool(self, *arguments, **options):
        """Runs `jitlens`, with the options of run."""
        return self.run(TOOL, *arguments, preload=False, **options)

    def report(self, logs=None):
        return json.loads(self.tool("report", "--json", logs or self.logs).stdout)

    def events(self, kind=None, logs=None):
        """The events that `jitlens report` gives for the log folder."""
        return [event for event in self.report(logs)["events"] if kind in (None, event["kind"])]

    def records(self, kind=None, logs=None):
        """The lines of the log files, without the log in which `jitlens run` times the run."""
        paths = sorted((logs or self.logs).rglob("*.jsonl"))
        files = [read_json_lines(path) for path in paths]
        kept = [rows for rows in files if all(row["kind"] != "run" for row in rows)]
        rows = [row for each in kept for row in each]
        return [row for row in rows if kind in (None, row["kind"])]
