"""Saves tables and shards as people do, with the matrix or the error that each should give."""

import json
import os
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

os.chdir(sys.argv[1])
nan = np.nan
LEAST, ABOVE = -(2**63), 2**53 + 1
REFUSED, FAILED = 2, 1
cases = []


def save(name, *shards, compression=None):
    """Saves shards, and returns a function that records what an input of them gives."""
    os.mkdir(name)
    for i, shard in enumerate(shards):
        path = f"{name}/{i}." + ("npy" if isinstance(shard, np.ndarray) else "arrow")
        if isinstance(shard, np.ndarray):
            np.save(path, shard)
        elif isinstance(shard, pd.DataFrame):
            shard.to_feather(path)
        elif isinstance(shard, pl.DataFrame):
            shard.write_ipc(path, compression=compression or "uncompressed")
        else:
            table = pa.table(shard)
            with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as w:
                w.write(table)

    def gives(want, *mentions, written=None, names_file=True, **keys):
        case = {"input": {"path": name + "/*", **keys}, "written": written}
        if mentions:
            case.update(code=want, error_mentions=[name] * names_file + [*mentions])
        else:
            want = np.atleast_2d(np.asarray(want, dtype=float))
            case["matrix"] = np.where(np.isnan(want), None, want).tolist()
        cases.append(case)
        return gives

    return gives


def f32(*values):
    return pa.array(values, pa.float32())


def i64(*values):
    return pa.array(values, pa.int64())


def lists(rows, item=pa.float32()):
    return pa.array(rows, pa.list_(item))


def hidden(values, valid):
    """int64 whose nulls lie over the given values."""
    return pa.array(np.array(values), mask=~np.array(valid, bool))


# `missing` is compared in each stored type.
save("marker-columns", {"a": f32(-9999.9, 1), "b": [2, -9999.9]})([[nan, 2], [1, nan]], missing=-9999.9)(
    [[nan, 2], [1, nan]], missing=-9999.9, dtype="float32", written="float32")
save("marker-shards", np.float32([[-9999.9, 1]]), np.float64([[2, -9999.9]]), np.float16([[-9999.9, 3]]), np.int16([[-10000, 4]]))(
    [[nan, 1], [2, nan], [nan, 3], [-10000, 4]], missing=-9999.9)
save("marker-not-the-other-type's", np.float32([0.1]), np.float64([np.float32(0.1), 0.1]))([nan, np.float32(0.1), nan], missing=0.1)
save("marker-mixed-shards", {"a": f32(0.1), "b": [0.1]}, {"b": f32(0.1), "a": f32(1)})([[nan, nan], [1, nan]], missing=0.1)
save("marker-lists", {"u": lists([[0.1, 1]]), "v": f32(0.1).dictionary_encode(), "w": [0.1]}, compression="zstd")(
    [[nan, 1, nan, nan]], missing=0.1, columns=["u", "v", "w"])
save("marker-nullable", {"a": pa.array([-1, None, 2], pa.int16())}, np.int16([[-1]]))([[nan], [nan], [2], [nan]], missing=-1)
save("marker-least", np.int64([[LEAST, 1]]))([[nan, 1]], missing=LEAST)(REFUSED, "no element", "0.5", missing=0.5, names_file=False)
save("marker-exact", np.int64([[ABOVE, 2**53]]))([[nan, 2**53]], missing=ABOVE)
save("marker-neighbour", np.array([[1, 2], [LEAST, LEAST + 1]], ">i8", order="F"))(
    FAILED, "element (1, 1)", str(LEAST + 1), "dtype: float64", missing=LEAST)([[1, 2], [nan, LEAST]], missing=LEAST, dtype="float64")
save("marker-table", {"a": i64(1, -1), "b": i64(2, ABOVE)})(FAILED, 'column "b": row 1', str(ABOVE), missing=-1)
save("marker-decimal", {"a": [Decimal("-9999.9"), Decimal("0.1")]})([[nan], [0.1]], missing=-9999.9)

