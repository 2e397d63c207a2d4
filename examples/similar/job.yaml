# The three most similar other documents of each, by their ids, from a folder of Parquet files.
inputs:
  X: data/*.parquet # id, title, embedding
steps:
  U: X / norm(X, axis=1)
  S: U @ U.T
outputs:
  similar:
    path: out/similar.csv # or .parquet, where they are lists
    columns:
      id: X["id"]
      title: X["title"]
      like: X["id"][argtopk(S, 4)[:, 1:]] # the first is the document itself
      score: round(topk(S, 4)[:, 1:], 2)
