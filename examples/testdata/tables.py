"""Random table outputs, with columns that are computed and columns that are carried."""

import csv
import datetime
import decimal
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import files
import oracle

# The value that each type has for a number.
CARRIED = {
    pa.string(): lambda n: f'é,"{n}"\n' * (900 if n % 97 == 0 else 1),
    pa.large_string(): "{:07}".format,
    pa.int64(): lambda n: 2**62 + n,
    pa.uint64(): lambda n: 2**64 - 1 - n,
    pa.int8(): lambda n: n % 100,
    pa.date32(): lambda n: datetime.date(2027, 1, 1) + datetime.timedelta(n % 9999),
    pa.decimal128(20, 2): lambda n: decimal.Decimal(f"{n}.25"),
    pa.bool_(): lambda n: n % 3 == 0,
    pa.float64(): lambda n: n / 8,
}
NOT_IN_CSV = {
    pa.binary(): lambda n: bytes([n % 256]) * (n % 5),
    pa.timestamp("us", "UTC"): lambda n: datetime.datetime.fromtimestamp(n, datetime.UTC),
}


class Table:
    def __init__(self, job):
        self.job, random = job, job.random
        self.ending, self.rows = random.choice(["parquet", "parquet", "arrow", "csv", "tsv"]), job.size()
        self.is_text, self.columns, self.kept = self.ending.endswith("sv"), {}, np.ones(self.rows, bool)
        for i in range(random.randint(1, 4)):
            self.columns[f"c {i}"] = self.carried() if job.chance(0.5) else self.computed()
        self.entry = {"path": f"out/table.{self.ending}", "columns": {name: column[0] for name, column in self.columns.items()}}
        mask = job.mask(random.choice([(self.rows,), (self.rows, 1)]), 1)
        if job.chance(0.5) and not mask.bound.any():
            self.entry["where"], self.kept = mask.text, mask.x.ravel() != 0

    def computed(self):
        job = self.job
        v = job.value(job.random.choice([(self.rows,), (self.rows, min(max(job.size(self.rows), 1), 300))]), 2)
        dtype = job.output(v).get("dtype", "float64")
        return {"value": v.text, "dtype": dtype}, np.dtype(dtype), v

    def carried(self):
        job = self.job
        types = CARRIED if self.is_text else CARRIED | NOT_IN_CSV
        kind = job.random.choice(list(types))
        shape = (self.rows, 3) if job.chance(0.2) else (self.rows,)
        text, values = self.moved(kind, types[kind], shape, 2)
        return text, kind, values

    def moved(self, kind, value_of, shape, depth):
        """An expression of that shape that only moves columns of that type, and its values."""
        job, random, n = self.job, self.job.random, shape[0]
        form = "take" if len(shape) == 2 else random.choice(["take", "slice", "stack", "column"]) if depth else "column"
        if form == "take":
            count = max(job.size(), 1)
            (text, values), index = self.moved(kind, value_of, (count,), depth - 1), job.places(shape, count, 1)
            return f"{text}[{index.text}]", np.where(index.gaps & (index.x < 0), None, values[index.x.astype(int)])
        if form == "slice":
            step = random.choice([1, 1, 2, -1])
            text, values = self.moved(kind, value_of, (n * abs(step) + 2,), depth - 1)
            return f"{text}[2:][::{step}]", values[2:][::step]
        if form == "stack":
            top = random.randint(0, n)
            texts, values = zip(*(self.moved(kind, value_of, (m,), depth - 1) for m in (top, n - top)))
            return f"hstack([{', '.join(texts)}])", np.concatenate(values)
        name, values = f"I{len(job.inputs)}", np.array([None if k % 13 == 0 else value_of(k) for k in job.rng.integers(0, 10**6, n).tolist()], object)
        job.inputs[name] = files.store_table(random, job.folder, name, pa.table({"other": np.ones(n), "it": pa.array(values, kind)}))
        job.steps[f"rows_{name}"] = f'rows({name}["it"])'  # or a column that is dropped would leave it to be read as a matrix
        return f'{name}["it"]', values

    def difference(self):
        """Says what is wrong with the file, if anything."""
        path = self.job.folder / self.entry["path"]
        if self.is_text:
            with open(path, newline="", encoding="utf-8") as file:
                names, *rows = csv.reader(file, delimiter="," if self.ending == "csv" else "\t")
            table = np.array(rows, object).reshape(len(rows), len(names))
        else:
            table = pq.read_table(path) if self.ending == "parquet" else pa.ipc.open_file(path).read_all()
        for name, (_, kind, want) in self.columns.items():
            values = (want.x if isinstance(want, oracle.Value) else want)[self.kept]
            if self.is_text:
                got = table[:, [i for i, n in enumerate(names) if n.split("_")[0] == name]]
                wrong = self.text_difference(got.reshape(values.shape), kind, want)
            else:
                wrong = self.typed_difference(table[name].combine_chunks(), kind, want, values.shape)
            if wrong:
                return f"column {name}: {wrong}"

    def typed_difference(self, got, kind, want, shape):
        if shape[1:] not in ((), (1,)):
            got = got.flatten()
        if isinstance(want, oracle.Value):
            return oracle.difference(got.to_numpy(zero_copy_only=False).reshape(shape), self.rows_of(want), kind)
        if got.type != kind or got.to_pylist() != want[self.kept].ravel().tolist():
            return f"got {got.type} {got[:4].to_pylist()!s:.200}, want {kind} {want[self.kept][:4]!s:.200}"

    def text_difference(self, got, kind, want):
        if isinstance(want, oracle.Value):
            numbers = [float({"": "nan", "True": 1, "False": 0}.get(cell, cell)) for cell in got.flat]
            return oracle.difference(np.reshape(numbers, got.shape).astype(kind), self.rows_of(want), kind)
        # A row of nothing but empty numbers would read as no row, and so has a NaN.
        if [cell.replace("NaN", "") for cell in got.flat] != ["" if x is None else str(x) for x in want[self.kept].flat]:
            return f"got {got[:4]!s:.200}, want {want[self.kept][:4]!s:.200}"

    def rows_of(self, v):
        return replace(v, x=v.x[self.kept], bound=v.bound[self.kept], symmetric=False)
