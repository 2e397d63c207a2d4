"""The oracle's solvers. Each gives None unless its problem is so well conditioned that it cannot fail."""

from dataclasses import replace

import numpy as np

import oracle


def known(*values):
    return all(v.x.size and np.isfinite(v.x + v.error).all() for v in values)


def doubt(v):
    """Bounds the norm of what the solver is given less v.x, with its own backward error."""
    return np.linalg.norm(v.error) + 1e-15 * (8 + min(v.x.shape)) * np.linalg.norm(v.x)


def rounded(o, text, x, carried, *operands):
    dtype = oracle.fractional(oracle.common(operands[0], operands[-1]))
    return o.result(text, x, dtype, np.broadcast_to(carried, x.shape), np.abs(x))


def dominant(o, a):
    """a with enough added to its diagonal that it, and its lower triangle mirrored, are positive definite."""
    shift = float(np.ceil(4 * np.linalg.norm(a.x)) + 1)
    return o.arithmetic(a, "+", oracle.exact(f"{shift} * eye({len(a.x)})", shift * np.eye(len(a.x)), np.dtype("int8")))


def square(o, name, a, b=None):
    if not known(a, b or a) or not known(a := dominant(o, a)):
        return None
    small, operands = np.linalg.norm(a.x, -2), [a, b] if b else [a]
    if doubt(a) > small / 100:
        return None
    x = getattr(np.linalg, name)(*(v.x for v in operands))
    carried = 8 * (doubt(a) * np.linalg.norm(x) + (doubt(b) if b else 0)) / small
    return rounded(o, f"{name}({', '.join(v.text for v in operands)})", x, carried, *operands)


def lstsq(o, a, b):
    if not known(a, b) or not np.linalg.cond(a.x) < 100 or doubt(a) > (small := np.linalg.norm(a.x, -2)) / 100:
        return None
    x = np.linalg.lstsq(a.x, b.x)[0]
    carried = 4 * (doubt(a) * (2 * np.linalg.norm(x) + np.linalg.norm(b.x) / small) + doubt(b)) / small
    return rounded(o, f"lstsq({a.text}, {b.text})", x, carried, a, b)


def signs(vectors):
    """What makes each column's largest element positive."""
    return np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], axis=0))


def turning(values, vectors, error, beside=()):
    """How far that error may move each of the vectors, whose signs go by their largest elements."""
    gaps = np.abs(values[:, None] - np.append(values, beside)) + np.diag(np.full(len(values) + len(beside), np.inf))[: len(values)]
    angle = 8 * error / gaps.min(axis=1) + 1e-14
    decided = np.abs(vectors.max(axis=0) + vectors.min(axis=0)) > 2 * angle + 1e-6
    return np.where(decided & (angle < 0.01), angle, np.inf)


def decomposition(o, name, a, k):
    """The call, and its results without names."""
    if not known(a):
        return None
    error = 2 * doubt(a)
    if name == "eigh":
        w, v = np.linalg.eigh(a.x)
        pick = slice(None, None if k == len(w) else -k - 1, -1) if k else slice(None)
        results = [(w[pick], error), ((v * signs(v))[:, pick], turning(w, v, error)[pick])]
    else:
        u, s, vt = np.linalg.svd(a.x, full_matrices=False)
        sign, angle, pick = signs(vt.T), turning(s, vt.T, error, beside=[0]), slice(k)
        results = [((u * sign)[:, pick], angle[pick]), (s[pick], error), ((vt * sign.T)[pick], angle[pick, None])]
    call = f"{name}({a.text}{f', k={k}' if k else ''})"
    return call, [replace(rounded(o, "", x, carried, a), text=f"{call}[{i}]") for i, (x, carried) in enumerate(results)]
