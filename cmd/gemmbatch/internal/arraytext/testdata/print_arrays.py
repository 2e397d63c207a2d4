"""Writes random arrays as JSON: the elements that NumPy shows, and its text."""

import base64
import json

import numpy as np

SHAPES = [(), (), (1,), (2,), (40,), (1001,), (0, 3), (1, 1), (3, 4), (2, 30), (40, 40), (400, 3), (2, 700)]
random = np.random.default_rng(1)


def random_array():
    shape = SHAPES[random.integers(len(SHAPES))]
    dtype = random.choice(["float32", "float64", "int64", "uint64", "bool"], p=[0.4, 0.4, 0.1, 0.05, 0.05])
    if dtype in ("uint64", "bool"):
        return np.asarray(random.integers(0, 1, shape, "uint64", endpoint=True) << np.uint64(63)).astype(dtype)
    if dtype == "int64":
        return np.asarray(random.integers(-5, 10 ** random.integers(1, 18), shape))
    exponent = random.integers(-6, 18) if random.random() < 0.9 else random.integers(-45, 37)
    values = random.uniform(1, 9, shape) * random.choice([-1, 1], shape) if random.random() < 0.5 else random.normal(size=shape)
    if random.random() < 0.5:
        values = np.round(values, random.integers(0, 4))
    values = np.asarray(values * 10.0**exponent, dtype)
    if random.random() < 0.3:
        special = random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-4, 1e6, 1e8], shape)
        values = np.where(random.random(shape) < random.random(), special, values).astype(dtype)
    return values


def case(array):
    whole = shown = np.atleast_2d(array)
    for axis, length in enumerate(whole.shape):
        if array.size > 1000 and length > 6:
            shown = shown.take([0, 1, 2, -3, -2, -1], axis)
    return {
        "Rows": whole.shape[0], "Cols": whole.shape[1], "Rank": array.ndim,
        "ShownRows": shown.shape[0], "ShownCols": shown.shape[1],
        "DType": array.dtype.name, "Data": base64.b64encode(shown.tobytes()).decode(), "Text": str(array),
    }


# Earlier versions write large float32 values without an exponent.
recent = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
print(json.dumps([case(random_array()) for _ in range(1000 if recent else 0)]))
