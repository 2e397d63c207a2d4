"""Stores a matrix in a format picked at random, and reads any output."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def store(random, folder, name, x):
    """Returns the input's mapping."""
    form = random.choice(["npy", "npy", "npy", "npz", "shards", "table", "table", "csv"])
    if form == "csv" and x.ndim == 2 and x.size and x.dtype == np.float64:
        ending, delimiter = random.choice([("csv", ","), ("csv", ";"), ("tsv", "\t"), ("txt", " "), ("csv.gz", ",")])
        names = delimiter.join(f"c{i}" for i in range(x.shape[1])) if random.random() < 0.5 else ""
        np.savetxt(folder / f"{name}.{ending}", x, delimiter=delimiter, header=names, comments="")
        return {"path": f"{name}.{ending}"}
    if form == "npz":
        random.choice([np.savez, np.savez_compressed])(folder / f"{name}.npz", other=np.ones(1), it=arranged(random, x))
        return {"path": f"{name}.npz", "key": "it"}
    if form == "shards" and x.ndim:
        cuts = sorted(random.randint(0, len(x)) for _ in range(random.randint(1, 3)))
        for i, part in enumerate(np.split(x, cuts)):
            np.save(folder / f"{name}-{5 * i}.npy", arranged(random, part))
        return {"path": f"{name}-*.npy"}
    if form == "table" and x.ndim == 2 and x.size:
        if random.random() < 0.5 or x.shape[1] > 3000:
            table = pa.table({"row": pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])})
        else:
            table = pa.table({f"c{i}": np.ascontiguousarray(column) for i, column in enumerate(x.T)})
        return store_table(random, folder, name, table)
    np.save(folder / f"{name}.npy", arranged(random, x))
    return {"path": f"{name}.npy"}


def store_table(random, folder, name, table):
    """Writes one or two shards, of Arrow or Parquet. Returns the input's mapping."""
    ending, cut = random.choice(["arrow", "parquet"]), random.randint(0, len(table))
    for i, part in enumerate(random.choice([[table], [table[:cut], table[cut:]]])):
        path, rows = folder / f"{name}-{i}.{ending}", random.randint(1 + len(part) // 4, 1 + len(part))
        if ending == "parquet":
            pq.write_table(part, path, row_group_size=rows, compression=random.choice(["none", "snappy", "zstd"]), data_page_size=random.choice([500, None]))
            continue
        options = pa.ipc.IpcWriteOptions(compression=random.choice([None, "lz4", "zstd"]))
        with pa.ipc.new_file(path, table.schema, options=options) as writer:
            writer.write_table(part, max_chunksize=rows)
    return {"path": f"{name}-*.{ending}"}


def store_bfloat16(folder, name, x):
    """Returns the input's mapping, and the float32 values cut to what it holds."""
    bits = x.view(np.uint32) >> 16
    np.save(folder / f"{name}.npy", np.array(bits, "<u2").view("V2"))
    return {"path": f"{name}.npy", "dtype": "bfloat16"}, np.array(bits << 16, np.uint32).view(np.float32)


def arranged(random, x):
    return x.astype(x.dtype.newbyteorder(random.choice("<<<>")), order=random.choice("CF"))


def load(path, layout):
    if path.suffix == ".npy":
        return np.load(path)
    table = pq.read_table(path) if path.suffix == ".parquet" else pa.ipc.open_file(path).read_all()
    if layout == "columns":
        return np.stack([column.to_numpy() for column in table.columns], axis=1)
    return table.column(0).combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(table), -1)
