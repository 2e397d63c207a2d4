# The first three principal components of a folder of embeddings, and each document's scores, plain and
# whitened. They are those of scikit-learn's PCA(3) and PCA(3, whiten=True), signs included.
inputs:
  X: data/*.parquet # id, embedding
steps:
  Z: X - mean(X, axis=0)
  variances, V: eigh(Z.T @ Z / (rows(X) - 1), k=3)
  components: V.T
  P: Z @ V
outputs:
  components: out/components.npy
  variances: out/variances.npy
  scores:
    path: out/scores.csv # or .parquet, where they are lists
    columns:
      id: X["id"]
      score: P
      whitened: P / sqrt(variances)
