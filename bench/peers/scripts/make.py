"""Makes inputs: make.py PATH... A name such as X-1000x512-float32.list.arrow says what to make."""
import gzip
import json
import math
import os
import shutil
import sys
import uuid
import zlib
from functools import partial

import numpy as np

import files

# Elements repeat with this period, so files are made at the speed of the disk.
# It is a prime, so rows do not repeat sooner, and longer than any codec's window.
PERIOD = 4_194_319
BATCH_ROWS = 65_536
SHARDS = 16


def pool(name, dtype, count):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if dtype.kind == "f":  # off centre, so that a mean left in would show
        return (random.standard_normal(count, "f8" if dtype.itemsize == 8 else "f4") + 0.125).astype(dtype)
    return random.integers(0, 3, count, np.int8).astype(dtype)


def clusters(name, shape, dtype):
    """Rows, 200 to a centre, about centres that share an offset. One in fifty is nearly the same as another."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    centres = (random.standard_normal(shape[1]) + random.standard_normal((1 + shape[0] // 200, shape[1]))).astype(dtype)
    x = centres[random.integers(0, len(centres), shape[0])]
    x += 0.6 * random.standard_normal(shape, dtype)
    copies = random.permutation(shape[0])[: shape[0] // 50 * 2].reshape(2, -1)
    x[copies[0]] = x[copies[1]] + 0.05 * random.standard_normal((copies.shape[1], shape[1]))
    return x


def elements(name, shape, dtype):
    """The elements in storage order, or as many as then repeat. What follows an underscore in the name says of which kind."""
    count, kind = math.prod(shape), name.partition("_")[2]
    random, common = np.random.default_rng(zlib.crc32(name.encode())), np.random.default_rng(0)
    match kind:
        case "":
            return pool(name, dtype, min(count, PERIOD))
        case "clustered":
            return clusters(name, shape, dtype).ravel()
        case "constant":
            return np.full(min(count, PERIOD), 1.5, dtype)
        case "shuffled":
            return random.permutation(count).astype(dtype)
    x = random.standard_normal(shape, dtype)
    match kind:
        case "tight":
            x = common.standard_normal((16, shape[1]), dtype)[random.integers(0, 16, shape[0])] + x / 1000
        case "offset":
            x += 30 * common.standard_normal(shape[1], dtype)
        case "drifting":
            x = x / 100 + np.linspace(1, 10, shape[0], dtype=dtype)[:, None] * common.standard_normal(shape[1], dtype)
        case "sorted":
            x = np.sort(x, None)
        case "gappy":
            x[random.random(shape, "f4") < 0.1] = np.nan
    return x.ravel()


def write_npy(path, values, shape, fortran):
    with open(path, "wb") as file:
        files.write_header(file, shape, values.dtype, fortran)
        for left in range(math.prod(shape), 0, -len(values)):
            file.write(values[:left])


def write_arrow(path, matrix, layout, compression=None, stream=False):
    import pyarrow as pa

    new = pa.ipc.new_stream if stream else pa.ipc.new_file
    schema = files.record_batch(matrix[:1], layout).schema
    with new(path, schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        for i in range(0, len(matrix), BATCH_ROWS):
            writer.write(files.record_batch(matrix[i : i + BATCH_ROWS], layout))


def write_feather(path, matrix):
    import pandas

    pandas.DataFrame(matrix, columns=[f"c{i}" for i in range(matrix.shape[1])]).to_feather(path)


def write_parquet(path, matrix, **options):
    """As pyarrow does, with a column of UUIDs."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    ids = [str(uuid.UUID(bytes=random.bytes(16))) for _ in matrix]
    pq.write_table(pa.table({"id": ids, "embedding": list(matrix)}), path, **options)


def write_parquet_columns(path, matrix, **options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_batches([files.record_batch(matrix, "columns")]), path, **options)


