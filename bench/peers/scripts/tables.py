"""Recipes for Parquet and CSV files, which they are given by path."""
import numpy as np


def unit_rows(h):
    h /= np.sqrt(np.einsum("ij,ij->i", h, h))[:, None]
    return h


class PyArrow:
    def __init__(self, file):
        self.file = file

    def project_with_ids(self, path, w):
        """One thread decodes, while another multiplies and encodes with all options set for speed."""
        from concurrent.futures import ThreadPoolExecutor

        import pyarrow as pa
        import pyarrow.parquet as pq

        import files

        def table(ids, x):
            return files.record_batch(unit_rows(x @ w), "list").add_column(0, "id", ids)

        def write(batch):
            writer.write(table(batch["id"], np.from_dlpack(batch["embedding"].flatten()).reshape(len(batch), -1)))

        schema = table(pa.nulls(0, pa.string()), np.empty((0, len(w)), w.dtype)).schema
        with pq.ParquetWriter(self.file, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
            with ThreadPoolExecutor(1) as pool:
                list(pool.map(write, pq.ParquetFile(path, memory_map=True).iter_batches(4096)))

    def pca_with_ids(self, path, k):
        """Batches are kept from the one pass that finds the covariance, while the next is decoded."""
        from concurrent.futures import ThreadPoolExecutor

        import pyarrow.parquet as pq

        import files

        def moments(batch):
            x = np.from_dlpack(batch["embedding"].flatten()).reshape(len(batch), -1)
            z = x - shift.setdefault("first", x.mean(0))
            return batch["id"], z, z.T @ z, np.ones(len(z), z.dtype) @ z

        shift = {}
        with ThreadPoolExecutor(1) as pool:
            ids, blocks, grams, sums = zip(*pool.map(moments, pq.ParquetFile(path, memory_map=True).iter_batches(8192)))
        count = sum(map(len, blocks))
        mean = np.sum(sums, 0, np.float64) / count
        v = np.linalg.eigh(np.sum(grams, 0, np.float64) - count * np.outer(mean, mean))[1][:, : -k - 1 : -1].astype(np.float32)
        offset = (mean @ v).astype(np.float32)
        batches = (files.record_batch(z @ v - offset, "list").add_column(0, "id", i) for i, z in zip(ids, blocks))
        first = next(batches)
        with pq.ParquetWriter(self.file, first.schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
            writer.write(first)
            for batch in batches:
                writer.write(batch)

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

    def correlation(self, path):
        import polars as pl

        x = pl.read_csv(path).to_numpy(writable=True)
        x -= x.mean(0)
        gram = x.T @ x
        scale = np.sqrt(np.diag(gram))
        return gram / scale / scale[:, None]
