"""Answers the questions of the tests with NumPy.

Each question is a line of JSON, and then its operands as float64. Each answer is the
number of its elements, as int64, and then three arrays of float64: NumPy's result, and
the same computed in long double, as a rounded part and the rest in units of its last place.
"""

import json
import sys
import warnings

import numpy as np

warnings.simplefilter("ignore")
read, write = sys.stdin.buffer, sys.stdout.buffer

while line := read.readline():
    q = json.loads(line)
    dtype = np.dtype(q["DType"])
    size = 8 * q["Rows"] * q["Cols"]
    operands = {name: np.frombuffer(read.read(size)).reshape(q["Rows"], q["Cols"]) for name in q["Operands"]}

    def compute(t):
        names = {name: x.astype(t) for name, x in operands.items()}
        return np.asarray(eval(q["Python"], {"np": np, "ddof": q["DDof"], "k": q["K"], **names}))

    precise = compute(np.longdouble).astype(np.longdouble)
    rounded = precise.astype(dtype)
    last_place = np.spacing(np.minimum(np.abs(rounded), np.nextafter(np.finfo(dtype).max, 0, dtype=dtype)))
    write.write(np.int64(precise.size).tobytes())
    for part in compute(dtype), rounded, np.nan_to_num((precise - rounded) / last_place):
        write.write(part.astype(np.float64).tobytes())
