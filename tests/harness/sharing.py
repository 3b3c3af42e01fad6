"""Machines that share results, and one small job of each kind that jitlens caches."""

import json
import subprocess
import sys
from contextlib import suppress
from glob import glob
from pathlib import Path

from harness import HOSTS, SOURCE, TIMEOUT_S, Sandbox, toolkit_library, toolkit_program, wait_for
from images import CALLER, HELPER
from scripted import MODULE, machine_code, use

KINDS = ["ptx", "nvrtc", "link", "ptxas"]
EVENT_KINDS = {"load", "compile", "link"}


def ptx_of(images, variant=1):
    """Long enough to be worth two threads."""
    return images.ptx(factor=100 + variant, directives=" " * 4096)


def command_of(kind, images, variant=1):
    """A command that compiles one thing. NVRTC reads inc/value.h in the working folder."""
    if kind == "ptx":
        return [HOSTS / "host", *use(ptx_of(images, variant)).split()]
    if kind == "ptxas":
        return [toolkit_program("ptxas"), "-arch=sm_90", ptx_of(images, variant), "-o", "k.cubin"]
    if kind == "nvrtc":
        source = f'#include "value.h"\n__global__ void k(int *out) {{ *out = VALUE + {variant}; }}'
        job = json.dumps({"source": source, "name": "k.cu", "options": ["-Iinc"]})
        script = SOURCE / "tests/hosts/nvrtc_jobs.py"
        library = toolkit_library("nvrtc")
        no_stand_in = ["env", f"LD_LIBRARY_PATH={library.parent}"]  # NVRTC needs more of a driver.
        return [*no_stand_in, sys.executable, "-S", script, library, job]
    inputs = [images.ptx(body=CALLER), images.ptx(body=HELPER.format(duration=variant))]
    steps = [["create", "-arch=sm_90"], *(["add", "ptx", str(path)] for path in inputs)]
    return link_command([*steps, ["complete"], ["get", "Cubin"], ["destroy"]])


def assert_compiled_once(kind, outcomes, tier):
    """Each of a link's three steps is claimed by itself. A process that starts between two of them
    may claim the later one, and so count as a miss too."""
    misses = outcomes.count("miss")
    assert 1 <= misses <= (3 if kind == "link" else 1)
    assert outcomes.count(tier) == len(outcomes) - misses


def failing_command_of(kind, images):
    """A command whose one compile is rejected."""
    if kind == "ptx":
        return [HOSTS / "host", "context", "0", "image", images.invalid_ptx(), "load", MODULE]
    if kind == "ptxas":
        return [toolkit_program("ptxas"), "-arch=sm_90", images.invalid_ptx()]
    if kind == "nvrtc":
        return command_of(kind, images, variant="undeclared")
    return link_command([["create", "-arch=sm_90"], ["add", "ptx", images.invalid_ptx()]])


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
        # The default of 1 s is too short for a busy machine.
        settings = {"remote_timeout": "20s", **settings}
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

    def start_holder(self, prefix=(), before="", beside="", after="", **env):
        """Returns once the "ptx" job is inside its compile, where it stays until `gate` exists.

        The script `before` runs first, `beside` on another thread, and `after` at the end.
        """
        call_log = self.holder_call_log = self._new_path("calls")
        host, *script = command_of("ptx", self.images)
        more = f"{before} thread 256 [ {' '.join(script)} ] {beside} join {after}".split()
        env |= {"FAKE_CUDA_GATE": self.gate, "FAKE_CUDA_TRACE": call_log}
        process = self.start(*prefix, host, *more, env=env)
        wait_for(lambda: call_log.exists() and '"compile"' in call_log.read_text())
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
