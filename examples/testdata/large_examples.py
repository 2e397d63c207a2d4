"""Runs the examples that have recurrences on data that is larger than their memory, or awkward."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cluster import KMeans


def prepare(folder, example):
    (folder / example / "data").mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(Path(__file__).parent.parent / example / "job.yaml", folder / example)).parent


def run(program, folder, *flags):
    """Returns the bytes that the job read."""
    done = subprocess.run([program, "run", "job.yaml", "--force", "--report=-", *flags], cwd=folder, check=True, capture_output=True, text=True)
    assert not done.stderr, done.stderr
    return json.loads(done.stdout)["bytes_read"]


def cluster(program, folder, x, k, rounds):
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])
    pq.write_table(pa.table({"id": np.arange(len(x)).astype(str), "embedding": vectors}), folder / "data/x.parquet", row_group_size=10_000)
    read = run(program, folder, "--memory=64MiB", f"--set=k={k}", f"--set=rounds={rounds}")
    return np.load(folder / "out/centres.npy"), np.loadtxt(folder / "out/clusters.csv", int, delimiter=",", skiprows=1)[:, 1], read


def kmeans(program, folder, rng):
    x = 100 + rng.standard_normal((30, 48))[rng.integers(0, 30, 100_000)] + rng.standard_normal((100_000, 48))
    for rounds in (1, 6):
        centres, labels, read = cluster(program, folder, x, 25, rounds)
        fitted = KMeans(25, init=x[:25], n_init=1, max_iter=rounds, tol=0, algorithm="lloyd").fit(x)
        assert fitted.n_iter_ == rounds
        np.testing.assert_allclose(centres, fitted.cluster_centers_, rtol=1e-12)
        np.testing.assert_array_equal(labels, fitted.labels_)
        # One more pass labels the rows, and another may unpack them.
        assert read < (rounds + 2.5) * x.nbytes, read / x.nbytes


def empty_cluster(program, folder, rng):
    """Two centres start alike, on a row that is far from the rest. The second never gets a row."""
    x = np.vstack([np.full((2, 5), 50), rng.standard_normal((500, 5))]).astype("float32")
    centres, labels, _ = cluster(program, folder, x, 5, 10)
    fitted = KMeans(3, init=x[2:5], n_init=1, max_iter=10, tol=0).fit(x[2:].astype("float64"))
    np.testing.assert_allclose(centres, np.vstack([x[:2], fitted.cluster_centers_]), atol=1e-5)
    np.testing.assert_array_equal(labels, [0, 0, *(2 + fitted.labels_)])


def rsvd(program, folder, rng):
    m, n = 3000, 5000
    u, v = (np.linalg.qr(a - a.mean(axis=0))[0] for a in (rng.standard_normal((m, 60)), rng.standard_normal((n, 60))))
    s = 1000 * 0.85 ** np.arange(60)
    x = (rng.standard_normal(n) + u * s @ v.T).astype("float32")
    np.save(folder / "data/x.npy", x)
    read = run(program, folder, "--memory=64MiB")
    signs = np.sign(v[np.abs(v).argmax(axis=0), np.arange(60)])
    np.testing.assert_allclose(np.load(folder / "out/components.npy"), (v * signs).T[:10], atol=1e-6)
    np.testing.assert_allclose(np.load(folder / "out/variances.npy"), s[:10] ** 2 / (m - 1), rtol=1e-5)
    # The mean, the rounds and the two products after them.
    assert read < (1 + 8 + 2.5) * x.nbytes, read / x.nbytes


if __name__ == "__main__":
    for check, example in (kmeans, "kmeans"), (empty_cluster, "kmeans"), (rsvd, "rsvd"):
        check(sys.argv[1], prepare(Path(sys.argv[2]), example), np.random.default_rng(0))
