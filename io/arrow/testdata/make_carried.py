"""Saves NAME.in: tables of every plain type, as pandas, polars and pyarrow do."""

import datetime as dt
import os
import sys
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa

os.chdir(sys.argv[1])
WORDS = ["007", None, "", "größe", "a string too long to lie inside its view", "twelve bytes"]
LONGS = [-2**63, None, 2**63 - 1, 2**53 + 1, 0, -1]
SMALL = [1, None, 0, 86399, 7, 3]
PRICES = [Decimal("-1.50"), None, Decimal("9999999.99"), Decimal(0), Decimal("0.01"), Decimal(7)]


def save(name, table, new=pa.ipc.new_file, **options):
    with new(name + ".in", table.schema, options=pa.ipc.IpcWriteOptions(**options)) as w:
        w.write_table(table, max_chunksize=4)


typed = [
    *[(WORDS, t) for t in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())],
    *[(LONGS, t) for t in (pa.int64(), pa.timestamp("ns"), pa.timestamp("ns", "Europe/Paris"), pa.duration("ns"))],
    *[(SMALL, t) for t in (pa.uint32(), pa.float32(), pa.date32(), pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"),
                           pa.timestamp("s"), pa.timestamp("ms"), pa.duration("s"), pa.duration("ms"))],
    *[(PRICES, t) for t in (pa.decimal32(9, 2), pa.decimal64(12, 2), pa.decimal128(20, 2))],
    ([dt.date(2027, 1, day) for day in range(1, 7)], pa.date64()), ([2**64 - 1, *SMALL[1:]], pa.uint64()),
    ([1.5, None, float("inf"), -0.0, 2, 3], pa.float16()), ([True, None, False] * 2, pa.bool_()), ([2, None, 0] * 2, pa.bool8()),
    ([None] * 6, pa.null()), ([uuid.UUID(int=i).bytes for i in range(6)], pa.uuid()),
]
table = pa.table({str(t): pa.array(values, t) for values, t in typed})
for codec in (None, "lz4", "zstd"):
    save(f"pyarrow-{codec}", table, compression=codec)
save("sliced-stream", table.slice(1), pa.ipc.new_stream)
save("dictionaries", pa.table({n: table[n].dictionary_encode() for n in ("string", "large_binary", "string_view", "int64", "date32[day]")}))
save("only-pyarrow", pa.table({"wide": pa.array(PRICES, pa.decimal256(50, 2)), "span": pa.array([(1, 2, 3)] * 6, pa.month_day_nano_interval())}))

pd.DataFrame({
    "text": WORDS, "kind": pd.Categorical(WORDS), "day": pd.date_range("2027", periods=6, tz="UTC"), "n": pd.array(LONGS, "Int64"),
}).to_feather("pandas.in")

ids = pl.DataFrame({"id": [str(uuid.UUID(int=i * 2654435761)) if i % 9 else None for i in range(20_000)]}).sample(fraction=1, shuffle=True, seed=1)
ids = ids.with_columns(kind=pl.col("id").str.tail(14).cast(pl.Categorical), short=pl.col("id").str.tail(2), raw=pl.col("id").cast(pl.Binary))
for codec in ("uncompressed", "lz4", "zstd"):
    ids.write_ipc(f"polars-{codec}.in", compression=codec)
ids[5:50].write_ipc_stream("polars-stream.in")
pl.DataFrame({"signed": pl.Series([-2**127, None, 2**127 - 1], dtype=pl.Int128),
              "unsigned": pl.Series([0, None, 2**128 - 1], dtype=pl.UInt128)}).write_ipc("only-polars.in")
