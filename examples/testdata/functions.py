"""The oracle's element-wise functions, comparisons, extremes and ways of arranging."""

from dataclasses import replace
from functools import reduce

import numpy as np

from oracle import Value, exact, fractional

BOOL, SHORT, LONG = np.dtype("bool"), np.dtype("int8"), np.dtype("int64")
RISING = ["exp", "log", "log1p", "tanh"]
STEPPING = ["sign", "floor", "ceil", "round"]
UNARY = RISING + STEPPING + ["abs", "sin", "cos", "isnan", "isfinite"]
COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal}


def mask(text, x, unknown):
    x = np.asarray(x, np.float64)
    return Value(text, x, np.where(np.broadcast_to(unknown, x.shape), np.inf, 0), SHORT, kept=BOOL, boolean=True, stored=True)


def picked(text, x, bound, among):
    """A value whose elements are those of others."""
    types = [v.dtype for v in among if v.dtype is not None]
    boolean, x = all(v.boolean for v in among), np.asarray(x, np.float64)
    dtype = reduce(np.promote_types, types) if types else SHORT
    return Value(text, x, np.broadcast_to(bound, x.shape), dtype, kept=BOOL if boolean else None, boolean=boolean)


def unary(oracle, name, a):
    text, f = f"{name}({a.text})", getattr(np, name)
    x, low, high = f(a.x), f(a.x - a.error), f(a.x + a.error)
    if name.startswith("is"):
        return mask(text, x, np.isinf(a.error))
    if name in STEPPING:
        return Value(text, x, np.where((a.error > 0) & ~(low == high), np.inf, 0), a.dtype)
    if name == "abs":
        return Value(text, x, a.error, a.dtype)
    carried = np.where(a.error > 0, high - low, 0) if name in RISING else a.error
    unknown = (a.error > 0) & ~np.isfinite(high - low)
    return oracle.result(text, x, fractional(a.dtype), carried, np.where(np.isfinite(x), np.abs(x), 0), unknown=unknown)


def power(oracle, a, b):
    """Only an exact exponent has a bound here."""
    x, dtype = a.x**b.x, np.result_type(*(v.dtype for v in (a, b) if v.dtype is not None))
    ends = np.abs((a.x - a.error) ** b.x - x) + np.abs((a.x + a.error) ** b.x - x)
    unknown = (b.error > 0) | (a.error > 0) & (a.signless | ~np.isfinite(ends)) | (a.x == 0) & (not a.stored)
    unknown |= np.isinf(x) & np.isfinite(a.x) & (a.x != 0)
    return oracle.result(f"({a.text} ** {b.text})", x, dtype, np.where(a.error > 0, ends, 0), np.where(np.isfinite(x), np.abs(x), 0), unknown=unknown)


def compare(a, symbol, b):
    error = a.error + b.error
    return mask(f"({a.text} {symbol} {b.text})", COMPARISONS[symbol](a.x, b.x), np.isinf(error) | (error > 0) & (np.abs(a.x - b.x) <= error))


def logical(a, symbol, b):
    if symbol == "~":
        return mask(f"(~{a.text})", a.x == 0, a.bound > 0)
    return mask(f"({a.text} {symbol} {b.text})", (np.logical_and if symbol == "&" else np.logical_or)(a.x, b.x), a.bound + b.bound > 0)


def extreme(name, a, b):
    return picked(f"{name}({a.text}, {b.text})", getattr(np, name)(a.x, b.x), np.maximum(a.error, b.error), [a, b])


def clip(a, low, high):
    return replace(extreme("minimum", extreme("maximum", a, low), high), text=f"clip({a.text}, {low.text}, {high.text})")


def where(condition, a, b):
    bound = np.where(condition.signless, np.inf, np.where(condition.x, a.error, b.error))
    return picked(f"where({condition.text}, {a.text}, {b.text})", np.where(condition.x, a.x, b.x), bound, [a, b])


def reduction(name, a, axis):
    over = {"axis": axis, "keepdims": True}
    text, x, worst = f"{name}({a.text}, axis={axis})", getattr(np, name)(a.x, **over), a.error.max(**over)
    if name in ("any", "all"):
        return mask(text, x, a.signless.any(**over))
    if not name.startswith("arg"):
        return picked(text, x, worst, [a])
    rivals = (np.abs(a.x - getattr(np, name[3:])(a.x, **over)) <= 2 * worst).sum(**over)
    return Value(text, 1.0 * x, np.where(np.isinf(worst) | (worst > 0) & (rivals > 1), np.inf, 0), LONG, kept=LONG)


def made(text, x):
    return exact(text, x, SHORT)


def triangle(name, a, k):
    f = getattr(np, name)
    return picked(f"{name}({a.text}, {k})", f(a.x, k), f(a.error, k), [a])


def diag(a, k):
    if a.x.ndim == 1:
        return picked(f"diag({a.text}, {k})", np.diag(a.x, k), np.diag(a.error, k), [a])
    return replace(a.view(f"diag({a.text}, {k})", lambda x: np.diag(x, k)), gaps=False)


def fill_diagonal(a, value):
    x, bound = a.x.copy(), a.error.copy()
    np.fill_diagonal(x, value.x)
    np.fill_diagonal(bound, value.error)
    return picked(f"fill_diagonal({a.text}, {value.text})", x, bound, [a, value])


def onehot(labels, k):
    column = labels.view(labels.text, lambda x: x.reshape(-1, 1))
    return replace(compare(column, "==", made("", np.arange(k))), text=f"onehot({labels.text}, {k})", kept=None, boolean=False, onehot=True)


def stack(name, parts):
    f = getattr(np, name)
    v = picked(f"{name}([{', '.join(p.text for p in parts)}])", f([p.x for p in parts]), f([p.error for p in parts]), parts)
    # Integers and bools that are only moved keep a type in common, which the oracle does not follow.
    return replace(v, kept=None, gaps=any(p.gaps for p in parts), untyped=v.dtype.kind != "f")


def take(a, index, axis):
    """The elements of the index are right, and in range."""
    places = index.x.astype(int) if a.x.ndim == 1 else index.x.astype(int).ravel()
    v = a.view(f"{a.text}[{':, ' * axis}{index.text}]", lambda x: np.take(x, places, axis))
    if not index.gaps:
        return v
    gap = places < 0 if axis or a.x.ndim == 1 else (places < 0)[:, None]
    return replace(v, x=np.where(gap, np.nan, v.x), kept=a.kept if a.kept != BOOL else None, boolean=False)
