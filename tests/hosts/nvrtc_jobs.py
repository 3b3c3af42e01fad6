"""Usage: nvrtc_jobs.py LIBRARY JOB... Compiles each JSON job on a thread of its own, all at once.

Prints a JSON list of what each gave: the status, the log and the PTX.
"""

import ctypes
import json
import sys

from nvrtc_threads import map_at_once

nvrtc = ctypes.CDLL(sys.argv[1])


def output(program, name):
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    getattr(nvrtc, f"nvrtcGet{name}")(program, text)
    return text.value.decode()


def run(job):
    program = ctypes.c_void_p()
    source, name = job["source"].encode(), job["name"].encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, name, 0, None, None)
    options = [option.encode() for option in job["options"]]
    array = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), array)
    return {"status": status, "log": output(program, "ProgramLog"), "ptx": output(program, "PTX")}


print(json.dumps(map_at_once(run, [json.loads(job) for job in sys.argv[2:]])))
