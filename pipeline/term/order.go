package term

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// The rounding error of a product is in proportion to its factors, however small the
// product comes out, and is then multiplied by the rest of the chain. Building from an
// end of the chain therefore profits from every cancellation that any order does.
// Building in the middle does not: A.T @ (X.T @ X) @ B can lose all the digits that
// (X @ A).T @ (X @ B) keeps.
//
// There is a smaller risk where the chain sums over a long dimension. The errors of a
// product that has that dimension average out, as in X.T @ (X @ B). Those of a small
// product, as in (X.T @ X) @ B, do not.

// caution is which products an order may form that the job did not write.
type caution uint8

const (
	anyProduct caution = iota
	fromEnds           // only those that start or end the chain
	longOnly           // and of those, none that is small beside a long sum
)

const (
	// longestSearched is the longest chain in which every order is tried, which takes cubic time.
	longestSearched = 64
	// A sum is long from that many terms, and a product small if its sides are that many times shorter.
	longSum, smallRatio = 1024, 4
	// smallGain is the speed-up from which a small product is worth the last digit or two of a float64.
	smallGain = 4
)

// stretch is the factors from first to last of a chain.
type stretch struct{ first, last int }

// chain is a product of factors, as the job wrote it.
type chain struct {
	factors []Ref
	// written has the last factor of the left operand of each product.
	written map[stretch]int
	// For each factor, starts has where the written products that end with it start,
	// and ends where those that start with it end.
	starts, ends map[int][]int
	flops        float64
	// longest is the most terms in a sum.
	longest int
	// varying has the places of the factors that change from round to round.
	varying []int
}

// wrote notes a product that the job wrote, of the factors from first to the last so far.
func (c *chain) wrote(first, at int, flops float64) {
	last := len(c.factors) - 1
	c.written[stretch{first, last}], c.flops = at, c.flops+flops
	c.longest = max(c.longest, c.factors[at].Cols())
	c.starts[last], c.ends[first] = append(c.starts[last], first), append(c.ends[first], last)
}

// order is a grouping of a chain's factors.
type order struct {
	*chain
	costs   Costs
	dtype   matrix.DType
	caution caution
	best    map[stretch]cut
}

// cut divides a stretch after its factor at. The stretch then takes that many seconds.
type cut struct {
	at      int
	seconds float64
}

// bestOrder is the quickest grouping that is about as accurate in type t as the written one.
func (c *chain) bestOrder(t matrix.DType, costs Costs) *order {
	for i, f := range c.factors {
		if f.Term.Varies() != nil {
			c.varying = append(c.varying, i)
		}
	}
	search := func(t matrix.DType, caution caution) (*order, float64) {
		o := &order{chain: c, costs: costs, dtype: t, caution: caution, best: map[stretch]cut{}}
		seconds := o.seconds(stretch{0, len(c.factors) - 1})
		for _, f := range c.factors {
			seconds += rounds(f.Term.Varies()) * costs.Spill(f.Bytes())
		}
		return o, seconds
	}
	safe, least := search(t, longOnly)
	switch {
	case t == matrix.Float64:
		if bold, seconds := search(t, fromEnds); smallGain*seconds < least {
			return bold
		}
	case costs.Multiplies(matrix.Float64):
		caution := anyProduct
		if len(c.factors) > longestSearched {
			caution = fromEnds
		}
		if wide, seconds := search(matrix.Float64, caution); seconds < least {
			return wide
		}
	}
	return safe
}

func (o *order) seconds(r stretch) float64 {
	best, known := o.best[r]
	if known || r.first == r.last {
		return best.seconds
	}
	best.seconds = math.Inf(1)
	m, n := o.factors[r.first].Rows(), o.factors[r.last].Cols()
	times := o.times(r)
	written, wasWritten := o.written[r]
	risky := o.caution == longOnly && !o.whole(r) && o.longest >= max(longSum, smallRatio*max(m, n))
	for _, at := range o.cuts(r) {
		if risky && (!wasWritten || at != written) {
			continue
		}
		k, gram := o.factors[at].Cols(), o.mirrored(r, at)
		total := o.seconds(stretch{r.first, at}) + times*o.costs.Product(m, n, k, o.dtype, gram)
		if !gram {
			total += o.seconds(stretch{at + 1, r.last})
		}
		if total < best.seconds {
			best = cut{at, total}
		}
	}
	o.best[r] = best
	return best.seconds
}

// times is how often the product of a stretch is computed.
func (o *order) times(r stretch) float64 {
	if i, _ := slices.BinarySearch(o.varying, r.first); i < len(o.varying) && o.varying[i] <= r.last {
		return rounds(o.factors[o.varying[i]].Term.Varies())
	}
	return 1
}

func (o *order) whole(r stretch) bool { return r.first == 0 && r.last == len(o.factors)-1 }

// cuts lists where a stretch may be divided. The written place is first, and so wins a tie.
func (o *order) cuts(r stretch) (places []int) {
	if at, ok := o.written[r]; ok {
		places = append(places, at)
	}
	switch {
	case o.caution == anyProduct || o.whole(r):
		for at := r.last - 1; at >= r.first; at-- {
			places = append(places, at)
		}
	case r.first == 0: // it grows by a factor, or by a product that was written
		places = append(places, r.last-1)
		for _, start := range o.starts[r.last] {
			if start > 0 {
				places = append(places, start-1)
			}
		}
	case r.last == len(o.factors)-1:
		places = append(places, r.first)
		for _, end := range o.ends[r.first] {
			if end < r.last {
				places = append(places, end)
			}
		}
	}
	return slices.Compact(places)
}

// mirrored reports whether the stretch is a matrix, up to at, times its transpose, which
// then need not be computed.
func (o *order) mirrored(r stretch, at int) bool {
	if at-r.first+1 != r.last-at || at > r.first && o.caution != anyProduct && !o.whole(r) {
		return false
	}
	for i, j := r.first, r.last; i < j; i, j = i+1, j-1 {
		if o.factors[i] != o.factors[j].T() {
			return false
		}
	}
	return true
}

// build makes the product of a stretch, and counts its arithmetic.
func (o *order) build(b *builder, step string, r stretch) (Ref, float64) {
	if r.first == r.last {
		return o.factors[r.first], 0
	}
	at := o.best[r].at
	left, flops := o.build(b, step, stretch{r.first, at})
	right := left.T()
	if !o.mirrored(r, at) {
		var more float64
		right, more = o.build(b, step, stretch{at + 1, r.last})
		flops += more
	}
	product := b.product(left, right, o.dtype)
	label(product, "", step)
	return product, flops + product.Term.flopsInAll()
}
