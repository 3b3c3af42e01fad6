"""The causes of a miss, with the real NVRTC."""

import json
import sys

import pytest
from harness import toolkit_library

COMPILE = """
import ctypes, json, sys
nvrtc = ctypes.CDLL(sys.argv[1])
def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))
for job in map(json.loads, sys.argv[2:]):
    program, headers = ctypes.c_void_p(), job["headers"]
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), job["source"].encode(), job["name"] and job["name"].encode(),
        len(headers), strings(headers.values()), strings(headers))
    for expression in job["expressions"]:
        nvrtc.nvrtcAddNameExpression(program, expression.encode())
    assert nvrtc.nvrtcCompileProgram(program, len(job["options"]), strings(job["options"])) == 0
"""

SOURCE = "template <class T> __global__ void add(T *x) { *x += 1; }\n"
EDITED = SOURCE.replace("1", "2")
ARCH = "-arch=compute_80"
BASE = {
    "source": SOURCE,
    "name": "add.cu",
    "options": [ARCH, "-DA", "-DB"],
    "headers": {"a.h": "// a"},
    "expressions": ["add<int>"],
}


def last_miss(box, *changes):
    """Compiles BASE with each set of changes in turn."""
    jobs = [json.dumps(BASE | change) for change in changes]
    run = box.run(sys.executable, "-Sc", COMPILE, toolkit_library("nvrtc"), *jobs, fake=False)
    miss = run.events("compile")[-1]["miss"]
    return miss["cause"], miss.get("detail")


@pytest.mark.parametrize(
    ("change", "cause", "detail"),
    [
        ({"source": EDITED}, "source", "add.cu changed"),
        ({"name": "sum.cu"}, "name", "add.cu -> sum.cu"),
        ({"options": ["-arch=compute_90", "-DA", "-DB"]}, "target", "compute_80 -> compute_90"),
        ({"options": [ARCH, "-DA"]}, "option", "--define-macro=B removed"),
        ({"options": [ARCH, "-DB", "-DA"]}, "option", "reordered or repeated"),
        ({"headers": {"a.h": "// b"}}, "header", "a.h changed"),
        ({"headers": {"b.h": "// a"}}, "header", "b.h is new; a.h is gone"),
        (
            {"headers": dict.fromkeys("bcdef", "")},
            "header",
            "b is new; c is new; d is new; and more",
        ),
        ({"expressions": ["add<int>", "add<float>"]}, "name_expression", "add<float> added"),
        ({"source": EDITED, "name": "sum.cu"}, "never_seen", None),
    ],
)
def test_difference_is_named(box, change, cause, detail):
    assert last_miss(box, {}, change) == (cause, detail)


@pytest.mark.parametrize("name", [None, "", "default_program", "<unnamed>"])
def test_programs_with_a_default_name_are_unrelated(box, name):
    assert last_miss(box, {"name": name}, {"name": name, "source": EDITED}) == ("never_seen", None)


def test_header_on_disk_is_named(box):
    header = box.root / "tile.h"
    job = {"source": '#include "tile.h"\n' + SOURCE, "options": [ARCH, f"-I{box.root}"]}
    header.write_text("#define TILE 16\n")
    assert last_miss(box, job) == ("never_seen", None)
    header.write_text("#define TILE 32\n")
    cause, detail = last_miss(box, job)
    assert (cause, detail.rsplit("/")[-1]) == ("header", "tile.h changed")
    assert "tile.h changed" in box.tool("report").stdout
