"""Saves tables with a column of every type that can be carried, in each writer's encodings."""

import decimal
import os
import sys
import uuid

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(sys.argv[1])
rng = np.random.default_rng(1)
N = 700


def column(values, t):
    """Has stretches with no nulls, with some, and with nothing else."""
    return pa.array([None if 300 < i < 500 and i % 3 == 0 or 600 < i < 650 else values[i % len(values)] for i in range(N)], t)


words = ["", "007", "é✓", *(f"doc-{i:05}" * (i % 4) for i in range(300)), "long " * 30_000]
ids = [uuid.UUID(bytes=rng.bytes(16)) for _ in range(N)]
counts = rng.integers(0, 86_000, N).tolist()
columns = {
    "string": column(words, pa.string()), "large string": column(words, pa.large_string()),
    "binary": column([b"\xff\x00", b"", b"a"], pa.binary()), "large binary": column([b"\xff"], pa.large_binary()),
    "fixed": column([i.bytes[:5] for i in ids], pa.binary(5)), "uuid": column([i.bytes for i in ids], pa.uuid()),
    "bool": column([True, False, False], pa.bool_()), "null": pa.nulls(N), "category": column(words[:9], pa.string()).dictionary_encode(),
    "date": column([-1, *counts], pa.date32()), "time ms": column(counts, pa.time32("ms")), "time us": column(counts, pa.time64("us")),
    "time ns": column([1000 * n for n in counts], pa.time64("ns")), "duration": column(counts, pa.duration("ms")),
    "local": column([-5, *counts], pa.timestamp("us")), "utc": column(counts, pa.timestamp("ms", "UTC")),
    "zoned": column([-1, 2**62 + 1, *counts], pa.timestamp("ns", "Asia/Tokyo")),
}
for kind in "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split():
    columns[kind] = column([np.iinfo(kind).min, np.iinfo(kind).max, *range(100)], kind)
for kind in "float16 float32 float64".split():
    columns[kind] = column(np.array([-0.0, np.inf, *rng.standard_normal(50)], kind), kind)
for digits in 5, 18, 38:
    columns[f"decimal {digits}"] = column([decimal.Decimal(text) for text in ("-0.01", "9" * (digits - 2) + ".99", "0")], pa.decimal128(digits, 2))
table = pa.table(columns)

small = {"data_page_size": 300, "write_batch_size": 40, "row_group_size": 450}
pq.write_table(table, "pyarrow.in")
pq.write_table(table, "plain.in", use_dictionary=False, compression="zstd", store_decimal_as_integer=True, **small)
pq.write_table(table, "fallback.in", dictionary_pagesize_limit=200, data_page_version="2.0", store_schema=False, **small)
pq.write_table(table.select(["local", "zoned"]), "int96.in", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(table[:0], "no-rows.in")
pq.write_table(pa.table({"wide": column([decimal.Decimal("-" + "9" * 60)], pa.decimal256(60)), "narrow": column([-7], pa.decimal256(5))}), "wide.in")
for encoding, names in {"DELTA_BYTE_ARRAY": ["string", "binary", "fixed", "decimal 38"], "DELTA_LENGTH_BYTE_ARRAY": ["string", "binary"]}.items():
    pq.write_table(table.select(names), encoding + ".in", use_dictionary=False, column_encoding=encoding)
pl.DataFrame(table.drop_columns(["uuid"])).write_parquet("polars.in")
for_duckdb = table.drop_columns(["float16", "duration"])
for version in 1, 2:
    duckdb.sql(f"copy (select * from for_duckdb) to 'duckdb-{version}.in' (format parquet, parquet_version v{version})")

# Pages too large to hold.
many = pa.table({"id": pa.array([None if i % 1000 == 7 else f"{i * 2654435761:036}" for i in range(70_000)])})
for codec, version in ("snappy", 1), ("zstd", 2):
    duckdb.sql(f"copy (select * from many) to 'large-{codec}.in' (format parquet, compression {codec}, parquet_version v{version})")
pq.write_table(many, "large-prefixes.in", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY", compression="lz4", max_rows_per_page=len(many), data_page_size=1 << 30)
