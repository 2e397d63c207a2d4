"""Fails unless results agree: compare.py signed|unsigned TOLERANCE|0 OURS THEIRS... Prints the largest difference."""
import sys

import numpy as np

import files

# Shares of the largest element. They allow for NumPy's long sums in float32. For
# indices it is the share that differs, since rounding can swap a near tie.
TOLERANCE = {"float16": 2e-3, "float32": 2e-4, "float64": 1e-11, "int64": 2e-3, "int8": 0, "bool": 0}
BLOCK = 1 << 18


def difference(ours, theirs, signed):
    if ours.dtype.kind in "ib":
        return np.mean(ours != theirs)
    ours, theirs = ours.reshape(-1), theirs.reshape(-1)
    gaps, sizes = [], []
    for i in range(0, ours.size, BLOCK):
        a, b = ours[i : i + BLOCK], theirs[i : i + BLOCK]
        gaps.append(np.abs(a - b if signed else np.abs(a) - np.abs(b)).max())
        sizes.append(np.abs(b).max())
    return np.max(gaps) / np.max(sizes)


def ids(path):
    import pyarrow.parquet as pq

    table = pq.read_table(path)
    return table["id"].to_pylist() if "id" in table.column_names else None


sign, allowed, our_path, *their_paths = sys.argv[1:]
ours, largest = files.load(our_path, "r"), 0.0
for path in their_paths:
    theirs = files.load(path, "r")
    if path.endswith(".csv"):  # the shortest digits of a float32 are not unique
        ours, theirs = ours.astype("f4"), theirs.astype("f4")
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        sys.exit(f"results differ: ours is {ours.dtype} {ours.shape} and {path} is {theirs.dtype} {theirs.shape}")
    if path.endswith(".parquet") and ids(path) != ids(our_path):
        sys.exit(f"results differ: {path} has other ids than ours")
    gap = float(difference(ours, theirs, sign == "signed"))
    if not gap <= (float(allowed) or TOLERANCE[ours.dtype.name]):
        sys.exit(f"results differ: {path} is {gap:.2g} from ours")
    largest = max(largest, gap)
print(largest)
