"""Gives lstsq and svd matrices that are ill-conditioned or lack rank, in every shape that is planned differently."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def run(program, folder, inputs, steps, outputs):
    for name, x in inputs.items():
        np.save(folder / f"{name}.npy", x)
    job = {"inputs": {name: f"{name}.npy" for name in inputs}, "steps": steps, "outputs": {name: f"out/{name}.npy" for name in outputs}}
    if len(inputs["X"]) == 30_011:
        pq.write_table(pa.table({f"c{i}": column for i, column in enumerate(inputs["X"].T)}), folder / "X.parquet", row_group_size=7000)
        job["inputs"]["X"] = "X.parquet"
    (folder / "job.yaml").write_text(json.dumps(job))
    subprocess.run([program, "run", "--force", "--memory=64MiB", "--threads=3", folder / "job.yaml"], check=True)
    return [np.load(folder / f"out/{name}.npy") for name in outputs]


def matrices(rng, m, n):
    side = min(m, n)
    u, v = (np.linalg.qr(rng.standard_normal((length, side)))[0] for length in (m, n))
    yield "condition 1e7", u * np.logspace(0, -7, side) @ v.T
    yield "rank 3", rng.integers(-3, 4, (m, 3)) @ rng.integers(-3, 4, (3, n)) * 1.0
    yield "equal values, near overflow", u @ v.T * 1e200
    yield "zeros", np.zeros((m, n))


def close(got, want, tolerance):
    assert got.shape == want.shape and np.abs(got - want).max() <= tolerance, np.abs(got - want).max()


def main(program, folder):
    rng = np.random.default_rng(0)
    for m, n in [(40, 30), (30, 40), (3000, 21), (21, 3000), (30_011, 18), (18, 30_011)]:
        for kind, x in matrices(rng, m, n):
            print(m, n, kind, flush=True)
            values, y = np.linalg.svd(x, compute_uv=False), rng.standard_normal((m, 2))
            for k in (None, 5):
                u, s, vt = run(program, folder, {"X": x}, {"U, s, Vt": f"svd(X, k={k})"}, ["U", "s", "Vt"])
                close(s, values[:k], 1e-13 * values[0])
                close(u.T @ u, np.eye(len(s)), 1e-13)
                close(vt @ vt.T, np.eye(len(s)), 1e-13)
                close(x @ vt.T, u * s, 1e-13 * values[0])
                close(u.T @ x, s[:, None] * vt, 1e-13 * values[0])
                assert (vt.max(axis=1) >= -vt.min(axis=1) - 1e-15).all()
            got, vector = run(program, folder, {"X": x, "Y": y}, {"B": "lstsq(X, Y)", "b": "lstsq(X, Y[:, 1])"}, ["B", "b"])
            want = np.linalg.lstsq(x, y)[0]
            # The normal equations would keep two digits at most of the first kind.
            tolerance = (1e-6 if "condition" in kind else 1e-11) * np.abs(want).max()
            close(got, want, tolerance)
            close(vector, want[:, 1], tolerance)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
