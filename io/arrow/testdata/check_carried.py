"""Checks that NAME.out has each column of NAME.in, and "COLUMN twice" with each value twice in a list."""

import pathlib
import sys

import pandas as pd
import polars as pl
import pyarrow as pa


def carried(t):
    """The type that a column of type t keeps."""
    if pa.types.is_dictionary(t):
        return carried(t.value_type)
    if pa.types.is_decimal(t) and t.bit_width < 128:
        return pa.decimal128(t.precision, t.scale)
    others = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return {"extension<arrow.bool8>": pa.bool_()}.get(str(t)) or others.get(t, t)


def plain(column):
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([c.dictionary.cast(carried(c.type)).take(c.indices) for c in column.chunks])
    return column.cast(carried(column.type))


paths = sorted(pathlib.Path(sys.argv[1]).glob("*.in"))
for path in paths:
    out = path.with_suffix(".out")
    got = pa.ipc.open_file(out).read_all()
    got.validate(full=True)
    assert pa.ipc.open_stream(out.read_bytes()[8:]).read_all().num_rows == got.num_rows, path
    if path.stem == "only-polars":
        assert all(got[c.name].to_pylist() == c.to_list() for c in pl.read_ipc(path)), path
        continue
    source = (pa.ipc.open_stream if "stream" in path.stem else pa.ipc.open_file)(path).read_all()
    for name, column in zip(source.column_names, source.columns):
        want = plain(column)
        assert got[name].equals(want), (path, name, got[name], want)
        twice = got[name + " twice"].combine_chunks().values
        assert twice.equals(want.combine_chunks().take([i // 2 for i in range(2 * len(want))])), (path, name)
    assert pd.read_feather(out, dtype_backend="pyarrow").shape == got.shape, path
    if path.stem != "only-pyarrow":
        assert pl.read_ipc(out).equals(pl.from_arrow(got)), path
    if path.stem.startswith(("pandas", "polars")):
        assert pd.read_feather(out).shape == got.shape, path
print(len(paths))
