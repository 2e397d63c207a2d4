"""Saves tables as pyarrow, pandas, polars and DuckDB do, with their answers."""

import datetime
import decimal
import os
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from answers import expect, expect_each, refuse, save

os.chdir(sys.argv[1])
rng = np.random.default_rng(0)


def write(name, table, **options):
    pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), name + ".parquet", **options)
    return name + ".parquet"


def by_polars(name, table, **options):
    pl.DataFrame(table).write_parquet(name + ".parquet", **options)
    return name + ".parquet"


def by_pandas(name, frame):
    frame.to_parquet(name + ".parquet")
    return name + ".parquet"


def by_duckdb(name, table, options="format parquet"):
    duckdb.register("source", table)
    duckdb.sql(f"copy (select * from source) to '{name}.parquet' ({options})")
    return name + ".parquet"


def holed(x, share):
    return pa.array(x, mask=rng.random(len(x)) < share)


def lists(items, width, null=0.0, empty=0.0):
    """Some rows are null or empty, and then there are more rows."""
    rows = len(items) // width
    kind = rng.permutation(np.r_[np.zeros(rows), np.ones(int(null * rows)), np.full(int(empty * rows), 2)])
    return pa.ListArray.from_arrays(np.r_[0, np.cumsum(kind == 0) * width], items, mask=pa.array(kind == 1))


def fixed(x):
    return pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])


def numbers(n, kind):
    if kind == "bool":
        return rng.random(n) < 0.5
    if kind.startswith("float"):
        return rng.standard_normal(n).astype(kind)
    return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, n, kind, endpoint=True)


# Every type, with and without nulls, alone and in lists.
N = 1500
KINDS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()
every = {}
for kind in KINDS:
    every[kind] = numbers(N, kind)
    every[kind + " with nulls"] = holed(numbers(N, kind), 0.2)
    every[kind + " lists"] = lists(holed(numbers(3 * 1000, kind), 0.1), 3, null=0.3, empty=0.2)
for digits, places in (7, 2), (15, 0), (30, 9):
    cents = [None if x % 7 == 0 else decimal.Decimal(int(x)).scaleb(-places) for x in rng.integers(-9_999_999, 9_999_999, N)]
    every[f"decimal {digits}"] = pa.array(cents, pa.decimal128(digits, places))
