"""A small project: headers on disk, and the request that compiles a kernel against them.

Every choice has few values, so that states come back. That is when a cache can be stale.
"""

import os

# Parts of the source: what comes before the kernel, and a statement in it.
COMMON_PARTS = {
    "quoted": ('#include "a.h"', "out[1] = A_VALUE + a_function();"),
    "angled": ("#include <b.h>", "out[2] = B_VALUE + b_function();"),
    "nested": ('#include "sub/c.h"', "out[3] = C_VALUE + c_function();"),
    "probe": ('#if __has_include("optional.h")\n#define PROBED\n#endif', "IF_PROBED"),
    "once": ('#include "once.h"\n#include "alias.h"', "IF_TWICE"),
    "absolute": ('#include "ROOT/link/d.h"', "out[4] = D_VALUE;"),
    "memory": ('#include "memory.h"', "out[5] = M_VALUE + m_function();"),
    "arithmetic": ("", "out[6] = __float_as_int(out[7] * 0.3f + out[8] / 7.0f);"),
}
PARTS_THAT_NAME_THE_FILE = {
    "warning": ("", "int unused;"),
    "assert": ("", "assert(out[9] > 0);"),
    "file_text": ("", "out[10] = __FILE__[out[0]];"),
    "file_size": ("", "out[11] = sizeof(__FILE__);"),
    "file_letter": ("", "out[12] = sizeof(__FILE__) > 13 ? __FILE__[sizeof(__FILE__) - 13] : 0;"),
    "file_macro": ('#include "where.h"', "out[13] = WHERE[out[0]];"),
    "builtin_file": ("", "out[14] = __builtin_FILE()[out[0]];"),
}
PARTS = COMMON_PARTS | PARTS_THAT_NAME_THE_FILE

KERNEL = """
#ifdef PROBED
#define IF_PROBED out[15] = 1;
#else
#define IF_PROBED
#endif
#ifdef TWICE
#define IF_TWICE out[16] = 1;
#else
#define IF_TWICE
#endif
#ifndef KNOB
#define KNOB 0
#endif
__device__ int counter;
template <int N> __global__ void fill(int *out) { *out = N; }
extern "C" __global__ void kernel(int *out) {
"""
EXPRESSIONS = ["fill<1>", "fill<2>", "fill< 2 >", "&counter", "kernel"]
ONCE = "#pragma once\n#ifdef SEEN\n#define TWICE\n#endif\n#define SEEN\n"

# Each option, as its short name and its long one.
SPELLINGS = {
    "-arch": "--gpu-architecture",
    "-I": "--include-path",
    "-D": "--define-macro",
    "-U": "--undefine-macro",
    "-include": "--pre-include",
    "-std": "--std",
    "-G": "--device-debug",
    "-lineinfo": "--generate-line-info",
    "-dlto": "--dlink-time-opt",
    "-optix-ir": "--optix-ir",
    "-rdc": "--relocatable-device-code",
    "-fmad": "--fmad",
    "-use_fast_math": "--use_fast_math",
    "-maxrregcount": "--maxrregcount",
    "-w": "--disable-warnings",
    "-no-source-include": "--no-source-include",
}
TARGETS = ["sm_80", "sm_90", "sm_90a", "compute_80", "compute_90"]
DEBUG_OPTIONS = [("-G", None), ("-lineinfo", None)]
IR_OPTIONS = [("-dlto", None), ("-optix-ir", None)]
PLAIN_OPTIONS = [
    *[("-D", "KNOB=1"), ("-D", "KNOB=2"), ("-U", "KNOB"), ("-include", "b.h"), ("-std", "c++20")],
    *[("-rdc", "true"), ("-fmad", "false"), ("-use_fast_math", None), ("-maxrregcount", "32")],
    *[("-w", None), ("-no-source-include", None)],
]

HEADERS = ["a.h", "b.h", "sub/c.h", "optional.h"]
WORKING_FOLDERS = ["work1", "work2", "work_longer"]
# "link" leads to "left" or "right". "base" is searched last, and has every header that is needed.
SEARCHED = ["ROOT/first", "ROOT/second", "ROOT/link", "ROOT/link/../second", "relative", "."]


def spell(option, value, is_long):
    name = SPELLINGS[option] if is_long else option
    if value is None:
        return name
    return name + value if name in ("-I", "-D", "-U") else f"{name}={value}"


class World:
    def __init__(self, root, random):
        self.root = root
        self.random = random
        self.parts = {"quoted", "angled", "once", "probe"}
        self.number = 1
        self.extra_text = ""
        self.memory_headers = {"memory.h": self.header_text("memory.h")}
        self.expressions = []
        self.target = "sm_80"
        self.options = []
        self.searched = ["ROOT/first", "relative", "ROOT/link"]
        self.long_spellings = set()
        self.name = "program.cu"
        self.cwd = root / WORKING_FOLDERS[0]
        self._make_files()

    def _make_files(self):
        for folder in [*WORKING_FOLDERS, "second"]:
            (self.root / folder).mkdir(parents=True)
        for name in ["base/a.h", "base/b.h", "base/sub/c.h", "left/d.h", "right/d.h"]:
            self.write(self.root / name, self.header_text(name))
        self.write(self.root / "base/where.h", "#define WHERE __FILE__\n")
        self.write(self.root / "base/once.h", ONCE)
        (self.root / "base/alias.h").symlink_to("once.h")
        (self.root / "link").symlink_to("left")

    def header_text(self, name):
        """All texts for one name have the same size."""
        letter = os.path.basename(name)[0]
        lines = ["", "", ""] if letter == "b" else ['#include "b.h"', "", ""]
        bodies = ["return 1;", "return 2;", "return 3;", "int idle; return 4;"]
        bodies += ["return __FILE__[threadIdx.x];"]
        return (
            f"#ifndef {letter.upper()}_VALUE\n"
            f"#define {letter.upper()}_VALUE {self.random.randint(1, 2)}\n"
            f"{self.random.choice(lines):20}\n"
            f"__device__ inline int {letter}_function() {{ {self.random.choice(bodies):30} }}\n"
            "#endif\n"
        )

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def has_any(self, options):
        return any(option in self.options for option in options)

    def source(self):
        parts = [PARTS[name] for name in PARTS if name in self.parts]
        lines = [*(top for top, _ in parts), KERNEL, f"out[0] += KNOB + {self.number};"]
        lines += [*(statement for _, statement in parts), "}", self.extra_text]
        return "\n".join(lines).replace("ROOT", str(self.root))

    def request(self):
        folders = [name.replace("ROOT", str(self.root)) for name in [*self.searched, "ROOT/base"]]
        options = [("-arch", self.target), *self.options, *(("-I", name) for name in folders)]
        return {
            "cwd": self.cwd,
            "source": self.source(),
            "name": self.name,
            "headers": list(self.memory_headers.items()),
            "options": [spell(name, value, name in self.long_spellings) for name, value in options],
            "expressions": self.expressions,
        }
