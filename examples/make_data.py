"""Writes each example's data/ folder, and in expected/ the results NumPy gets.

expected/NAME.npy is the output out/NAME.*, computed in float64 and then rounded
to the output's type; expected/NAME.csv is that output as it is. Outputs that depend on randn's values have none.
Run it with NumPy and pyarrow installed: python examples/make_data.py
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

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
    lines = ["id,title,like_0,like_1,like_2,score_0,score_1,score_2"]
    for i, best in enumerate(np.argsort(-s, axis=1)[:, 1:4]):
        lines.append(",".join([ids[i], f"Page {i}", *ids[best], *map(str, s[i, best].round(2))]))
    place("similar/expected/similar.csv").write_text("\n".join(lines) + "\n")


for example in chain, covariance, relationship, embeddings, neighbours, lowrank, rangefinder, similar:
    example()
