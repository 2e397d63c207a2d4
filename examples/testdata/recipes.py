"""recipes.py GEMMBATCH FOLDER PAGE runs each recipe's job and its Python, and compares them.

Each column or matrix that a job writes must equal the Python variable of its name. Ids are those of the first input.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

IMPORTS = {f.__name__: f for f in (softmax, KMeans, PCA, TruncatedSVD, LinearRegression, cosine_similarity, NearestNeighbors, normalize)}
SAMPLES = 40
rng = np.random.default_rng(0)


class Table(np.ndarray):
    """A matrix that also has the column X["id"]."""

    def __getitem__(self, key):
        return self.ids if isinstance(key, str) else np.asarray(self)[key]

    def __array_wrap__(self, array, *_):
        return np.asarray(array)


def embeddings(folder, values, shards):
    table = values.astype("f4").astype("f8").view(Table)
    table.ids = np.array([f"{folder}#{i}" for i in range(len(values))])
    os.makedirs(folder)
    for n, rows in enumerate(np.array_split(np.arange(len(values)), shards)):
        lists = pa.array(list(table[rows]), pa.list_(pa.float32()))
        pq.write_table(pa.table({"id": table.ids[rows], "text": ["a, b"] * len(rows), "embedding": lists}), f"{folder}/{n}.parquet")
    return table


def fbin(path, rows):
    values = rng.normal(size=(rows, 12)).astype("f4")
    Path(path).write_bytes(np.array(values.shape, "<u4").tobytes() + values.tobytes())
    return values.astype("f8")


def safetensors(path, shapes):
    tensors, header, data = {}, {}, b""
    for name, shape in shapes.items():
        tensors[name] = (rng.normal(size=shape) / 4).astype("f4")
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + tensors[name].nbytes]}
        data += tensors[name].tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)
    return tensors


def bed(stem, samples, variants):
    calls = rng.choice(4, (variants, samples), p=[0.2, 0.03, 0.4, 0.37])
    packed = (calls.reshape(variants, -1, 4) << [0, 2, 4, 6]).sum(axis=2).astype("u1")
    Path(stem + ".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    Path(stem + ".fam").write_text("".join(f"f{i} s{i} 0 0 1 -9\n" for i in range(samples)))
    return np.array([2, np.nan, 1, 0])[calls.T]


def houses(path, rows):
    table = pd.DataFrame({"id": range(rows), "city": "Oslo", "area": rng.normal(90, 20, rows), "rooms": rng.integers(1, 7, rows)})
    table["price"] = 5e4 + 3e3 * table.area + 1e4 * table.rooms + rng.normal(0, 1e4, rows)
    table.loc[3, "area"] = table.loc[8, "price"] = np.nan
    table.to_csv(path, index=False)


def make_inputs():
    """Returns what each path in a job stands for."""
    docs = rng.normal(size=(200, 16)) * 2 * 0.9 ** np.arange(16)
    docs[150:153] = docs[20:23] + rng.normal(size=(3, 16)) / 20
    for day in range(1, 32):
        new = embeddings(f"new/2027-01-{day:02}", np.vstack([rng.normal(size=(6, 16)), docs[[day, 21]] + rng.normal(size=(2, 16)) / 20]), 1)
    houses("houses.csv", 60)
    return {
        "docs/*.parquet": embeddings("docs", docs, 2),
        "new/${day}/*.parquet": new,
        "base.fbin": fbin("base.fbin", 300),
        "query.fbin": fbin("query.fbin", 7),
        "model.safetensors": safetensors("model.safetensors", {"0.weight": [9, 16], "0.bias": [9], "2.weight": [3, 9], "2.bias": [3]}),
        "genotypes.bed": bed("genotypes", SAMPLES, 300),
    }


def results(output):
    """Yields the name and the values of each column or matrix in one of a report's outputs."""
    path = output["path"]
    if path.endswith(".npy"):
        yield output["name"], np.load(path)
    elif path.endswith(".ibin"):
        both = np.fromfile(path, "<i4", offset=8).reshape(2, *np.fromfile(path, "<u4", 2))
        yield from [(output["name"], both[0]), ("distances", both[1].view("<f4"))]
    elif path.endswith(".parquet"):
        yield from pq.read_table(path).to_pydict().items()
    elif "columns" not in output:
        yield output["name"], np.loadtxt(path)
    else:
        table = pd.read_csv(path, sep="\t" if path.endswith(".tsv") else ",")
        for name in output["columns"]:
            yield name, table[name].tolist() if name in table else table.filter(regex=f"^{name}_").to_numpy()


def run(*words):
    report = subprocess.run([PROGRAM, *words, "--report", "-"], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in report.splitlines()]


def check(recipe, inputs):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", recipe, re.M | re.S))
    Path("job.yaml").write_text(blocks["yaml"])
    names = {name: inputs[path] for name, path in re.findall(r"^  (\w+): (\S+)", blocks["yaml"], re.M) if path in inputs}
    ids = getattr(next(iter(names.values()), None), "ids", None)
    names.update(IMPORTS, np=np, pd=pd, id=ids, FID=[f"f{i}" for i in range(SAMPLES)], IID=[f"s{i}" for i in range(SAMPLES)])
    exec(blocks["python"], names)
    (report,) = run("run", "job.yaml", *["--set=today=2027-02-01"] * ("${yesterday}" in blocks["yaml"]))
    for name, got in (result for output in report["outputs"] for result in results(output)):
        got, want = np.asarray(got), np.asarray(names[name])
        assert got.size > 0 and got.shape == want.shape, f"{name} is {got.shape}, want {want.shape}"
        if got.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name)
    if "sh" in blocks:
        assert [r["status"] for r in run(*shlex.split(blocks["sh"])[1:])] == ["done"] * 30 + ["fresh"]


if __name__ == "__main__":
    PROGRAM, folder, page = sys.argv[1:]
    recipes = Path(page).read_text().split("\n## ")[1:]
    assert recipes
    os.chdir(folder)
    inputs = make_inputs()
    for recipe in recipes:
        print(recipe.partition("\n")[0], flush=True)
        check(recipe, inputs)
