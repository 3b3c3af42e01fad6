"""Measures `jitlens inspect` beside cuobjdump, with the file in the page cache."""

import time
from collections.abc import Callable
from pathlib import Path

import cuobjdump
from figures import Figures
from machine import TOOL


def elapsed_ms(work: Callable[..., object], *arguments: str | Path) -> float:
    start_s = time.monotonic()
    work(*arguments)
    return (time.monotonic() - start_s) * 1000


def measure(figures: Figures, path: Path) -> None:
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    command = (TOOL, "inspect", "--json", "--arch", "sm_90", "--no-deps", path)
    ours = [elapsed_ms(cuobjdump.output, *command) for _ in range(5)]
    peer = [elapsed_ms(cuobjdump.listed_by_peer, path)]
    print(f"  {path.name}, {path.stat().st_size / 1e6:.0f} MB")
    peer_ms = figures.show("cuobjdump -lelf -lptx", peer, "ms")
    our_ms = figures.show("jitlens inspect --json", ours, "ms")
    figures.at_least("speed-up", peer_ms / our_ms, 10, "x")


def measure_all(figures: Figures) -> None:
    for name, pattern in cuobjdump.LIBRARIES.items():
        path = cuobjdump.library(name)
        if path and cuobjdump.program():
            measure(figures, path)
        else:
            print(f"  skipped: it needs cuobjdump and {pattern}")
