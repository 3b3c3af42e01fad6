"""Logs that a test writes itself, to reach cases that no process here can bring about."""

import json

MS = 1_000_000
SASS_80 = {"kind": "sass", "arch": "sm_80", "bytes": 900}
PTX_80 = {"kind": "ptx", "arch": "compute_80", "bytes": 700, "isa": "9.4"}


def process(pid=7, run="r1", **fields):
    heading = {"kind": "process", "format": 1, "run": run, "pid": pid, "start_us": pid}
    return {**heading, "argv": ["app", "--fast"], **fields}


def driver(**environment):
    devices = [{"name": "NVIDIA H100", "arch": "sm_90"}] * 2
    return {"kind": "driver", "version": 13000, "devices": devices, "environment": environment}


def load(number=1, predicted="sass", **fields):
    call = {"kind": "load", "id": number, "owner": "/opt/libfft.so", "result": 0, "elapsed_ns": MS}
    verdicts = {"predicted": predicted, "verdict": predicted}
    return {**call, **verdicts, "device": "sm_90", "cache": "none", **fields}


def bypass(number=1, **fields):
    left = {"cache": "bypass", "reason": "observe_mode", "driver_jit": "cached"}
    return load(number, "ptx_jit", **{**left, **fields})


def lookup(kernel, number=1, result=0, **fields):
    call = {"kind": "lookup", "load": number, "result": result, "elapsed_ns": 2 * MS}
    return {**call, "kernel": kernel, **fields}


def compiled(number, **fields):
    call = {"kind": "compile", "id": number, "compiler": "nvrtc 13.0", "name": "add.cu"}
    return {**call, "result": 0, "elapsed_ns": 30 * MS, "cache": "none", **fields}


def encode(*records):
    return b"".join(r if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in records)


def write(box, *records, name="a.jsonl"):
    box.logs.mkdir(exist_ok=True)
    (box.logs / name).write_bytes(encode(*records))
    return box.logs / name


def screen(box):
    """The text report with its blank space collapsed, once it is known to fit."""
    lines = box.tool("report").stdout.splitlines()
    assert len(lines) <= 24
    for line in lines:
        is_setting = line.lstrip().startswith("-gencode")
        assert len(line.lstrip()) <= 100 if is_setting else len(line) <= 80
    assert not [line for line in lines if line.endswith("-gencode")]  # Whole, to be pasted.
    return " ".join(" ".join(lines).split())
