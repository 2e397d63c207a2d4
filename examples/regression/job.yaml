# Prices from a table that has one column twice, as area and floor_area. Least squares shares the weight
# between them, as numpy.linalg.lstsq does, and the ridge regression is scikit-learn's Ridge(alpha=100).
vars:
  alpha: 100
inputs:
  X: {path: data/houses.csv, exclude: [id, price]}
steps:
  y: X["price"][:, None]
  A: hstack([ones(rows(X), 1), X])
  least: lstsq(A, y)
  Z: X - mean(X, axis=0) # so that the intercept has no penalty
  slopes: solve(Z.T @ Z + ${alpha} * eye(cols(X)), Z.T @ y)
  ridge: vstack([mean(y, axis=0) - mean(X, axis=0) @ slopes, slopes])
outputs:
  coefficients:
    path: out/coefficients.csv # the intercept, and then one for each column
    columns: {least_squares: least, ridge: ridge}
  fitted:
    path: out/fitted.csv
    columns:
      id: X["id"]
      least_squares: A @ least
      ridge: A @ ridge
