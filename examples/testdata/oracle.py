"""NumPy's result for each operation, in float64, with a bound on how far a correct
program may be from it. An infinite bound marks an element that rounding decides."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass
class Value:
    text: str
    x: np.ndarray
    bound: np.ndarray
    # int8 and int64 stand for the short and the long integers; None for a number.
    dtype: np.dtype | None
    kept: np.dtype | None = None  # the type of a mask, or of 64-bit integers that have only been moved
    untyped: bool = False  # the oracle does not know the default type of its output
    boolean: bool = False
    onehot: bool = False  # its sums are short integers
    gaps: bool = False  # made by argtopk
    stored: bool = False  # its zeros have a known sign
    symmetric: bool = False  # to the bit
    # For a product, that of its factors' sizes. Another order of a chain rounds in proportion to it.
    mass: np.ndarray | None = None

    def view(self, text, pick):
        return replace(self, text=text, x=pick(self.x), bound=pick(self.bound), symmetric=False, mass=None if self.mass is None else pick(self.mass))

    @property
    def size(self):
        return np.where(np.isfinite(self.x), np.abs(self.x), 0)

    @property
    def error(self):
        """The bound as an operand: what follows from a huge value may overflow."""
        return np.where(self.size > 1e12, np.inf, self.bound)

    @property
    def signless(self):
        return (self.bound > 0) & (np.abs(self.x) <= self.bound)

    @property
    def whole(self):
        return not self.bound.any() and (self.size % 1 == 0).all()


def exact(text, x, dtype):
    x = np.asarray(x, np.float64)
    return Value(text, x, np.zeros(x.shape), dtype, stored=True)


def kind(dtype):
    """The type that stands for dtype in promotion."""
    if dtype.kind == "f":
        return np.result_type(dtype, np.float32)
    return np.dtype("int8" if dtype.itemsize <= 2 else "int64")


def fractional(dtype):
    return dtype if dtype.kind == "f" else np.dtype("float64")


def common(a, b):
    return np.result_type(*(v.dtype for v in (a, b) if v.dtype is not None))


class Oracle:
    def __init__(self, high, reorder):
        self.high, self.reorder = high, reorder

    def computed(self, dtype):
        return np.dtype("float64") if self.high else fractional(dtype)

    def result(self, text, x, dtype, carried, size, whole=False, unknown=False):
        """Adds to the operands' errors the rounding of terms of that total size."""
        x, info = np.asarray(x, np.float64), np.finfo(self.computed(dtype))
        rounding = np.where(whole & (size < 2**24), 0, 4 * float(info.eps) * size + float(info.tiny))
        bound = np.where(np.isfinite(x), carried + rounding, 0)
        # Regrouping a chain may turn Inf into NaN.
        unknown = unknown | ~np.isfinite(carried) | self.reorder & np.isinf(x)
        return Value(text, x, np.where(unknown | np.isnan(bound), np.inf, bound), dtype)

    def arithmetic(self, a, op, b):
        text, dtype, whole = f"({a.text} {op} {b.text})", common(a, b), a.whole and b.whole
        x = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}[op](a.x, b.x)
        if op in "+-":
            return self.result(text, x, dtype, a.error + b.error, a.size + b.size, whole)
        unknown = np.isinf(a.x) & b.signless | a.signless & np.isinf(b.x)
        if op == "*":
            carried = a.error * (b.size + b.error) + a.size * b.error
            return self.result(text, x, dtype, carried, a.size * b.size, whole, unknown)
        if a.dtype is not None and b.dtype is not None:
            dtype = fractional(dtype)
        size = np.where(np.isfinite(x), np.abs(x), 0)
        carried = (a.error + size * b.error) / np.where(b.size > 0, b.size / 2, 1)
        unknown |= (np.abs(b.x) <= 2 * b.error) & (not b.stored) | (b.x == 0) & ~(a.stored | np.isnan(a.x)) & a.signless
        return self.result(text, x, dtype, carried, size, unknown=unknown)

    def product(self, a, b):
        carried = a.error @ (b.size + b.error) + a.size @ b.error
        unknown = 1.0 * np.isinf(a.x) @ b.signless + 1.0 * a.signless @ np.isinf(b.x) > 0
        whole = a.whole and b.whole
        mass = np.matmul(*(v.size if v.mass is None or not self.reorder else v.mass for v in (a, b)))
        return replace(self.result(f"({a.text} @ {b.text})", a.x @ b.x, common(a, b), carried, 4 * mass, whole, unknown), mass=mass)

    def distances(self, a, b):
        """Squared, between the rows of a and those of b."""
        apart, off = np.abs(a.x[:, None] - b.x), a.error[:, None] + b.error
        x, carried = (apart**2).sum(axis=2), np.where(off > 0, off * (2 * apart + off), 0).sum(axis=2)
        text = f'cdist({a.text}, {b.text}, "sqeuclidean")'
        return self.result(text, x, fractional(common(a, b)), carried, np.where(np.isfinite(x), 4 * x, 0), a.whole and b.whole)

    def sqrt(self, a):
        carried = np.sqrt(a.size + a.error) - np.sqrt(np.maximum(a.size - a.error, 0))
        return self.result(f"sqrt({a.text})", np.sqrt(a.x), fractional(a.dtype), carried, np.sqrt(a.size), unknown=a.signless)

    def nan_to_num(self, a):
        largest = float(np.finfo(self.computed(a.dtype)).max)
        return Value(f"nan_to_num({a.text})", np.nan_to_num(a.x, posinf=largest, neginf=-largest), a.error, a.dtype)

    def reduce(self, name, a, axis, ddof):
        over = {"axis": axis, "keepdims": True}
        extra = {"ddof": ddof} if name.endswith(("std", "var")) else {}
        text = f"{name}({a.text}" + "".join(f", {k}={v}" for k, v in ({"axis": axis} | extra).items()) + ")"
        x = (np.linalg.norm if name == "norm" else getattr(np, name))(a.x, **over, **extra)
        carried, size = a.error.sum(**over), a.size.sum(**over)
        if name.endswith("sum"):
            return self.result(text, x, a.dtype if a.dtype.kind == "f" or a.onehot else np.dtype("int64"), carried, 4 * size, a.whole)
        count = (~np.isnan(a.x) | (name[:3] != "nan")).sum(**over)
        if name.endswith("mean"):
            carried, size = carried / np.maximum(count, 1), size / np.maximum(count, 1)
        else:
            scale = np.sqrt(np.maximum(count - ddof, 1)) if extra else 1
            carried, size = np.linalg.norm(a.error, **over) / scale, np.linalg.norm(a.size, **over) / scale
        if name == "var":
            carried, size = carried * (2 * size + carried), 2 * size**2
        # NumPy sums down columns one by one, and so has an error of its own.
        return self.result(text, x, fractional(a.dtype), carried + 1e-16 * count * size, 4 * size)

    def topk(self, name, a, k, largest):
        order = np.argsort(-a.x if largest else a.x, axis=-1, kind="stable")
        ranked, worst = np.take_along_axis(a.x, order, -1), a.error.max(-1, keepdims=True)
        text = f"{name}({a.text}, {k}{'' if largest else ', largest=False'})"
        if name == "topk":
            return Value(text, ranked[..., :k], np.broadcast_to(worst, ranked.shape)[..., :k], a.dtype)
        gaps = -np.diff(ranked if largest else -ranked, prepend=np.inf, append=-np.inf)
        close = (worst > 0) & (gaps <= 2 * worst) | np.isinf(worst)
        bound = np.where(close[..., :-1] | close[..., 1:], np.inf, 0)
        return Value(text, np.where(np.isnan(ranked), -1.0, order)[..., :k], bound[..., :k], np.dtype("int64"), kept=np.dtype("int64"), gaps=True)

    def projector(self, a):
        """Q @ Q.T, which is the same for every basis Q; None if a barely has one."""
        if not a.x.size or not np.isfinite(a.x + a.error).all() or not np.linalg.cond(a.x) < 100:
            return None
        q, r = np.linalg.qr(a.x)
        spread = 4 * np.linalg.norm(np.linalg.inv(r), 2)
        text = f"(orth({a.text}) @ orth({a.text}).T)"
        return self.result(text, q @ q.T, fractional(a.dtype), spread * np.linalg.norm(a.error), 4 * spread * np.linalg.norm(a.x))


def difference(got, want, dtype):
    """Says how got differs from the Value want, written as dtype, if it does."""
    dtype = got.dtype if dtype is None else dtype
    if got.shape != want.x.shape or got.dtype != dtype:
        return f"got {got.dtype} {got.shape}, want {dtype} {want.x.shape}"
    if want.symmetric and not np.array_equal(got, got.T, equal_nan=True):
        return "not exactly symmetric"
    got = got.astype(np.float64)
    low, high = ((want.x + side * want.bound).astype(dtype) for side in (-1, 1))
    wrong = ~(np.isinf(want.bound) | (low <= got) & (got <= high) | np.isnan(got) & np.isnan(want.x))
    if not wrong.any():
        return None
    at = tuple(map(int, np.argwhere(wrong)[0]))
    return f"{wrong.sum()} of {wrong.size} wrong; at {at} got {got[at]}, want {want.x[at]} ± {want.bound[at]:.2g}"
