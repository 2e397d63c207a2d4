"""Reading and writing matrices. pyarrow is imported only for Arrow files."""
import os

import numpy as np

# The formats of plain elements, and how many come before each row.
BARE = {".safetensors": 0, ".fbin": 0, ".fvecs": 1, ".raw": 0}


def in_pieces(path):
    return "*" in path or path.endswith((".arrow", ".feather"))


def load(path, mode=None):
    """The whole matrix, on a memory map if a mode is given and the format allows."""
    if in_pieces(path):
        parts = list(pieces(path))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    if path.endswith(".parquet"):
        import pyarrow.parquet as pq

        table = pq.read_table(path)
        named = {"embedding", "values"}.intersection(table.column_names)
        if not named:
            return np.column_stack(table.columns)
        lists = table[named.pop()].combine_chunks()
        return lists.flatten().to_numpy().reshape(len(lists), -1)
    if path.endswith(".csv"):
        import pyarrow.csv

        return np.column_stack(pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(autogenerate_column_names=True)).columns)
    if path.endswith(tuple(BARE)):
        return bare(path, mode)
    if path.endswith(".npz"):
        return np.load(path)["arr_0"]
    return np.asarray(np.load(path, mmap_mode=mode))


def bare(path, mode):
    """A float32 matrix that ends its file. Its shape comes from the name, which spares the peer the header."""
    rows, cols = map(int, os.path.basename(path).split("-")[1].split("x"))
    width = cols + BARE[os.path.splitext(path)[1]]
    offset = os.path.getsize(path) - 4 * rows * width
    elements = np.asarray(np.memmap(path, "f4", mode, offset)) if mode else np.fromfile(path, "f4", offset=offset)
    return elements.reshape(rows, width)[:, -cols:]


def genotypes(path):
    """A .bed's bytes, with a row for each variant, and its number of samples."""
    with open(path[:-3] + "fam") as fam:
        samples = len(fam.readlines())
    return np.memmap(path, np.uint8, "r", 3).reshape(-1, -(-samples // 4)), samples


def pieces(path):
    """Each shard or record batch, without a copy where the format allows."""
    if "*" in path:
        folder = os.path.dirname(path)
        for name in sorted(os.listdir(folder)):
            yield load(os.path.join(folder, name), "r")
        return
    import pyarrow as pa

    source = pa.memory_map(path)
    if path.endswith(".stream.arrow"):
        batches = pa.ipc.open_stream(source)
    else:
        reader = pa.ipc.open_file(source)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    # Array.to_numpy would import pandas, which takes longer than some of the jobs.
    for batch in batches:
        if pa.types.is_fixed_size_list(batch.schema[0].type):
            yield np.from_dlpack(batch[0].flatten()).reshape(len(batch), -1)
        else:
            yield batch.to_tensor(row_major=False).to_numpy()


def record_batch(matrix, layout):
    import pyarrow as pa

    def array(values):
        values = np.ascontiguousarray(values)
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, pa.py_buffer(values)])

    width = matrix.shape[1]
    if layout == "list":
        return pa.RecordBatch.from_arrays([pa.FixedSizeListArray.from_arrays(array(matrix), width)], ["embedding"])
    return pa.RecordBatch.from_arrays([array(column) for column in matrix.T], [f"c{i}" for i in range(width)])


def write_header(file, shape, dtype, fortran=False):
    """Starts an NPY file, and returns where its elements begin."""
    np.lib.format.write_array_header_1_0(file, {"descr": np.dtype(dtype).str, "fortran_order": fortran, "shape": shape})
    file.flush()
    return file.tell()


def save(file, result, dtype=None, order="C", layout=None):
    if not layout:
        np.save(file, np.asarray(result, dtype, order))
        return
    import pyarrow as pa

    batch = record_batch(np.asarray(result, dtype), layout)
    with pa.ipc.new_file(file, batch.schema) as writer:
        writer.write(batch)


def sync(file):
    file.flush()
    os.fsync(file.fileno())
