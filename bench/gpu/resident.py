"""Prints the seconds that one cuBLAS call takes with everything already on the GPU.

    resident.py GPU-INDEX float16|float32|float64 M N K

It calls the libraries directly, sharing no code with gemmbatch.
"""

import ctypes
import sys
import time
from ctypes import byref, c_size_t, c_void_p

import numpy as np

# The cudaDataType of the operands and of C, and the cublasComputeType_t.
TYPES = {"float16": (2, 0, 68), "float32": (0, 0, 68), "float64": (1, 1, 70)}
NON_BLOCKING = PORTABLE = 1
FULL_PRECISION_REDUCTIONS = 16
CHUNK = 1 << 20  # random elements, repeated to fill an operand


def call(function, *args):
    if status := function(*args):
        sys.exit(f"{function.__name__}: status {status}")


def new(function, *args):
    handle = c_void_p()
    call(function, byref(handle), *args)
    return handle


def load_cublas(driver):
    version = ctypes.c_int()
    call(driver.cuDriverGetVersion, byref(version))
    for folder in ("", "/usr/local/cuda/lib64/"):
        for major in range(min(version.value // 1000, 13), 11, -1):
            try:
                return ctypes.CDLL(f"{folder}libcublas.so.{major}")
            except OSError:
                continue
    sys.exit("cannot load cuBLAS")


def main(index, name, m, n, k):
    driver = ctypes.CDLL("libcuda.so.1")
    call(driver.cuInit, 0)
    gpu = ctypes.c_int()
    call(driver.cuDeviceGet, byref(gpu), index)
    call(driver.cuCtxSetCurrent, new(driver.cuDevicePrimaryCtxRetain, gpu))
    stream = new(driver.cuStreamCreate, NON_BLOCKING)
    cublas = load_cublas(driver)
    handle = new(cublas.cublasCreate_v2)
    call(cublas.cublasSetStream_v2, handle, stream)
    call(cublas.cublasSetMathMode, handle, FULL_PRECISION_REDUCTIONS)

    # Random operands, because a GPU multiplying zeros draws less power and clocks higher.
    chunk = np.random.default_rng(0).standard_normal(CHUNK).astype(name)
    pinned = new(driver.cuMemHostAlloc, c_size_t(chunk.nbytes), PORTABLE)
    ctypes.memmove(pinned, chunk.ctypes.data, chunk.nbytes)

    def operand(elements):
        size = elements * chunk.itemsize
        start = new(driver.cuMemAlloc_v2, c_size_t(size))
        for at in range(0, size, chunk.nbytes):
            length = c_size_t(min(chunk.nbytes, size - at))
            call(driver.cuMemcpyHtoDAsync_v2, c_void_p(start.value + at), pinned, length, stream)
        return start

    operand_type, c_type, compute_type = TYPES[name]
    scalar = ctypes.c_double if name == "float64" else ctypes.c_float
    a, b = operand(m * k), operand(k * n)
    c = new(driver.cuMemAlloc_v2, c_size_t(m * n * ctypes.sizeof(scalar)))

    def seconds():
        call(driver.cuStreamSynchronize, stream)
        start = time.perf_counter()
        # Row-major C = A B is column-major C' = B' A'.
        call(cublas.cublasGemmEx, handle, 0, 0, n, m, k, byref(scalar(1)), b, operand_type, n, a, operand_type, k,
             byref(scalar(0)), c, c_type, n, compute_type, -1)
        call(driver.cuStreamSynchronize, stream)
        return time.perf_counter() - start

    print(min(seconds() for _ in range(3)))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))
