# The three nearest other documents of each, by Euclidean and by cosine distance: SciPy's cdist and a sort.
# These rows lie far from the origin, and some are equal. Of equally near ones, the earlier comes first.
inputs:
  X: data/*.parquet # id, embedding
steps:
  D: fill_diagonal(cdist(X, X), inf)
  C: fill_diagonal(cdist(X, X, metric="cosine"), inf)
outputs:
  nearest:
    path: out/nearest.csv # or .parquet, where they are lists
    columns:
      id: X["id"]
      near: X["id"][argtopk(D, 3, largest=False)]
      distance: topk(D, 3, largest=False)
      aligned: X["id"][argtopk(C, 3, largest=False)]
