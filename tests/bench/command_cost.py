"""Measures the time and the memory of one command."""

import os
import subprocess
import time
from pathlib import Path


def measure(*command: str | Path, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB. Earlier writes reach the disk before it starts."""
    os.sync()
    start_s = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} ended with status {status}")
    return time.perf_counter() - start_s, usage.ru_maxrss * 1024 / 1e6
