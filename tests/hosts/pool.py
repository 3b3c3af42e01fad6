"""Usage: pool.py fork|spawn PTX... Loads the first, and then each in two workers of a pool."""

import ctypes
import multiprocessing
import sys
from pathlib import Path


def load(path):
    driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
    driver.cuCtxSetCurrent(handle)
    return driver.cuModuleLoadData(ctypes.byref(handle), Path(path).read_bytes())


if __name__ == "__main__":
    print(load(sys.argv[2]))
    with multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=1) as pool:
        print(pool.map(load, sys.argv[2:] * 2, chunksize=1))
