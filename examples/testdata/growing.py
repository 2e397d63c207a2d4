"""Adds a shard to a hundred. Each job must read little more than that shard, and be about as close to the truth as a full run."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS, COLS = 400, 24
CENTRED = {"Z": "X - mean(X, axis=0)"}
JOBS = {
    "covariance": CENTRED | {"out": "Z.T @ Z / (rows(X) - 1)"},
    "correlation": {"Z": "(X - mean(X, axis=0)) / std(X, axis=0)", "out": "Z.T / rows(X) @ Z"},
    "deviations": {"out": "vstack([std(X, axis=0), var(X, axis=0, ddof=1), norm(X, axis=0)])"},
    "components": CENTRED | {"_, out": "eigh(Z.T @ Z, k=3)"},
    "singular": CENTRED | {"_, _, out": "svd(Z, k=3)"},
    "regression": {"out": "lstsq(hstack([X - offset, ones(rows(X), 1)]), y)[:-1]"},
    "centred_regression": CENTRED | {"out": "lstsq(Z, y - mean(y))"},
    "ridge": CENTRED | {"out": "solve(Z.T @ Z + 10 * eye(cols(X)), Z.T @ (y - mean(y)))"},
    "neighbours": {"out": "argtopk(cdist(Q, X), 5, largest=False)"},
    "cosines": {"out": 'topk(cdist(Q, X, metric="cosine"), 5, largest=False)'},
}


def truths(x, y, q):
    x, y, q = (a.astype(np.longdouble) for a in (x, y, q))
    z = x - x.mean(axis=0)
    z -= z.mean(axis=0)
    gram, moment = (z.T @ z).astype(float), (z.T @ (y - y.mean())).astype(float)
    v = np.linalg.eigh(gram)[1][:, :-4:-1]
    v *= np.sign(v[np.abs(v).argmax(axis=0), range(3)])
    spread, unit = np.sqrt(np.diag(gram)), x / np.linalg.norm(x, axis=1, keepdims=True)
    return {
        "covariance": gram / (len(x) - 1),
        "correlation": gram / np.outer(spread, spread),
        "deviations": np.vstack([spread / np.sqrt(len(x)), spread**2 / (len(x) - 1), np.linalg.norm(x, axis=0)]),
        "components": v,
        "singular": v.T,
        "regression": np.linalg.solve(gram, moment),
        "centred_regression": np.linalg.solve(gram, moment),
        "ridge": np.linalg.solve(gram + 10 * np.eye(COLS), moment),
        "neighbours": np.array([np.argsort(((x - row) ** 2).sum(axis=1), kind="stable")[:5] for row in q]),
        "cosines": np.array([np.sort(((unit - row / np.linalg.norm(row)) ** 2).sum(axis=1) / 2)[:5] for row in q]),
    }


def run(program, job, *flags):
    done = subprocess.run([program, "run", job, "--report=-", *flags], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)["bytes_read"], np.load(job.with_suffix(".npy"))


def check(program, folder, dtype, offset, rng):
    folder.mkdir()
    # The data drifts, so that each shard moves the mean.
    x = (offset + rng.standard_normal((101 * ROWS, COLS)) * 0.9 ** np.arange(COLS) + np.linspace(0, 1, 101 * ROWS)[:, None] ** 9).astype(dtype)
    y, q = ((x - offset) @ rng.standard_normal(COLS) + rng.standard_normal(len(x))).astype(dtype), x[[5, 20_000, -5, -300]] + dtype(0.01)
    np.save(folder / "q.npy", q)

    def add(number):
        rows = slice(number * ROWS, (number + 1) * ROWS)
        if dtype == np.float64:
            np.save(folder / f"x-{number}.npy", x[rows])
            np.save(folder / f"y-{number}.npy", y[rows])
        else:
            vectors = pa.FixedSizeListArray.from_arrays(pa.array(x[rows].ravel()), COLS)
            pq.write_table(pa.table({"embedding": vectors, "y": y[rows]}), folder / f"x-{number}.parquet", compression="zstd")

    inputs, more = {"X": "x-*.npy", "y": "y-*.npy", "Q": "q.npy"}, {}
    if dtype == np.float32:
        inputs, more = {"X": {"path": "x-*.parquet", "columns": ["embedding"]}, "Q": "q.npy"}, {"y": 'X["y"]'}
    jobs = {name: folder / f"{name}.yaml" for name in JOBS}
    for name, job in jobs.items():
        job.write_text(json.dumps({"inputs": inputs, "steps": JOBS[name] | more | {"offset": offset}, "outputs": {"out": f"{name}.npy"}}))
    # The last few shards come one by one, so that errors could build up.
    for number in range(101):
        add(number)
        if number == 0 or 97 < number < 100:
            for job in jobs.values():
                run(program, job)

    for name, truth in truths(x, y, q).items():
        plan = subprocess.run([program, "plan", jobs[name]], check=True, capture_output=True, text=True).stdout
        assert f"{ROWS} new rows after {100 * ROWS} saved" in plan, plan
        (read, continued), (all_read, full) = run(program, jobs[name]), run(program, jobs[name], "--force")
        ours, theirs = (float((np.abs(got - truth) / np.abs(truth).max(axis=-1, keepdims=True)).max()) for got in (continued, full))
        print(f"{dtype.__name__} {name}: read {read / x.nbytes:.1%} of X, error {ours:.1e}; in full {all_read / x.nbytes:.0%}, {theirs:.1e}")
        assert read < 0.02 * x.nbytes <= 0.02 * all_read and continued.dtype == full.dtype
        assert ours <= 10 * theirs + 8 * np.finfo(dtype).eps
        assert name != "covariance" or (continued == continued.T).all()


if __name__ == "__main__":
    for dtype, offset in (np.float32, 100), (np.float64, 1e6):
        check(sys.argv[1], Path(sys.argv[2]) / dtype.__name__, dtype, offset, np.random.default_rng(0))
