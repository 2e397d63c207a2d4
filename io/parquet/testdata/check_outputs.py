"""Reads each NAME.parquet in every reader, and compares it with the NAME.arrow of the same cells."""

import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

# Parquet has no seconds, and no dates in milliseconds.
NEAREST = {pa.timestamp("s", "UTC"): pa.timestamp("ms", "UTC"), pa.time32("s"): pa.time32("ms"), pa.date64(): pa.date32()}

paths = sorted(Path(sys.argv[1]).glob("*.parquet"))
for path in paths:
    want, got = pa.ipc.open_file(path.with_suffix(".arrow")).read_all(), pq.read_table(path)
    want = pa.table([c.cast(NEAREST[c.type]) if c.type in NEAREST else c for c in want.columns], want.column_names)
    assert got.equals(want), (path, got.schema, want.schema)
    assert sum(len(batch) for batch in pq.ParquetFile(path).iter_batches(100)) == len(want), path
    assert pd.read_parquet(path, dtype_backend="pyarrow").shape == want.shape, path
    frame = pl.read_parquet(path)
    assert frame.equals(pl.DataFrame(want)) and frame.schema == pl.DataFrame(want).schema, path
    ducks = duckdb.sql(f"select * from '{path}'").to_arrow_table()
    for name, column, wanted in zip(want.column_names, ducks.columns, want.columns):
        assert column.to_pylist() == wanted.to_pylist(), (path, name)
print(len(paths))
