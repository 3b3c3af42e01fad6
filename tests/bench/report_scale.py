"""Measures `jitlens report` on generated logs of 100,000 and 1,000,000 events."""

import json
import os
import subprocess
import time
from pathlib import Path

from machine import TOOL


def load_record(number: int) -> dict[str, object]:
    """About 450 bytes."""
    return {
        "kind": "load",
        "id": number,
        "api": "cuLibraryLoadData",
        "tid": 48211,
        "start_us": 1_790_000_000_000_000 + number,
        "elapsed_ns": 200_000 + number % 9973,
        "owner": f"/opt/venv/lib/libkernels{number % 40}.so",
        "result": 0,
        "cache": "hit",
        "key": f"{number:032x}",
        "compile_ns": 60_000_000,
        "format": "fatbin",
        "entries": [
            {"kind": "sass", "arch": "sm_80", "bytes": 18_000},
            {"kind": "ptx", "arch": "compute_80", "bytes": 9_000, "isa": "8.4"},
        ],
        "chosen": 1,
        "device": "sm_90",
        "predicted": "ptx_jit",
        "verdict": "ptx_jit",
    }


def write_log(path: Path, events: int) -> None:
    with path.open("w") as log:
        print('{"kind":"process","format":1,"pid":1}', file=log)
        for number in range(events):
            print(json.dumps(load_record(number), separators=(",", ":")), file=log)


def measure(label: str, *arguments: str | Path) -> None:
    start_s = time.monotonic()
    child = subprocess.Popen([TOOL, "report", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"jitlens report ended with status {status}")
    print(
        f"  {label:<24}{time.monotonic() - start_s:6.2f} s,"
        f"{usage.ru_utime + usage.ru_stime:6.2f} s of CPU, {usage.ru_maxrss / 1000:4.0f} MB"
    )


def measure_all(folder: Path) -> None:
    log_path = folder / "events.jsonl"
    for count in (100_000, 1_000_000):
        write_log(log_path, count)
        measure(f"{count:,} events, text", log_path)
        measure(f"{count:,} events, JSON", "--json", log_path)
