"""Holds gemmbatch's error on chains of products to that of NumPy in the order written.

The data cancels: each matrix is nearly annihilated by a neighbour, so that an order which
multiplies others first loses digits. The truth is computed in long double.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

# Each order rounds differently.
ALLOWED = 10
CHAINS = [
    "(X @ A).T @ (X @ B)",
    "X.T @ (X @ B)",
    "(X @ A).T @ X",
    "(X @ A).T @ (X @ B) @ C",
    "C.T @ (X @ A).T @ (X @ A) @ C",
    "(2 * (X @ A)).T @ (X @ B) / 3",
    "X @ A @ C",
    "(X @ A) @ ((X @ B).T @ (X @ A))[:, :3]",
]


def offset(rng, n, d, k):
    """A large common mean, which the zero-sum columns of A and B take off."""
    a, b = (m - m.mean(axis=0) for m in rng.standard_normal((2, d, k)))
    return 1000 + rng.standard_normal((n, d)), a, b


def whitened(rng, n, d, k):
    """Zero-mean data of condition 1e4, which A and B whiten."""
    basis, scales = np.linalg.qr(rng.standard_normal((d, d)))[0], np.logspace(0, -4, d)
    a, b = (basis / scales @ m for m in rng.standard_normal((2, d, k)))
    return rng.standard_normal((n, d)) * scales @ basis.T, a, b


def main(program, folder):
    faults = 0
    for seed, (data, dtype) in enumerate((data, dtype) for data in (offset, whitened) for dtype in ("float32", "float64")):
        rng = np.random.default_rng(seed)
        n, d, k = (100_000, 16, 32) if dtype == "float32" else (10_000, 8, 24)
        values = dict(zip("XABC", (m.astype(dtype) for m in (*data(rng, n, d, k), rng.standard_normal((k, k))))))
        for name, value in values.items():
            np.save(folder / f"{name}.npy", value)
        exact = {name: value.astype("float64" if dtype == "float32" else np.longdouble) for name, value in values.items()}
        for chain in CHAINS:
            subprocess.run([program, "eval", chain, *(f"{name}={name}.npy" for name in values), "-o", "out.npy"], cwd=folder, check=True)
            truth = eval(chain, {}, exact)
            ours, theirs = (np.linalg.norm(x - truth) / np.linalg.norm(truth) for x in (np.load(folder / "out.npy"), eval(chain, {}, values)))
            faults += not ours <= ALLOWED * theirs
            print(f"{'' if ours <= ALLOWED * theirs else 'WRONG '}{data.__name__} {dtype} {chain}: {ours:.1e}, NumPy {theirs:.1e}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
