"""Compares random searches with NumPy: rankings, extremes and pairs, of products and distances.

Elements are small whole numbers, so every score is exact, ties abound, and results must be equal.
Usage: searches.py PROGRAM FOLDER [--first SEED] [--count N]
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.spatial.distance import cdist

np.seterr(all="ignore")

# Each makes scores of S. The vectors r and s go with its rows, c and d with its columns; r and c are positive.
MAPS = [
    "-S", "S * 3", "S / -7", "5 - S", "S * r", "S / c", "S + s", "S - d", "d - S", "S * s", "d * S", "S / (r * c)",
    "s + d - 2 * S", "sqrt(maximum(S, 0))", "clip(S, -40, 400)", "where(d > 0, S, -inf)", "abs(S)", "floor(S / 8)",
    "fill_diagonal(S, inf)", "fill_diagonal(S, -inf)", "fill_diagonal(S, 0)", "tril(S, -1)",
]
MASKS = [
    "S > t", "t < S", "S <= u", "triu(S >= t, 1)", "tril(S < u)", "triu(S, 1) > maximum(t, 0)", "(S > t) & (S < t + 50)",
    "(S < u) & (d > 0)", "S + s > t + d", "(S > t) | (S < u)", "(S > u) & (s > 2)",
]


def fill_diagonal(a, value):
    a = a.copy()
    np.fill_diagonal(a, value)
    return a


def numpy(text, values):
    return eval(text, {**vars(np), "fill_diagonal": fill_diagonal}, values)


def points(rng, rows, cols, dtype):
    x = rng.integers(-6, 7, (rows, cols)).astype(dtype)
    kind = rng.integers(6)
    if kind == 0:
        x += 40
    elif kind == 1:
        x = x[rng.integers(0, rng.choice([3, max(1, rows // 3)]), rows) % rows]
    elif kind == 2:
        x = x // 4 + 9 * x[np.sort(rng.integers(0, 5, rows)) % rows]
    if rng.random() < 0.25:
        x[rng.integers(0, rows, 2), rng.integers(0, cols, 2)] = np.nan
    if rng.random() < 0.25:
        x[rng.integers(0, rows, 2)] = 0
    return x


def top(s, k, largest):
    order = np.argsort(-s if largest else s, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(s, order, axis=1)
    return values, np.where(np.isnan(values), -1, order)


def draw(rng, folder):
    """Returns a job, and what its outputs should be."""
    dtype, cols = rng.choice(["f4", "f4", "f8"]), rng.choice([24, 70, 130, 200])
    m, n = [(1900, 1900), (600, 5000), (5000, 700), (40, 9000), (2, 900)][rng.choice(5, p=[0.4, 0.2, 0.25, 0.1, 0.05])]
    v = {"Q": points(rng, m, cols, dtype), "r": rng.integers(1, 9, (m, 1)), "s": rng.integers(-4, 5, (m, 1))}
    v |= {"X": points(rng, n, cols, dtype), "c": rng.integers(1, 9, (1, n)), "d": rng.integers(-4, 5, (1, n))}
    v = {name: np.asarray(x, dtype, order=rng.choice(["C", "C", "F"])) for name, x in v.items()}
    job = {"inputs": {name: name + ".npy" for name in v}, "outputs": {}, "options": {"memory": rng.choice(["56MiB", "80MiB", "1GiB"])}}
    for name, x in v.items():
        np.save(folder / name, x)
    other, metric = "Q" if m == n else "X", rng.choice(["", "sqeuclidean", "euclidean"])
    if metric:
        steps, scores = [f'cdist(Q, {other}, "{metric}")'], cdist(v["Q"], v[other], "sqeuclidean").astype(dtype)
        scores = np.sqrt(scores) if metric == "euclidean" else scores
    else:
        steps, scores = [f"Q @ {other}.T"], v["Q"] @ v[other].T
    for text in rng.choice(MAPS, rng.choice(4, p=[0.2, 0.4, 0.3, 0.1])):
        steps.append(text.replace("S", f"S{len(steps) - 1}"))
        scores = numpy(text, v | {"S": scores})
    job["steps"] = {f"S{i}": text for i, text in enumerate(steps)} | {"S": f"S{len(steps) - 1}"}

    goal, wanted = rng.choice(["top", "extreme", "pairs"], p=[0.35, 0.25, 0.4]), {}
    if goal == "top":
        largest, k, fewer = rng.random() < 0.5, *np.sort(rng.integers(1, 12, 2))[::-1]
        wanted = {f"topk(S, {fewer}, largest={largest})": top(scores, fewer, largest)[0], f"argtopk(S, {k}, largest={largest})": top(scores, k, largest)[1]}
    elif goal == "extreme":
        name, axis = rng.choice(["min", "max"]), rng.choice([1, 1, 0])
        wanted = {f"{f}(S, axis={axis})": getattr(np, f)(scores, axis=axis, keepdims=True) for f in [name, "arg" + name]}
    for i, text in enumerate(wanted):
        job["steps"][f"o{i}"], job["outputs"][f"o{i}"] = text, f"o{i}.npy"
    wanted = {f"o{i}.npy": x for i, x in enumerate(wanted.values())}
    if goal == "pairs":
        share, finite = rng.choice([0, 1e-4, 1e-2, 0.2]), np.append(scores[np.isfinite(scores)][::7], 0)
        limits = {name: int(x) for name, x in zip("ut", np.quantile(finite, [share, 1 - share]))}
        where = rng.choice(MASKS)
        columns = {"i": f"arange({m})[:, None]", "j": f"arange({n})", "score": "S", "both": "S * S - r", "of": "c"}
        columns = {name: text for name, text in columns.items() if name in "ij" or rng.random() < 0.6}
        job["steps"] |= {name: str(x) for name, x in limits.items()}
        job["outputs"]["pairs"] = {"path": "pairs.parquet", "where": str(where), "columns": columns}
        v |= limits | {"S": scores}
        mask = numpy(where, v)
        wanted["pairs.parquet"] = {name: np.broadcast_to(numpy(text, v), mask.shape)[mask] for name, text in columns.items()}
    return job, wanted


def check(program, folder, seed, options):
    """Returns the methods that the plan has."""
    rng = np.random.default_rng(seed)
    job, wanted = draw(rng, folder)
    (folder / "job.yaml").write_text(json.dumps(job, indent=1))
    options = [f"--threads={rng.integers(1, 5)}", *options, folder / "job.yaml"]
    plan = subprocess.run([program, "plan", *options], check=True, stdout=subprocess.PIPE, text=True).stdout
    subprocess.run([program, "run", "--quiet", *["--verify"] * (rng.random() < 0.1), *options], check=True)
    for name, want in wanted.items():
        if isinstance(want, dict):
            table = pq.read_table(folder / name)
            for column, values in want.items():
                np.testing.assert_array_equal(table[column].to_numpy(), values, err_msg=column)
        else:
            np.testing.assert_array_equal(np.load(folder / name), want, err_msg=name)
    kinds = {line.split()[1] + line.partition("thread")[2].lstrip("s") for line in plan.splitlines() if line.startswith("  in ")}
    return {("pairs from " if "pairs.parquet" in wanted else "") + kind for kind in kinds}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=30)
    args, options = parser.parse_known_args()
    failures, seen = 0, {}
    for seed in range(args.first, args.first + args.count):
        folder = args.folder / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            for kind in check(args.program, folder, seed, options):
                seen[kind] = seen.get(kind, 0) + 1
            shutil.rmtree(folder)
        except (AssertionError, subprocess.CalledProcessError) as error:
            failures += 1
            print(f"seed {seed} fails in {folder}: {str(error)[:600]}")
    print(*(f"{count} {kind}" for kind, count in sorted(seen.items())), sep="\n")
    sys.exit(failures > 0)


main()
