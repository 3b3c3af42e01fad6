"""NVIDIA's cuobjdump as the peer of `jitlens inspect` and `jitlens extract`."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from machine import PYTHON, TIMEOUT_S, TOOL, toolkit

LIBRARIES = {"torch": "torch/lib/libtorch_cuda.so", "cublasLt": "nvidia/*/lib/libcublasLt.so.*"}


def program() -> str | None:
    return shutil.which("cuobjdump", path=f"{toolkit() / 'bin'}:{os.environ['PATH']}")


def library(name: str) -> Path | None:
    """One of LIBRARIES, from the frameworks' Python or else from the toolkit."""
    folders = output(PYTHON, "-c", "import sys; print(*sys.path, sep='\\n')").splitlines()
    found = [path for folder in folders for path in Path(folder).glob(LIBRARIES[name])]
    found += toolkit().glob(f"lib*/{Path(LIBRARIES[name]).name}")
    return found[0] if found else None


def output(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(
        argv, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT_S, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{argv} ended with {done.returncode}: {done.stderr[-1000:]}")
    return done.stdout


def inspect(*arguments: str | Path) -> list[dict[str, Any]]:
    files: list[dict[str, Any]] = json.loads(output(TOOL, "inspect", "--json", *arguments))["files"]
    return files


def listed_by_peer(path: Path) -> Counter[tuple[str, str]]:
    """Counts entries by architecture and extension. cuobjdump may omit the suffix `f`."""
    listing = output(str(program()), "-lelf", "-lptx", path)
    found = re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.MULTILINE)
    if len(found) != len(re.findall(r"^(ELF|PTX) file", listing, re.MULTILINE)):
        raise RuntimeError(f"cuobjdump's listing is not understood: {listing[:500]}")
    return Counter(found)


def listed_by_jitlens(path: Path) -> Counter[tuple[str, str]]:
    (file,) = inspect("--arch", "90", "--no-deps", path)
    return Counter(
        (entry["arch"].partition("_")[2].rstrip("f"), entry["kind"].replace("sass", "cubin"))
        for image in file["images"]
        for entry in image["entries"]
    )


def take_digests(folder: Path) -> dict[str, str]:
    """Maps the digest of each file to its name, and removes the folder."""
    digests = {hashlib.sha1(path.read_bytes()).hexdigest(): path.name for path in folder.iterdir()}
    shutil.rmtree(folder)
    return digests


def extracted_by_peer(path: Path, sm: str, folder: Path) -> dict[str, str]:
    """The cubins of one architecture, and all PTX."""
    folder.mkdir()
    output(str(program()), "-xelf", f"sm_{sm}", "-xptx", "all", path, cwd=folder)
    return take_digests(folder)


def extracted_by_jitlens(path: Path, sm: str, folder: Path) -> dict[str, str]:
    output(TOOL, "extract", "--kind", "cubin", "--arch", sm, path, "-o", folder)
    output(TOOL, "extract", "--kind", "ptx", path, "-o", folder)
    return take_digests(folder)
