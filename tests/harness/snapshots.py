"""Filling cache folders, and moving them through snapshots."""

import json
import random
from pathlib import Path

from harness import HOSTS, sanitizer_runtimes

TRITON = ".triton/cache"


def noise(size, seed=0):
    """Bytes that do not compress."""
    return random.Random(seed).randbytes(size)


def fill(folder, files):
    """Writes {relative path: text or bytes}, and gives the folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def content_of(folder):
    """{relative path: bytes} of the regular files, hidden ones included."""
    paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def save(box, *words, name="job", **options):
    return json.loads(box.tool("snapshot", "save", name, "--json", *words, **options).stdout)


def restore(box, *words, name="job", **options):
    return json.loads(box.tool("snapshot", "restore", name, "--json", *words, **options).stdout)


def listed(box, **options):
    return json.loads(box.tool("snapshot", "list", "--json", **options).stdout)["snapshots"]


def packs_of(box):
    """The files of the local store's packs."""
    entries = json.loads(box.tool("cache", "list", "--json").stdout)["entries"]
    keys = [entry["key"] for entry in entries if entry["kind"] == "snapshot-pack"]
    return [path for key in keys for path in box.cache.rglob(f"*{key[2:]}*")]


def days_ago(days):
    """The variables for a process whose calendar is that far behind."""
    preloads = [*sanitizer_runtimes(), str(HOSTS / "libearlier_clock.so")]
    return {"LD_PRELOAD": ":".join(preloads), "DAYS_AGO": days}


def children_of(process):
    listing = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [int(pid) for pid in listing.split()]
