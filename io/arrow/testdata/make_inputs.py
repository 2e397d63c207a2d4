"""Saves tables as pandas, polars and pyarrow do, with their answers in cases.json."""

import datetime
import decimal
import json
import os
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather as feather

os.chdir(sys.argv[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((9, 4))
NAMES = list("abcd")
cases = []


def case(name, want=None, error=None, **selection):
    """Records an answer and returns the file's name."""
    entry = {"input": {"path": name + ".arrow", **selection}}
    if error:
        entry["error_mentions"] = error
    else:
        want = np.asarray(want, dtype=float)
        entry["cols"] = want.shape[1]
        entry["matrix"] = np.where(np.isnan(want), None, want).tolist()
    cases.append(entry)
    return entry["input"]["path"]


def stream(path, *tables, **options):
    with pa.ipc.new_stream(path, tables[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as w:
        for table in tables:
            w.write(table)


def fixed(m):
    return pa.FixedSizeListArray.from_arrays(pa.array(m.ravel()), m.shape[1])


def with_nan(m, *places):
    m = m.astype(float)
    for place in places:
        m[place] = np.nan
    return m


frame = pd.DataFrame(X, columns=NAMES)
pd.DataFrame(X).to_feather(case("integer-names", X))
pd.DataFrame(X).to_feather(case("integer-names-picked", X[:, [2, 0]], columns=["2", "0"]))
frame.iloc[[7, 1, 2]].to_feather(case("filtered", X[[7, 1, 2]]))
frame.iloc[2:8:2].to_feather(case("sliced", X[2:8:2]))
frame.iloc[:0].to_feather(case("no-rows", X[:0]))
frame.set_index(pd.MultiIndex.from_arrays([range(9), X[:, 0]], names=["id", None])).to_feather(case("multi-index", X))
frame.set_index(pd.Index(X[:, 1], name="a")).to_feather(case("index-named-as-a-column", X))
frame.set_index(pd.Index(X[:, 1], name=7)).to_feather(case("index-with-an-integer-name", X))
frame.set_axis(pd.MultiIndex.from_product([["p", "q"], [1, 2]]), axis=1).to_feather(case("multi-columns", X))
frame.assign(
    day=pd.date_range("2020", periods=9), month=pd.period_range("2020-01", periods=9, freq="M"),
    bin=pd.cut(X[:, 0], 3), tag=pd.Categorical(list("xyzxyzxyz")), none=None,
).to_feather(case("dates-and-tags", np.c_[X, [np.nan] * 9]))
pd.DataFrame({"x": pd.Categorical([1.5, None, 2.5, 1.5]), "y": pd.array([1, 2, None, 4], "Float32")}).to_feather(
    case("categorical", [[1.5, 1], [np.nan, 2], [2.5, np.nan], [1.5, 4]]))
pd.DataFrame({"x": pd.array([1, None, 3], "Int64"), "y": pd.array([None, True, False], "boolean")}).to_feather(
    case("nullable", [[1, np.nan], [np.nan, 1], [3, 0]]))
pd.DataFrame({"id": range(9), "v": [None, *X[1:]]}).to_feather(case("first-list-missing", with_nan(X, 0)))
frame.astype("float16").to_feather(case("half", X.astype("float16")), compression="zstd", chunksize=2)

# Runs of noise and of repeats give linked LZ4 blocks of both kinds.
long = rng.standard_normal((50_000, 2))
long[9_000:20_000] = long[8_000:9_000].repeat(11, axis=0)
long[30_000:, 1] = with_nan(np.round(long[30_000:, 1]), slice(0, None, 7))
for codec in ("lz4", "zstd"):
    pd.DataFrame(long).to_feather(case("long-" + codec, long), compression=codec)
    pl.DataFrame({"v": long}).write_ipc(case("polars-long-" + codec, long), compression=codec)

polars = pl.DataFrame(X, schema=NAMES)
others = pl.DataFrame({
    "text": ["a string too long to lie inside its view"] * 9, "tags": [["a fairly long tag", "b"]] * 9,
    "kind": pl.Series(list("xyzxyzxyz"), dtype=pl.Categorical), "none": [None] * 9,
    "pair": [{"s": "another string too long for a view", "n": 1}] * 9, "huge": pl.Series(range(9), dtype=pl.Int128),
})
others.hstack(polars).write_ipc(case("polars-others", np.c_[[np.nan] * 9, range(9), X], exclude=["tags", "pair"]))
others.hstack(polars)[3:7].write_ipc_stream(case("polars-sliced-stream", np.c_[range(9), X][3:7], columns=["huge", "?"]), compression="lz4")
pl.DataFrame({"v": [*X[:8].tolist(), None]})[2:].write_ipc(case("polars-list", with_nan(X, 8)[2:]))
pl.DataFrame({"v": X})[:0].write_ipc(case("polars-no-rows", X[:0]))
polars.with_row_index().write_ipc(case("polars-row-index", error=["exclude: [index]"]))

plain = pa.table(list(X.T), names=NAMES)
integers, words = pa.array(range(9)), pa.array(["a string too long to lie inside its view"] * 9)
kinds = pa.array([0, 1, 0] * 3, pa.int8())
unions = {
    "sparse": pa.UnionArray.from_sparse(kinds, [integers, words]),
    "dense": pa.UnionArray.from_dense(kinds, pa.array(range(9), pa.int32()), [integers, words]),
}
exotic = {
    **unions, "view": words.cast(pa.string_view()), "runs": pc.run_end_encode(words),
    "map": pa.array([[("k", 1)]] * 9, pa.map_(pa.string(), pa.int8())), "price": [decimal.Decimal("1.5")] * 9,
    "lists": pa.array([["a"]] * 9, pa.list_view(pa.string())), "wait": [datetime.timedelta(1)] * 9,
    "coded": words.dictionary_encode(), "bytes": pa.array([b"ab"] * 9, pa.binary(2)), "cube": [[[1.0]]] * 9,
}
feather.write_feather(pa.table({**exotic, **plain.to_pydict()}), case("exotic", np.c_[[1.5] * 9, X], exclude=[*unions, "map", "lists", "cube"]))
stream(case("version-4", X, exclude=[*unions]), pa.table({**unions, **plain.to_pydict()}), metadata_version=pa.ipc.MetadataVersion.V4)
stream(case("old-framing", X), plain, use_legacy_format=True)
feather.write_feather(plain.rename_columns(list("aabb")), case("repeated-names", X))
batch = plain.to_batches()[0]
stream(case("empty-batches", X), batch[:0], batch[:4], batch[4:4], batch[4:], batch[9:], compression="lz4")
feather.write_feather(pa.table({"v": pa.array(X.tolist())}).slice(3, 4), case("sliced-list", X[3:7]), chunksize=3)
feather.write_feather(pa.table({"v": fixed(X)}).slice(3), case("sliced-fixed", X[3:]), "uncompressed")
feather.write_feather(pa.table({"v": pa.nulls(3, pa.list_(pa.float32()))}), case("all-null", error=["null", "width"]))
feather.write_feather(pa.table({"u": fixed(X), "n": integers, "v": X[:, :2].tolist()}),
                      case("side-by-side", np.c_[X[:, :2], range(9), X], columns=["v", "n", "u"]))
feather.write_feather(plain.append_column("e", pc.run_end_encode(X[:, 0])), case("run-ends", error=['"e"', "run_end_decode"]))
feather.write_feather(pa.table({"v": pa.array(X.tolist(), pa.list_view(pa.float64())), "score": X[:, 0]}),
                      case("list-view", error=['"v"', "cast it"]))
images = pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(9, 2, 2))
feather.write_feather(pa.table({"image": images, "score": X[:, 0]}), case("images", error=["image", "dimensions"]))

# Hugging Face datasets saves a stream of short batches, with its features in the metadata.
dataset = pa.table({"text": words, "label": integers, "embedding": pa.array(X.tolist(), pa.list_(pa.float32()))},
                   metadata={"huggingface": json.dumps({"info": {"features": {}}})})
stream(case("dataset", X.astype("float32")), *dataset.to_batches(2))

for name, m in {"c": X, "f": np.asfortranarray(X), "strided": X[::2, ::3], "int": np.arange(6, dtype="int16").reshape(2, 3),
                "vector": X[0], "empty": X[:0], "cube": X.reshape(9, 2, 2)}.items():
    path = case("tensor-" + name, np.atleast_2d(m), error=["3 dimensions"] if m.ndim == 3 else None)
    with pa.OSFile(path, "wb") as f:
        pa.ipc.write_tensor(pa.Tensor.from_numpy(m), f)

with open("cases.json", "w") as f:
    f.write(json.dumps(cases))
