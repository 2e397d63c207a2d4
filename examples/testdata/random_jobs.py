"""Runs random jobs through gemmbatch and compares the outputs with NumPy's.

A job that fails is kept in FOLDER/SEED, cut down to its first wrong subexpression.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

import files
import functions
import oracle
import recurrences
import solvers
import tables

TYPES = ["float32"] * 8 + ["float64"] * 3 + "float16 bool int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()
SMALL = [1, 2, 3, 5, 8, 17, 33, 64, 70, 130, 257]
LARGE = [[1, 3, 24, 150_001], [2, 64, 700, 6007], [9, 1500, 2100]]
NARROW = [("bool", 0, 1), ("int8", -128, 127), ("uint8", 0, 255), ("int16", -32768, 32767)]
MAX_ELEMENTS = 5_000_000
LARGEST_SOLVED = 257


class Job:
    def __init__(self, program, folder, seed, large):
        self.program, self.folder = program, folder
        self.random, self.rng = Random(seed), np.random.default_rng(seed)
        pick, chance = self.random.choice, self.chance
        self.sizes = pick(LARGE) if large else self.random.sample(SMALL, 3) + [0] * chance(0.15)
        self.types = self.random.sample(TYPES, pick([1, 2, 4]))
        self.specials = pick([[], [], [np.nan], [np.nan, np.inf, -np.inf]])
        # Regrouping may change where Inf gives NaN, and where an empty sum hides a NaN.
        reorder = chance(0.85) and len(self.specials) < 2 and 0 not in self.sizes
        self.oracle = oracle.Oracle(chance(0.1), reorder)
        self.options = {"reorder": reorder, "precision": "high" if self.oracle.high else "standard"}
        self.options |= {"device": "cpu", "memory": "64MiB", "threads": pick([1, 2, 2, 5])}
        self.flags = ["--verify"] * chance(0.3)
        self.inputs, self.steps, self.values = {}, {}, []

    def chance(self, p):
        return self.random.random() < p

    def size(self, *beside):
        return self.random.choice([n for n in self.sizes if n * max(beside, default=1) <= MAX_ELEMENTS] or [1])

    def value(self, shape, depth):
        """A random expression of that shape, often one that has been used before."""
        known = [v for v in self.values if shape in (v.x.shape, v.x.shape[::-1])]
        if known and self.chance(0.25 if depth > 0 else 0.6):
            v = self.random.choice(known)
            return v if v.x.shape == shape and self.chance(0.8) or v.x.shape[::-1] != shape else transposed(v)
        forms = [self.product] * 5 + [self.arithmetic] * 4 + [self.gram, self.distances, self.scaled, self.scaled, self.unary]
        forms += [self.turned, self.sliced, self.sliced, self.reduced, self.reduced, self.ranked, self.projector, self.randn]
        forms += [self.function] * 3 + [self.mask, self.chosen, self.chosen, self.extreme, self.made, self.banded, self.stacked, self.stacked]
        forms += [self.indexed, self.indexed, self.stepped, self.grouped, self.kernel, self.solved, self.decomposed, self.recurring, self.recurring]
        v = None if depth > 0 else self.input(shape)
        while v is None:
            v = self.random.choice(forms)(shape, depth - self.random.choice([1, 1, 2]))
        if len(v.text) > 60 or self.chance(0.2):
            v = self.step(v)
        self.values.append(v)
        return v

    def step(self, v):
        name = f"s{len(self.steps)}"
        self.steps[name] = v.text
        return replace(v, text=name)

    def input(self, shape):
        name, dtype = f"I{len(self.inputs)}", np.dtype(self.random.choice(self.types))
        if dtype.kind == "f" and self.chance(0.7):
            x = self.rng.standard_normal(shape) + self.random.choice([0, 0, 3])
        else:
            x = self.rng.integers(-3 if dtype.kind in "if" else 0, 5, shape)
        x = np.array(x).astype(dtype)
        if dtype.kind == "f" and x.size and self.specials and self.chance(0.5):
            x.flat[self.rng.integers(0, x.size, 2)] = self.rng.choice(self.specials, 2)
        if dtype == np.float32 and self.chance(0.1):
            self.inputs[name], x = files.store_bfloat16(self.folder, name, x)
            return oracle.exact(name, x, dtype)
        if dtype == np.float32 and x.ndim == 2 and x.size and self.chance(0.1):
            self.inputs[name], x = files.store_calls(self.random, self.folder, name, shape, missing=self.specials)
            return oracle.exact(name, x, dtype)
        entry = self.inputs[name] = files.store(self.random, self.folder, name, x)
        if self.specials and self.chance(0.1):
            entry["missing"] = 1
            x = np.where(x == 1, np.nan, x)
        if self.chance(0.1):
            dtype = np.dtype(entry.setdefault("dtype", self.random.choice(["float32", "float64"])))
            x = x.astype(dtype)
        long = x.dtype.kind in "iu" and x.dtype.itemsize == 8
        return replace(oracle.exact(name, x, oracle.kind(dtype)), kept=x.dtype if long else None, boolean=x.dtype == bool)

    def product(self, shape, depth):
        k, cut = self.size(*shape), 1 if len(shape) == 2 else self.random.randint(0, len(shape))
        return self.oracle.product(self.value(shape[:cut] + (k,), depth), self.value((k,) + shape[cut:], depth))

    def distances(self, shape, depth):
        if len(shape) == 2 and shape[0] * shape[1] * (k := self.size(*shape)) < 1e7:
            a = self.value((shape[0], k), depth)
            return self.oracle.distances(a, a if shape[0] == shape[1] and self.chance(0.5) else self.value((shape[1], k), depth))

    def gram(self, shape, depth):
        if len(shape) == 2 and shape[0] == shape[1]:
            z = self.value((self.size(*shape), shape[0]), depth)
            return replace(self.oracle.product(transposed(z), z), symmetric=True)

    def pair(self, shape, depth):
        """Two values that broadcast to that shape."""
        pairs = [(shape, shape), (shape, ()), (shape, shape[-1:])]
        if len(shape) == 2:
            row, column = (1, shape[1]), (shape[0], 1)
            pairs += [(shape, shape), (shape, row), (shape, column), (row, column), (shape, (1, 1))]
        return [self.value(s, depth) for s in self.random.sample(self.random.choice(pairs), 2)]

    def number(self, *choices):
        text = self.random.choice(choices)
        return oracle.exact(f"({text})", float(text), None)

    def arithmetic(self, shape, depth):
        a, b = self.pair(shape, depth)
        return self.oracle.arithmetic(a, self.random.choice("++--**/"), b)

    def function(self, shape, depth):
        if self.chance(0.8):
            return functions.unary(self.oracle, self.random.choice(functions.UNARY), self.value(shape, depth))
        if self.chance(0.3):
            return functions.power(self.oracle, self.value(shape, depth), self.value(shape, 0))
        return functions.power(self.oracle, self.value(shape, depth), self.number(2, 3, -1, 0, 1.5, -2))

    def mask(self, shape, depth):
        if depth > 0 and self.chance(0.3):
            return functions.logical(self.mask(shape, depth - 1), self.random.choice("&|~"), self.mask(shape, depth - 1))
        a, b = self.pair(shape, depth) if self.chance(0.5) else (self.value(shape, depth), self.number(0, 1, 0.5, "inf", "nan"))
        return functions.compare(a, self.random.choice(list(functions.COMPARISONS)), b)

    def chosen(self, shape, depth):
        a, b = self.pair(shape, depth) if self.chance(0.6) else (self.value(shape, depth), self.number(0, -1, "nan" if self.specials else 2))
        if self.chance(0.5):
            return functions.where(self.random.choice([self.mask, self.mask, self.value])(shape, depth), a, b)
        if self.chance(0.3):
            return functions.clip(a, b, self.number(1, 2.5))
        return functions.extreme(self.random.choice(["maximum", "minimum"]), a, b)

    def made(self, shape, _):
        if len(shape) == 1:
            start, step = self.random.randint(-2, 2), self.random.choice([1, 1, 3, -1])
            stop = start + step * shape[0]
            return replace(oracle.exact(f"arange({start}, {stop}, {step})", np.arange(start, stop, step), functions.LONG), kept=functions.LONG)
        if len(shape) == 2:
            name = self.random.choice(["eye", "eye", "ones", "zeros"])
            return functions.made(f"{name}({shape[0]}, {shape[1]})", np.eye(*shape) if name == "eye" else getattr(np, name)(shape))

    def banded(self, shape, depth):
        k = self.random.choice([0, 0, 1, -2])
        if len(shape) == 1 and 1 < shape[0] < 2000:
            return functions.diag(self.value((shape[0] + max(-k, 0), shape[0] + max(k, 0)), depth), k)
        if len(shape) != 2:
            return None
        if shape[0] == shape[1] > 2 and self.chance(0.4):
            return functions.diag(self.value((shape[0] - abs(k),), depth), k)
        if self.chance(0.3) and min(shape):
            value = self.value((min(shape),), depth) if self.chance(0.5) else self.number(0, 7)
            return functions.fill_diagonal(self.value(shape, depth), value)
        return functions.triangle(self.random.choice(["triu", "tril"]), self.value(shape, depth), k)

    def stacked(self, shape, depth):
        if shape:
            axis = self.random.randrange(len(shape))
            cuts = [0, *sorted(self.random.randint(0, shape[axis]) for _ in range(self.random.choice([1, 1, 2, 3]))), shape[axis]]
            parts = [self.value(shape[:axis] + (int(n),) + shape[axis + 1 :], depth) for n in np.diff(cuts)]
            return functions.stack("vstack" if axis < len(shape) - 1 else "hstack", parts)

    def places(self, shape, count, depth):
        """Indices of that many things: stored ones, or the result of a search."""
        if self.chance(0.4) and shape and 0 < shape[-1] <= count < 1000 and math.prod(shape[:-1]) * count <= MAX_ELEMENTS:
            v = self.oracle.topk("argtopk", self.value(shape[:-1] + (count,), depth), shape[-1], True)
            if not v.bound.any():
                return v
        name, x = f"I{len(self.inputs)}", self.rng.integers(-count, count, shape).astype(self.random.choice(["int64", "int32", "float64"]))
        if self.chance(0.3) and x.ndim:
            x.sort(axis=0)
        self.inputs[name] = files.store(self.random, self.folder, name, x)
        return oracle.exact(name, x, oracle.kind(x.dtype))

    def indexed(self, shape, depth):
        count, axis = self.size(*shape), self.random.randint(0, 1)
        if not count:
            return None
        if len(shape) < 2 or self.chance(0.3):
            table, index, axis = self.value((count,), depth), self.places(shape, count, depth), 0
        else:
            table = self.value(shape[:axis] + (count,) + shape[axis + 1 :], depth)
            index = self.places(self.random.choice([shape[axis : axis + 1], (shape[axis], 1)]), count, depth)
        if not (index.gaps and (index.x < 0).any() and (table.untyped or table.kept not in (None, functions.BOOL))):
            return functions.take(table, index, axis)

    def stepped(self, shape, depth):
        count = self.size(*shape)
        if len(shape) < 2 and count and self.chance(0.5):
            at, axis = self.random.randrange(-count, count), self.random.randint(0, len(shape))
            v = self.value(shape[:axis] + (count,) + shape[axis:], depth)
            if at == 0 and "lstsq" in v.text:  # lstsq(X, Y)[0] is refused
                at = -count
            return v.view(f"{v.text}[{':, ' * axis}{at}]", lambda x: np.take(x, at, axis))
        steps = [self.random.choice([1, -1, -1, 2, -3]) for _ in shape]
        whole = tuple(n * abs(step) for n, step in zip(shape, steps))
        if shape and math.prod(whole) <= MAX_ELEMENTS:
            v = self.value(whole, depth)
            return v.view(f"{v.text}[{', '.join(f'::{step}' for step in steps)}]", lambda x: x[tuple(slice(None, None, step) for step in steps)])

    def grouped(self, shape, depth):
        if len(shape) != 2 or not min(shape):
            return None
        if self.chance(0.3):
            return functions.onehot(self.places(shape[:1], shape[1], depth), shape[1])
        n = self.size(*shape)
        onehot, x = functions.onehot(self.places(self.random.choice([(n,), (n, 1)]), shape[0], depth), shape[0]), self.value((n, shape[1]), depth)
        return self.oracle.product(transposed(onehot), x)

    def kernel(self, shape, depth):
        """A product of a function of a product, which is used twice."""
        if len(shape) == 2 and (n := self.size(*shape)):
            d = min(self.sizes) or 1
            scores = self.step(self.oracle.product(self.value((shape[0], d), 0), self.value((d, n), 0)))
            if scores.x.size:
                shifted = self.oracle.arithmetic(scores, "-", functions.reduction("max", scores, self.random.randint(0, 1)))
                return self.oracle.product(functions.unary(self.oracle, "exp", shifted), self.value((n, shape[1]), depth))

    def scaled(self, shape, depth):
        a, number = self.value(shape, depth), self.random.choice([0, 1, -1, 2, 0.1, -2.5, 1e3])
        b = oracle.exact(str(number), number, None)
        if a.x.ndim and self.chance(0.2):
            b = oracle.exact(f"rows({a.text})", len(a.x), None)
        a, b = self.random.sample([a, b], 2)
        return self.oracle.arithmetic(a, self.random.choice("+-**//"), b)

    def unary(self, shape, depth):
        return self.random.choice([negated, self.oracle.sqrt, self.oracle.nan_to_num])(self.value(shape, depth))

    def turned(self, shape, depth):
        if len(shape) == 2 and shape[1] == 1 and self.chance(0.5):
            v = self.value(shape[:1], depth)
            return v.view(v.text + "[:, None]", lambda x: x[:, None])
        return transposed(self.value(shape[::-1], depth))

    def sliced(self, shape, depth):
        whole = tuple(max(n, self.size(*shape)) for n in shape)
        if not shape or math.prod(whole) > MAX_ELEMENTS:
            return None
        v, ranges = self.value(whole, depth), []
        for n, total in zip(shape, whole):
            start = self.random.randint(0, total - n)
            spellings = [[at, at - total] if at < total else [None, at + 3] for at in (start, start + n)]
            ranges.append(slice(self.random.choice(spellings[0]) if start < total else start, self.random.choice(spellings[1])))
        text = ", ".join(f"{r.start or ''}:{'' if r.stop is None else r.stop}" for r in ranges)
        return v.view(f"{v.text}[{text}]", lambda x: x[tuple(ranges)])

    def reducible(self, shape, depth, needs_axis):
        """A value and the axis along which it reduces to that shape, if there is one."""
        axes = [i for i, n in enumerate(shape) if n == 1]
        if not axes:
            return None
        axis, whole = self.random.choice(axes), list(shape)
        whole[axis] = self.size(*shape)
        if len(axes) == 2 and not needs_axis and self.chance(0.5):
            whole[1 - axis], axis = self.size(whole[axis]), None
        return self.value(tuple(whole), depth), axis

    def reduced(self, shape, depth):
        name = self.random.choice(["sum", "mean", "std", "var", "norm", "nansum", "nanmean", "nanstd"])
        if found := self.reducible(shape, depth, name in ("nanmean", "nanstd")):
            return self.oracle.reduce(name, *found, self.random.randint(0, 1))

    def extreme(self, shape, depth):
        if (found := self.reducible(shape, depth, False)) and found[0].x.size:
            return functions.reduction(self.random.choice("max min argmax argmin nanmax nanmin any all".split()), *found)

    def ranked(self, shape, depth):
        if shape and 0 < shape[-1] < 1000:
            a = self.value(shape[:-1] + (max(shape[-1], self.size(*shape[:-1])),), depth)
            return self.oracle.topk(self.random.choice(["topk", "argtopk"]), a, shape[-1], self.chance(0.7))

    def projector(self, shape, depth):
        if len(shape) == 2 and shape[0] == shape[1]:
            return self.oracle.projector(self.value((shape[0], min(shape[0], self.size(), 64)), depth))

    def solved(self, shape, depth):
        if not shape or not 0 < (n := shape[0]) <= LARGEST_SOLVED:
            return None
        name = self.random.choice(["solve", "lstsq", "lstsq"] + ["inv", "cholesky"] * 2 * (shape == (n, n)))
        if name == "lstsq":
            m = self.size(*shape)
            return solvers.lstsq(self.oracle, self.value((m, n), depth), self.value((m,) + shape[1:], depth))
        return solvers.square(self.oracle, name, self.value((n, n), depth), self.value(shape, depth) if name == "solve" else None)

    def decomposed(self, shape, depth):
        """One result of eigh or svd. The others are there to be used later."""
        if not shape or not min(shape):
            return None
        name, n = self.random.choice(["eigh", "svd"]), max(*shape, *[self.size()] * (len(shape) == 1))
        other = n if name == "eigh" else max(min(shape), self.size(n))
        if min(n, other) > LARGEST_SOLVED or n * other > MAX_ELEMENTS or name == "eigh" and shape[0] < shape[-1]:
            return None
        k = None if min(shape) == min(n, other) and self.chance(0.7) else min(shape)
        found = solvers.decomposition(self.oracle, name, self.value((n, other) if shape[0] >= shape[-1] else (other, n), depth), k)
        if not found:
            return None
        call, results = found
        if self.chance(0.8):
            results = [replace(v, text=f"s{len(self.steps)}_{i}") for i, v in enumerate(results)]
            self.steps[", ".join(v.text for v in results)] = call
        self.values += results
        return self.random.choice([v for v in results if v.x.shape == shape])

    def recurring(self, shape, depth):
        if shape and min(shape) and shape[0] ** 2 <= MAX_ELEMENTS:
            lasts = recurrences.loop(self, shape, depth)
            self.values += lasts
            return self.random.choice(lasts)

    def randn(self, shape, _):
        """Its values are gemmbatch's own, so they come from a run that only writes them."""
        if len(shape) == 2 and self.chance(0.3):
            text, path = f"{self.random.choice(['rand', 'randn'])}({shape[0]}, {shape[1]}, seed={self.random.randint(0, 2)})", self.folder / "randn.npy"
            subprocess.run([self.program, "eval", text, "-o", path], check=True)
            return oracle.exact(text, np.load(path), np.dtype("float32"))

    def output(self, v):
        """Picks a way to write v that cannot fail."""
        entry, types = {}, ["float64"]
        if (v.size + v.bound < 60000).all():
            types += ["float16", "float32"] + ["int32", "int64"] * bool(v.whole and np.isfinite(v.x).all())
        if v.whole:
            types += [t for t, low, high in NARROW if ((low <= v.x) & (v.x <= high)).all()]
        if self.chance(0.3):
            entry["dtype"] = self.random.choice(types)
        if v.x.ndim == 2 and v.x.size and v.x.shape[1] < 3000 and self.chance(0.3):
            return entry | {"layout": self.random.choice(["list", "columns"]), "path": self.random.choice(["arrow", "parquet"])}
        return entry | {"order": self.random.choice("CCF")}

    def fault(self, wanted, table=None):
        """Runs the job for these pairs of a value and its output, and perhaps a table, and says what is wrong."""
        steps, outputs = dict(self.steps), {}
        for i, (v, entry) in enumerate(wanted):
            steps[f"o{i}"], outputs[f"o{i}"] = v.text, entry | {"path": f"out/o{i}.{entry.get('path', 'npy')}"}
        if table:
            outputs["table"] = table.entry
        job = self.folder / "job.yaml"
        job.write_text(json.dumps({"inputs": self.inputs, "steps": steps, "outputs": outputs, "options": self.options}, indent=1))
        run = subprocess.run([self.program, "run", "--quiet", *self.flags, job], capture_output=True, text=True, timeout=120)
        if run.returncode or run.stderr:
            return f"{[v.text for v, _ in wanted]}: exit {run.returncode}: {run.stderr[:700]}"
        for (v, _), entry in zip(wanted, outputs.values()):
            dtype = np.dtype(entry["dtype"]) if "dtype" in entry else None if v.untyped else self.oracle.computed(v.dtype) if v.kept is None else v.kept
            if wrong := oracle.difference(files.load(self.folder / entry["path"], entry.get("layout")), v, dtype):
                return f"{v.text} to {entry}: {wrong}"
        if table and (wrong := table.difference()):
            return f"{table.entry}: {wrong}"

    def check(self):
        """Returns a fault or None, and the share of the elements that could be compared."""
        wanted = []
        for _ in range(self.random.choice([1, 1, 2, 3, 6])):
            rows = self.size()
            shape = (rows, self.size(rows))
            v = self.value(self.random.choice([shape] * 5 + [(1, rows), (rows, 1), (rows,), ()]), self.random.randint(1, 4))
            wanted.append((v, self.output(v)))
        wanted += [(v, self.output(v)) for v in self.random.choices(self.values, k=self.random.choice([0, 0, 1, 4]))]
        share = np.mean([np.isfinite(v.bound).mean() if v.x.size else 1 for v, _ in wanted])
        table = tables.Table(self) if self.chance(0.4) else None
        if not (whole := self.fault(wanted, table)):
            return None, share
        smaller = [[(v, {})] for v in self.values] + [[pair] for pair in wanted] + [wanted]
        return next(filter(None, map(self.fault, smaller)), None) or self.fault(wanted, table) or f"once only: {whole}", share


def transposed(v):
    return v.view(v.text + ".T", np.transpose)


def negated(v):
    return replace(v, text=f"(-{v.text})", x=-v.x, kept=None, untyped=False, boolean=False, gaps=False, stored=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--large", action="store_true", help="use matrices that do not fit in the job's memory together")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    faults, shares = 0, []
    for seed in range(args.first, args.first + args.count):
        folder = args.folder / str(seed)
        folder.mkdir(parents=True)
        fault, share = Job(args.program, folder, seed, args.large).check()
        shares.append(share)
        if fault:
            faults += 1
            print(f"seed {seed}: {fault}", flush=True)
        else:
            shutil.rmtree(folder)
    print(f"{faults} of {args.count} jobs failed; {np.mean(shares):.0%} of elements compared")
    sys.exit(bool(faults or np.mean(shares) < 0.7))


if __name__ == "__main__":
    main()
