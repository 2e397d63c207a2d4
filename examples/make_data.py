"""Writes each example's data/ folder, and in expected/ the results that NumPy, SciPy or scikit-learn gets.

expected/NAME.npy is the output out/NAME.*, computed in float64 and then rounded
to the output's type; expected/NAME.csv is that output as a table, whose fractions may differ by rounding.
Outputs that depend on randn's values have none.
Run it with NumPy, pyarrow, SciPy and scikit-learn installed: python examples/make_data.py
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

rng = np.random.default_rng(0)


def place(name):
    path = Path(__file__).parent / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save(name, values, dtype="float32", order="C"):
    """Stores values, and returns what was stored as float64."""
    stored = np.asarray(values, dtype=dtype, order=order)
    np.save(place(name), stored)
    return stored.astype("float64")


def save_csv(name, **columns):
    """Stores columns as gemmbatch does: a matrix as NAME_0, NAME_1 and so on. Each number keeps its type's digits."""
    plain = {}
    for title, values in columns.items():
        values = np.asarray(values)
        plain |= {title: values} if values.ndim == 1 else {f"{title}_{j}": column for j, column in enumerate(values.T)}
    place(name).write_text("".join(",".join(map(str, row)) + "\n" for row in [plain, *zip(*plain.values())]))


def save_documents(example, x):
    """Stores the rows with ids, in two Parquet files, and returns the ids."""
    ids = np.array([f"doc-{i:03}" for i in range(len(x))])
    for part, rows in enumerate(np.split(np.arange(len(x)), 2)):
        pq.write_table(pa.table({"id": ids[rows], "embedding": list(x[rows])}), place(f"{example}/data/part-{part}.parquet"))
    return ids


def normal(*shape):
    return rng.standard_normal(shape)


def unit_rows(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def chain():
    a = save("chain/data/a.npy", normal(40, 24))
    b = save("chain/data/b.npy", normal(40, 16), order="F")
    c = save("chain/data/c.npy", normal(4, 16))
    save("chain/expected/result.npy", a.T @ b @ c.T)


def covariance():
    mixing = normal(6, 6)
    sizes = {1: 40, 2: 40, 10: 25}
    x = np.vstack([save(f"covariance/data/part-{i}.npy", 10 + normal(n, 6) @ mixing) for i, n in sizes.items()])
    save("covariance/expected/mean.npy", x.mean(axis=0, keepdims=True))
    save("covariance/expected/covariance.npy", np.cov(x, rowvar=False))


def relationship():
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, 150), (16, 150))
    calls[rng.random(calls.shape) < 0.05] = -1
    calls[:, 7] = -1
    g = save("relationship/data/genotypes.npy", calls, "int8")
    g[g == -1] = np.nan
    p = np.nanmean(g, axis=0) / 2
    z = np.nan_to_num(g - 2 * p)
    save("relationship/expected/relationship.npy", z @ z.T / (2 * np.nansum(p * (1 - p))))


def embeddings():
    x = normal(48, 32).astype("float16")
    for part, ids in enumerate(np.split(np.arange(len(x)), 2)):
        vectors = pa.FixedSizeListArray.from_arrays(pa.array(x[ids].ravel()), x.shape[1])
        table = pa.table({"id": ids, "title": [f"page {i}" for i in ids], "embedding": vectors})
        with pa.ipc.new_file(place(f"embeddings/data/2027-01-01/part-{part}.arrow"), table.schema) as writer:
            writer.write_table(table)
    w = save("embeddings/data/projection.npy", normal(8, 32))
    save("embeddings/expected/projected.npy", unit_rows(x @ w.T), "float16")


def neighbours():
    q = save("neighbours/data/queries.npy", normal(6, 12))
    x = save("neighbours/data/corpus.npy", normal(80, 12))
    s = unit_rows(q) @ unit_rows(x).T
    ids = np.argsort(-s, axis=1, kind="stable")[:, :5]
    save("neighbours/expected/scores.npy", np.take_along_axis(s, ids, axis=1))
    save("neighbours/expected/ids.npy", ids, "int64")


def lowrank():
    w = save("lowrank/data/weights.npy", normal(32, 24), "float16")
    a, b = (normal(4, 24) / 4).astype("float32"), (normal(32, 4) / 4).astype("float32")
    np.savez(place("lowrank/data/adapter.npz"), lora_A=a, lora_B=b)
    save("lowrank/expected/merged.npy", w + 8 / 4 * b.astype("float64") @ a, "float16")


def rangefinder():
    x = save("rangefinder/data/x.npy", normal(60, 4) @ normal(4, 16))
    q, _ = np.linalg.qr(x @ normal(16, 6))
    save("rangefinder/expected/kept.npy", [[np.linalg.norm(q.T @ x) / np.linalg.norm(x)]])


