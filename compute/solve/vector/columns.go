// Package vector has the solvers' inner loops. Kernels from compute/gen take whole groups of
// elements, and Go takes the rest, or everything where there are no kernels.
package vector

// Group is the number of elements that kernels take at a time: a cache line.
const Group = 8

// whole is how many of n elements are in whole groups.
func whole(n int) int { return n &^ (Group - 1) }

// Columns is successive stretches of Data, Stride elements apart. Other operands say how many, and how long.
type Columns struct {
	Data   []float64
	Stride int
}

// first checks the bounds that kernels take on trust.
func (a Columns) first(length, count int) *float64 {
	_ = a.Data[(count-1)*a.Stride+length-1]
	return &a.Data[0]
}

// From leaves out the first columns.
func (a Columns) From(column int) Columns { return Columns{a.Data[column*a.Stride:], a.Stride} }

// Dots adds aᵀ·x to sums.
func Dots(sums []float64, a Columns, x []float64) {
	done := whole(len(x))
	if done == 0 || len(sums) == 0 || !dotsVector(&sums[0], a.first(done, len(sums)), 8*a.Stride, &x[0], done, len(sums)) {
		done = 0
	}
	if x = x[done:]; len(x) == 0 {
		return
	}
	for j := range sums {
		sum := 0.0
		for i, v := range a.Data[j*a.Stride+done:][:len(x)] {
			sum += v * x[i]
		}
		sums[j] += sum
	}
}

// Dot is xᵀ·y.
func Dot(x, y []float64) float64 {
	var sum [1]float64
	Dots(sum[:], Columns{Data: x}, y)
	return sum[0]
}

// Combine adds count columns of a to y, each times the first element of that column of weights.
func Combine(y []float64, a, weights Columns, count int) {
	if count == 0 {
		return
	}
	done := whole(len(y))
	if done == 0 || !combineVector(&y[0], a.first(done, count), 8*a.Stride, weights.first(1, count), 8*weights.Stride, done, count) {
		done = 0
	}
	if y = y[done:]; len(y) == 0 {
		return
	}
	for j := range count {
		weight := weights.Data[j*weights.Stride]
		for i, v := range a.Data[j*a.Stride+done:][:len(y)] {
			y[i] += v * weight
		}
	}
}

// Weights presents a vector to Combine.
func Weights(w []float64) Columns { return Columns{w, 1} }

// Cross adds aᵀ·x to sums, and b·weights to y, for a group of columns each. So b, which is in the
// cache, is worked on while a is on its way. They have one stride, and x and y are whole groups.
func Cross(sums *[Group]float64, a Columns, x, y []float64, b Columns, weights *[Group]float64) {
	n := len(x)
	if !crossVector(&sums[0], a.first(n, Group), &x[0], &y[:n][0], b.first(n, Group), &weights[0], 8*a.Stride, n) {
		Dots(sums[:], a, x)
		Combine(y, b, Weights(weights[:]), Group)
	}
}

// Symmetric adds to y the part of a·x that is due to the first group of columns of a symmetric a,
// and to their mirror image. The square at their top is stored in full, and x and y are whole groups.
func Symmetric(y []float64, a Columns, x []float64) {
	if n := len(x); !symmetricVector(&y[:n][0], a.first(n, Group), 8*a.Stride, &x[0], n) {
		Dots(y[:Group], a, x)
		Combine(y[Group:], Columns{a.Data[Group:], a.Stride}, Weights(x), Group)
	}
}
