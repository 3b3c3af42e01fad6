"""Compiles with NVRTC: a request on each line of the input, a reply on a line of the output.

Each request has a thread of its own, so replies come in the order in which they are ready.
"""

import ctypes
import hashlib
import json
import os
import sys
import threading
import traceback
from ctypes import byref, c_char_p, c_size_t, c_void_p

from nvrtc_threads import join

GETTERS = ("PTX", "CUBIN", "LTOIR", "OptiXIR", "ProgramLog")
# Added to each buffer, to show a getter that writes more than its size.
MARGIN_BYTES = 16


def strings(texts):
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def read_output(nvrtc, program, getter):
    size = c_size_t(0)
    size_code = nvrtc[f"nvrtcGet{getter}Size"](program, byref(size))
    buffer = ctypes.create_string_buffer(b"?" * (size.value + MARGIN_BYTES))
    code = nvrtc[f"nvrtcGet{getter}"](program, buffer)
    content = repr(buffer.raw) if getter == "ProgramLog" else hashlib.sha1(buffer.raw).hexdigest()
    return [size_code, size.value, code, content]


def read_lowered_name(nvrtc, program, expression):
    name = c_char_p()
    code = nvrtc.nvrtcGetLoweredName(program, expression.encode(), byref(name))
    return [code, repr(name.value)]


def compile_program(library, source, name=None, headers=(), options=(), expressions=()):
    """Gives all that a caller can learn of the program."""
    nvrtc = ctypes.CDLL(library)
    program = c_void_p()
    reply = {}
    reply["create"] = nvrtc.nvrtcCreateProgram(
        byref(program),
        source.encode(),
        None if name is None else name.encode(),
        len(headers),
        strings([text for _, text in headers]),
        strings([include_name for include_name, _ in headers]),
    )
    reply["add"] = [nvrtc.nvrtcAddNameExpression(program, text.encode()) for text in expressions]
    reply["compile"] = nvrtc.nvrtcCompileProgram(program, len(options), strings(options))
    for getter in GETTERS:
        reply[getter] = read_output(nvrtc, program, getter)
    asked = [*expressions, "never_added"]
    reply["lowered"] = [read_lowered_name(nvrtc, program, text) for text in asked]
    reply["add_late"] = nvrtc.nvrtcAddNameExpression(program, b"too_late")
    reply["destroy"] = [nvrtc.nvrtcDestroyProgram(byref(program)), program.value]
    return reply


def answer(request, output_lock):
    try:
        reply = compile_program(**request)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    with output_lock:
        print(json.dumps({"name": request.get("name"), **reply}), flush=True)


def main():
    output_lock = threading.Lock()
    threads = []
    for line in sys.stdin:
        request = json.loads(line)
        os.chdir(request.pop("cwd", "."))
        threads.append(threading.Thread(target=answer, args=(request, output_lock)))
        threads[-1].start()
    for thread in threads:
        join(thread)


if __name__ == "__main__":
    main()