def similar():
    x = (normal(5, 16)[rng.integers(0, 5, 24)] + normal(24, 16) / 2).astype("float32")
    ids = np.array([f"doc-{i:03}" for i in range(len(x))])
    for part, rows in enumerate(np.split(np.arange(len(x)), 2)):
        table = pa.table({"id": ids[rows], "title": [f"Page {i}" for i in rows], "embedding": list(x[rows])})
        pq.write_table(table, place(f"similar/data/part-{part}.parquet"))
    s = unit_rows(x.astype("float64")) @ unit_rows(x.astype("float64")).T
    best = np.argsort(-s, axis=1)[:, 1:4]
    titles = [f"Page {i}" for i in range(len(x))]
    save_csv("similar/expected/similar.csv", id=ids, title=titles, like=ids[best], score=np.take_along_axis(s, best, 1).round(2))


def pca():
    x = (3 + normal(40, 10) * 0.7 ** np.arange(10) @ normal(10, 10)).astype("float32")
    ids = save_documents("pca", x)
    x = x.astype("float64")
    plain, white = PCA(3).fit(x), PCA(3, whiten=True).fit(x)
    save("pca/expected/components.npy", plain.components_)
    save("pca/expected/variances.npy", plain.explained_variance_)
    save_csv("pca/expected/scores.csv", id=ids, score=plain.transform(x).astype("float32"), whitened=white.transform(x).astype("float32"))


def longley():
    """data/longley.csv and these certified values are from NIST's Statistical Reference Datasets."""
    certified = [-3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683, -1.03322686717359, -0.0511041056535807, 1829.15146461355]
    save("longley/expected/coefficients.npy", certified, "float64")


def regression():
    area, age, distance = (rng.uniform(low, high, 30).round(1) for low, high in [(30, 200), (0, 90), (0.5, 25)])
    price = (50 + 3 * area - 0.8 * age - 6 * distance + 20 * normal(30)).round(1)
    houses = [f"house-{i:02}" for i in range(len(price))]
    save_csv("regression/data/houses.csv", id=houses, area=area, age=age, distance=distance, floor_area=area, price=price)
    x = np.column_stack([area, age, distance, area])
    with_ones = np.column_stack([np.ones(len(x)), x])
    least, ridge = np.linalg.lstsq(with_ones, price)[0], Ridge(alpha=100).fit(x, price)
    save_csv("regression/expected/coefficients.csv", least_squares=least, ridge=[ridge.intercept_, *ridge.coef_])
    save_csv("regression/expected/fitted.csv", id=houses, least_squares=with_ones @ least, ridge=ridge.predict(x))


def kmeans():
    rng = np.random.default_rng(1)
    x = 2 * rng.standard_normal((4, 6))[rng.integers(0, 4, 60)] + rng.standard_normal((60, 6))
    ids = save_documents("kmeans", x)
    fitted = KMeans(4, init=x[:4], n_init=1, max_iter=20, tol=0).fit(x)
    save("kmeans/expected/centres.npy", fitted.cluster_centers_, "float64")
    save_csv("kmeans/expected/clusters.csv", id=ids, cluster=fitted.labels_)


def rsvd():
    rng = np.random.default_rng(2)
    x = save("rsvd/data/x.npy", 1 + rng.standard_normal((50, 40)) * 0.8 ** np.arange(40) @ rng.standard_normal((40, 40)))
    fitted = PCA(10, svd_solver="full").fit(x)
    save("rsvd/expected/components.npy", fitted.components_)
    save("rsvd/expected/variances.npy", fitted.explained_variance_)


def nearest():
    x = (1000 + np.random.default_rng(3).standard_normal((30, 8))).astype("float32")
    x[[7, 19, 26]] = x[[2, 2, 11]]
    ids, others = save_documents("nearest", x), np.diag(np.full(len(x), np.inf))
    distances, cosines = (cdist(x.astype("float64"), x.astype("float64"), metric) + others for metric in ["euclidean", "cosine"])
    near, aligned = (np.argsort(d, axis=1, kind="stable")[:, :3] for d in [distances, cosines])
    save_csv("nearest/expected/nearest.csv", id=ids, near=ids[near], distance=np.sort(distances)[:, :3].astype("float32"), aligned=ids[aligned])


def duplicates():
    rng = np.random.default_rng(4)
    x = (rng.standard_normal((30, 16))[rng.integers(0, 30, 40)] + 0.15 * rng.standard_normal((40, 16))).astype("float32")
    ids, u = save_documents("duplicates", x), unit_rows(x.astype("float64"))
    a, b = np.nonzero(np.triu(u @ u.T, 1) > 0.97)
    save_csv("duplicates/expected/duplicates.csv", a=ids[a], b=ids[b], cosine=(u @ u.T)[a, b].astype("float32"))


for example in [chain, covariance, relationship, embeddings, neighbours, lowrank, rangefinder, similar, pca, longley, regression, kmeans, rsvd,
                nearest, duplicates]:
    example()
