# A regression whose columns are nearly dependent and of very different sizes. The coefficients have
# ten digits of those that NIST certifies. The data is J. W. Longley's (Journal of the American
# Statistical Association 62, 1967), as in NIST's Statistical Reference Datasets.
inputs:
  X: {path: data/longley.csv, exclude: [employed]}
steps:
  coefficients: lstsq(hstack([ones(rows(X), 1), X]), X["employed"]) # the intercept comes first
outputs:
  coefficients: out/coefficients.npy
