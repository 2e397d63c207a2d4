"""Saves small matrices whose metadata is large. The first column of each adds up to 1."""

import io
import json
import os
import sys
import zipfile

import numpy as np
import pyarrow as pa

os.chdir(sys.argv[1])
one, zero = pa.array([1.0]), pa.array([0.0])


def save(path, *tables):
    with pa.ipc.new_stream(path, tables[0].schema) as w:
        for table in tables:
            w.write(table)


def wide(columns, first):
    return pa.record_batch([first] + [zero] * (columns - 1), names=[f"c{i}" for i in range(columns)])


save("columns.arrow", wide(200_000, one))
os.mkdir("wide")
save("wide/0.arrow", wide(1, one)[:0])
save("wide/1.arrow", wide(50_000, pa.nulls(1)))
save("wide/2.arrow", wide(50_000, one))
save("wide/3.arrow", wide(50_000, zero))
for i in range(4, 10):
    os.link("wide/3.arrow", f"wide/{i}.arrow")

coded = [pa.record_batch({"x": pa.DictionaryArray.from_arrays([0], entries)}) for entries in ([1.0], [0.0], [0.0, 2.0])]
save("dictionaries.arrow", coded[0], *coded[1:] * 75_000)
save("pandas.arrow", pa.table({"x": one}, metadata={"pandas": json.dumps({"attributes": "x" * (16 << 20), "index_columns": []})}))

member = io.BytesIO()
np.save(member, np.ones((1, 1)))
with zipfile.ZipFile("members.npz", "w") as archive:
    archive.writestr("a.npy", member.getvalue())
    for i in range(5000):
        archive.writestr(f"{i}{'x' * 8000}.npy", b"")

folder = os.path.join("names", *["x" * 250] * 14)
os.makedirs(folder)
np.save(folder + "/0.npy", np.ones((1, 1)))
np.save(folder + "/1.npy", np.zeros((1, 1)))
for i in range(2, 8000):
    os.link(folder + "/1.npy", f"{folder}/{i}.npy")
