#!/usr/bin/env python3
"""Asks the real driver which entry of an image it chooses, and prints the answers as TSV.

    tests/gpu/selection.py > tests/fixtures/selection_sm_90.tsv

A case names an image's entries in file order, joined by "+": sm_90a is a cubin, compute_80 is PTX,
compute_80@9.9 is PTX that claims ISA 9.9, and lto_90 is LTO-IR. "bare:" puts one entry outside a
fatbin. The kernel of entry N stores N, counting from 1; chosen_entry is 0 when nothing ran.
Needs a GPU, and ptxas, fatbinary and nvcc of CUDA 13.
"""

import ctypes
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ENVIRONMENTS = [
    "-",
    "CUDA_MODULE_LOADING=EAGER",
    "CUDA_FORCE_PTX_JIT=1",
    "CUDA_FORCE_JIT=1",
    "CUDA_DISABLE_PTX_JIT=1",
    "CUDA_DISABLE_JIT=1",
]
PAIRED = [
    "sm_86",
    "sm_90",
    "sm_90a",
    "compute_75",
    "compute_86",
    "compute_86@9.8",
    "compute_90",
    "compute_90@9.8",
    "compute_90a",
    "compute_120",
]
UNPAIRED = [
    "sm_75",
    "sm_100a",
    "sm_120f",
    "compute_89",
    "compute_90@9.1",
    "compute_90a@9.8",
    "compute_100a",
    "compute_120f",
    "compute_120@9.8",
]
LONG_CASES = 30
PTX = """.version {isa}
.target sm_{arch}
.address_size 64
.visible .entry mark(.param .u64 result)
{{
    .reg .u64 %address;
    ld.param.u64 %address, [result];
    st.u32 [%address], {position};
    ret;
}}
"""
CUDA = 'extern "C" __global__ void mark(int *result) {{ *result = {position}; }}\n'


def list_cases() -> list[str]:
    names = PAIRED + UNPAIRED
    cases = [f"bare:{name}" for name in names] + names
    cases += ["lto_90", "lto_90+compute_75", "lto_90+sm_90"]
    cases += ["+".join(pair) for pair in itertools.product(PAIRED, repeat=2)]
    generator = random.Random(90)
    for _ in range(LONG_CASES):
        cases.append("+".join(generator.choices(names, k=generator.randint(3, 6))))
    return list(dict.fromkeys(cases))


def entries_of(case: str) -> list[tuple[int, str]]:
    return list(enumerate(case.removeprefix("bare:").split("+"), 1))


def split_name(name: str) -> tuple[str, str, str]:
    target, _, isa = name.partition("@")
    kind, arch = target.split("_")
    return kind, arch, isa or "9.0"


def run_tool(name: str, *arguments: str | Path) -> None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    tool = shutil.which(name) or shutil.which(name, path=toolkit)
    if not tool:
        sys.exit(f"{name} is neither in PATH nor in {toolkit}")
    subprocess.run([tool, *arguments], check=True, stdout=sys.stderr)


def entry_path(folder: Path, position: int, name: str) -> Path:
    return folder / f"entry-{position}-{name}"


def build_entry(folder: Path, position: int, name: str) -> None:
    kind, arch, isa = split_name(name)
    output = entry_path(folder, position, name)
    if kind == "lto":
        source = Path(f"{output}.cu")
        source.write_text(CUDA.format(position=position))
        run_tool("nvcc", "-dlto", "-ltoir", f"-arch=sm_{arch}", "-o", output, source)
        return
    source = output if kind == "compute" else Path(f"{output}.ptx")
    source.write_text(PTX.format(isa=isa, arch=arch, position=position))
    if kind == "sm":
        run_tool("ptxas", f"-arch=sm_{arch}", "-o", output, source)


def build_image(folder: Path, case: str) -> None:
    if case.startswith("bare:"):
        shutil.copyfile(entry_path(folder, *entries_of(case)[0]), folder / case)
        return
    images = []
    for position, name in entries_of(case):
        kind, arch, _ = split_name(name)
        kind = {"sm": "elf", "compute": "ptx", "lto": "nvvm"}[kind]
        images.append(f"--image3=kind={kind},sm={arch},file={entry_path(folder, position, name)}")
    run_tool("fatbinary", "-64", f"--create={folder / case}", *images)


def build_images(folder: Path, cases: list[str]) -> None:
    entries = {entry for case in cases for entry in entries_of(case)}
    slowest_first = sorted(entries, key=lambda entry: not entry[1].startswith("lto"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda entry: build_entry(folder, *entry), slowest_first))
        list(pool.map(lambda case: build_image(folder, case), cases))


class Driver:
    """The first GPU, with a context and a word of memory for the kernels to write."""

    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.word = ctypes.c_uint64()
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuMemAlloc_v2", ctypes.byref(self.word), ctypes.c_size_t(4))

    def call(self, name: str, *arguments: object) -> None:
        if result := getattr(self.cuda, name)(*arguments):
            sys.exit(f"{name} failed with {result}")

    def run_kernel(self, function: ctypes.c_void_p) -> int:
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(self.word))
        position = ctypes.c_uint32()
        self.call("cuMemsetD32_v2", self.word, 0, ctypes.c_size_t(1))
        self.call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
        self.call("cuMemcpyDtoH_v2", ctypes.byref(position), self.word, ctypes.c_size_t(4))
        return position.value

    def try_image(self, image: bytes) -> tuple[int, int]:
        """The CUresult of the load, and the position of the entry that ran."""
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        if result := self.cuda.cuModuleLoadData(ctypes.byref(module), image):
            return result, 0
        result = self.cuda.cuModuleGetFunction(ctypes.byref(function), module, b"mark")
        position = 0 if result else self.run_kernel(function)
        self.call("cuModuleUnload", module)
        return result, position


def print_answers(folder: Path, environment: str) -> None:
    driver = Driver()
    for case in list_cases():
        print(environment, case, *driver.try_image((folder / case).read_bytes()), sep="\t")


def ask_in_new_process(folder: Path, environment: str) -> str:
    """The driver reads its switches once, so each environment needs a process."""
    switches = {setting.partition("=")[0] for setting in ENVIRONMENTS}
    variables = {name: value for name, value in os.environ.items() if name not in switches}
    variables["CUDA_CACHE_DISABLE"] = "1"
    if environment != "-":
        name, value = environment.split("=")
        variables[name] = value
    command = [sys.executable, __file__, "--ask", folder, environment]
    child = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    if child.returncode:
        sys.exit(f"the driver could not be asked in environment {environment}")
    return child.stdout


def main() -> None:
    if len(sys.argv) == 4 and sys.argv[1] == "--ask":
        print_answers(Path(sys.argv[2]), sys.argv[3])
        return
    if len(sys.argv) > 1:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    with (
        tempfile.TemporaryDirectory() as name,
        ThreadPoolExecutor(len(ENVIRONMENTS)) as pool,
    ):
        folder = Path(name)
        build_images(folder, list_cases())
        answers = list(pool.map(lambda each: ask_in_new_process(folder, each), ENVIRONMENTS))
    print("environment", "case", "result", "chosen_entry", sep="\t")
    print(*answers, sep="", end="")


if __name__ == "__main__":
    main()
