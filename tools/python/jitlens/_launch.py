"""Replaces this interpreter by another program, which must inherit nothing that Python set up."""

import os
import signal
from pathlib import Path
from typing import NoReturn


def environment_at_start() -> dict[str, str]:
    """os.environ, without the LC_CTYPE that Python sets when it starts in the C locale."""
    variables = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    for entry in Path("/proc/self/environ").read_bytes().split(b"\0"):
        name, _, value = os.fsdecode(entry).partition("=")
        if name == "LC_CTYPE":
            variables[name] = value
    return variables


def become(argv: list[str], env: dict[str, str]) -> NoReturn:
    # Python ignores these signals, and an ignored signal stays ignored after exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(argv[0], argv, env)
