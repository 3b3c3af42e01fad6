"""Restores a snapshot of 20,000 files and 1 GB, beside tar with zstd on the same files."""

import os
import random
import shutil
import subprocess
from pathlib import Path

from command_cost import measure
from figures import Figures
from machine import TOOL

ROUNDS = 3
FOLDERS, FILES_PER_FOLDER, TOTAL_BYTES = 2500, 8, 10**9
# Maps random bytes to five letters, which compress about as well as PTX and cubins do.
LETTERS = bytes(b"abcde"[value % 5] for value in range(256))


def make_files(root: Path) -> None:
    """Most files are small and a few are large, as in a real cache. No two are alike."""
    generator = random.Random(0)
    weights = [generator.lognormvariate(0, 1.5) for _ in range(FOLDERS * FILES_PER_FOLDER)]
    scale = TOTAL_BYTES / sum(weights)
    for number, weight in enumerate(weights):
        path = root / f"{number % FOLDERS:04}/{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(generator.randbytes(round(weight * scale)).translate(LETTERS))


def measure_all(folder: Path, figures: Figures) -> None:
    if not shutil.which("zstd"):
        print("  skipped: it needs the program zstd")
        return
    folder = folder / "snapshot-scale"
    source, archive = folder / "source", folder / "cache.tar.zst"
    make_files(source)

    def env_for(cache: Path) -> dict[str, str]:
        cache.mkdir(exist_ok=True)
        return {"PATH": os.environ["PATH"], "HOME": str(folder), "TRITON_CACHE_DIR": str(cache)}

    snapshot = (TOOL, "snapshot")
    packing_s, _ = measure("tar", "--zstd", "-cf", archive, "-C", source, ".", env=env_for(source))
    saving_s, saving_mb = measure(*snapshot, "save", "big", "--arch=90", env=env_for(source))
    figures.show("tar, packing", [packing_s], "s")
    figures.show("saving", [saving_s], "s")
    figures.show("saving, memory", [saving_mb], "MB")

    # Nothing is removed meanwhile: ext4 is slow to make files just after many were deleted.
    tar, restores = [], []
    for number in range(ROUNDS):
        theirs, ours = folder / f"tar-{number}", folder / f"restored-{number}"
        tar.append(measure("tar", "--zstd", "-xf", archive, "-C", theirs, env=env_for(theirs)))
        restores.append(measure(*snapshot, "restore", "big", "--arch=90", env=env_for(ours)))
    subprocess.run(["diff", "-rq", source, ours], check=True)
    shutil.rmtree(folder)
    tar_s = figures.show("tar, unpacking", [seconds for seconds, _ in tar], "s")
    restoring_s = figures.show("restoring", [seconds for seconds, _ in restores], "s")
    figures.at_most("against tar", restoring_s / tar_s, 1.5, "x")
    figures.at_most("restoring, memory", max(peak_mb for _, peak_mb in restores), 200, "MB")
