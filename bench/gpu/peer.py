"""The jobs of workloads.py, from file to file, as a careful PyTorch or CuPy user would write them.

    peer.py torch|cupy cuda:N|cpu TASK

The GPU's whole memory may be used. Blocks of rows pass through threads that each
have a stream and pinned buffers, so reading, copying, computing and writing
overlap. Sums are float32 or float64, never TF32, and the output is synced.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from libraries import CuPy, Torch
from workloads import NEIGHBOURS, ROUNDS

WORKERS = 6
BLOCK_BYTES = 64 << 20
TILE_ELEMENTS = 128 << 20  # of a matrix that is made on the GPU, reduced and dropped


def mapped(name):
    return np.load(f"{name}.npy", mmap_mode="r")


def in_workers(library, work):
    def on_stream(worker):
        with library.stream():
            return work(worker)

    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(on_stream, range(WORKERS)))


def block_rows(*matrices):
    return min(len(matrices[0]), max(1, BLOCK_BYTES // max(m.strides[0] for m in matrices)))


def blocks(library, matrix, rows, worker):
    """Yields one worker's share of a mapped matrix, read into a pinned buffer."""
    starts = range(worker * rows, len(matrix), WORKERS * rows)
    if not starts:
        return
    buffer = library.pinned((rows, matrix.shape[1]), matrix.dtype)
    with open(matrix.filename, "rb") as file:
        for start in starts:
            block = buffer[: len(matrix) - start]
            file.seek(matrix.offset + start * matrix.strides[0])
            file.readinto(block)
            yield start, block


def tiles(size, across):
    step = max(1, TILE_ELEMENTS // across)
    return [slice(start, start + step) for start in range(0, size, step)]


def load(library, name, dtype=None):
    """Brings a whole input to the GPU."""
    matrix = mapped(name)
    dtype = dtype or matrix.dtype
    resident = library.empty(matrix.shape, dtype)

    def work(worker):
        for start, block in blocks(library, matrix, block_rows(matrix), worker):
            resident[start : start + len(block)] = library.upload(block, dtype)

    in_workers(library, work)
    return resident


def save(library, array, dtype=np.float32):
    host = library.pinned(tuple(array.shape), dtype)
    library.download(library.cast(array, dtype), host)
    with open("c.npy", "wb") as file:
        np.save(file, host)
        file.flush()
        os.fsync(file.fileno())


def product(library):
    a = mapped("a")
    dtype = np.promote_types(a.dtype, np.float32)
    b = load(library, "b", dtype)
    c = np.lib.format.open_memmap("c.npy", "w+", dtype, (len(a), b.shape[1]))

    def multiply(worker):
        rows = block_rows(a, c)
        with open("c.npy", "r+b") as file:
            buffer = library.pinned((rows, c.shape[1]), dtype)
            for start, block in blocks(library, a, rows, worker):
                library.download(library.upload(block, dtype) @ b, buffer[: len(block)])
                file.seek(c.offset + start * c.strides[0])
                file.write(buffer[: len(block)])
            file.flush()
            os.fsync(file.fileno())

    in_workers(library, multiply)


def neighbours(library):
    xp, q, x = library.xp, load(library, "q"), mapped("x")

    def search(worker):
        values, rows = [], []
        for start, block in blocks(library, x, block_rows(x), worker):
            block = library.upload(block, x.dtype)
            found = [library.top(library.scores(q[tile], block), min(NEIGHBOURS, len(block))) for tile in tiles(len(q), len(block))]
            values.append(xp.concatenate([best for best, _ in found]))
            rows.append(xp.concatenate([columns for _, columns in found]) + start)
        return values, rows

    parts = in_workers(library, search)
    with library.stream():
        values, rows = (xp.concatenate(sum(lists, []), axis=1) for lists in zip(*parts))
        save(library, library.take(rows, library.top(values, NEIGHBOURS)[1]), np.int64)


def kmeans(library):
    xp, x, centres = library.xp, load(library, "x"), load(library, "s")
    with library.stream():
        for _ in range(ROUNDS):
            halves, sums, counts = (centres * centres).sum(axis=1) / 2, xp.zeros_like(centres), 0
            for tile in tiles(len(x), len(centres)):
                scores = x[tile] @ centres.T
                scores -= halves
                labels = scores.argmax(axis=1)
                library.add_rows(sums, labels, x[tile])
                counts = counts + xp.bincount(labels, minlength=len(centres))
            centres = sums / library.cast(counts, np.float32)[:, None]
        save(library, centres)


def covariance(library):
    """Makes one pass, about the mean of the first rows."""
    x = mapped("x")
    near = x[:256].mean(0)

    def add_up(worker):
        shift, sums, products = library.upload(near, np.float32), 0, 0
        for _, block in blocks(library, x, block_rows(x), worker):
            z = library.upload(block, np.float32) - shift
            sums, products = sums + z.sum(axis=0), products + z.T @ z
        return sums, products

    parts = in_workers(library, add_up)
    with library.stream():
        sums, products = map(sum, zip(*parts))
        save(library, (products - sums[:, None] * sums / len(x)) / (len(x) - 1))


def relationship(library):
    xp, g, total = library.xp, load(library, "g"), 0
    with library.stream():
        for tile in tiles(g.shape[1], len(g)):
            z = library.cast(g[:, tile], np.float32)
            p = z.mean(axis=0) / 2
            z -= 2 * p
            z /= xp.sqrt(2 * p * (1 - p))
            total = total + z @ z.T
        save(library, total / g.shape[1])


def kernel_sums(library):
    """Expands the squares, and takes both rows' own factors out of the matrix."""
    xp, (x, y, w) = library.xp, (load(library, name) for name in "xyw")
    with library.stream():
        w, sums = w * xp.exp((y * y).sum(axis=1) / -2)[:, None], []
        for tile in tiles(len(x), len(y)):
            products = x[tile] @ y.T
            sums.append(xp.exp(products, out=products) @ w)
        save(library, xp.concatenate(sums) * xp.exp((x * x).sum(axis=1) / -2)[:, None])


if __name__ == "__main__":
    name, device, task = sys.argv[1:]
    tasks = {f.__name__: f for f in (product, neighbours, kmeans, covariance, relationship, kernel_sums)}
    tasks[task]({"torch": Torch, "cupy": CuPy}[name](device))
