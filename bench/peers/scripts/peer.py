"""One timed run of a peer: peer.py WAY THREADS EXPRESSION OUTPUT [KEY:VALUE...] NAME=PATH..."""
import os
import sys

way, threads, expression, output, *rest = sys.argv[1:]
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[library + "_NUM_THREADS"] = "1" if way in ("dask", "threads") or output.endswith(".parquet") and way == "pyarrow" else threads
os.environ["POLARS_MAX_THREADS"] = threads

import files  # NumPy reads the thread counts as it loads
import whole


def read(path):
    if path.endswith((".parquet", ".csv", ".csv.gz", ".bed")):
        return path
    if way == "numpy":
        return files.load(path)
    if files.in_pieces(path):
        return files.pieces(path)
    return files.load(path, "c" if way == "torch" else "r")  # PyTorch wants writable memory


with open(output, "wb") as file:
    names = dict(vars(whole))
    if way in ("blocked", "dask", "threads", "pyarrow"):
        import blocks

        recipes = {"dask": blocks.Dask, "threads": blocks.Threads}.get(way, blocks.Loop)(file, int(threads))
        names |= {name: getattr(recipes, name) for name in dir(recipes)}
    if way in ("pyarrow", "polars"):
        import tables

        recipes = tables.PyArrow(file) if way == "pyarrow" else tables.Polars(file)
        names |= {name: getattr(recipes, name) for name in dir(recipes)}
    names |= {name: read(path) for name, path in (arg.split("=", 1) for arg in rest if "=" in arg)}
    result = eval(expression, names)
    if result is not None:
        files.save(file, result, **dict(arg.split(":") for arg in rest if "=" not in arg))
    files.sync(file)
    os._exit(0)  # tidying up the interpreter is not part of the job
