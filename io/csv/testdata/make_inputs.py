"""Saves one matrix as each library writes it, and its float64 elements as want.raw."""

import csv
import os
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

os.chdir(sys.argv[1])
rng = np.random.default_rng(1)
x = rng.standard_normal((300, 4)) * 10.0 ** rng.integers(-9, 9, (300, 4))
x[:, 2] = rng.integers(0, 5000, 300)
x[rng.integers(0, 300, 20), 1] = np.nan
x[7, 0], x[8, 3] = np.inf, -np.inf
x.tofile("want.raw")

np.savetxt("savetxt.txt", x)
np.savetxt("savetxt.csv.gz", x, delimiter=",", header="a,b,c,d", footer="the end")
np.savetxt("aligned.txt", x, fmt="%26.17g", header="Made by a test\nof numbers")

bare = pd.DataFrame(x)
bare.to_csv("pandas-counted.csv", index=False)
bare.to_csv("pandas-headless.csv", index=False, header=False)
frame = bare.set_axis(["größe", "b, c", "n", 'd"'], axis=1).astype({"n": int})
frame.insert(1, "name", [f'Zoë "{i}",\nline; two' for i in range(300)])
frame["day"] = pd.date_range("2024-01-01", periods=300, freq="h")
frame.to_csv("pandas.csv", index=False)
frame.set_index("day").to_csv("pandas-dated.csv.gz")
frame.to_csv("pandas-german.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
frame.to_csv("pandas-quoted-commas.csv", index=False, decimal=",")
frame.to_csv("pandas-unicode.txt", index=False, sep="\t", encoding="utf-16", na_rep="NA")
frame.to_csv("pandas-all-quoted.csv", index=False, quoting=csv.QUOTE_ALL)
pl.from_pandas(frame).write_csv("polars.csv")
pl.from_pandas(frame).write_csv("polars.tsv", separator="\t")
pyarrow.csv.write_csv(pyarrow.table(frame), "pyarrow.csv")