# An integer above 2^53 becomes a float only if the input says so.
save("long-beside-floats", {"n": i64(1, ABOVE), "a": [0.5, 1.5]})(
    FAILED, 'column "n": row 1', str(ABOVE), "dtype: float64", columns=["n", "a"])(
    [[1, 0.5], [2**53, 1.5]], columns=["n", "a"], dtype="float64")([[1, 0.5], [2**53, 1.5]], columns=["n", "a"], dtype="float32")
save("long-beside-unsigned", {"a": i64(-1), "b": pa.array([2**60], pa.uint64())})(FAILED, 'column "b"', str(2**60))
save("long-shard", np.float32([[1, 2]]), np.int64([[1, 2], [-ABOVE, 3]]))(FAILED, "1.npy", "element (1, 0)", str(-ABOVE))
save("long-vectors", np.int64([1]), np.uint64([2, ABOVE]))(FAILED, "1.npy", "element 1")([1, 2, 2**53], dtype="float64")
save("long-nullable", {"a": i64(None, 1, ABOVE)}, compression="lz4")(FAILED, 'column "a": row 2', str(ABOVE))
save("long-nullable-shard", {"a": i64(None, 1)}, {"a": i64(ABOVE)})(FAILED, "1.arrow", 'column "a": row 0')
save("long-list", {"v": lists([None, [1, 2], [3, ABOVE]], pa.int64())})(FAILED, 'column "v": row 2', str(ABOVE))
save("long-dictionary", {"a": i64(None, 1, ABOVE).dictionary_encode()})(FAILED, 'column "a": row 2')
save("long-unused-entry", {"a": i64(None, 1, ABOVE).dictionary_encode()[:2]})([[nan], [1]])
save("long-under-nulls", {"a": hidden([LEAST, 2**53], [0, 1]), "v": pa.FixedSizeListArray.from_arrays(i64(1, 2, ABOVE, 3), 2, mask=pa.array([False, True]))})(
    [[nan, 1, 2], [2**53, nan, nan]], columns=["a", "v"])
save("long-128", pl.DataFrame({"a": pl.Series([1, -(2**100)], dtype=pl.Int128)}))(
    FAILED, 'column "a": row 1', str(-(2**100)))([[1], [-(2**100)]], dtype="float64")
save("long-decimal", {"a": pa.array([Decimal(ABOVE)], pa.decimal128(38, 0))})(FAILED, str(ABOVE))

# Types that hold numbers.
prices = [Decimal("0.1"), None, Decimal("-12345.67")]
widths = {"d32": pa.decimal32(9, 2), "d64": pa.decimal64(18, 5), "d128": pa.decimal128(38, 18), "d256": pa.decimal256(76, 50)}
save("decimals", {"a": [1.0] * 3, **{name: pa.array(prices, t) for name, t in widths.items()}, "coded": pa.array(prices).dictionary_encode()},
     compression="zstd")([[1] + [0.1] * 5, [1] + [nan] * 5, [1] + [-12345.67] * 5])
save("decimal-lists", {"id": [7, 8], "embedding": [prices, prices]})([[0.1, nan, -12345.67]] * 2)
save("int128", pl.DataFrame({"a": [1, 2], "b": pl.Series([-3, None], dtype=pl.Int128), "c": pl.Series([5, 6], dtype=pl.UInt128)}))(
    [[1, -3, 5], [2, nan, 6]])
save("null-column", {"a": f32(1, 2), "b": pa.nulls(2), "c": pa.nulls(2).dictionary_encode()})(
    [[1, nan, nan], [2, nan, nan]], written="float32")
flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 2, -1, None], pa.int8()))
save("bool8", {"a": flags})([[0], [1], [1], [nan]])
save("bool8-lists", {"v": pa.FixedSizeListArray.from_arrays(flags, 2)})([[0, 1], [1, nan]])

# Ids and labels never become the matrix by default.
V = np.float32([[1, 2], [3, 4]])
ragged = pa.StructArray.from_arrays([lists(V.tolist()), pa.array([[2], [2]], pa.list_(pa.int32(), 1))], ["data", "shape"])
tensor = {"ARROW:extension:name": "arrow.variable_shape_tensor", "ARROW:extension:metadata": "{}"}
save("variable-tensor", pa.table([[7, 8], ragged], pa.schema([("label", pa.int64()), pa.field("v", ragged.type, metadata=tensor)])))(
    REFUSED, '"v" (variable-shape tensor)', "exclude: [v]")
