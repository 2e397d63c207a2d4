"""Compares each NAME.in with the NAME.out that its columns were carried to, as every reader sees them."""

import sys
import warnings
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

warnings.simplefilter("ignore")


def plain(column):
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def bits(column):
    """Makes NaN equal to itself."""
    return column.combine_chunks().view(f"uint{column.type.bit_width}") if pa.types.is_floating(column.type) else column


def by_duckdb(path):
    return duckdb.sql(f"select * from read_parquet('{path}')").to_arrow_table()


paths = sorted(Path(sys.argv[1]).glob("*.in"))
for path in paths:
    out = path.with_suffix(".out")
    want, got = pq.read_table(path), pq.read_table(out)
    want = want.select([f.name for f in want.schema if not pa.types.is_nested(f.type)])
    assert got.column_names == want.column_names, path
    for name in want.column_names:
        expected = plain(want[name])
        if path.stem == "polars" and expected.type == pa.string():  # the categories' type is large in Arrow's schema
            expected = expected.cast(pa.large_string())
        assert got[name].type == expected.type, (path, name, got[name].type, expected.type)
        assert bits(got[name]).equals(bits(expected)), (path, name)
    assert len(pd.read_parquet(out)) == len(want), path
    if path.stem == "wide":  # too wide for the others
        continue
    # What pyarrow makes of the same table is the measure of the others' reading.
    pq.write_table(got, path.with_suffix(".again"))
    assert pl.read_parquet(out).equals(pl.read_parquet(path.with_suffix(".again"))), path
    assert pl.read_parquet(out).schema == pl.read_parquet(path.with_suffix(".again")).schema, path
    for ours, theirs in zip(by_duckdb(out).columns, by_duckdb(path.with_suffix(".again")).columns, strict=True):
        assert ours.type == theirs.type and bits(ours).equals(bits(theirs)), path
print(len(paths))
