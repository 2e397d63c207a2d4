"""Reads the table that the Go test wrote, with each library."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

path = sys.argv[1]
text, x = ['a "b",\nc', None, "é"], [0.1, np.nan, -np.inf]
frame = pd.read_csv(path, parse_dates=["day", "at"], float_precision="round_trip")
assert list(frame) == ["text", "x", "ok", "day", "at", "took", "price"]
assert frame["text"].replace({np.nan: None}).tolist() == text
np.testing.assert_array_equal(frame["x"], x)
assert frame["ok"].tolist() == [True, False, True]
assert frame["day"].tolist() == [pd.Timestamp(days, unit="D") for days in (0, 19724, -1)]
assert frame["at"].tolist() == [pd.Timestamp(us, unit="us", tz="Europe/Paris") for us in (0, 1720000000000001, -1)]
assert pd.to_timedelta(frame["took"]).tolist() == [pd.Timedelta(ms, unit="ms") for ms in (0, 90000001, -1)]
assert frame["price"].tolist() == [0, 12.34, -0.01]

options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
for table in (pl.read_csv(path), pl.from_arrow(pyarrow.csv.read_csv(path, convert_options=options))):
    assert table["text"].to_list() == text
    np.testing.assert_array_equal(table["x"].to_numpy(), x)

gaps = [[1.5, np.nan], [np.nan, np.nan], [2, 3]]
np.testing.assert_array_equal(pd.read_csv(sys.argv[2], header=None), gaps)
np.testing.assert_array_equal(np.genfromtxt(sys.argv[2], delimiter=","), gaps)
np.testing.assert_array_equal(pl.read_csv(sys.argv[2], has_header=False).to_numpy(), gaps)
