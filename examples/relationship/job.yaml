# A genomic relationship matrix (VanRaden's first method). G has a row for each
# individual and a column for each marker, and counts alleles as int8 0, 1 or 2.
inputs:
  G:
    path: data/genotypes.npy
    missing: -1 # read as NaN
    dtype: float32 # integers alone would be computed in float64
steps:
  p: nanmean(G, axis=0) / 2 # allele frequencies
  Z: nan_to_num(G - 2 * p) # a missing call becomes the marker's mean
  K: Z @ Z.T / (2 * nansum(p * (1 - p))) # a marker that nobody has counts for nothing
outputs:
  K: out/relationship.npy
