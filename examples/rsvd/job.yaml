# The top principal components of a matrix whose rows and columns are both too many for a covariance
# matrix: a randomised SVD. Each round is one pass over X, and sharpens a basis with ten columns to spare.
vars: {k: 10, rounds: 8}
inputs:
  X: data/x.npy
steps:
  Z: X - mean(X, axis=0)
  V:
    start: randn(cols(X), ${k} + 10)
    next: orth(Z.T @ (Z @ V))
    repeat: ${rounds}
  _, s, components: svd(orth(Z @ V).T @ Z, k=${k})
  variances: s ** 2 / (rows(X) - 1)
outputs:
  components: out/components.npy
  variances: out/variances.npy
