"""Machines that share results, and one small job of each kind that jitlens caches."""

import json
import subprocess
import sys
from contextlib import suppress
from glob import glob
from pathlib import Path

from harness import HOSTS, SOURCE, TIMEOUT_S, Sandbox, toolkit_library, wait_for
from images import CALLER, HELPER
from scripted import machine_code, use

KINDS = ["ptx", "nvrtc", "link"]
EVENT_KINDS = {"load", "compile", "link"}


def ptx_of(images, variant=1):
    """Long enough to be worth two threads."""
    return images.ptx(factor=100 + variant, directives=" " * 4096)


def command_of(kind, images, variant=1):
    """A command that compiles one thing. NVRTC reads inc/value.h in the working folder."""
    if kind == "ptx":
        return [HOSTS / "host", *use(ptx_of(images, variant)).split()]
    if kind == "nvrtc":
        source = f'#include "value.h"\n__global__ void k(int *out) {{ *out = VALUE + {variant}; }}'
        job = json.dumps({"source": source, "name": "k.cu", "options": ["-Iinc"]})
        script = SOURCE / "tests/preload/nvrtc_jobs.py"
        library = toolkit_library("nvrtc")
        no_stand_in = ["env", f"LD_LIBRARY_PATH={library.parent}"]  # NVRTC needs more of a driver.
        return [*no_stand_in, sys.executable, "-S", script, library, job]
    inputs = [images.ptx(body=CALLER), images.ptx(body=HELPER.format(duration=variant))]
    steps = [["create", "-arch=sm_90"], *(["add", "ptx", str(path)] for path in inputs)]
    return link_command([*steps, ["complete"], ["get", "Cubin"], ["destroy"]])


def link_command(steps):
    script = SOURCE / "tests/fixtures/programs/links.py"
    library = toolkit_library("nvJitLink")
    return [sys.executable, "-S", script, "nvjitlink", library, json.dumps(steps, default=str)]


def finish(processes):
    """Waits for processes, which must succeed, and gives their outputs."""
    outputs = [process.communicate(timeout=TIMEOUT_S)[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    return outputs


class Machine(Sandbox):
    """A sandbox with settings of its own."""

    def __init__(self, root, images, **settings):
        root.mkdir()
        super().__init__(root)
        self.images = images
        self.settings = {f"JITLENS_{name.upper()}": value for name, value in settings.items()}
        self.gate = root / "gate"
        self.started = []
        self.header = root / "inc/value.h"
        self.header.parent.mkdir()
        self.header.write_text("#define VALUE 1\n")

    def environment(self, *, env=None, **options):
        return super().environment(env={**self.settings, **(env or {})}, **options)

    def work(self, kind, variant=1, **options):
        """Gives the outcome, and keeps what the program saw in `seen`."""
        self.fresh_logs()
        run = self.run(*command_of(kind, self.images, variant), **options)
        self.seen = run.stdout, run.stderr, machine_code(run)
        (outcome,) = self.outcomes()
        return outcome

    def start(self, *argv, env=None):
        process = subprocess.Popen(
            [str(word) for word in argv],
            env=self.environment(env=env),
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def start_holder(self, prefix=(), beside="", after="", **env):
        """Returns once the "ptx" job is inside its compile, where it stays until `gate` exists.

        The script `beside` runs on another thread, and `after` at the end.
        """
        trace = self.holder_trace = self._new_path("trace")
        host, *script = command_of("ptx", self.images)
        more = f"thread 256 [ {' '.join(script)} ] {beside} join {after}".split()
        env |= {"FAKE_CUDA_GATE": self.gate, "FAKE_CUDA_TRACE": trace}
        process = self.start(*prefix, host, *more, env=env)
        wait_for(lambda: trace.exists() and '"compile"' in trace.read_text())
        return process

    def start_waiter(self, prefix=()):
        """Returns once the "ptx" job has missed, and has opened its claim."""

        def open_claims():
            found = 0
            for link in glob("/proc/[0-9]*/fd/*"):
                with suppress(OSError):
                    found += Path(link).readlink().parent == self.cache / "v1/claims"
            return found

        before = open_claims()
        process = self.start(*prefix, *command_of("ptx", self.images))
        wait_for(lambda: open_claims() > before)
        return process

    def finished(self):
        rows = self.records()
        return [row for row in rows if row["kind"] in EVENT_KINDS and not row.get("pending")]

    def outcomes(self):
        """Of each event in the log folder: its reason, or else the tier of a hit, or "miss"."""
        return [row.get("reason") or row.get("tier") or row["cache"] for row in self.finished()]

    def export(self, *options, **more):
        seed = self._new_path("seed")
        self.tool("cache", "export", seed, *options, **more)
        return seed
