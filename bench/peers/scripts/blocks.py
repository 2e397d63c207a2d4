"""Recipes that work through memory maps a block of rows at a time."""
import os
import threading

import numpy as np

import files
import whole


class Loop:
    """Takes the blocks in turn. A recipe returns its result, or writes it as it goes."""

    def __init__(self, file, workers):
        self.file, self.workers = file, workers
        self.buffers = {}

    def each(self, task, blocks):
        for block in blocks:
            task(block)

    def over_rows(self, task, count, step):
        self.each(task, [slice(i, min(i + step, count)) for i in range(0, count, step)])

    def buffer(self, name, shape, dtype, order="C"):
        """Memory that this thread reuses, since first touching a page costs more than filling it."""
        key, size = (threading.get_ident(), name), shape[0] * shape[1]
        if key not in self.buffers or self.buffers[key].size < size:
            self.buffers[key] = np.empty(size, dtype)
        return self.buffers[key][:size].reshape(shape, order=order)

    def widened(self, block, dtype):
        if block.dtype == dtype:
            return block
        wide = self.buffer("wide", block.shape, dtype, "F" if block.strides[0] < block.strides[1] else "C")
        np.copyto(wide, block)
        return wide

    def times(self, a, b):
        return np.matmul(a, b, out=self.buffer("product", (len(a), b.shape[1]), b.dtype))

    def stack(self, task, shape, dtype, step):
        """Writes the blocks of rows that task returns."""
        start = files.write_header(self.file, shape, dtype)
        row_bytes = shape[1] * np.dtype(dtype).itemsize
        self.over_rows(lambda rows: os.pwrite(self.file.fileno(), task(rows), start + rows.start * row_bytes), shape[0], step)

    def total(self, task, count, step):
        """Adds up the tuples of arrays that task returns."""
        sums = {}

        def add(rows):
            parts, thread = task(rows), threading.get_ident()
            if thread not in sums:
                sums[thread] = [part.copy() for part in parts]
                return
            for total, part in zip(sums[thread], parts):
                total += part

        self.over_rows(add, count, step)
        return [sum(rest, first) for first, *rest in zip(*sums.values())]

    def product(self, a, b, step):
        self.stack(lambda rows: self.times(self.widened(a[rows], b.dtype), b), (len(a), b.shape[1]), b.dtype, step)

    def piecewise(self, pieces, w):
        # NumPy pads the header so that it keeps its length when the count of rows grows.
        files.write_header(self.file, (0, w.shape[1]), w.dtype)
        count = 0
        for piece in pieces:
            self.file.write(self.times(piece, w))
            count += len(piece)
        self.file.seek(0)
        files.write_header(self.file, (count, w.shape[1]), w.dtype)

    def gram(self, x, step):
        def task(rows):
            block = self.widened(x[rows], np.float32)
            return (self.times(block.T, block),)

        return self.total(task, len(x), step)[0]

    def covariance(self, x, step):
        """One pass: centred on the first block's mean, then corrected by what is left."""
        shift, n = x[:step].mean(0), len(x)

        def task(rows):
            block = np.subtract(x[rows], shift, out=self.buffer("centred", x[rows].shape, x.dtype))
            return self.times(block.T, block), whole.column_sums(block)

        gram, sums = self.total(task, n, step)
        return (gram - np.outer(sums, sums / n)) / (n - 1)

    def power_step(self, x, v, step):
        return self.total(lambda rows: (x[rows].T @ (x[rows] @ v),), len(x), step)[0]

    def neighbours(self, q, x, k, step):
        self.stack(lambda rows: whole.argtopk(self.times(q[rows], x.T), k), (len(q), k), np.int64, step)

    def best_scores(self, q, x, k, step):
        def task(rows):
            scores = self.times(q[rows], x.T)
            scores.partition(-k)
            return np.sort(scores[:, -k:])[:, ::-1].copy()

        self.stack(task, (len(q), k), q.dtype, step)

    def network(self, x, w, v, step):
        def task(rows):
            hidden = self.times(x[rows], w)
            return np.maximum(hidden, 0, out=hidden) @ v

        self.stack(task, (len(x), v.shape[1]), v.dtype, step)

    def nearest(self, x, k):
        x = x - x[:1000].mean(0)
        self.search(np.column_stack([x, np.ones(len(x), x.dtype)]), np.column_stack([x, -np.vecdot(x, x) / 2]), k, skip=1)

    def search(self, left, right, k, skip=0, step=512, width=1024):
        """The first scores of each row set a bar, and only what beats that is sorted. The best few may be skipped."""

        def task(rows):
            found, first = [], max(width, len(right) // 32)
            for start in [0, *range(first, len(right), width)]:
                scores = self.times(left[rows], right[start : start + (width if start else first)].T)
                if start == 0:
                    bars = np.partition(scores, -k - skip)[:, -k - skip, None].copy()
                places = np.flatnonzero(scores >= bars)
                row, col = np.divmod(places, scores.shape[1])
                found.append((start + col, -scores.ravel()[places], row))
            col, score, row = map(np.concatenate, zip(*found))
            order = np.argsort(score)
            order = order[np.argsort(row[order].astype(np.uint16), kind="stable")]
            return col[order[np.searchsorted(row[order], np.arange(len(bars)))[:, None] + np.arange(skip, skip + k)]]

        self.stack(task, (len(left), k), np.int64, step)

    def pairs(self, x, least, step=512, width=1024):
        import pyarrow as pa
        import pyarrow.parquet as pq

        u, found = x / whole.norm(x, 1), []

        def task(rows):
            for start in range(rows.start, len(u), width):
                scores = self.times(u[rows], u[start : start + width].T)
                a, b = np.divmod(np.flatnonzero(scores > least), scores.shape[1])
                found.append(((a + rows.start) * len(u) + b + start)[a + rows.start < b + start])

        self.over_rows(task, len(u), step)
        batch = files.record_batch(np.column_stack(np.divmod(np.sort(np.concatenate(found)), len(u))), "columns")
        pq.write_table(pa.Table.from_batches([batch.rename_columns(["a", "b"])]), self.file)

    def kernel_sums(self, x, gamma, step=256, width=512):
        """One triangle of tiles, whose exponents come straight from a product."""
        x = x - x[:1000].mean(0)
        squares, ones = -gamma * np.vecdot(x, x), np.ones(len(x), x.dtype)
        left, right = np.column_stack([2 * gamma * x, squares, ones]), np.column_stack([x, ones, squares])

        def task(rows):
            sums = np.zeros(len(x))
            for cols in [rows] + [slice(start, start + width) for start in range(rows.stop, len(x), width)]:
                tile = self.times(left[rows], right[cols].T)
                sums[rows] += np.exp(tile, out=tile) @ ones[cols]
                if cols != rows:
                    sums[cols] += ones[rows] @ tile
            return (sums,)

        return self.total(task, len(x), step)[0].astype(x.dtype)[:, None]

    def allele_means(self, path, step):
        """Counts the bits of a .bed, 64 at a time, with no matrix made."""
        packed, samples = files.genotypes(path)
        means, low_bits = np.empty((1, len(packed)), np.float32), np.uint64(0x5555555555555555)

        def task(rows):
            words = np.pad(packed[rows], ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
            low, high = words & low_bits, words >> 1 & low_bits
            lows, highs, both = (np.bitwise_count(bits).sum(1) for bits in (low, high, low & high))
            known = samples - (lows - both)
            means[0, rows] = (2 * known - highs - both) / known

        self.over_rows(task, len(packed), step)
        return means

    def relationship(self, path, step):
        """Each byte of a .bed is looked up as four calls, and blocks of variants go to syrk."""
        packed, samples = files.genotypes(path)
        codes = np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3
        counts, known = (np.array(values, np.float32)[codes].view("V16").ravel() for values in ([2, 0, 1, 0], [1, 0, 1, 1]))

        def task(rows):
            z, mask = (table.take(packed[rows]).view(np.float32)[:, :samples] for table in (counts, known))
            mean = whole.column_sums(z.T) / whole.column_sums(mask.T)
            z -= np.multiply(mask, mean[:, None], out=mask)
            return self.times(z.T, z), np.array([mean @ (1 - mean / 2)])

        gram, scale = self.total(task, len(packed), step)
        return gram / scale


class Threads(Loop):
    """Gives the blocks to a thread for each core."""

    def each(self, task, blocks):
        from concurrent.futures import ThreadPoolExecutor

        blocks = iter(blocks)
        with ThreadPoolExecutor(self.workers) as pool:
            list(pool.map(lambda _: Loop.each(self, task, blocks), range(self.workers)))


class Dask(Loop):
    """Gives the blocks to Dask's threads. dask.array would add copies and a slow import."""

    def each(self, task, blocks):
        import dask.threaded

        graph = {("block", i): (task, block) for i, block in enumerate(blocks)}
        dask.threaded.get(graph, list(graph), num_workers=self.workers)

    def over_rows(self, task, count, step):
        # Whole rounds of equal blocks leave no worker idle at the end.
        blocks = -(-count // (step * self.workers)) * self.workers
        super().over_rows(task, count, -(-count // blocks))
