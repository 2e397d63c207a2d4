"""Stores a matrix in a format picked at random, and reads any output."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

VECTORS = {"float32": ["fbin", "fvecs"], "float16": ["f16bin"], "uint8": ["u8bin", "bvecs"], "int8": ["i8bin"], "int32": ["ibin", "ivecs"]}


def store(random, folder, name, x):
    """Returns the input's mapping."""
    form = random.choice(["npy", "npy", "npy", "npz", "shards", "table", "table", "csv", "safetensors", "vectors", "raw", "reshaped", "abreast"])
    if form == "safetensors":
        return store_tensor(folder, name, x, {"b": "BOOL"}.get(x.dtype.kind) or f"{x.dtype.kind.upper()}{8 * x.itemsize}")
    if form == "vectors" and x.ndim == 2 and x.size and x.dtype.name in VECTORS:
        extension, counts = random.choice(VECTORS[x.dtype.name]), np.array(x.shape, "<u4")
        parts = [counts, x] if extension.endswith("bin") else [part for row in x for part in (counts[1], row)]
        (folder / f"{name}.{extension}").write_bytes(b"".join(part.tobytes() for part in parts))
        return {"path": f"{name}.{extension}"}
    if form == "raw" and x.ndim and x.size:
        x, order, offset = arranged(random, x), random.choice("CF"), random.choice([0, 3, 16])
        (folder / f"{name}.bin").write_bytes(bytes(offset) + x.tobytes(order))
        return {"path": f"{name}.bin", "raw": x.dtype.str, "shape": wanted_shape(random, x), "offset": offset, "order": order}
    if form == "reshaped" and x.ndim and x.size:
        factors = [n for n in range(1, 8) if x.size % n == 0]
        first = random.choice(factors)
        last = random.choice([n for n in factors if x.size % (first * n) == 0])
        cube = arranged(random, x.reshape(first, -1, last))
        random.choice([np.savez, np.savez_compressed])(folder / f"{name}.npz", cube)
        return {"path": f"{name}.npz", "shape": wanted_shape(random, x)}
    if form == "abreast" and x.ndim == 2 and x.size:
        cuts = sorted(random.randint(0, x.shape[1]) for _ in range(random.randint(1, 3)))
        for i, part in enumerate(np.split(x, cuts, axis=1)):
            np.save(folder / f"{name}-{5 * i}.npy", arranged(random, part))
        return {"path": f"{name}-*.npy", "axis": 1}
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


def wanted_shape(random, x):
    free = random.randint(0, x.ndim)
    return [-1 if i == free else n for i, n in enumerate(x.shape)]


def store_tensor(folder, name, x, code):
    entry = {"dtype": code, "shape": x.shape, "data_offsets": [1, 1 + x.nbytes]}
    header = json.dumps({"other": {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}, "it": entry}).encode()
    (folder / f"{name}.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"?" + x.tobytes())
    return {"path": f"{name}.safetensors", "key": "it"}


def store_calls(random, folder, name, shape, missing):
    """Returns the mapping of a PLINK set of random calls, and their float32 values."""
    samples, variants = shape
    calls = np.frombuffer(random.randbytes(variants * -(-samples // 4) * 4), np.uint8).reshape(variants, -1) & 3
    if not missing:
        calls = np.where(calls == 1, 3, calls).astype(np.uint8)
    packed = calls[:, 0::4] | calls[:, 1::4] << 2 | calls[:, 2::4] << 4 | calls[:, 3::4] << 6
    (folder / f"{name}.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    (folder / f"{name}.fam").write_text("".join(f"0 s{i} 0 0 0 -9\n" for i in range(samples)))
    return {"path": f"{name}.bed", "dtype": "float32"}, np.array([2, np.nan, 1, 0], np.float32)[calls[:, :samples].T]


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
