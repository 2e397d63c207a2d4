"""The functions of a job file, and a few recipes, on whole arrays."""
from functools import partial

import numpy as np

for name in "sum mean std var max argmax argmin any all nanmean nanstd nanmax".split():
    globals()[name] = partial(getattr(np, name), keepdims=True)
floor = np.floor


def norm(a, axis):
    return np.sqrt(np.vecdot(a, a, axis=axis, keepdims=True))


def orth(a):
    return np.linalg.qr(a)[0]


def shifted(a, amount):
    a.flat[:: len(a) + 1] += amount
    return a


def gram(a):
    return a.T @ a  # NumPy sees the shared memory and calls syrk


def column_sums(a):
    return np.ones(len(a), a.dtype) @ a  # threaded, unlike a.sum(0)


def covariance(x):
    centred = np.subtract(x, column_sums(x) / len(x), out=x if x.flags.writeable else None)
    return gram(centred) / (len(x) - 1)


def topk(scores, k):
    if 2 * k > scores.shape[1]:
        return np.sort(scores)[:, : -k - 1 : -1]
    return np.sort(np.partition(scores, -k)[:, -k:])[:, ::-1]


def argtopk(scores, k):
    if 2 * k > scores.shape[1]:
        return np.argsort(scores)[:, : -k - 1 : -1]
    # Row by row, the indices that argpartition shuffles stay in the cache.
    best = np.empty((len(scores), k), np.int64)
    for i, row in enumerate(scores):
        best[i] = np.argpartition(row, -k)[-k:]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)


def cdist(a, b, metric="euclidean"):
    """By one product, which is several times as fast as SciPy's loop."""
    if metric == "cosine":
        d = (a / -norm(a, 1)) @ (b / norm(b, 1)).T
        return np.add(d, 1, out=d)
    d = a @ (-2 * b.T)
    d += np.vecdot(a, a)[:, None]
    d += np.vecdot(b, b)
    np.maximum(d, 0, out=d)
    return np.sqrt(d, out=d) if metric == "euclidean" else d


def onehot(labels, k):
    return np.eye(k, dtype="f4").take(labels.astype(int), 0)


def repeated(step, value, rounds):
    for _ in range(rounds):
        value = step(value)
    return value


def int8_gram(g, step):
    """G @ G.T by PyTorch's integer product, which has no syrk: so one triangle, in strips."""
    import torch

    g = torch.from_numpy(g)
    result = np.empty((len(g), len(g)))
    for i in range(0, len(g), step):
        strip = torch._int_mm(g[i:], g[i : i + step].T).numpy()
        result[i:, i : i + step] = strip
        result[i : i + step, i:] = strip.T
    return result


def faiss_search(q, x, k):
    import faiss

    return faiss.knn(q, x, k, faiss.METRIC_INNER_PRODUCT)[1]


def faiss_nearest(x, k):
    import faiss

    return np.ascontiguousarray(faiss.knn(x, x, k + 1)[1][:, 1:])


def sklearn_nearest(x, k):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(x).kneighbors(return_distance=False)


def sklearn_kmeans(x, k, rounds):
    from sklearn.cluster import KMeans

    return KMeans(k, init=x[:k], n_init=1, max_iter=rounds, tol=0).fit(x).cluster_centers_
