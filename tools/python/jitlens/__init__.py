"""Run child processes under jitlens, and read its reports.

jitlens cannot be switched on in a running process, and importing this module does not do so: the
dynamic loader reads LD_PRELOAD only when a process starts. Start Python with `jitlens run`, give a
child process `environment()`, or install a Jupyter kernel with `python -m jitlens.kernel`.
"""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

__all__ = [
    "Error",
    "command_path",
    "environment",
    "is_active",
    "library_path",
    "report",
    "report_text",
]

_PREFIX = Path(__file__).resolve().parent


class Error(RuntimeError):
    """The `jitlens` command failed. The message is what it printed."""


def command_path() -> Path:
    """The `jitlens` command of this installation."""
    return _PREFIX / "bin/jitlens"


def library_path() -> Path:
    """The library that goes into LD_PRELOAD."""
    return _PREFIX / "lib/libjitlens.so"


def is_active() -> bool:
    """Whether this process was started with jitlens preloaded."""
    return b"/libjitlens.so" in Path("/proc/self/maps").read_bytes()


def environment(
    base: Mapping[str, str] | None = None, **settings: str | int | os.PathLike[str]
) -> dict[str, str]:
    """A copy of `base`, by default os.environ, in which a child process runs under jitlens.

    A keyword gives a setting: `cache_dir=path` sets JITLENS_CACHE_DIR. A bad one raises Error.
    Unless JITLENS_RUN is set already, the run gets a fresh name. Snapshots need `jitlens run`.
    """
    if "snapshot" in settings:
        raise Error("a snapshot is restored and saved only by 'jitlens run'")
    variables = dict(os.environ if base is None else base)
    options = [f"--{name.replace('_', '-')}={_as_text(value)}" for name, value in settings.items()]
    # The command checks the settings, resolves folders, and copes with a space in our own path.
    listing = _call(["run", "--environment", *options, "--snapshot=none"], variables)
    for entry in os.fsdecode(listing).split("\0"):
        name, _, value = entry.partition("=")
        if name == "LD_PRELOAD" or (name.startswith("JITLENS_") and name != "JITLENS_SNAPSHOT"):
            variables[name] = value
    return variables


def report(env: Mapping[str, str] | None = None, *, run: str | None = None) -> dict[str, Any]:
    """The report of one run, as `jitlens report --json` gives it.

    `env`, by default os.environ, says where the logs are. The run is `run`, or else JITLENS_RUN of
    `env`, or else the latest. Raises Error if a named run has not logged anything yet.
    """
    result: dict[str, Any] = json.loads(_report(env, run, "--json"))
    return result


def report_text(env: Mapping[str, str] | None = None, *, run: str | None = None) -> str:
    """The same report, as the text that `jitlens report` prints."""
    return _report(env, run).decode()


def _report(env: Mapping[str, str] | None, run: str | None, *options: str) -> bytes:
    variables = os.environ if env is None else env
    name = run or variables.get("JITLENS_RUN")
    return _call(["report", *options, *([f"--run={name}"] if name else [])], variables)


def _as_text(value: str | int | os.PathLike[str]) -> str:
    return str(int(value)) if isinstance(value, int) else os.fspath(value)


def _call(arguments: list[str], env: Mapping[str, str]) -> bytes:
    """Gives the command's output. Its warnings become Python's."""
    done = subprocess.run(
        [command_path(), *arguments], env=env, stdin=subprocess.DEVNULL, capture_output=True
    )
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        raise Error(message or f"jitlens ended with {done.returncode}")
    if message:
        warnings.warn(message, stacklevel=3)
    return done.stdout
