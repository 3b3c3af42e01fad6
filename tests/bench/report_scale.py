"""Measures `jitlens report` on a generated log of a million events."""

import json
from pathlib import Path

from command_cost import measure
from figures import Figures
from machine import TOOL

EVENTS = 1_000_000
SAMPLES = 3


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


def measure_all(folder: Path, figures: Figures) -> None:
    log_path = folder / "events.jsonl"
    write_log(log_path, EVENTS)
    for form, options in (("text", []), ("JSON", ["--json"])):
        runs = [measure(TOOL, "report", *options, log_path) for _ in range(SAMPLES)]
        median_s = figures.show(form, [seconds for seconds, _ in runs], "s")
        figures.at_most(f"{form}, time", median_s, 5, "s")
        figures.at_most(f"{form}, memory", max(peak_mb for _, peak_mb in runs), 500, "MB")
