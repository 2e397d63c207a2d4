"""Stores a matrix in a format picked at random, and reads any output."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def store(random, folder, name, x):
    """Returns the input's mapping."""
    form = random.choice(["npy", "npy", "npy", "npz", "shards", "arrow", "parquet", "csv"])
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
    if form in ("arrow", "parquet") and x.ndim == 2 and x.size:
        if random.random() < 0.5 or x.shape[1] > 3000:
            table = pa.table({"row": pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])})
        else:
            table = pa.table({f"c{i}": np.ascontiguousarray(column) for i, column in enumerate(x.T)})
        if form == "parquet":
            pq.write_table(
                table, folder / f"{name}.parquet", row_group_size=random.randint(1 + len(x) // 4, len(x)),
                compression=random.choice(["none", "snappy", "snappy", "zstd"]), use_dictionary=random.random() < 0.5,
                data_page_size=random.choice([1 << 10, 1 << 20, 1 << 30]), data_page_version=random.choice(["1.0", "2.0"]))
            return {"path": f"{name}.parquet"}
        options = pa.ipc.IpcWriteOptions(compression=random.choice([None, "lz4", "zstd"]))
        with pa.ipc.new_file(folder / f"{name}.arrow", table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=random.randint(1 + len(x) // 4, len(x)))
        return {"path": f"{name}.arrow"}
    np.save(folder / f"{name}.npy", arranged(random, x))
    return {"path": f"{name}.npy"}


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
    table = pa.ipc.open_file(path).read_all()
    if layout == "columns":
        return np.stack([column.to_numpy() for column in table.columns], axis=1)
    return table.column(0).combine_chunks().flatten().to_numpy().reshape(len(table), -1)
