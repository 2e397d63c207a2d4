"""What differs between PyTorch and CuPy, for peer.py. `xp` is the module, for what does not."""

import contextlib

import numpy as np


class Torch:
    def __init__(self, device):
        import torch

        self.xp, self.device = torch, torch.device(device)
        self.gpu = self.device.type == "cuda"

    def type(self, dtype):
        return getattr(self.xp, np.dtype(dtype).name)

    def pinned(self, shape, dtype):
        return self.xp.empty(shape, dtype=self.type(dtype), pin_memory=self.gpu).numpy()

    def empty(self, shape, dtype):
        return self.xp.empty(shape, dtype=self.type(dtype), device=self.device)

    @contextlib.contextmanager
    def stream(self):
        if not self.gpu:
            yield
            return
        stream = self.xp.cuda.Stream(self.device)
        with self.xp.cuda.stream(stream):
            yield
        stream.synchronize()

    def upload(self, host, dtype):
        return self.cast(self.xp.from_numpy(host).to(self.device), dtype)

    def download(self, array, host):
        self.xp.from_numpy(host).copy_(array)

    def cast(self, array, dtype):
        return array.to(self.type(dtype))

    def scores(self, a, b):
        """a @ b.T in float32. From version 2.8, PyTorch can multiply halves without rounding the result."""
        if a.dtype == self.xp.float16 and self.gpu and self.xp.__version__ >= (2, 8):
            return self.xp.mm(a, b.T, out_dtype=self.xp.float32)
        return a.float() @ b.float().T

    def top(self, scores, k):
        return self.xp.topk(scores, k)

    def take(self, array, columns):
        return array.gather(1, columns)

    def add_rows(self, sums, labels, rows):
        sums.index_add_(0, labels, rows)


class CuPy:
    def __init__(self, device):
        import cupy
        import cupyx

        self.xp, self.cupyx, self.index = cupy, cupyx, int(device.split(":")[1])

    def pinned(self, shape, dtype):
        return self.cupyx.empty_pinned(shape, dtype)

    def empty(self, shape, dtype):
        with self.xp.cuda.Device(self.index):
            return self.xp.empty(shape, dtype)

    @contextlib.contextmanager
    def stream(self):
        with self.xp.cuda.Device(self.index), self.xp.cuda.Stream(non_blocking=True) as stream:
            yield
            stream.synchronize()

    def upload(self, host, dtype):
        array = self.xp.empty(host.shape, host.dtype)
        array.set(host)
        self.xp.cuda.get_current_stream().synchronize()
        return self.cast(array, dtype)

    def download(self, array, host):
        array.get(out=host)

    def cast(self, array, dtype):
        return array.astype(dtype, copy=False)

    def scores(self, a, b):
        return self.cast(a, np.float32) @ self.cast(b, np.float32).T

    def top(self, scores, k):
        """Takes the best k times and overwrites it, since CuPy's argpartition sorts everything."""
        rows, values, columns = self.xp.arange(len(scores)), [], []
        for _ in range(k):
            columns.append(scores.argmax(axis=1))
            values.append(scores[rows, columns[-1]])
            scores[rows, columns[-1]] = -np.inf
        return self.xp.stack(values, axis=1), self.xp.stack(columns, axis=1)

    def take(self, array, columns):
        return self.xp.take_along_axis(array, columns, axis=1)

    def add_rows(self, sums, labels, rows):
        self.xp.add.at(sums, labels, rows)
