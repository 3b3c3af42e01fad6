"""GPU code for tests, made by the toolkit's real tools. Each function gives a file's path."""

import hashlib
import struct
import subprocess

from harness import SOURCE, build_setting, toolkit_library, toolkit_program

HEADER = ".version {isa}\n.target sm_{sm}\n.address_size 64\n"

# Its code depends on the target, the optimisation level, --fmad and the cache mode.
SCALE = """
.visible .global .align 4 .u32 counter = 7;
.visible .entry scale(.param .u64 data) {directives}
{{
    .reg .u64 %address;
    .reg .f32 %x, %y;
    ld.param.u64 %address, [data];
    ld.global.f32 %x, [%address];
    mul.f32 %y, %x, {factor}.0;
    add.f32 %y, %y, %x;
    st.global.f32 [%address], %y;
    ret;
}}
.visible .entry idle() {{ ret; }}
"""

CALLER = ".extern .func helper();\n.visible .entry caller() { call helper; ret; }\n"
HELPER = ".visible .func helper() {{ nanosleep.u32 {duration}; ret; }}\n"


class Images:
    """Makes each distinct file once."""

    def __init__(self, folder):
        self.folder = folder

    def _path(self, suffix, *recipe):
        return self.folder / (hashlib.sha256(repr(recipe).encode()).hexdigest()[:16] + suffix)

    def file(self, content, suffix=".bin"):
        path = self._path(suffix, content)
        if not path.exists():
            path.write_bytes(content)
        return path

    def ptx(self, sm=80, *, isa="8.0", body=None, factor=3, directives=""):
        body = body or SCALE.format(factor=factor, directives=directives)
        return self.file((HEADER.format(isa=isa, sm=sm) + body).encode(), ".ptx")

    def invalid_ptx(self):
        return self.ptx(body=".visible .entry scale() { no_such_instruction; }\n")

    def cubin(self, sm=90, **variation):
        source = self.ptx(75, **variation)
        path = self._path(".cubin", source, sm)
        if not path.exists():
            command = [toolkit_program("ptxas"), f"-arch=sm_{sm}", source, "-o", path]
            subprocess.run(command, check=True)
        return path

    def fatbin(self, *, sass=(), ptx=(), flags=(), **variation):
        """Holds an entry for each architecture in `sass` and in `ptx`."""
        entries = [f"kind=elf,sm={sm},file={self.cubin(sm, **variation)}" for sm in sass]
        entries += [f"kind=ptx,sm={sm},file={self.ptx(sm, **variation)}" for sm in ptx]
        path = self._path(".fatbin", entries, flags)
        if not path.exists():
            command = [toolkit_program("fatbinary"), "-64", f"--create={path}", *flags]
            subprocess.run(command + [f"--image3={entry}" for entry in entries], check=True)
        return path

    def for_windows(self, fatbin):
        """The fatbin with the host flag that nvcc sets on Windows."""
        content, at = bytearray(fatbin.read_bytes()), 16
        while at < len(content):
            content[at + 40] ^= 0x50
            at += sum(struct.unpack_from("<IQ", content, at + 4))
        return self.file(bytes(content), ".fatbin")

    def relocatable(self, duration=1):
        """The host's commands for a version 2 wrapper, as -rdc=true gives with PTX only."""
        empty = self.file(bytes.fromhex("50ed55ba 0100 1000 0000000000000000"))
        flags = ("--device-c", "--cmdline=--compile-only ")
        caller = self.fatbin(ptx=[80], flags=flags, body=CALLER)
        helper = self.fatbin(ptx=[80], flags=flags, body=HELPER.format(duration=duration))
        return f"image {empty} wrap_with_inputs [ {caller} {helper} ]"


def build_kernels(folder, code):
    """A library from nvcc that registers one image and two kernels with the shared runtime."""
    source = SOURCE / "tests/hosts/kernels.cu"
    nvcc = [toolkit_program("nvcc"), code, "-Xcompiler=-fPIC", "-c", source]
    subprocess.run(nvcc, cwd=folder, check=True)
    link = [build_setting("CMAKE_C_COMPILER"), "-shared", "-Wl,--build-id", "-o", "libkernels.so"]
    libraries = [toolkit_library("cudart"), "-lstdc++"]
    subprocess.run([*link, "kernels.o", *libraries], cwd=folder, check=True)
    return folder / "libkernels.so"
