"""Recipes for Parquet and CSV files, which they are given by path."""
import numpy as np

import files


def times(x, w):
    """NumPy is faster with the conversion spelt out than left to the product."""
    dtype = np.result_type(x, w)
    return np.asarray(x, dtype) @ np.asarray(w, dtype)


def unit_rows(h):
    h /= np.sqrt(np.einsum("ij,ij->i", h, h))[:, None]
    return h


class PyArrow:
    def __init__(self, file):
        self.file = file

    def project_with_ids(self, path, w, finish=unit_rows):
        """One thread decodes, while another multiplies and encodes with all options set for speed."""
        from concurrent.futures import ThreadPoolExecutor

        import pyarrow as pa
        import pyarrow.parquet as pq

        def table(ids, x):
            return files.record_batch(finish(x @ w), "list").add_column(0, "id", ids)

        def write(batch):
            writer.write(table(batch["id"], np.from_dlpack(batch["embedding"].flatten()).reshape(len(batch), -1)))

        schema = table(pa.nulls(0, pa.string()), np.empty((0, len(w)), w.dtype)).schema
        with pq.ParquetWriter(self.file, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
            with ThreadPoolExecutor(1) as pool:
                list(pool.map(write, pq.ParquetFile(path, memory_map=True).iter_batches(4096)))

    def pca_with_ids(self, path, k):
        """Decodes twice, which is quicker than first touching enough memory to keep the rows."""
        from concurrent.futures import ThreadPoolExecutor

        import pyarrow.parquet as pq

        def moments(batch):
            x = np.from_dlpack(batch["embedding"].flatten()).reshape(len(batch), -1)
            if not start:
                start.extend([x.mean(0), np.empty_like(x)])
            z = np.subtract(x, start[0], out=start[1][: len(x)])
            return len(z), z.T @ z, np.ones(len(z), z.dtype) @ z

        start = []  # the first batch's mean, and room to centre one
        with ThreadPoolExecutor(1) as pool:
            batches = pq.ParquetFile(path, memory_map=True).iter_batches(4096, columns=["embedding"])
            count, gram, sums = (np.sum(parts, 0, np.float64) for parts in zip(*pool.map(moments, batches)))
        v = np.linalg.eigh(gram - np.outer(sums, sums / count))[1][:, : -k - 1 : -1].astype(np.float32)
        offset = ((start[0] + sums / count) @ v).astype(np.float32)
        self.project_with_ids(path, v, lambda h: h - offset)

    def table_product(self, path, w):
        """pyarrow's threads decode, and each batch is multiplied as it comes."""
        if path.endswith(".parquet"):
            import pyarrow.parquet as pq

            source = pq.ParquetFile(path, memory_map=True)
            batches = source.iter_batches(8192, columns=[name for name in source.schema_arrow.names if name != "id"])
        else:
            import pyarrow.csv

            batches = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 23)).to_batches()

        def matrix(batch):
            if "embedding" in batch.column_names:
                return np.from_dlpack(batch["embedding"].flatten()).reshape(len(batch), -1)
            return batch.to_tensor(row_major=False).to_numpy()

        return np.concatenate([times(matrix(batch), w) for batch in batches])

    def write(self, batch):
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.Table.from_batches([batch]), self.file, compression="none", use_dictionary=False, write_statistics=False)

    def to_parquet(self, x, layout):
        self.write(files.record_batch(x, layout))

    def places(self, mask):
        self.write(files.record_batch(np.array(np.divmod(np.flatnonzero(mask), mask.shape[1])).T, "columns"))

    def least_squares(self, path):
        """By the normal equations, which are half the arithmetic and lose twice the digits."""
        import pyarrow.parquet as pq

        gram = 0
        for batch in pq.ParquetFile(path, memory_map=True).iter_batches(16384):
            t = batch.to_tensor(row_major=False).to_numpy()
            gram += t.T @ t
        return np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])


class Polars:
    def __init__(self, file):
        self.file = file

    def project_with_ids(self, path, w):
        import polars as pl

        frame = pl.read_parquet(path)
        x = frame["embedding"].list.to_array(len(w)).to_numpy()
        frame.with_columns(embedding=pl.Series(unit_rows(x @ w))).write_parquet(self.file, compression="uncompressed", statistics=False)

    def table_product(self, path, w):
        import polars as pl

        frame = (pl.scan_parquet if path.endswith(".parquet") else pl.scan_csv)(path).drop("id", strict=False).collect()
        return times((frame["embedding"].list.to_array(len(w)) if "embedding" in frame else frame).to_numpy(), w)

    def to_parquet(self, x):
        import polars as pl

        pl.DataFrame(x).write_parquet(self.file, compression="uncompressed", statistics=False)

    def to_csv(self, x):
        import polars as pl

        pl.DataFrame(x).write_csv(self.file, include_header=False)

    def correlation(self, path):
        import polars as pl

        x = pl.read_csv(path).to_numpy(writable=True)
        x -= x.mean(0)
        gram = x.T @ x
        scale = np.sqrt(np.diag(gram))
        return gram / scale / scale[:, None]
