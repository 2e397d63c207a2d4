package vector

// Squared says whether the poles of a secular equation are the squares of the numbers given for them.
// A root is kept as an offset from its nearest pole, its origin, so its gap from any pole is accurate.
type Squared bool

// Gap is a pole less a root.
func (s Squared) Gap(pole, origin, offset float64) float64 {
	if s {
		return (pole-origin)*(pole+origin) - offset
	}
	return pole - origin - offset
}

// Sums is Σ a·b/gap and Σ (a/gap)², over the gaps of the poles from one root.
func (s Squared) Sums(poles, a, b []float64, origin, offset float64) (sum, squares float64) {
	a, b = a[:len(poles)], b[:len(poles)]
	done := whole(len(poles))
	if done == 0 || !sumsVector(bool(s), &poles[0], &a[0], &b[0], origin, offset, done, &sum, &squares) {
		done = 0
	}
	for i := done; i < len(poles); i++ {
		q := a[i] / s.Gap(poles[i], origin, offset)
		sum, squares = sum+q*b[i], squares+q*q
	}
	return sum, squares
}

// Row sets row to scales·weight/gap, for the gaps of one pole from the roots.
func (s Squared) Row(row, origins, offsets, scales []float64, pole, weight float64) {
	origins, offsets, scales = origins[:len(row)], offsets[:len(row)], scales[:len(row)]
	done := whole(len(row))
	if done == 0 || !rowVector(bool(s), &row[0], &origins[0], &offsets[0], &scales[0], pole, weight, done) {
		done = 0
	}
	for i := done; i < len(row); i++ {
		row[i] = scales[i] * weight / s.Gap(pole, origins[i], offsets[i])
	}
}

// Product multiplies the gaps of one pole from the roots, each over its gap from one of the other poles.
func (s Squared) Product(origins, offsets, others []float64, pole float64) float64 {
	origins, offsets = origins[:len(others)], offsets[:len(others)]
	done, product := whole(len(others)), 1.0
	if done == 0 || !productVector(bool(s), &origins[0], &offsets[0], &others[0], pole, done, &product) {
		done = 0
	}
	for i := done; i < len(others); i++ {
		product *= s.Gap(pole, origins[i], offsets[i]) / s.Gap(pole, others[i], 0)
	}
	return product
}