every["few"] = holed(np.repeat(rng.integers(0, 5, N // 100), 100) / 2, 0.01)
every["rising"] = np.arange(N) * 3
every["long lists"] = lists(numbers(1200 * 70, "float32"), 70, null=0.25)
every["lists of one"] = lists(numbers(1200, "int16"), 1, null=0.25)
every["full lists"] = fixed(numbers(N * 9, "float64").reshape(N, 9))
every = pa.table(every)
small = {"data_page_size": 700, "write_batch_size": 50, "row_group_size": 640, "dictionary_pagesize_limit": 300}

expect_each(write("defaults", every))
for i, codec in enumerate(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]):
    for version in "1.0", "2.0":
        expect_each(write(f"{codec}-{version}", every, compression=codec, data_page_version=version, write_page_checksum=i % 2 == 1, **small))
expect_each(write("no-statistics", every, write_statistics=False, store_schema=False, store_decimal_as_integer=True, use_dictionary=False))
expect_each(write("old-style", every.drop_columns(["uint32", "uint32 with nulls", "uint32 lists"]), version="1.0", use_compliant_nested_type=False))
leaves = pq.ParquetFile("defaults.parquet").schema
for encoding, suits in {
    "BYTE_STREAM_SPLIT": ["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"],
    "DELTA_BINARY_PACKED": ["INT32", "INT64"], "DELTA_BYTE_ARRAY": ["FIXED_LEN_BYTE_ARRAY"], "RLE": ["BOOLEAN"],
}.items():
    chosen = {leaf.path: encoding for leaf in leaves if leaf.physical_type in suits}
    expect_each(write(encoding, every, use_dictionary=False, column_encoding=chosen, row_group_size=1100))
for codec in "uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd":
    expect_each(by_polars("polars-" + codec, every, compression=codec, **({} if codec == "zstd" else {"data_page_size": 900})))
wide_enough = every.drop_columns([name for name in every.column_names if "float16" in name])
for codec, version in ("snappy", 1), ("uncompressed", 2), ("zstd", 2), ("gzip", 1), ("brotli", 2), ("lz4", 1):
    path = by_duckdb(f"duckdb-{codec}", wide_enough, f"compression {codec}, parquet_version v{version}")
    expect_each(path, wide_enough if version == 2 else None)  # pyarrow fails on some of DuckDB's deltas
required = pa.schema([pa.field("a", pa.int32(), False), pa.field("v", pa.list_(pa.field("item", pa.float32(), False)), False)])
expect_each(write("required", pa.table([numbers(N, "int32"), lists(numbers(1000 * 5, "float32"), 5, empty=0.5)], schema=required), **small))

# Pages too large to hold, whose Snappy has blocks of both kinds.
long = numbers(3000 * 200, "float32").reshape(-1, 200)
long[1000:1400] = np.round(long[1000:1400])
gappy = pa.table({"v": lists(holed(long.ravel(), 0.0001), 200, null=0.01)})
large = {"data_page_size": 1 << 30, "use_dictionary": False}
for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
    quick = {"compression": codec, "compression_level": 1 if codec in ("gzip", "brotli") else None, **large}
    sequential = codec not in ("none", "snappy")
    expect(write("large-" + codec, {"v": fixed(long)}, write_page_checksum=codec == "snappy", **quick), long, compressed=sequential)
    if codec in ("snappy", "zstd"):
        expect(write("large-gappy-" + codec, gappy, **quick), ["v"], compressed=sequential)
        expect(write("large-split-" + codec, gappy, use_byte_stream_split=True, **quick), ["v"], compressed=sequential)
        expect(by_duckdb("large-duckdb-" + codec, gappy, "compression " + codec), ["v"], compressed=sequential)
        expect(write("usual-gappy-" + codec, gappy, compression=codec, data_page_size=200_000, dictionary_pagesize_limit=100_000), ["v"], compressed=False)
noise = numbers(3000 * 200, "float32").reshape(-1, 200)
expect(write("usual", {"v": fixed(noise)}), noise, compressed=False)
expect(write("large-noise", {"v": fixed(noise)}, **large), noise, compressed=False)
tall = numbers(40_000 * 40, "float64").reshape(-1, 40)
expect(by_duckdb("columns-duckdb", pd.DataFrame(tall)), tall, compressed=False)
expect(write("columns-zstd", {str(i): x for i, x in enumerate(tall.T.copy())}, compression="zstd"), tall, compressed=True)

# Choosing columns.
X = rng.standard_normal((9, 4))
frame = pd.DataFrame(X, columns=list("abcd"))
expect(by_pandas("filtered", frame.iloc[[7, 1, 2]]), X[[7, 1, 2]])
expect(by_pandas("named-index", frame.set_index(pd.Index(X[:, 1], name="key"))), X)
expect(by_pandas("no-rows", frame.iloc[:0]), X[:0])
expect(by_pandas("labels", frame.assign(
    day=pd.date_range("2020", periods=9), month=pd.period_range("2020-01", periods=9, freq="M"), wait=datetime.timedelta(1),
    bin=pd.interval_range(0, 9), tag=pd.Categorical(list("xyzxyzxyz")), none=None)), np.c_[X, [np.nan] * 9])
expect(by_pandas("first-list-missing", pd.DataFrame({"id": range(9), "v": [None, *X[1:]]})), ["v"])
expect(write("mixed", {"v": fixed(X), "n": pa.array(range(9), pa.int8()), "w": fixed(X[:, :2].astype("float32"))}), ["w", "n", "v"], columns=["w", "n", "v"])
expect(write("tensor", {"v": pa.FixedShapeTensorArray.from_numpy_ndarray(X)}), X)
expect(write("views", {"v": pa.array(X.tolist(), pa.list_view(pa.float64()))}), X)
expect(write("no-rows-fixed", pa.table({"v": fixed(X)})[:0]), X[:0])
expect(write("no-width", {"v": pa.array([[], []], pa.list_(pa.float32()))}), np.zeros((2, 0)))
expect(write("bool8", {"b": pa.Bool8Array.from_storage(pa.array([0, 2, -1], pa.int8()))}), [[0], [1], [1]], dtype="bool")
expect(write("wide-decimal", {"d": pa.array([decimal.Decimal("-1" + "0" * 50 + ".5")], pa.decimal256(60, 1))}), [[-1e50]])
expect(by_polars("int128", {"a": pl.Series([1, -2, None], dtype=pl.Int128), "b": pl.Series([1, 2, 1 << 127], dtype=pl.UInt128)}),
       [[1, 1], [-2, 2], [np.nan, 2.0**127]], round=True)
arrays = pl.DataFrame({"v": pl.Series([None, [1, None], [3, 4], None], dtype=pl.Array(pl.Int32, 2))})
for path in by_polars("null-arrays", arrays), by_duckdb("null-arrays-duckdb", arrays.to_arrow()):
    expect(path, [[np.nan] * 2, [1, np.nan], [3, 4], [np.nan] * 2], dtype="int32", nullable=True)
expect(by_polars("all-null-arrays", arrays[:1]), [[np.nan] * 2])
expect(by_polars("null-list-of-one", {"v": [[1], None]}), [[1], [np.nan]], nullable=True)
expect(write("no-nulls-unsaid", {"v": [[1, 2], [3, 4]]}, write_statistics=False), [[1, 2], [3, 4]], dtype="int64", nullable=False)
refuse(write("id", {"id": range(9), "a": X[:, 0], "b": X[:, 1]}), "exclude: [id]")
refuse(write("deep", {"v": [X.tolist()]}), '"v" (list of list of float64)', "three or more dimensions")
refuse(write("deep-tensor", {"v": pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(9, 2, 2))}), "2-dimensional tensor")
refuse(write("all-null", {"v": pa.array([None, []], pa.list_(pa.float32()))}), "no width")
nested = write("nested", {
    "s": [{"a": 1, "b": [2]}], "m": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "ls": [[{"a": 1}]], "tags": [["a"]], "v": [[1.5, 2]]})
refuse(nested, '"s" (struct)', '"m" (map)', '"ls" (list of struct)', '"tags" (list of string)', "columns: [v]")
expect(nested, [[1.5, 2]], exclude=["s", "m", "ls", "tags"])
printed = {"a": X[:, 0], "b": X[:, 1], "note": [None, *[str(x) for x in X[1:].tolist()]]}
for path in write("printed", printed), by_polars("printed-polars", printed), by_duckdb("printed-duckdb", pa.table(printed), "parquet_version v2"):
    refuse(path, '"note" (string) may hold vectors')

# Long integers and missing values.
big = write("big", {"n": [1, None, 2**53 + 1, -1], "x": pa.array([0.5, -9999.9, 1, 2], pa.float32()), "v": [[1, 2], [3, 2**53 + 1], None, [5, 6]]})
refuse(big, 'column "n": row 2', "9007199254740993", columns=["n", "x"])
refuse(big, 'column "v": row 1', "9007199254740993", columns=["v"])
expect(big, [[1, 0.5], [np.nan, np.nan], [2**53, 1], [-1, 2]], columns=["n", "x"], round=True, missing="-9999.9")
expect(big, [[1], [np.nan], [np.nan], [-1]], columns=["n"], missing=str(2**53 + 1))

# Ragged lists, also where the count of items hides them.
for name, changes in {
    "early": {3: 2}, "late": {2900: 5}, "hidden": {2000: 3, 2001: 5}, "hidden-by-null": {1000: None, 2500: 7}, "like-a-null": {2999: 1},
    "short-then-null": {1800: 1, 1801: None},
}.items():
    rows = [None if changes.get(i, 4) is None else [0.5] * changes.get(i, 4) for i in range(3000)]
    row, length = min((i, n) for i, n in changes.items() if n)
    for version in "1.0", "2.0":
        path = write(f"ragged-{name}-{version}", {"v": rows}, data_page_version=version, use_dictionary=False, data_page_size=2000)
        refuse(path, f'column "v" is ragged: the list in row {row} has length {length}, but earlier ones have 4')
save()
