"""A header that is edited through a mapping, which may leave its times as they were."""

import sys

import pytest
from compilers import compiler_library
from harness import SANITIZERS, SOURCE
from mounts import after_mounting

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="the unit tests cover this code there")

# Each makes the folder `inc`.
OVERLAY = "mkdir -p layers/low layers/up layers/work && mount -t overlay overlay "
OVERLAY += "-o lowerdir=layers/low,upperdir=layers/up,workdir=layers/work inc"
MOUNTS = {
    "disk": "true",
    "tmpfs": "mount -t tmpfs tmpfs inc",
    "ramfs": "mount -t ramfs ramfs inc",
    "overlay on disk": OVERLAY,
    "overlay on tmpfs": f"mount -t tmpfs tmpfs layers && {OVERLAY}",
}

# The mapping stays open and dirty. Its first write comes before the header is 3 s old.
EDITOR = """
import json, mmap, subprocess, sys, time
job = {"source": '#include "v.h"\\n__device__ int v = V;', "name": "k.cu", "options": ["-Iinc"]}
with open("inc/v.h", "w") as header:
    header.write("#define V 7770")
with open("inc/v.h", "r+b") as header:
    mapping = mmap.mmap(header.fileno(), 0)
for digit, pause_s in ("1", 3.1), ("1", 0), ("2", 0):
    if mapping[-1:] != digit.encode():
        mapping[-1:] = digit.encode()
    time.sleep(pause_s)
    output = subprocess.check_output([sys.executable, "-S", *sys.argv[1:], json.dumps(job)])
    assert f"777{digit}" in json.loads(output)[0]["ptx"], "stale"
"""


@pytest.mark.parametrize("mount", MOUNTS)
def test_edit_is_seen(box, mount):
    for name in "inc", "layers":
        (box.root / name).mkdir()
    mounted = after_mounting(box, MOUNTS[mount])
    jobs = [SOURCE / "tests/hosts/nvrtc_jobs.py", compiler_library("nvrtc")]
    run = box.run(*mounted, sys.executable, "-Sc", EDITOR, *jobs, fake=False)
    assert [event["cache"] for event in run.events("compile")] == ["miss", "hit", "miss"]
