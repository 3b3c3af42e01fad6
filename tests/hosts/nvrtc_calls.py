"""Makes the NVRTC calls that stdin lists as JSON, and prints every answer as JSON.

A step is [method of Session, arguments...].
"""

import ctypes
import hashlib
import json
import locale
import os
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

from nvrtc_threads import map_at_once

OUTPUTS = ("PTX", "CUBIN", "LTOIR", "NVVM", "OptiXIR", "ProgramLog")
CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)


def encoded(text):
    return None if text is None else text.encode()


def array(texts):
    return (c_char_p * len(texts))(*map(encoded, texts))


class Session:
    def __init__(self):
        self.nvrtc = None
        self.program = c_void_p()
        self.pointers = []
        self.callback = None

    def open(self, path):
        self.nvrtc = ctypes.CDLL(path)

    def create(self, source, name="program.cu", headers=None, private=False):
        headers = headers or {}
        self.program = c_void_p()
        arguments = [byref(self.program), encoded(source), encoded(name), len(headers)]
        arguments += [array(headers.values()), array(headers)]
        if private:
            return self.nvrtc["__nvrtcCPEx"](*arguments, 0, None, None)
        return self.nvrtc.nvrtcCreateProgram(*arguments)

    def destroy(self):
        return self.nvrtc.nvrtcDestroyProgram(byref(self.program)), self.program.value

    def add(self, expression):
        return self.nvrtc.nvrtcAddNameExpression(self.program, encoded(expression))

    def compile(self, *options):
        return self.nvrtc.nvrtcCompileProgram(self.program, len(options), array(options))

    def compile_without_list(self):
        return self.nvrtc.nvrtcCompileProgram(self.program, 1, None)

    def output(self, kind):
        """Takes in the bytes past the end too, which must stay as they were."""
        get_size, get = self.nvrtc[f"nvrtcGet{kind}Size"], self.nvrtc[f"nvrtcGet{kind}"]
        size = c_size_t(77)
        codes = [get_size(self.program, byref(size))]
        data = ctypes.create_string_buffer(b"#" * (size.value + 8))
        codes += [get(self.program, data), get_size(self.program, None), get(self.program, None)]
        text = data.value.decode() if kind == "ProgramLog" else ""
        return [codes, size.value, hashlib.sha256(data.raw).hexdigest(), text]

    def outputs(self):
        known = [kind for kind in OUTPUTS if hasattr(self.nvrtc, f"nvrtcGet{kind}")]
        return {kind: self.output(kind) for kind in known}

    def lowered(self, expression):
        name = c_char_p(b"untouched")
        get = self.nvrtc.nvrtcGetLoweredName
        code = get(self.program, encoded(expression), byref(name))
        self.pointers.append(name)
        return code, name.value and name.value.decode(), get(self.program, b"x", None)

    def earlier_names(self):
        return [name.value and name.value.decode() for name in self.pointers]

    def pch(self):
        size = c_size_t(77)
        code = self.nvrtc.nvrtcGetPCHHeapSizeRequired(self.program, byref(size))
        return self.nvrtc.nvrtcGetPCHCreateStatus(self.program), code, size.value

    def watch(self, answer):
        self.callback = CALLBACK(lambda _payload, _reserved: answer)
        return self.nvrtc.nvrtcSetFlowCallback(self.program, self.callback, None)

    def later_getter(self):
        size = c_size_t(77)
        return self.nvrtc.nvrtcGetLaterSize(self.program, byref(size)), size.value

    def write(self, path, text):
        with open(path, "w") as file:
            file.write(text)

    def chdir(self, path):
        os.chdir(path)

    def set_variable(self, name, value):
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value

    def set_locale(self, name):
        locale.setlocale(locale.LC_NUMERIC, name)

    def threads(self, *scripts):
        return map_at_once(play, scripts)


def play(steps):
    session = Session()
    return [getattr(session, method)(*arguments) for method, *arguments in steps]


if __name__ == "__main__":
    json.dump(play(json.load(sys.stdin)), sys.stdout)