for kind, column in {
    "json": [json.dumps(row) for row in V.tolist()], "printed": [None, str(np.arange(2000.0))], "bytes": [row.tobytes() for row in V],
    "byte-lists": [[b"a"], [b"b"]], "text-lists": [["0.1"], ["0.2"]], "struct": [{"x": 1.0}] * 2,
}.items():
    save("hidden-" + kind, pd.DataFrame({"label": [7, 8], "v": column}))(REFUSED, '"v"', "exclude: [v]")([[7], [8]], exclude="v")
save("hidden-view", pl.DataFrame({"score": [0.5] * 9999, "v": [str([0.25] * 9)] * 9999}), compression="zstd")(REFUSED, "exclude: [v]")
save("text-is-left-out", pl.DataFrame({"name": ["ann", "bo"], "score": [0.5, 1]}))([[0.5], [1]])
save("tags-beside-list", {"tags": [["a"], []], "v": V.tolist()})(REFUSED, "exclude: [tags]")(V, exclude="tags")
save("integers", pd.DataFrame({"user_id": [7, 8], "a": [1, 3], "b": [2, 4]}))(REFUSED, "exclude: [user_id]")(V, exclude="*_id")
save("nameless", {"": [7, 8], "a": [1, 3], "b": [2, 4]})(REFUSED, 'exclude: [""]')(V, exclude=[""])
save("mixed", pd.DataFrame({"id": [7, 8], "age": [1, 3], "b": [2.0, 4.0]}))(V, exclude="id")
save("patterns", pd.DataFrame({"f1": [1, 3], "y": 0.5, "f2": [2, 4]}), pd.DataFrame({"f2": [6], "f1": [5]}))([*V, [5, 6]], columns="f*")

# Shards with nothing in them.
day = pd.DataFrame({"id": [7, 8], "text": ["a", "b"], "embedding": list(V)})
for kind, empty in {
    "sliced": day[:0], "declared": pd.DataFrame(columns=day.columns), "bare": pd.DataFrame(), "floats": pd.DataFrame({"id": [], "embedding": []}),
    "objects": np.empty((0, 3), object), "narrow": np.empty((0, 1)), "polars": pl.DataFrame(schema=["id", "embedding"]),
}.items():
    save("empty-" + kind, empty, day, empty)(V, written="float32")(V, columns="embedding")(V, exclude="id")
for kind, blank in {"none": [None, None], "empty": [[], []], "both": [None, []], "nones": [[None, None], None]}.items():
    blank = pd.DataFrame({"id": [1, 2], "text": [None, None], "embedding": blank})
    want = [[nan, nan]] * 2 + V.tolist() + [[nan, nan]] * 2
    save("blank-" + kind, blank, day, blank)(want, written="float32")(want, columns="embedding")
save("blank-typed", {"v": lists([None], pa.int8())}, {"v": lists([[]], pa.int8())}, np.int8([[1, 2]]))([[nan, nan], [nan, nan], [1, 2]])
save("blank-side-by-side", {"u": [None], "n": [5.0], "v": lists([None])}, {"u": [[1.0]], "n": [2.0], "v": [[3.0, 4.0]]})(
    [[nan, 5, nan, nan], [1, 2, 3, 4]], columns=["u", "n", "v"])
save("blank-everywhere", {"v": lists([None])}, {"v": [None]})(REFUSED, '"v"', "no width")
save("blank-text", pd.DataFrame({"s": [None], "t": ["x"], "a": [None], "b": [2]}), pd.DataFrame({"s": ["y"], "t": [None], "a": [3], "b": [4]}))(
    [[nan, 2], [3, 4]])
save("empty-row", {"v": lists([[], [1, 2], [], None, [3, 4]], pa.int32())})([[nan, nan], [1, 2], [nan, nan], [nan, nan], [3, 4]])
save("misaligned", {"u": [[1.0]], "v": [[2.0, 3.0]]}, {"u": [[1.0, 2.0]], "v": [[3.0]]})(REFUSED, "1.arrow", '"u"', columns=["u", "v"])

with open("cases.json", "w") as f:
    json.dump(cases, f)
