# k-means by Lloyd's iterations, from the first k rows: scikit-learn's KMeans(k, init=X[:k], tol=0).
# Each round is one pass over X. A cluster that loses all its rows keeps its centre.
vars: {k: 4, rounds: 20}
inputs:
  X: data/*.parquet # id, embedding
steps:
  centres:
    start: X[:${k}]
    next: where(sizes > 0, H.T @ X / sizes, centres)
    repeat: ${rounds}
  cluster: argmin(cdist(X, centres), axis=1)
  H: onehot(cluster, rows(centres))
  sizes: sum(H, axis=0).T
outputs:
  centres: out/centres.npy
  clusters:
    path: out/clusters.csv
    columns:
      id: X["id"]
      cluster: cluster # of the final centres