def write_bed(path, samples, variants):
    """Random calls, one in a hundred of them missing, with the .fam and .bim beside them."""
    random = np.random.default_rng(0)
    with open(path, "wb") as file:
        file.write(b"\x6c\x1b\x01")
        for _ in range(variants):
            calls = np.array([3, 2, 0], np.uint8)[random.binomial(2, random.uniform(0.05, 0.5), -(-samples // 4) * 4)]
            calls[random.integers(0, samples, samples // 100)] = 1
            calls[samples:] = 0
            file.write(calls[0::4] | calls[1::4] << 2 | calls[2::4] << 4 | calls[3::4] << 6)
    with open(path[:-3] + "fam", "w") as fam, open(path[:-3] + "bim", "w") as bim:
        fam.writelines(f"0 s{i} 0 0 0 -9\n" for i in range(samples))
        bim.writelines(f"1 v{i} 0 {i + 1} A C\n" for i in range(variants))


def write_csv(path, matrix):
    import polars

    with gzip.open(path, "wb", 6) if path.endswith(".gz") else open(path, "wb") as file:
        file.write(polars.DataFrame(matrix).write_csv(float_precision=6).encode())


def write_bare(path, matrix, header=b""):
    with open(path, "wb") as file:
        file.write(header)
        file.write(matrix)


def write_safetensors(path, matrix):
    header = json.dumps({"X": {"dtype": "F32", "shape": matrix.shape, "data_offsets": [0, matrix.nbytes]}}).encode().ljust(120)
    write_bare(path, matrix, len(header).to_bytes(8, "little") + header)


def write_shards(path, matrix):
    os.mkdir(path)
    for i, shard in enumerate(np.array_split(matrix, SHARDS)):
        np.save(os.path.join(path, f"{i:02}.npy"), shard)


WRITERS = {
    "npz": np.savez,
    "deflated.npz": np.savez_compressed,
    "shards": write_shards,
    "list.arrow": lambda path, matrix: write_arrow(path, matrix, "list"),
    "zstd.arrow": lambda path, matrix: write_arrow(path, matrix, "list", "zstd"),
    "stream.arrow": lambda path, matrix: write_arrow(path, matrix, "list", stream=True),
    "columns.arrow": lambda path, matrix: write_arrow(path, matrix, "columns"),
    "feather": write_feather,
    "parquet": write_parquet,
    "columns.parquet": write_parquet_columns,
    "zstd.parquet": partial(write_parquet, compression="zstd"),
    "gzip.parquet": partial(write_parquet, compression="gzip", compression_level=6),
    "lz4.parquet": partial(write_parquet, compression="lz4"),
    "split.parquet": partial(write_parquet, compression="zstd", use_dictionary=False, use_byte_stream_split=["embedding.list.element"]),
    "delta.parquet": partial(write_parquet_columns, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED"),
    "csv": write_csv,
    "csv.gz": write_csv,
    "safetensors": write_safetensors,
    "fbin": lambda path, matrix: write_bare(path, matrix, np.array(matrix.shape, "<u4")),
    "fvecs": lambda path, matrix: write_bare(path, np.insert(matrix.view("<i4"), 0, matrix.shape[1], 1)),
    "raw": write_bare,
}


def make(path):
    folder, file = os.path.split(path)
    stem, kind = file.split(".", 1)
    name, dimensions, dtype = stem.split("-")
    shape, dtype = tuple(map(int, dimensions.split("x"))), np.dtype(dtype)
    values = elements(name, shape, dtype.newbyteorder(">") if kind == "big.npy" else dtype)

    staging = os.path.join(folder, "unfinished")
    shutil.rmtree(staging, ignore_errors=True)
    os.mkdir(staging)
    staged = os.path.join(staging, file)
    if kind.endswith("npy"):
        write_npy(staged, values, shape, kind == "fortran.npy")
    elif kind == "bed":
        write_bed(staged, *shape)
    else:
        WRITERS[kind](staged, np.resize(values, shape))
    # Write-back must be over before anything is timed.
    for part in [os.path.join(staged, shard) for shard in os.listdir(staged)] if kind == "shards" else [staged]:
        with open(part, "rb") as written:
            os.fsync(written.fileno())
    for made in sorted(os.listdir(staging), key=file.__eq__):  # the input itself comes last
        os.rename(os.path.join(staging, made), os.path.join(folder, made))
    os.rmdir(staging)


for path in sys.argv[1:]:
    make(path)
