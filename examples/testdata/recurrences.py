"""Random recurrences for a job. Each round ends in tanh, and shrinks what it is given, so that the bounds stay tight."""

from dataclasses import replace

import numpy as np

import functions
import oracle


def damped(o, a):
    """a, scaled so that no row's magnitudes add up to more than 1."""
    scale = float(np.ceil(a.size.sum(axis=-1).max()) + 1)
    return o.arithmetic(a, "/", oracle.exact(str(scale), scale, None))


def rule(job, shape, depth):
    """A function of two values of that shape, with others that do not vary."""
    o, fixed, n = job.oracle, job.value(shape, depth), shape[0]
    kind = job.random.choice(["product", "product", "through", "centred", "sum", "other", "fixed"])
    if kind == "product":
        a = damped(o, job.value((n, n), depth))
        return lambda x, y: o.arithmetic(o.product(a, y), "+", fixed)
    if kind == "through" and (m := job.size(*shape)):
        a = job.value((m, n), depth)
        a, b = damped(o, a), damped(o, a.view(a.text + ".T", np.transpose))
        return lambda x, y: o.arithmetic(o.product(b, o.product(a, x)), "-", y)
    if kind == "centred":
        return lambda x, y: o.arithmetic(x, "-", o.reduce("mean", o.arithmetic(y, "*", fixed), 0, 0))
    return {"sum": lambda x, y: o.arithmetic(x, "+", y), "other": lambda x, y: y}.get(kind, lambda x, y: fixed)


def loop(job, shape, depth):
    """Adds one recurrence or several to the steps. Returns their last values, and those of the steps within a round."""
    o, count, rounds = job.oracle, job.random.choice([1, 1, 2, 3]), job.random.choice([0, 1, 2, 3, 7])
    starts, rules = [job.value(shape, depth) for _ in range(count)], [rule(job, shape, depth) for _ in range(count)]
    names = [f"r{len(job.steps)}_{i}" for i in range(count)]

    def state(v, name, dtype):
        return oracle.Value(name, v.x, v.error, dtype)

    def advance(states):
        inner = [f(x, y) for f, x, y in zip(rules, states, states[1:] + states[:1])]
        named = [replace(v, text=f"{name}_inner") for v, name in zip(inner, names)]
        # Each depends on its neighbour, whatever its rule, so that they advance together.
        tied = [o.arithmetic(v, "*", oracle.exact(f"(rows({y.text}) / {shape[0]})", 1, None)) for v, y in zip(named, states[1:] + states[:1])]
        return inner, named, [functions.unary(o, "tanh", v) for v in tied]

    types, before = [v.dtype for v in starts], None
    while types != before:
        states = [state(*each) for each in zip(starts, names, types)]
        inner, named, nexts = advance(states)
        types, before = [np.result_type(t, v.dtype) for t, v in zip(types, nexts)], types
    for name, start, v, following in zip(names, starts, inner, nexts):
        job.steps[name], job.steps[f"{name}_inner"] = {"start": start.text, "next": following.text, "repeat": rounds}, v.text
    for _ in range(rounds):
        states = [state(*each) for each in zip(nexts, names, types)]
        _, named, nexts = advance(states)
    return states + named
