"""A seeded walk through changes to a project. Every step must equal a run without jitlens.

JITLENS_TEST_STEPS sets the length of each walk, and JITLENS_TEST_SEED its start.
"""

import os
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
from compiler_programs import (
    HIP_DECLARATIONS,
    HIT,
    NVCC,
    clang_for_hip,
    conda_program,
    needs_cicc,
    without_chance,
    without_path_hashes,
)

STEPS = int(os.environ.get("JITLENS_TEST_STEPS", "25"))
SEED = int(os.environ.get("JITLENS_TEST_SEED", "1"))

SOURCE = """
#include "value.h"
#if __has_include(<extra.h>)
#include <extra.h>
#endif
#ifndef EXTRA
#define EXTRA 0
#endif
#ifndef OFFSET
#define OFFSET 0
#endif
extern "C" __global__ void fill(float *out) { *out = *out / 3 + VALUE + EXTRA + OFFSET; }
"""
ADDITIONS = [
    "",
    "// A comment.",
    "int on_host() { return VALUE; }",
    "#warning a warning",
    "static int unused;",
    "__device__ char name[] = __FILE__;",
    "__device__ int line = __LINE__;",
    "namespace { __global__ void hidden(int *out) { *out = 1; } }\nvoid *kept = (void *)hidden;",
    "#error a failure",
]
# Where a header may lie, beside the source or on a search path. "last" always has value.h.
HEADERS = [
    f"{folder}/{name}.h" for folder in (".", "first", "by-variable") for name in ("value", "extra")
]
# The last one is no plain temporary folder, and so is never left out of the key.
FOLDERS = ["tmp/build-a1b2", "tmp/build-c3d4", "tmp/a longer one"]


class Project:
    """Its state is a choice from each list of `choices`."""

    def __init__(self, builder, compilers, rng):
        self.builder = builder
        self.rng = rng
        self.choices = {
            "compiler": compilers,
            "addition": ADDITIONS,
            "folder": FOLDERS,
            "is_absolute": [False, True],
            "output": ["out.bin", "other.bin", "with blank.bin"],
            "mode": ["-cubin", "-cubin", "-ptx", "-fatbin", "-c", "-dc"],
            "option": [
                "-O2",
                "-O0",
                "-g",
                "-DOFFSET=1",
                "-w",
                "-MD",
                "-lineinfo",
                "-use_fast_math",
            ],
            "option_file": ["-DUNUSED", "-DEXTRA=7", "-Ifirst/.."],
            "search": [None, "by-variable"],
            "appended": [None, "-DOFFSET=2", "-G"],
            "arch": [80, 90],
            "last/value.h": [1, 2, 3],
            **{header: [None, None, None, 4, 5] for header in HEADERS},
        }
        self.state = {name: values[0] for name, values in self.choices.items()}

    def change(self):
        """False if nothing changed."""
        before = dict(self.state)
        for name in self.rng.sample(sorted(self.choices), self.rng.choice([0, 1, 1, 2, 3])):
            self.state[name] = self.rng.choice(self.choices[name])
        return self.state != before

    def _put(self, name, text):
        """An unchanged file keeps its time, which line tables hold."""
        path = self.builder.root / self.state["folder"] / name
        if text is None:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_text() != text:
            self.builder.write(path, text)

    def _lay_out(self, prelude):
        self._put("k.cu", f"{prelude}{SOURCE}{self.state['addition']}\n")
        self._put("options", self.state["option_file"])
        for header in [*HEADERS, "last/value.h"]:
            value = self.state[header]
            macro = os.path.basename(header)[:-2].upper()
            self._put(header, value and f"#undef {macro}\n#define {macro} {value}\n")

    def _nvcc_command(self):
        state = self.state
        argv = [state["compiler"], *self.builder.nvcc(state["mode"])[1:]]
        argv += [f"-arch=sm_{state['arch']}", state["option"]]
        # A module ID or a temporary name in compressed code could not be blanked.
        has_names = "hidden" in state["addition"] or state["appended"] == "-G"
        uncompressed = ["-no-compress"] if has_names else []
        return [*argv, "--options-file", "options", *uncompressed]

    def _clang_command(self):
        state = self.state
        spelt = {"-lineinfo": "-gline-tables-only", "-use_fast_math": "-ffast-math"}
        modes = {"-ptx": ["--cuda-device-only", "-S"], "-dc": ["-c", "-fgpu-rdc"]}
        arch = {80: "--offload-arch=gfx906", 90: "--offload-arch=gfx90a"}[state["arch"]]
        mode = modes.get(state["mode"], ["-c", "-fuse-cuid=none"])
        return [
            *clang_for_hip(),
            arch,
            *mode,
            spelt.get(state["option"], state["option"]),
            "@options",
        ]

    def _choose_blank(self):
        if self.state["mode"] not in ("-c", "-dc"):
            return without_path_hashes
        has_debug_strings = self.state["option"] == "-g" or self.state["appended"] == "-G"
        is_shuffled = has_debug_strings and self.state["compiler"] != "clang"
        return self._without_order_of_debug_strings if is_shuffled else without_chance

    def _without_order_of_debug_strings(self, content):
        """GCC orders them by hash, and some hold the name of one of nvcc's temporary files."""
        if not content.startswith(b"\x7fELF"):
            return without_chance(content)
        path = self.builder.root / "stripped.o"
        path.write_bytes(content)
        subprocess.run(["objcopy", "--strip-debug", path], check=True)
        strings = set(re.findall(rb"[ -~]{12,}", without_chance(content)))
        return without_chance(path.read_bytes()), {text for text in strings if b"/" in text}

    def compile(self):
        state = self.state
        is_clang = state["compiler"] == "clang"
        self._lay_out(HIP_DECLARATIONS if is_clang else "")
        folder = self.builder.root / state["folder"]
        source, output = (
            folder / n if state["is_absolute"] else n for n in ("k.cu", state["output"])
        )
        argv = self._clang_command() if is_clang else self._nvcc_command()
        return self.builder.compare(
            *[*argv, "-Ifirst", "-Ilast", source, "-o", output],
            outputs=[state["output"], state["output"].replace(".bin", ".d")],
            blank=self._choose_blank(),
            env={"CPATH": state["search"], "NVCC_APPEND_FLAGS": state["appended"]},
            cwd=folder,
        )


def walk(builder, compilers, seed):
    project = Project(builder, compilers, random.Random(seed))
    outcomes = Counter()
    was_stored = False
    for step in range(STEPS):
        has_changed = project.change()
        print(step, project.state)
        compared = project.compile()
        if was_stored and not has_changed:
            assert {(row["cache"], row.get("reason")) for row in compared.records} == {HIT}
        was_stored = compared.outcome[0] != "bypass"
        outcomes[compared.outcome[1] or compared.outcome[0]] += 1
        shutil.rmtree(builder.box.logs)
    print(dict(outcomes))
    assert outcomes["hit"] > 0
    assert set(outcomes) <= {"hit", "miss", "compile_failed"}


@needs_cicc
def test_a_walk_with_nvcc(builder):
    walk(builder, [NVCC], SEED)


def test_a_walk_with_clang(builder):
    walk(builder, ["clang"], SEED)


@pytest.mark.extended
def test_a_walk_among_compilers(builder):
    walk(builder, [conda_program("nvcc-12", "nvcc"), NVCC, "clang"], SEED + 1)
