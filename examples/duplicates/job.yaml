# Every pair of documents whose cosine is above a threshold, once, in order.
vars: {least: 0.97}
inputs:
  X: data/*.parquet # id, embedding
steps:
  U: X / norm(X, axis=1)
  S: U @ U.T
outputs:
  duplicates:
    path: out/duplicates.csv
    where: triu(S, 1) > ${least}
    columns:
      a: X["id"][:, None]
      b: X["id"][None]
      cosine: S
