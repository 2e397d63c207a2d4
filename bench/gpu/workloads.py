"""The jobs that the GPU check times: their job files, their inputs, and how their results are checked.

Each reads NAME.npy for its inputs and writes c.npy. peer.py has a function of each class's `task`.
"""

import os
from dataclasses import dataclass, replace

import numpy as np

BLOCK_ELEMENTS = 16 << 20
NEIGHBOURS = 10
ROUNDS = 20


class Failed(Exception):
    """A program failed or gave a wrong result."""


def write(path, rows, cols, dtype, change=None):
    """Repeats a random block, changed each time, which is much quicker than drawing it all."""
    random = np.random.default_rng([rows, cols, *path.name.encode()])
    block = random.standard_normal((min(rows, BLOCK_ELEMENTS // cols), cols), np.float32)
    offset = np.lib.format.open_memmap(path, "w+", dtype, (rows, cols)).offset
    with open(path, "r+b") as file:
        file.seek(offset)
        for start in range(0, rows, len(block)):
            part = np.roll(block[: rows - start], start // len(block), axis=1)
            part *= random.uniform(0.9, 1.1)
            file.write((change(part, start) if change else part).astype(dtype, copy=False))
        file.flush()
        os.fsync(file.fileno())
    return np.load(path, mmap_mode="r")


def spread(size, count=32):
    """Some indices, the first and the last among them."""
    return np.linspace(0, size - 1, count).astype(int)


def expect(got, want, tolerance):
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    if not error < tolerance:
        raise Failed(f"wrong result: relative error {error:.1e}")


@dataclass
class Workload:
    """Its main product is m x n x k. `prepare` writes the inputs, and returns a function that checks a result."""

    name: str
    dtype: str
    m: int
    n: int
    k: int
    device_memory: int = 0

    repeats = 1  # of the main product
    resident = None  # the type in which to time that product alone, if it fits on a GPU
    quick = 64, 64, 64  # what a quick check divides m, n and k by

    def shrunk(self):
        m, n, k = self.quick
        return replace(self, m=self.m // m, n=self.n // n, k=self.k // k, device_memory=self.device_memory // (m * n))


class Product(Workload):
    task = "product"
    job = "inputs: {A: a.npy, B: b.npy}\nsteps: {C: A @ B}"
    resident = property(lambda self: self.dtype)

    def prepare(self, folder):
        a, b = write(folder / "a.npy", self.m, self.k, self.dtype), write(folder / "b.npy", self.k, self.n, self.dtype)
        rows, cols = spread(self.m), spread(self.n)
        want = a[rows].astype(float) @ b[:, cols].astype(float)
        # TF32 would fail.
        return lambda c: expect(c[np.ix_(rows, cols)], want, 1e-12 if self.dtype == "float64" else 5e-5)


class Neighbours(Workload):
    task = "neighbours"
    job = f'inputs: {{Q: q.npy, X: x.npy}}\nsteps: {{C: "argtopk(Q @ X.T, {NEIGHBOURS})"}}'
    quick = 512, 128, 32

    def prepare(self, folder):
        q, x = write(folder / "q.npy", self.m, self.k, self.dtype), write(folder / "x.npy", self.n, self.k, self.dtype)
        rows = spread(self.m)
        queries = q[rows].astype(np.float32)
        scores = np.hstack([queries @ x[start : start + 8192].astype(np.float32).T for start in range(0, self.n, 8192)])
        want = -np.sort(np.partition(-scores, NEIGHBOURS)[:, :NEIGHBOURS])
        # Scores are compared, since rounding may swap two rows that nearly tie.
        return lambda c: expect(np.take_along_axis(scores, c[rows], 1), want, 2e-6)


class KMeans(Workload):
    task = "kmeans"
    repeats = ROUNDS
    quick = 2048, 64, 4

    @property
    def job(self):
        return f"""inputs: {{X: x.npy, S: s.npy}}
steps:
  C: {{start: S, next: "H.T @ X / sum(H, axis=0).T", repeat: {ROUNDS}}}
  H: onehot(argmin(cdist(X, C), axis=1), rows(C))"""

    def prepare(self, folder):
        # Row i lies near centre i % n, and so clearly that no rounding changes a label.
        centres = 4 * write(folder / "s.npy", self.n, self.k, self.dtype)
        np.save(folder / "s.npy", centres + 0.5)
        x = write(folder / "x.npy", self.m, self.k, self.dtype, lambda part, start: part + centres[(start + np.arange(len(part))) % self.n])
        rows = spread(self.n)
        want = np.array([x[row :: self.n].mean(0, float) for row in rows])
        return lambda c: expect(c[rows], want, 5e-5)


class Covariance(Workload):
    task = "covariance"
    job = 'inputs: {X: x.npy}\nsteps: {Z: "X - mean(X, axis=0)", C: Z.T @ Z / (rows(X) - 1)}'
    resident = "float32"

    def prepare(self, folder):
        cols = spread(self.m)
        want = np.cov(write(folder / "x.npy", self.k, self.m, self.dtype, lambda part, _: part + 10)[:, cols].astype(float).T)
        return lambda c: expect(c[np.ix_(cols, cols)], want, 5e-5)


class Relationship(Workload):
    task = "relationship"
    job = """inputs: {G: {path: g.npy, dtype: float32}}
steps:
  p: mean(G, axis=0) / 2
  Z: (G - 2 * p) / sqrt(2 * p * (1 - p))
  C: Z @ Z.T / cols(G)"""
    resident = "float32"

    def prepare(self, folder):
        g = write(folder / "g.npy", self.m, self.k, self.dtype, lambda part, _: (part > 0).view(np.int8) + (part > 1))
        rows, p = spread(self.m), g.sum(0, np.int32) / (2 * self.m)
        z = (g[rows] - 2 * p) / np.sqrt(2 * p * (1 - p))
        return lambda c: expect(c[np.ix_(rows, rows)], z @ z.T / self.k, 5e-5)


class KernelSums(Workload):
    task = "kernel_sums"
    job = """inputs: {X: x.npy, Y: y.npy, W: w.npy}
steps:
  C: exp(cdist(X, Y, metric="sqeuclidean") / -2) @ W"""
    quick = 512, 512, 1

    def prepare(self, folder):
        x, y = write(folder / "x.npy", self.m, self.k, self.dtype), write(folder / "y.npy", self.n, self.k, self.dtype)
        w, rows = write(folder / "w.npy", self.n, 1, self.dtype), spread(self.m)
        want = np.array([np.exp(((y - x[row].astype(float)) ** 2).sum(1) / -2) @ w for row in rows])
        return lambda c: expect(c[rows], want, 5e-5)


WORKLOADS = [
    Neighbours("neighbours float32", "float32", 32768, 1 << 20, 768),
    Neighbours("neighbours float16", "float16", 32768, 1 << 20, 768),
    KMeans("k-means", "float32", 4 << 20, 1024, 128),
    Covariance("covariance", "float32", 8192, 8192, 131072),
    Relationship("int8 relationship", "int8", 8192, 8192, 262144),
    KernelSums("kernel sums", "float32", 262144, 262144, 8),
    Product("dense float32", "float32", 16384, 16384, 16384),
    Product("dense float64", "float64", 16384, 16384, 16384),
    Product("tall float16", "float16", 4 << 20, 128, 1024),
    Product("float32, 3x device memory", "float32", 32768, 32768, 32768, 4 << 30),
]
