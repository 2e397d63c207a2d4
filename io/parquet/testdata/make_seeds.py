"""Saves the small files in seeds/, which the tests damage in every way."""

import decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

rows = range(20)
table = pa.table({
    "v": pa.array([None if i == 3 else [i, None if i == 5 else 2, i % 3] for i in rows], pa.list_(pa.float32())),
    "n": pa.array([None if i % 7 == 0 else i * i for i in rows], pa.int16()),
    "s": [None if i == 4 else f"id-{i % 6}" for i in rows],
    "b": [i % 3 == 0 for i in rows],
    "d": pa.array([decimal.Decimal(i) / 4 for i in rows], pa.decimal128(5, 2)),
})
splits = {"v.list.element": "BYTE_STREAM_SPLIT", "n": "DELTA_BINARY_PACKED", "s": "DELTA_BYTE_ARRAY", "b": "RLE"}
for name, options in {
    "defaults": {"store_schema": True},
    "dictionaries": {"compression": "none", "data_page_size": 1, "write_batch_size": 12},
    "plain": {"compression": "none", "use_dictionary": False, "row_group_size": 12},
    "deltas": {"compression": "none", "use_dictionary": False, "column_encoding": splits, "data_page_version": "2.0"},
    "mixed": {"compression": dict(zip(splits, ["zstd", "gzip", "lz4", "brotli"])), "write_statistics": True},
}.items():
    pq.write_table(table, Path(__file__).parent / "seeds" / f"{name}.parquet", **{"store_schema": False, "write_statistics": False, **options})
